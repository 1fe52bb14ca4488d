"""Why a bill differs: each possible mistake is tried, and counts only if it gives the billed amount. None is stored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from rating.books.models import Version
from rating.books.timeline import Timeline
from rating.core.problems import Problem, attempt
from rating.core.quotes import Facts, Line, Request
from rating.core.times import format_day
from rating.history.models import Calculation
from rating.kinds import AnyKind, AnyRated, Lookup
from rating.pricing.pricer import Pricer, When


@dataclass(frozen=True)
class Mistake:
    code: str  # Outputs have it, so it never changes.
    title: str


@dataclass(slots=True)
class Trial:
    """What the calculator would be given by someone who made that mistake."""

    mistake: Mistake
    explanation: str  # A sentence for the claim.
    rates: Any
    request: Request
    facts: Facts


@dataclass(frozen=True)
class Mistakes:
    """The part of a kind that knows how its bills go wrong."""

    known: tuple[Mistake, ...] = ()
    # Each single mistake that a calculation leaves room for. It runs only for a bill that differs from it.
    trials: Callable[[AnyRated, Lookup], Iterable[Trial]] = lambda right, lookup: ()


VERSION_BEFORE = Mistake("version_before", "The version before")
VERSION_AFTER = Mistake("version_after", "The version after")


def mistakes_of(kind: AnyKind) -> dict[str, Mistake]:
    return {mistake.code: mistake for mistake in (VERSION_BEFORE, VERSION_AFTER, *kind.part(Mistakes).known)}


@dataclass(slots=True)
class Inquiry:
    """Looks for the mistakes that would turn one right calculation into the amount that was billed."""

    pricer: Pricer
    version: Version
    right: AnyRated
    tries_versions: bool = True

    def causes(self, billed: int) -> list[Trial]:
        """Returns a trial for each mistake that gives the billed amount. There is seldom more than one."""
        found: dict[Mistake, Trial] = {}
        for trial in self.trials():
            if trial.mistake not in found and self.total_of(trial) == billed:
                found[trial.mistake] = trial
        return list(found.values())

    def trials(self) -> Iterator[Trial]:
        if self.tries_versions and self.version in self.pricer.timeline.versions:
            yield from self._other_versions()
        yield from self.pricer.kind.part(Mistakes).trials(self.right, self.pricer.lookup)

    def total_of(self, trial: Trial) -> int | Problem:
        return attempt(self.pricer.kind.total, trial.rates, trial.request, trial.facts)

    def _other_versions(self) -> Iterator[Trial]:
        timeline = self.pricer.timeline
        place = timeline.versions.index(self.version)
        if place > 0:
            yield from self._with_version(VERSION_BEFORE, place - 1, "was replaced on", timeline.starts[place])
        if place + 1 < len(timeline.versions):
            yield from self._with_version(VERSION_AFTER, place + 1, "only holds from", timeline.starts[place + 1])

    def _with_version(self, mistake: Mistake, place: int, words: str, changed_at: datetime) -> Iterator[Trial]:
        version, facts = self.pricer.timeline.versions[place], self.right.facts
        made = Facts(at=facts.at, day=facts.day, bare_date=facts.bare_date)
        other = self.pricer.work_out(self.pricer.kind.total, self.right.request, version, made)
        if not isinstance(other.outcome, Problem):
            day = format_day(changed_at.astimezone(self.pricer.book.zone))
            explanation = f"It uses the rates of {version}, which {words} {day}."
            yield Trial(mistake, explanation, other.rates, other.request, other.facts)


def explain(causes: list[Trial]) -> str | None:
    if not causes:
        return None
    first, *others = causes
    return " ".join([first.explanation, *(f"This gives the same amount: {other.explanation}" for other in others)])


@dataclass(frozen=True)
class LinePair:
    billed: Line | None
    right: Line | None

    @property
    def difference(self) -> int:
        return (self.billed.amount if self.billed else 0) - (self.right.amount if self.right else 0)

    @property
    def differs(self) -> bool:
        return bool(self.difference or not (self.billed and self.right))


def billed_lines(calculation: Calculation, billed: int, cause: str, now: datetime) -> list[Line]:
    """Works out the lines that the mistake gives. The list is empty if it no longer gives the billed amount."""
    assert calculation.version
    pricer = Pricer(Timeline.of(calculation.book), When.AS_MADE, now)
    for trial in Inquiry(pricer, calculation.version, pricer.original(calculation)).causes(billed):
        if trial.mistake.code == cause:
            return pricer.kind.calculate(trial.rates, trial.request, trial.facts).lines
    return []


def side_by_side(billed: list[Line], right: list[Line]) -> list[LinePair]:
    """Pairs billed lines with right ones: first those with the same label, then those with the same code."""
    pairs = []
    for some, others in _runs(billed, right, "label"):
        for left, beside in _runs(some, others, "code"):
            pairs += [LinePair(*pair) for pair in zip_longest(left, beside)]
    return pairs


def _runs(left: list[Line], right: list[Line], field: str) -> list[tuple[list[Line], list[Line]]]:
    first, second = ([getattr(line, field) for line in lines] for lines in (left, right))
    return [(left[a:b], right[c:d]) for _, a, b, c, d in SequenceMatcher(None, first, second).get_opcodes()]
