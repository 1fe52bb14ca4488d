"""What a draft would do to real requests. Nothing here is stored in the history."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from heapq import heappush, heappushpop
from itertools import islice
from typing import IO, Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from msgspec import to_builtins

from rating.books.cache import loaded_rates
from rating.books.content import Content
from rating.books.models import Version
from rating.core.codec import decode
from rating.core.money import apportion, to_major
from rating.core.problems import Problem, Refusal
from rating.core.quotes import Facts, Request, Result, time_facts
from rating.history.models import Calculation
from rating.history.replay import Outcome, attempt
from rating.history.search import Search
from rating.kinds import Lookup
from rating.quotes.groups import Groups
from rating.quotes.repricing import move
from rating.sheets.writer import Output, Value, write_csv

SAMPLE = 100_000
MOVERS = 10
COLUMNS = ("before", "after", "change", "error")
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
        self.content = Content.of(draft)
        self.digits = 0 if self.kind.unit else self.content.notation.digits
        self._time = time_facts(on.isoformat(), draft.book.zone, now) if on else None
        self._lookup = Lookup(draft.book_id, now, revisiting=on is None)

    def rate(self, request_json: str, facts_json: str) -> tuple[Request, Outcome, Outcome]:
        return self.rate_at(decode(request_json, self.kind.sent_type), decode(facts_json, Facts))

    def rate_at(self, request: Request, time: Facts) -> tuple[Request, Outcome, Outcome]:
        kind = self.kind
        if len(self._lookup.memo) > SAMPLE:
            self._lookup.memo.clear()
        if self._time:
            request, time = move(kind, self._after, request, time.day, self._time.day), self._time
        after = attempt(kind, self._after, request, time, self._lookup)
        if self._before is None:
            return request, Refusal("no_version", "No version is in force yet."), after
        return request, attempt(kind, self._before, request, time, self._lookup), after

    def parts(self, request: Request, before: Result, after: Result) -> Iterator[tuple[str, str, tuple[int, int]]]:
        """Each grouping, a name in it, and that name's part of the two totals."""
        old, new = (
            self.kind.group_shares(self._before, request, before),
            self.kind.group_shares(self._after, request, after),
        )
        for grouping, name in self.kind.group_names(request).items():
            if grouping not in old:
                yield grouping, name, (before.total, after.total)
        for grouping, weights in old.items():
            # A request that moves to another group, such as another fare, counts for the one that it had.
            later = apportion(after.total, new[grouping] if new[grouping].keys() == weights.keys() else weights)
            for name, part in apportion(before.total, weights).items():
                yield grouping, name, (part, later[name])


@dataclass
class Impact:
    comparison: Comparison
    found: int = 0
    before: int = 0  # Of the requests that both can rate.
    after: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    _groups: Groups = field(default_factory=Groups)
    _bins: Counter[int] = field(default_factory=Counter)
    _movers: list[tuple[int, str, dict[str, Any]]] = field(default_factory=list)
    _switched: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: {"lost": [], "gained": []})

    def add(self, pk: UUID | int, request: Request, before: Outcome, after: Outcome) -> None:
        """`pk` is a stored request's id, or the number of its row in a file."""
        if isinstance(before, Problem) or isinstance(after, Problem):
            self._add_refused(pk, request, before, after)
            return
        self.before, self.after = self.before + before.total, self.after + after.total
        for part in self.comparison.parts(request, before, after):
            self._groups.add(*part)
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
        names: dict[str, Any] = {"row": pk} if isinstance(pk, int) else {"id": str(pk)}
        names |= {"name": self.comparison.kind.name_request(request), "reference": request.reference}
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
            "groups": to_builtins(self._groups.largest(lambda totals: abs(totals[1] - totals[0]))),
            "movers": [*self._switched["lost"], *movers, *self._switched["gained"]],
        }


def stored_requests(draft: Version, since: date, until: date) -> QuerySet[Calculation]:
    return Search(kind=draft.book.kind, book=draft.book.code, since=since, until=until).results().filter(follow_up=None)


def measure(
    comparison: Comparison,
    calculations: QuerySet[Calculation],
    rows: IO[bytes],
    on_progress: Callable[[int, int], None],
) -> Impact:
    """Of more than SAMPLE requests, the latest are compared. `rows` gets each one, as CSV."""
    unnamed = Q(reference=None) | Q(reference="")
    counts = calculations.aggregate(
        named=Count("reference", distinct=True, filter=~unnamed), unnamed=Count("id", filter=unnamed)
    )
    impact = Impact(comparison, sum(counts.values()))

    def compared() -> Iterator[list[Value]]:
        for done, (pk, reference, sent, facts) in enumerate(islice(_latest(calculations), SAMPLE)):
            on_progress(done, min(impact.found, SAMPLE))
            request, before, after = comparison.rate(sent, facts)
            impact.add(pk, request, before, after)
            yield [str(pk), reference, comparison.kind.name_request(request), *cells(before, after, comparison.digits)]

    write_csv(rows, Output("impact", ("calculation", "reference", "request", *COLUMNS), compared()))
    return impact


def cells(before: Outcome, after: Outcome, digits: int) -> list[Value]:
    """Under COLUMNS."""
    old, new = (None if isinstance(each, Problem) else to_major(each.total, digits) for each in (before, after))
    problem = next((each for each in (after, before) if isinstance(each, Problem)), None)
    return [old, new, None if old is None or new is None else new - old, problem.detail[:500] if problem else None]


def _latest(calculations: QuerySet[Calculation]) -> Iterator[tuple[UUID, str | None, str, str]]:
    """The newest first, and of those with one reference only the newest."""
    remaining, seen = calculations, set[str | None]()
    while chunk := list(remaining.values_list("id", "reference", "request", "facts")[:_CHUNK]):
        for row in chunk:
            if not row[1] or row[1] not in seen:
                seen.add(row[1])
                yield row
        remaining = calculations.filter(id__lt=chunk[-1][0])
