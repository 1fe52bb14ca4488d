"""Why a bill differs: each possible mistake is tried, and counts only if it gives the billed amount. None is stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rating.books.models import Version
from rating.books.timeline import Timeline
from rating.core.bills import Mistake, Trial
from rating.core.problems import Problem
from rating.core.quotes import Facts
from rating.core.times import format_day
from rating.kinds import AnyKind, Lookup, Rated

VERSION_BEFORE = Mistake("version_before", "The version before")
VERSION_AFTER = Mistake("version_after", "The version after")


def mistakes_of(kind: AnyKind) -> dict[str, Mistake]:
    return {mistake.code: mistake for mistake in (VERSION_BEFORE, VERSION_AFTER, *kind.mistakes)}


@dataclass(slots=True)
class Inquiry:
    """Into one right calculation."""

    timeline: Timeline
    version: Version
    right: Rated[Any, Any, Any]
    lookup: Lookup
    rates_of: Callable[[Version], Any]
    tries_versions: bool = True

    def causes(self, billed: int) -> list[Trial]:
        """One for each mistake that gives that amount. There is seldom more than one."""
        found: dict[Mistake, Trial] = {}
        for trial in self.trials():
            if trial.mistake not in found and self.total_of(trial) == billed:
                found[trial.mistake] = trial
        return list(found.values())

    def trials(self) -> Iterator[Trial]:
        if self.tries_versions:
            yield from self._other_versions()
        yield from self.timeline.book.get_kind().trials(self.right, self.lookup)

    def total_of(self, trial: Trial) -> int | None:
        try:
            return self.timeline.book.get_kind().total(trial.rates, trial.request, trial.facts)
        except Problem:
            return None

    def _other_versions(self) -> Iterator[Trial]:
        timeline, request, facts = self.timeline, self.right.request, self.right.facts
        if self.version not in timeline.versions:
            return
        place, book = timeline.versions.index(self.version), timeline.book
        time = Facts(at=facts.at, day=facts.day, bare_date=facts.bare_date)
        for mistake, other, words in (
            (VERSION_BEFORE, place - 1, "which was replaced on"),
            (VERSION_AFTER, place + 1, "which only holds from"),
        ):
            if 0 <= other < len(timeline.versions):
                version, changed = timeline.versions[other], timeline.starts[max(place, other)].astimezone(book.zone)
                explanation = f"It uses the rates of {version}, {words} {format_day(changed)}."
                rates = self.rates_of(version)
                try:
                    its_facts = book.get_kind().look_up(rates, request, time, self.lookup)
                except Problem:
                    continue
                yield Trial(mistake, explanation, rates, request, its_facts)


def explain(causes: list[Trial]) -> str | None:
    if not causes:
        return None
    first, *others = causes
    return " ".join([first.explanation, *(f"This gives the same amount: {other.explanation}" for other in others)])
