"""The one way from a request to its price: its time, the version, the outside facts, and the calculator."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from enum import Enum, auto
from math import ceil
from typing import Any, Generic, TypeVar

from msgspec import Struct

from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.models import Version
from rating.books.timeline import Timeline
from rating.core.problems import InvalidRequest, Problem, VersionConflict
from rating.core.quotes import Facts, Request, Result, time_facts
from rating.history.models import Calculation
from rating.history.stored import stored_outcome, stored_request
from rating.kinds import AnyFollowUp, AnyRated, Lookup, Rated

T = TypeVar("T")
_MOST_TIMES = 4_000
_MOST_FACTS = 50_000


class When(Enum):
    """When a Pricer prices. It also takes a day, to which each request is then moved."""

    AS_MADE = auto()  # At the request's own time, which is now if it names none.
    NOW = auto()  # As if the request were made again at this moment.


class Priced(Struct, Generic[T]):
    """An outcome with all that went into it. Without a version in force, the facts are only the time."""

    version: Version | None
    rates: Any
    request: Request  # As it was priced, and so with its dates moved if it was.
    facts: Facts
    outcome: T | Problem

    def result(self) -> T:
        """Raises the Problem, if that is the outcome."""
        if isinstance(self.outcome, Problem):
            raise self.outcome
        return self.outcome

    def rated(self) -> AnyRated:
        assert isinstance(self.outcome, Result)
        return Rated(self.rates, self.request, self.facts, self.outcome)


class Pricer:
    """Prices requests with one book, and stores nothing. It caches facts, so make one for each piece of work."""

    def __init__(self, timeline: Timeline, when: When | date, now: datetime, zone: tzinfo | None = None) -> None:
        """A book has no zone before it is published, so for a draft give the draft's `zone`."""
        self.timeline = timeline
        self.book = timeline.book
        self.kind = timeline.book.get_kind()
        self.lookup = Lookup(self.book.pk, now, is_as_made=when is When.AS_MADE)
        self._zone = zone or self.book.zone
        self._times: dict[str | None, Facts] = {}
        self._rates: dict[int, Any] = {}
        self._moved_to: Facts | None = None
        if when is not When.AS_MADE:
            self._moved_to = self.time_of(None if when is When.NOW else str(when))

    @classmethod
    def for_version(cls, version: Version, when: When | date, now: datetime) -> "Pricer":
        """Makes a Pricer for a caller who will pass this version to `price`. A draft with faults is refused here."""
        pricer = cls(Timeline.of(version.book), when, now, Content.of(version).zone)
        pricer.rates(version)
        return pricer

    def __getstate__(self) -> dict[str, Any]:
        """Leaves the rates out of a pickle, because another process loads its own."""
        return vars(self) | {"_rates": {}, "lookup": replace(self.lookup, memo={})}

    def time_of(self, at: str | None) -> Facts:
        """Works out the moment and the day that a request's `at` means."""
        if at not in self._times:
            if len(self._times) >= _MOST_TIMES:
                self._times.clear()
            self._times[at] = time_facts(at, self._zone, self.lookup.now)
        return self._times[at]

    def rates(self, version: Version) -> Any:
        """Loads a version's rates. A draft's stay as they were first loaded, whatever is edited meanwhile."""
        if version.id not in self._rates:
            rates = loaded_rates(version)
            if version.is_draft and not Version.objects.filter(pk=version.pk, revision=version.revision).exists():
                raise VersionConflict(f"{version.book} {version} has changed since the work began.")
            self._rates[version.id] = rates
        return self._rates[version.id]

    def begin_posting(self, at: datetime) -> None:
        """Treats the next request as a new ledger entry of that time, with fresh facts. The ledger must be locked."""
        self.lookup.posted_at = at
        self.lookup.memo.clear()

    def price(self, request: Request, version: Version | None = None, made: Facts | None = None) -> Priced[Result]:
        """Uses the version in force unless one is given. `made` is the stored time of a request from the history."""
        return self.work_out(self.kind.calculate, request, version, made)

    def work_out(
        self,
        calculate: Callable[[Any, Any, Any], T],
        request: Request,
        version: Version | None = None,
        made: Facts | None = None,
    ) -> Priced[T]:
        """Does what `price` does with another function of the calculator, such as the one that gives only the total."""
        if len(self.lookup.memo) > _MOST_FACTS:
            self.lookup.memo.clear()
        made = made or self.time_of(request.at)
        facts = self._moved_to or made
        version = version or self.timeline.in_force(facts.at)
        if version is None:
            return Priced(None, None, request, facts, self.timeline.no_version(facts.at))
        rates = self.rates(version)
        try:
            if self._moved_to:
                request = self.kind.shift(rates, request, _whole_weeks(made.day, self._moved_to.day))
            facts = self.kind.look_up(rates, request, facts, self.lookup)
            return Priced(version, rates, request, facts, calculate(rates, request, facts))
        except Problem as problem:
            return Priced(version, rates, request, facts, problem.with_traceback(None))

    def follow_up(self, operation: AnyFollowUp, request: Request, stored: Calculation) -> Priced[Result]:
        """Prices a request about a stored calculation, such as its refund."""
        original = self.original(stored)
        facts = self.time_of(request.at)
        version = self.timeline.in_force(facts.at) if operation.is_priced_anew(request, original) else stored.version
        if version is None:
            return Priced(None, None, request, facts, self.timeline.no_version(facts.at))
        rates = self.rates(version)
        try:
            facts = operation.look_up(rates, request, facts, original)
            return Priced(version, rates, request, facts, operation.calculate(rates, request, facts))
        except Problem as problem:
            return Priced(version, rates, request, facts, problem.with_traceback(None))

    def original(self, stored: Calculation) -> AnyRated:
        """Returns a stored result with the rates of its own version."""
        outcome = stored_outcome(stored)
        if stored.version is None or isinstance(outcome, Problem):
            raise InvalidRequest.of("calculation", "That request was refused, so nothing was sold.")
        request, facts = stored_request(stored)
        return Rated(self.rates(stored.version), request, facts, outcome)


def _whole_weeks(first: date, second: date) -> timedelta:
    """A moved trip keeps its weekdays. The weeks are rounded up, so that it cannot come to depart before it is sold."""
    return timedelta(weeks=ceil((second - first).days / 7))
