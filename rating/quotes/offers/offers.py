"""One side of a comparison: a book as it stood on each request's date, or one of its versions on every date."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import partial
from typing import Any

from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.held import HeldRates
from rating.books.timeline import Timeline, find_book
from rating.core.callers import Caller
from rating.core.problems import InvalidRequest, NotFound, Problem
from rating.core.quotes import Facts, Request, time_facts
from rating.kinds import AnyKind, Lookup
from rating.quotes.repricing import move

MOST_OFFERS = 12
_WHICH = re.compile(r"([^/]+)(?:/(draft-)?([0-9]{1,9}))?")
_REMEMBERED = 20_000  # Dates, and facts such as members' tiers.


class Offer:
    def __init__(self, kind: AnyKind, which: str, on: date | None, now: datetime, by: Caller) -> None:
        """Requests are moved to the day `on`, or keep their own dates."""
        if not (parts := _WHICH.fullmatch(which.strip().lower())):
            raise InvalidRequest(f"'{which[:100]}' names no offer. Write CODE, CODE/NUMBER or CODE/draft-N.")
        by.require_book(kind.name, parts[1])
        self.kind, self.which, self.book = kind, which.strip(), find_book(kind, parts[1])
        self._timeline, self.version = Timeline.of(self.book), None
        if parts[3]:
            wanted = {"pk": parts[3], "number": None} if parts[2] else {"number": parts[3]}
            self.version = self.book.versions.filter(**wanted).first()
            if not self.version:
                raise NotFound(f"{self.book} has no {'draft' if parts[2] else 'version'} {parts[3]}.")
        if not (typical := self.version or self._timeline.base_for(now)):
            drafts = ", ".join(f"{self.book.code}/draft-{draft.pk}" for draft in self.book.versions.filter(number=None))
            raise NotFound(f"{self.book} has no published version.{drafts and f' Its drafts are {drafts}.'}")
        content = Content.of(typical)
        self.notation, self._terms = content.notation, dict[str | None, tuple[Facts, Any]]()
        self.lookup = Lookup(self.book.pk, now, revisiting=on is None)
        self._time_of = partial(time_facts, zone=content.zone, now=now)
        self._on = self._time_of(on.isoformat()) if on else None
        # A draft with faults is refused here, before any row is read.
        self._held = HeldRates(self.version) if self.version else None

    @property
    def title(self) -> str:
        name = self.book.name or self.book.code
        return f"{name}, {self.version}" if self.version else name

    def total(self, request: Request) -> int | Problem:
        kind, lookup = self.kind, self.lookup
        if len(lookup.memo) > _REMEMBERED:
            lookup.memo.clear()
        try:
            time, rates = self._terms.get(request.at) or self._terms_at(request.at)
            if self._on:
                request, time = move(kind, rates, request, time.day, self._on.day), self._on
            return kind.total(rates, request, kind.look_up(rates, request, time, lookup))
        except Problem as problem:
            return problem.with_traceback(None)

    def _terms_at(self, at: str | None) -> tuple[Facts, Any]:
        time = self._time_of(at)
        rates = self._held.rates if self._held else loaded_rates(self._timeline.require((self._on or time).at))
        if len(self._terms) > _REMEMBERED:
            self._terms.clear()
        self._terms[at] = time, rates
        return time, rates


def find_offers(kind: AnyKind, names: Sequence[str], on: date | None, now: datetime, by: Caller) -> list[Offer]:
    if len(names) > MOST_OFFERS:
        raise InvalidRequest(f"At most {MOST_OFFERS} offers are compared at once.")
    offers: list[Offer] = []
    for name in names:
        offer = Offer(kind, name, on, now, by)
        if any((each.book, each.version) == (offer.book, offer.version) for each in offers):
            raise InvalidRequest(f"'{offer.which}' is named twice.")
        if offers and (first := offers[0]).notation.currency != offer.notation.currency:
            raise InvalidRequest(
                f"'{first.which}' is in {first.notation.currency} and '{offer.which}' in {offer.notation.currency}. "
                "Books of different currencies cannot be compared."
            )
        # Versions of one book go by the same outside facts, which are then fetched once.
        offer.lookup = next((each.lookup for each in offers if each.book == offer.book), offer.lookup)
        offers.append(offer)
    return offers
