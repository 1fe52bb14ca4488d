"""What a draft would do to real requests. Nothing here is stored in the history."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from heapq import heappush, heappushpop
from typing import Any

from django.db.models import QuerySet

from rating.books.cache import loaded_rates
from rating.books.models import Version
from rating.core.codec import decode
from rating.core.problems import Problem, Refusal
from rating.core.quotes import Facts, Request, time_facts
from rating.history.models import Calculation
from rating.history.replay import Outcome, attempt
from rating.history.search import Search
from rating.kinds import Lookup
from rating.quotes.repricing import move

SAMPLE = 100_000
MOVERS = 10
_CHUNK = 5_000
# The histogram's bounds for the size of a change, in percent.
_BOUNDS = (1, 2, 5, 10, 25)
_SIZES = ("under 1%", "1 to 2%", "2 to 5%", "5 to 10%", "10 to 25%", "25% or more")


class Comparison:
    """Rates one stored request with a draft and with the version that it replaces."""

    def __init__(self, draft: Version, replaced: Version | None, on: date | None, now: datetime) -> None:
        """Requests are moved to the day `on`, or keep their own dates."""
        self.kind = draft.book.get_kind()
        self._before, self._after = replaced and loaded_rates(replaced), loaded_rates(draft)
        self._time = time_facts(on.isoformat(), draft.book.zone, now) if on else None
        self._lookup = Lookup(draft.book_id, now, revisiting=on is None)

    def rate(self, request_json: str, facts_json: str) -> tuple[Request, Outcome, Outcome]:
        kind, request, time = self.kind, decode(request_json, self.kind.sent_type), decode(facts_json, Facts)
        if self._time:
            request, time = move(kind, self._after, request, time.day, self._time.day), self._time
        after = attempt(kind, self._after, request, time, self._lookup)
        if self._before is None:
            return request, Refusal("no_version", "No version is in force yet."), after
        return request, attempt(kind, self._before, request, time, self._lookup), after


@dataclass
class Impact:
    found: int
    name_of: Callable[[Request], str]
    before: int = 0  # Of the requests that both can rate.
    after: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    _bins: Counter[int] = field(default_factory=Counter)
    _movers: list[tuple[int, str, dict[str, Any]]] = field(default_factory=list)
    _switched: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: {"lost": [], "gained": []})

    def add(self, pk: Any, request: Request, before: Outcome, after: Outcome) -> None:
        if isinstance(before, Problem) or isinstance(after, Problem):
            self._add_refused(pk, request, before, after)
            return
        self.before, self.after = self.before + before.total, self.after + after.total
        change = after.total - before.total
        self.outcomes["up" if change > 0 else "down" if change else "same"] += 1
        if change:
            size = bisect_right(_BOUNDS, abs(change) * 100 // before.total) if before.total else len(_BOUNDS)
            self._bins[size + 1 if change > 0 else -size - 1] += 1
            if len(self._movers) < MOVERS or abs(change) > self._movers[0][0]:
                mover = (abs(change), str(pk), self._mover(pk, request, before.total, after.total))
                (heappush if len(self._movers) < MOVERS else heappushpop)(self._movers, mover)

    def _add_refused(self, pk: Any, request: Request, before: Outcome, after: Outcome) -> None:
        old, new = (None if isinstance(outcome, Problem) else outcome.total for outcome in (before, after))
        outcome = "lost" if old is not None else "gained" if new is not None else "refused"
        self.outcomes[outcome] += 1
        if outcome != "refused" and len(self._switched[outcome]) < MOVERS // 2:
            self._switched[outcome].append(self._mover(pk, request, old, new))

    def _mover(self, pk: Any, request: Request, before: int | None, after: int | None) -> dict[str, Any]:
        names = {"id": str(pk), "name": self.name_of(request), "reference": request.reference}
        return names | {"before": before, "after": after}

    def as_json(self) -> dict[str, Any]:
        steps = range(1, len(_SIZES) + 1)
        movers = [mover for _, _, mover in sorted(self._movers, reverse=True)]
        return {
            "found": self.found,
            "compared": self.outcomes.total(),
            "before": self.before,
            "after": self.after,
            "outcomes": {name: self.outcomes[name] for name in ("up", "down", "same", "lost", "gained", "refused")},
            "histogram": [
                *([f"down {_SIZES[step - 1]}", self._bins[-step]] for step in reversed(steps)),
                ["no change", self.outcomes["same"]],
                *([f"up {_SIZES[step - 1]}", self._bins[step]] for step in steps),
            ],
            "movers": [*self._switched["lost"], *movers, *self._switched["gained"]],
        }


def stored_requests(draft: Version, since: date, until: date) -> QuerySet[Calculation]:
    return Search(kind=draft.book.kind, book=draft.book.code, since=since, until=until).results().filter(follow_up=None)


def measure(
    comparison: Comparison, calculations: QuerySet[Calculation], on_progress: Callable[[int, int], None]
) -> Impact:
    """Of more than SAMPLE requests, the latest are compared."""
    impact = Impact(calculations.count(), comparison.kind.name_request)
    for done, chunk in enumerate(_latest(calculations)):
        on_progress(done * _CHUNK, min(impact.found, SAMPLE))
        for pk, request, facts in chunk:
            impact.add(pk, *comparison.rate(request, facts))
    return impact


def _latest(calculations: QuerySet[Calculation]) -> Iterator[list[tuple[Any, str, str]]]:
    remaining = calculations
    for _ in range(SAMPLE // _CHUNK):
        if not (chunk := list(remaining.values_list("id", "request", "facts")[:_CHUNK])):
            return
        yield chunk
        remaining = calculations.filter(id__lt=chunk[-1][0])
