"""What a draft would do to real requests. Nothing here is stored in the history."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from heapq import heappush, heappushpop
from itertools import islice
from typing import IO, Any, NamedTuple, Self, TypeVar

from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast
from msgspec import to_builtins

from rating.books.content import Content
from rating.books.models import Version
from rating.core.callers import Caller
from rating.core.codec import decode
from rating.core.ids import hyphenated
from rating.core.money import apportion, to_major
from rating.core.problems import Problem, Refusal, attempt
from rating.core.quotes import Facts, Outcome, Request
from rating.db.bulk import chunked
from rating.db.plans import read_in_order
from rating.history.models import Calculation
from rating.history.search import Search
from rating.kinds import AnyKind
from rating.pricing.pricer import Pricer, When
from rating.process_pool import ProcessPool
from rating.runs.outputs import Answer
from rating.runs.pipeline import Report, Summary
from rating.runs.reports.groups import Grouping, Groups, Split
from rating.runs.sources.bills import Bill, BillFile, Role
from rating.runs.sources.spool import Part
from rating.runs.storing import Storing
from rating.runs.tasks import Progress, RunResult, state_of
from rating.sheets.writer import Value, csv_line, write_lines

SAMPLE = 100_000
MOVERS = 10
COLUMNS = ("before", "after", "change", "error")
T = TypeVar("T")
_CHUNK, _PART = 5_000, 1_000
_Stored = tuple[str, str | None, str, str]  # An id, a reference, a request and its facts.
# The histogram's bounds for the size of a change, in percent.
_BOUNDS = (1, 2, 5, 10, 25)
_SIZES = ("under 1%", "1 to 2%", "2 to 5%", "5 to 10%", "10 to 25%", "25% or more")


class PricedSide(NamedTuple):
    total: int
    split: Split


Side = PricedSide | Problem


class Comparison:
    """Prices a request with a draft and with the version that it replaces."""

    def __init__(self, draft: Version, replaced: Version | None, when: When | date, now: datetime) -> None:
        self.book = draft.book
        self.kind = draft.book.get_kind()
        self.notation = Content.of(draft).notation
        self.digits = 0 if self.kind.unit else self.notation.digits
        self._draft, self._replaced = draft, replaced
        self._pricer = Pricer.for_version(draft, when, now)
        self._total_with_split = self.kind.part(Grouping).total_with_split

    def with_lines(self, request: Request, made: Facts) -> tuple[Request, Outcome, Outcome]:
        """Returns the request as it was moved, and its full outcome before and after."""
        return self._both(self.kind.calculate, request, made)

    def totals(self, request: Request, made: Facts | None = None) -> tuple[Request, Side, Side]:
        return self._both(self._price, request, made)

    def _price(self, rates: Any, request: Request, facts: Facts) -> PricedSide:
        if self._total_with_split:
            return PricedSide(*self._total_with_split(rates, request, facts))
        return PricedSide(self.kind.total(rates, request, facts), {})

    def _both(
        self, calculate: Callable[..., T], request: Request, made: Facts | None
    ) -> tuple[Request, T | Problem, T | Problem]:
        made = made or self._pricer.time_of(request.at)
        after = self._pricer.work_out(calculate, request, self._draft, made)
        if self._replaced is None:
            return after.request, Refusal("no_version", "No version is in force yet."), after.outcome
        before = self._pricer.work_out(calculate, request, self._replaced, made)
        return after.request, before.outcome, after.outcome


class ImpactResult(RunResult, kw_only=True):
    measured: dict[str, Any]
    measured_on: list[Any] = []  # Tells whether the draft, or what it replaces, has changed since.


@dataclass(kw_only=True)
class Impact(Summary):
    kind: AnyKind
    found: int = 0
    before: int = 0  # Of the requests that both can rate.
    after: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    _groups: Groups = field(default_factory=Groups)
    _bins: Counter[int] = field(default_factory=Counter)
    _movers: list[tuple[int, str, dict[str, Any]]] = field(default_factory=list)  # A heap.
    _switched: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: {"lost": [], "gained": []})

    def add(self, pk: str | int, request: Request, before: Side, after: Side) -> None:
        """`pk` is a stored request's id, or the number of its row in a file."""
        if isinstance(before, Problem) or isinstance(after, Problem):
            self._add_refused(pk, request, before, after)
            return
        self.before += before.total
        self.after += after.total
        self._add_to_groups(request, before, after)
        change = after.total - before.total
        if change == 0:
            self.outcomes["same"] += 1
        else:
            self.outcomes["up" if change > 0 else "down"] += 1
            size = bisect_right(_BOUNDS, abs(change) * 100 // before.total) if before.total else len(_BOUNDS)
            self._bins[size + 1 if change > 0 else -size - 1] += 1
            if len(self._movers) < MOVERS or (abs(change), str(pk)) > self._movers[0][:2]:
                self._keep((abs(change), str(pk), self._mover(pk, request, before.total, after.total)))

    def _keep(self, mover: tuple[int, str, dict[str, Any]]) -> None:
        (heappush if len(self._movers) < MOVERS else heappushpop)(self._movers, mover)

    def _add_to_groups(self, request: Request, before: PricedSide, after: PricedSide) -> None:
        for grouping, name in self.kind.part(Grouping).names(request).items():
            if grouping not in before.split:
                self._groups.add(grouping, name, (before.total, after.total))
        for grouping, weights in before.split.items():
            # A request that moves to another group, such as another fare, counts for the one that it had.
            new = after.split[grouping]
            later = apportion(after.total, new if new.keys() == weights.keys() else weights)
            for name, part in apportion(before.total, weights).items():
                self._groups.add(grouping, name, (part, later[name]))

    def _add_refused(self, pk: Any, request: Request, before: Side, after: Side) -> None:
        old, new = (None if isinstance(outcome, Problem) else outcome.total for outcome in (before, after))
        outcome = "refused"
        if old is not None:
            outcome = "lost"
        elif new is not None:
            outcome = "gained"
        self.outcomes[outcome] += 1
        if outcome != "refused" and len(self._switched[outcome]) < MOVERS // 2:
            self._switched[outcome].append(self._mover(pk, request, old, new))

    def absorb(self, other: Self) -> None:
        super().absorb(other)
        self.before += other.before
        self.after += other.after
        self.outcomes.update(other.outcomes)
        self._bins.update(other._bins)
        self._groups.absorb(other._groups)
        for mover in other._movers:
            self._keep(mover)
        for outcome, movers in other._switched.items():
            self._switched[outcome] = [*self._switched[outcome], *movers][: MOVERS // 2]

    def _mover(self, pk: Any, request: Request, before: int | None, after: int | None) -> dict[str, Any]:
        names: dict[str, Any] = {"row": pk} if isinstance(pk, int) else {"id": str(pk)}
        names |= {"name": self.kind.name_request(request), "reference": request.reference}
        return names | {"before": before, "after": after}

    def result(self) -> ImpactResult:
        measured = self.outcomes.total() - self.outcomes["refused"]
        return ImpactResult(state=state_of(measured, self.failed), measured=self.as_json())

    def as_json(self) -> dict[str, Any]:
        steps = range(1, len(_SIZES) + 1)
        movers = [mover for _, _, mover in sorted(self._movers, reverse=True)]
        return {
            "found": self.found,
            "unreadable": self.failed,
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


class ImpactReport(Report[Impact]):
    """Measures an impact on a sheet of requests, in place of the stored ones."""

    def __init__(self, comparison: Comparison, by: Caller) -> None:
        super().__init__(comparison.book, comparison.notation, by)
        self._comparison = comparison

    def columns(self, file: BillFile) -> Sequence[str]:
        return COLUMNS

    def new_summary(self, file: BillFile) -> Impact:
        return Impact(kind=self.kind)

    def answers(self, part: Part, file: BillFile, summary: Impact, storing: Storing | None) -> Iterator[Answer]:
        """Credits, duplicates and the rows of other books are left blank."""
        for bill in part.items:
            if bill.role is not Role.STANDS or bill.book != self.book.code:
                yield Answer()
                continue
            answer = attempt(self._compare, bill, summary)
            if isinstance(answer, Problem):
                summary.failed += 1
                answer = Answer({"error": answer.detail[:500]})
            yield answer

    def _compare(self, bill: Bill, impact: Impact) -> Answer:
        request, before, after = self._comparison.totals(bill.request(self.kind))
        impact.add(bill.first_row, request, before, after)
        return Answer(dict(zip(COLUMNS, cells(before, after, self._comparison.digits), strict=True)))

    def result(self, summary: Impact) -> ImpactResult:
        return summary.result()


def stored_requests(draft: Version, since: date, until: date) -> QuerySet[Calculation]:
    return Search(kind=draft.book.kind, book=draft.book.code, since=since, until=until).results().filter(follow_up=None)


def measure(
    comparison: Comparison,
    calculations: QuerySet[Calculation],
    rows: IO[bytes],
    on_progress: Progress,
) -> ImpactResult:
    """Compares the latest SAMPLE requests at most, and writes each one to `rows` as CSV."""
    unnamed = Q(reference=None) | Q(reference="")
    counts = calculations.aggregate(
        named=Count("reference", distinct=True, filter=~unnamed), unnamed=Count("id", filter=unnamed)
    )
    impact = Impact(kind=comparison.kind, found=sum(counts.values()))
    total = min(impact.found, SAMPLE)

    def lines() -> Iterator[str]:
        yield csv_line(("calculation", "reference", "request", *COLUMNS))
        with ProcessPool(total) as pool:
            parts = chunked(islice(_latest(calculations), SAMPLE), _PART)
            for text, own in pool.map(partial(_measure_part, comparison), parts):
                impact.absorb(own)
                on_progress(impact.outcomes.total(), total)
                yield text

    write_lines(rows, lines())
    return impact.result()


def _measure_part(comparison: Comparison, stored: list[_Stored]) -> tuple[str, Impact]:
    impact = Impact(kind=comparison.kind)
    lines = []
    for pk, reference, sent, facts in stored:
        request, before, after = comparison.totals(decode(sent, comparison.kind.sent_type), decode(facts, Facts))
        impact.add(pk, request, before, after)
        name = comparison.kind.name_request(request)
        lines.append(csv_line([pk, reference, name, *cells(before, after, comparison.digits)]))
    return "".join(lines), impact


def cells(before: Side, after: Side, digits: int) -> list[Value]:
    """Returns a request's cells, in the order of COLUMNS."""
    old = None if isinstance(before, Problem) else to_major(before.total, digits)
    new = None if isinstance(after, Problem) else to_major(after.total, digits)
    if old is not None and new is not None:
        return [old, new, new - old, None]
    return [old, new, None, next(each for each in (after, before) if isinstance(each, Problem)).detail[:500]]


def _latest(calculations: QuerySet[Calculation]) -> Iterator[_Stored]:
    """Yields calculations from the newest back. Of those with the same reference, only the newest counts."""
    remaining = calculations
    seen: set[str | None] = set()
    columns = Cast("id", TextField()), "reference", "request", "facts"
    while chunk := read_in_order(remaining.values_list(*columns)[:_CHUNK]):
        for pk, reference, request, facts in chunk:
            if not reference or reference not in seen:
                seen.add(reference)
                yield hyphenated(pk.replace("-", "")), reference, request, facts
        remaining = calculations.filter(id__lt=chunk[-1][0])
