"""A bill's lines beside the right ones."""

from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from itertools import zip_longest

from rating.books.cache import loaded_rates
from rating.books.timeline import Timeline
from rating.core.quotes import Line, Result
from rating.history.models import Calculation
from rating.history.replay import stored_request
from rating.kinds import Lookup, Rated
from rating.quotes.bills.causes import Inquiry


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


def billed_lines(calculation: Calculation, right: Result, billed: int, cause: str, now: datetime) -> list[Line]:
    """Those that the cause gives. Trials are not stored, so it is tried again. None, if it no longer gives the bill."""
    book, version = calculation.book, calculation.version
    assert version
    rated = Rated(loaded_rates(version), *stored_request(calculation), right)
    for trial in Inquiry(Timeline.of(book), version, rated, Lookup(book.pk, now), loaded_rates).causes(billed):
        if trial.mistake.code == cause:
            return book.get_kind().calculate(trial.rates, trial.request, trial.facts).lines
    return []


def side_by_side(billed: list[Line], right: list[Line]) -> list[LinePair]:
    """Lines that are the same stand together, and between those, lines of one code."""
    pairs = []
    for some, others in _runs(billed, right, "label"):
        for left, beside in _runs(some, others, "code"):
            pairs += [LinePair(*pair) for pair in zip_longest(left, beside)]
    return pairs


def _runs(left: list[Line], right: list[Line], field: str) -> list[tuple[list[Line], list[Line]]]:
    first, second = ([getattr(line, field) for line in lines] for lines in (left, right))
    return [(left[a:b], right[c:d]) for _, a, b, c, d in SequenceMatcher(None, first, second).get_opcodes()]
