"""How offers stand against each other. Sums cover only the requests that all of them can rate."""

from collections.abc import Sequence
from operator import add

from msgspec import Struct

from rating.core.money import format_money, format_move
from rating.core.names import counted
from rating.core.problems import Problem
from rating.runs.reports.groups import Group


class Gap(Struct):
    """Requests that were refused for one reason."""

    example: str
    row: int
    count: int = 0


def _joined(first: Gap | None, second: Gap) -> Gap:
    return Gap(first.example, first.row, first.count + second.count) if first else second


class OfferStanding(Struct):
    which: str
    title: str
    rated: int = 0
    total: int = 0
    wins: int = 0  # Where it alone is the cheapest.
    gaps: dict[str, Gap] = {}  # By the refusal's code.


class Standings(Struct):
    offers: list[OfferStanding]
    noun: str
    unit: str
    digits: int
    requests: int = 0
    common: int = 0
    cheapest_each_time: int = 0
    unreadable: Gap | None = None
    by_day: dict[str, list[int]] = {}  # Each offer's total, and then the cheapest each time, as in `groups`.
    groups: dict[str, list[Group]] = {}

    def add(self, row: int, totals: Sequence[int | Problem], lowest: int | None, *, is_common: bool) -> None:
        self.requests += 1
        if is_common:
            self.common += 1
            self.cheapest_each_time += lowest or 0
            if totals.count(lowest) == 1:
                self.offers[totals.index(lowest)].wins += 1
        for offer, total in zip(self.offers, totals, strict=True):
            if isinstance(total, Problem):
                offer.gaps.setdefault(total.code, Gap(total.detail[:300], row)).count += 1
            else:
                offer.rated += 1
                offer.total += total if is_common else 0

    def add_unreadable(self, row: int, problem: Problem) -> None:
        self.unreadable = self.unreadable or Gap(problem.detail[:300], row)
        self.unreadable.count += 1

    def add_to_day(self, day: str, totals: list[int]) -> None:
        known = self.by_day.get(day)
        self.by_day[day] = list(map(add, known, totals)) if known else totals

    def absorb(self, later: "Standings") -> None:
        self.requests = self.requests + later.requests
        self.common = self.common + later.common
        self.cheapest_each_time += later.cheapest_each_time
        self.unreadable = _joined(self.unreadable, later.unreadable) if later.unreadable else self.unreadable
        for day, totals in later.by_day.items():
            self.add_to_day(day, totals)
        for own, other in zip(self.offers, later.offers, strict=True):
            own.rated += other.rated
            own.total += other.total
            own.wins += other.wins
            own.gaps |= {code: _joined(own.gaps.get(code), gap) for code, gap in other.gaps.items()}

    def lines(self) -> list[str]:
        lines = [
            f"{offer.which} can rate {offer.rated:,} of {counted(self.requests, self.noun)}." for offer in self.offers
        ]
        if self.unreadable:
            lines.append(f"Could not read {counted(self.unreadable.count, self.noun)}.")
        if not self.common:
            return [*lines, f"No {self.noun} can be rated by all, so there are no totals to compare."]
        first = self.offers[0]
        lines.append(f"On the {counted(self.common, self.noun)} that all can rate:")
        totals = [
            *((offer.which, offer.total) for offer in self.offers),
            ("The cheapest each time", self.cheapest_each_time),
        ]
        for place, (name, total) in enumerate(totals):
            move = format_move(first.total, total) if place else ""
            lines.append(f"  {name}: {format_money(total, self.digits)} {self.unit}{move and f' ({move})'}")
        return lines
