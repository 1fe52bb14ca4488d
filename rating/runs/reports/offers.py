"""One sheet of requests, rated with several offers. Nothing is stored."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Self

from rating.books.content import Content
from rating.books.models import Book, Version
from rating.books.timeline import Timeline, find_book
from rating.core.callers import BookSet, Caller
from rating.core.money import to_major
from rating.core.problems import InvalidRequest, NotFound, Problem, attempt
from rating.core.quotes import Request
from rating.kinds import AnyKind
from rating.pricing.pricer import Pricer, When
from rating.runs.outputs import Answer
from rating.runs.pipeline import Report, Summary
from rating.runs.reports.groups import Grouping, Groups
from rating.runs.reports.standings import OfferStanding, Standings
from rating.runs.sources.bills import OTHER_UNITS, Bill, BillFile, Role
from rating.runs.sources.spool import Part, Spool
from rating.runs.storing import Storing
from rating.runs.tasks import RunResult, state_of
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation

MOST_OFFERS = 12
_WHICH = re.compile(r"(?P<code>[^/]+)(?:/(?P<draft>draft-)?(?P<number>[0-9]{1,9}))?")
_LONGEST_REFUSAL = 300  # Characters of one offer's refusal.
_LEFT_OUT = {Role.DUPLICATE: "A duplicate.", Role.CREDIT: "A credit.", Role.REPLACED: "Replaced by another bill."}


@dataclass(eq=False)
class Offer:
    """One side of a comparison: a book as it stood on each request's date, or one of its versions on every date."""

    which: str  # As it was named.
    pricer: Pricer
    version: Version | None
    notation: Notation

    def __str__(self) -> str:
        return self.which

    @property
    def title(self) -> str:
        name = self.pricer.book.name or self.pricer.book.code
        return f"{name}, {self.version}" if self.version else name

    def total(self, request: Request) -> int | Problem:
        return self.pricer.work_out(self.pricer.kind.total, request, self.version).outcome


def find_offers(kind: AnyKind, names: Sequence[str], when: When | date, now: datetime, by: Caller) -> list[Offer]:
    if len(names) > MOST_OFFERS:
        raise InvalidRequest(f"At most {MOST_OFFERS} offers are compared at once.")
    offers: list[Offer] = []
    pricers: dict[Book, Pricer] = {}  # Versions of one book go by the same outside facts, which are fetched once.
    for name in map(str.strip, names):
        book, version = _named(kind, name, by)
        content = Content.of(version or _typical_version(book, now))
        if book not in pricers:
            pricers[book] = Pricer(Timeline.of(book), when, now, content.zone)
        offer = Offer(name, pricers[book], version, content.notation)
        if version:
            offer.pricer.rates(version)  # A draft with faults is refused here, before any row is read.
        if any(each.pricer is offer.pricer and each.version == version for each in offers):
            raise InvalidRequest(f"'{name}' is named twice.")
        if offers and offers[0].notation.currency != offer.notation.currency:
            raise InvalidRequest(
                f"'{offers[0]}' is in {offers[0].notation.currency} and '{name}' in {offer.notation.currency}. "
                "Books of different currencies cannot be compared."
            )
        offers.append(offer)
    return offers


def _named(kind: AnyKind, which: str, by: Caller) -> tuple[Book, Version | None]:
    parts = _WHICH.fullmatch(which.lower())
    if not parts:
        raise InvalidRequest(f"'{which[:100]}' names no offer. Write CODE, CODE/NUMBER or CODE/draft-N.")
    by.require_book(kind.name, parts["code"])
    book = find_book(kind, parts["code"])
    number = parts["number"]
    if number is None:
        return book, None
    found = book.versions.filter(pk=number, number=None) if parts["draft"] else book.versions.filter(number=number)
    if not found:
        raise NotFound(f"{book} has no {'draft' if parts['draft'] else 'version'} {number}.")
    return book, found[0]


def _typical_version(book: Book, now: datetime) -> Version:
    if version := Timeline.of(book).base_for(now):
        return version
    drafts = ", ".join(f"{book.code}/draft-{draft.pk}" for draft in book.versions.filter(number=None))
    raise NotFound(f"{book} has no published version.{drafts and f' Its drafts are {drafts}.'}")


class OffersResult(RunResult, kw_only=True):
    standings: Standings


@dataclass(kw_only=True)
class OffersSummary(Summary):
    standings: Standings
    groups: Groups = field(default_factory=Groups)

    def absorb(self, other: Self) -> None:
        super().absorb(other)
        self.standings.absorb(other.standings)
        self.groups.absorb(other.groups)


class OffersReport(Report[OffersSummary]):
    def __init__(self, offers: list[Offer], by: Caller) -> None:
        super().__init__(offers[0].pricer.book, offers[0].notation, by)
        self.other_books = BookSet.of(str(offer.pricer.book) for offer in offers)
        self._offers = offers
        self._needs_units = len({offer.notation.metric for offer in offers}) > 1

    def open(self, source: Source, spool: Spool) -> BillFile:
        file = BillFile(self.kind, source, self.notation, spool)
        if self._needs_units and not file.has("units"):
            raise InvalidRequest(f"These books would read the weights differently. {OTHER_UNITS}")
        return file

    def columns(self, file: BillFile) -> list[Offer | str]:
        return [*self._offers, "cheapest", "error"]

    def new_summary(self, file: BillFile) -> OffersSummary:
        offers = [OfferStanding(offer.which, offer.title) for offer in self._offers]
        unit = self.kind.unit or self.notation.currency
        return OffersSummary(standings=Standings(offers, file.layout.words.noun, unit, file.digits))

    def answers(self, part: Part, file: BillFile, summary: OffersSummary, storing: Storing | None) -> Iterator[Answer]:
        for bill in part.items:
            if bill.role is not Role.STANDS:
                yield Answer({}, {"error": _LEFT_OUT[bill.role]})
                continue
            answer = attempt(self._compare, bill, summary)
            if isinstance(answer, Problem):
                summary.failed += 1
                summary.standings.add_unreadable(bill.first_row, answer)
                answer = Answer({}, {"error": answer.detail[:_LONGEST_REFUSAL]})
            yield answer

    def _compare(self, bill: Bill, summary: OffersSummary) -> Answer:
        request = bill.request(self.kind)
        standings = summary.standings
        if self._needs_units and "units" not in bill.body:
            raise InvalidRequest.of("units", OTHER_UNITS)
        outcomes = {offer: offer.total(request) for offer in self._offers}
        totals = {offer: total for offer, total in outcomes.items() if not isinstance(total, Problem)}
        refusals = [f"{offer}: {str(why)[:_LONGEST_REFUSAL]}" for offer, why in outcomes.items() if offer not in totals]
        cheapest = min(totals, key=totals.__getitem__, default=None)
        lowest = totals[cheapest] if cheapest else None
        standings.add(bill.first_row, list(outcomes.values()), lowest, is_common=not refusals)
        if not refusals:
            sums = [*totals.values(), min(totals.values())]
            standings.add_to_day(bill.body["at"][:10], sums)
            for grouping, name in self.kind.part(Grouping).names(request).items():
                summary.groups.add(grouping, name, sums)
        amounts = {offer: to_major(total, standings.digits) for offer, total in totals.items()}
        return Answer({**amounts, "cheapest": cheapest and cheapest.which}, {"error": " ".join(refusals) or None})

    def result(self, summary: OffersSummary) -> OffersResult:
        standings = summary.standings
        standings.groups = summary.groups.largest(lambda totals: max(totals) - totals[-1])
        left_out = summary.failed + standings.requests - standings.common
        state = state_of(standings.common, left_out)
        return OffersResult(state=state, lines=standings.lines(), failed=summary.failed, standings=standings)
