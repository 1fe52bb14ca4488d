"""How offers stand against each other. Sums cover only the requests that all of them can rate."""

from collections.abc import Sequence

from msgspec import Struct

from rating.core.money import format_money, format_move
from rating.core.names import counted
from rating.core.problems import Problem
from rating.quotes.groups import Group


class Gap(Struct):
    """Requests that were refused for one reason."""

    example: str
    row: int
    count: int = 0


class Standing(Struct):
    which: str
    title: str
    rated: int = 0
    total: int = 0
    wins: int = 0  # Where it alone is the cheapest.
    gaps: dict[str, Gap] = {}  # By the refusal's code.


class Standings(Struct):
    offers: list[Standing]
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
