"""A bill's lines beside the right ones."""

from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from itertools import zip_longest

from rating.bills.causes import Inquiry
from rating.books.timeline import Timeline
from rating.core.quotes import Line
from rating.history.models import Calculation
from rating.pricing.pricer import Pricer, When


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
    """Those that the cause gives. Trials are not stored, so it is tried again. None, if it no longer gives the bill."""
    assert calculation.version
    pricer = Pricer(Timeline.of(calculation.book), When.AS_MADE, now)
    for trial in Inquiry(pricer, calculation.version, pricer.original(calculation)).causes(billed):
        if trial.mistake.code == cause:
            return pricer.kind.calculate(trial.rates, trial.request, trial.facts).lines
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
