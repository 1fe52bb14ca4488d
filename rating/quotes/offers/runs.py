"""One sheet of requests, rated with several offers. Nothing is stored."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO, Any, Self

from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.money import to_major
from rating.core.problems import InvalidRequest, Problem
from rating.quotes.bills.books import OTHER_UNITS
from rating.quotes.bills.files import Bill, BillFile, Role
from rating.quotes.bills.layouts import bill_layout
from rating.quotes.files.interruptions import Progress
from rating.quotes.files.parts import Part
from rating.quotes.files.runs import Answer, FileRun
from rating.quotes.files.spool import Spool
from rating.quotes.files.summaries import Summary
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
    groups: Groups = field(default_factory=Groups)

    def absorb(self, other: Self) -> None:
        super().absorb(other)
        self.standings.absorb(other.standings)
        self.groups.absorb(other.groups)

    def lines(self) -> list[str]:
        return self.standings.lines()


class OffersRun(FileRun[OffersSummary]):
    is_dry = True

    def __init__(self, offers: list[Offer], by: Caller) -> None:
        self._offers, self._kind = offers, offers[0].kind
        super().__init__(offers[0].book, bill_layout(self._kind), by)
        self._needs_units = len({offer.notation.metric for offer in offers}) > 1

    @property
    def notation(self) -> Notation:
        return self._offers[0].notation

    def open(self, source: Source, spool: Spool) -> BillFile:
        file = BillFile(self._kind, source, self.notation, spool)
        if self._needs_units and not file.has("units"):
            raise InvalidRequest(f"These books would read the weights differently. {OTHER_UNITS}")
        return file

    def new_summary(self, file: BillFile) -> OffersSummary:
        words, unit = self.layout.words, self._kind.unit or self.notation.currency
        offers = [Standing(offer.which, offer.title) for offer in self._offers]
        return OffersSummary(words, file.digits, unit, standings=Standings(offers, words.noun, unit, file.digits))

    def added_headers(self, file: BillFile) -> list[str]:
        return [*(offer.which for offer in self._offers), "cheapest", "error"]

    def run(
        self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str, on_progress: Progress
    ) -> OffersSummary:
        summary = super().run(source, output, file_format, on_progress)
        summary.standings.groups = summary.groups.largest(lambda totals: max(totals) - totals[-1])
        return summary

    def answers(self, part: Part, file: BillFile, summary: OffersSummary) -> Iterator[tuple[Bill, Answer]]:
        blanks = [None] * (len(self._offers) + 1)
        for bill in file.requests(self.book.code, part.items):
            try:
                cells = self._compare(bill, summary) if bill.role is Role.STANDS else [*blanks, _LEFT_OUT[bill.role]]
            except Problem as problem:
                summary.standings.add_unreadable(bill.first_row, problem)
                summary.failed += 1
                cells = [*blanks, problem.detail[:_MOST_SAID]]
            yield bill, [cells, *[[*blanks, cells[-1]]] * (len(bill.rows) - 1)]

    def _compare(self, bill: Bill, summary: OffersSummary) -> list[Any]:
        if bill.problem:
            raise bill.problem
        if self._needs_units and "units" not in bill.body:
            raise InvalidRequest.of("units", OTHER_UNITS)
        request, standings = decode(encode(bill.body), self._kind.request_type), summary.standings
        totals = [offer.total(request) for offer in self._offers]
        prices = [total for total in totals if not isinstance(total, Problem)]
        lowest, is_common = min(prices, default=None), len(prices) == len(totals)
        standings.add(bill.first_row, totals, lowest, is_common=is_common)
        refusals = None
        if is_common:
            sums = [*prices, min(prices)]
            standings.add_to_day(request.at[:10], sums)
            for grouping, name in self._kind.group_names(request).items():
                summary.groups.add(grouping, name, sums)
        else:
            refused = (each for each in zip(self._offers, totals, strict=True) if isinstance(each[1], Problem))
            refusals = " ".join(f"{offer.which}: {str(problem)[:_MOST_SAID]}" for offer, problem in refused)
        amounts = (None if isinstance(total, Problem) else to_major(total, standings.digits) for total in totals)
        return [*amounts, None if lowest is None else self._offers[totals.index(lowest)].which, refusals]
