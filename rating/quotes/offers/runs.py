"""One sheet of requests, rated with several offers. Nothing is stored."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from operator import add
from typing import IO, Any

from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.money import to_major
from rating.core.problems import InvalidRequest, Problem
from rating.quotes.bills.books import OTHER_UNITS
from rating.quotes.bills.files import Bill, BillFile, Role
from rating.quotes.bills.layouts import bill_layout
from rating.quotes.files.runs import Answer, FileRun, Summary
from rating.quotes.files.spool import Spool
from rating.quotes.groups import Groups
from rating.quotes.offers.offers import Offer
from rating.quotes.offers.standings import Standing, Standings
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation

_MOST_SAID = 300  # Characters of one offer's refusal.
_LEFT_OUT = {Role.DUPLICATE: "A duplicate.", Role.CREDIT: "A credit.", Role.REPLACED: "Replaced by another bill."}


@dataclass(kw_only=True)
class OffersSummary(Summary):
    standings: Standings

    def lines(self) -> list[str]:
        return self.standings.lines()


class OffersRun(FileRun):
    is_dry = True

    def __init__(self, offers: list[Offer], by: Caller) -> None:
        self._offers, self._kind, self._groups = offers, offers[0].kind, Groups()
        super().__init__(offers[0].book, bill_layout(self._kind), by)
        self._needs_units = len({offer.notation.metric for offer in offers}) > 1
        self.standings = Standings(
            [Standing(offer.which, offer.title) for offer in offers],
            self.layout.request_noun,
            self._kind.unit or self.notation.currency,
            0 if self._kind.unit else self.notation.digits,
        )

    @property
    def notation(self) -> Notation:
        return self._offers[0].notation

    def open(self, source: Source, spool: Spool) -> BillFile:
        file = BillFile(self._kind, source, self.notation, spool)
        if self._needs_units and not file.has("units"):
            raise InvalidRequest(f"These books would read the weights differently. {OTHER_UNITS}")
        return file

    def new_summary(self, file: Any) -> OffersSummary:
        return OffersSummary(self.layout, self.standings.digits, self.standings.unit, standings=self.standings)

    def added_headers(self) -> list[str]:
        return [*(offer.which for offer in self._offers), "cheapest", "error"]

    def run(self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str) -> Summary:
        summary = super().run(source, output, file_format)
        self.standings.groups = self._groups.largest(lambda totals: max(totals) - totals[-1])
        return summary

    def answers(self, requests: Sequence[Any], file: Any, summary: Summary) -> Iterator[Answer]:
        blanks = [None] * (len(self._offers) + 1)
        for bill in requests:
            try:
                cells = self._compare(bill) if bill.role is Role.STANDS else [*blanks, _LEFT_OUT[bill.role]]
            except Problem as problem:
                self.standings.add_unreadable(bill.numbers[0], problem)
                summary.failed += 1
                cells = [*blanks, problem.detail[:_MOST_SAID]]
            yield bill.numbers[0], cells
            for number in bill.numbers[1:]:
                yield number, [*blanks, cells[-1]]

    def _compare(self, bill: Bill) -> list[Any]:
        if bill.problem:
            raise bill.problem
        if self._needs_units and "units" not in bill.body:
            raise InvalidRequest.of("units", OTHER_UNITS)
        request, standings = decode(encode(bill.body), self._kind.request_type), self.standings
        totals = [offer.total(request) for offer in self._offers]
        prices = [total for total in totals if not isinstance(total, Problem)]
        lowest, is_common = min(prices, default=None), len(prices) == len(totals)
        standings.add(bill.numbers[0], totals, lowest, is_common=is_common)
        refusals = None
        if is_common:
            sums, day = [*prices, min(prices)], request.at[:10]
            known = standings.by_day.get(day)
            standings.by_day[day] = list(map(add, known, sums)) if known else sums
            for grouping, name in self._kind.group_names(request).items():
                self._groups.add(grouping, name, sums)
        else:
            refused = (each for each in zip(self._offers, totals, strict=True) if isinstance(each[1], Problem))
            refusals = " ".join(f"{offer.which}: {str(problem)[:_MOST_SAID]}" for offer, problem in refused)
        amounts = (None if isinstance(total, Problem) else to_major(total, standings.digits) for total in totals)
        return [*amounts, None if lowest is None else self._offers[totals.index(lowest)].which, refusals]
