"""Totals by what a kind groups its requests by, in bounded memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import add
from typing import Any

from msgspec import Struct

SHOWN = 10
_MOST_NAMES = 50_000  # In one grouping. Later names count among the others.


Split = dict[str, dict[str, int]]  # For each grouping, the weights by which a total is split among its names.


@dataclass(frozen=True)
class Grouping:
    """The part of a kind that says what the totals of many requests are broken down by."""

    names: Callable[[Any], dict[str, str]] = lambda request: {}  # Such as {"lane": "276 to 326"}.
    # For groups that only pricing shows. It takes the calculator's arguments, and gives the total with its split.
    total_with_split: Callable[[Any, Any, Any], tuple[int, Split]] | None = None


class Group(Struct):
    name: str
    count: int
    totals: list[int]  # One for each side.


class Groups:
    def __init__(self) -> None:
        self._sums: dict[str, dict[str | None, list[int]]] = {}

    def add(self, grouping: str, name: str | None, totals: Iterable[int], count: int = 1) -> None:
        sums = self._sums.get(grouping)
        if sums is None:
            sums = self._sums[grouping] = {}
        key = name if name in sums or len(sums) < _MOST_NAMES else None
        known = sums.get(key)
        sums[key] = list(map(add, known, (count, *totals))) if known else [count, *totals]

    def absorb(self, other: "Groups") -> None:
        for grouping, sums in other._sums.items():
            for name, (count, *totals) in sums.items():
                self.add(grouping, name, totals, count)

    def largest(self, size: Callable[[list[int]], int]) -> dict[str, list[Group]]:
        """Returns the largest groups of each grouping. A last group has all the rest, so that they add up."""
        found = {}
        for grouping, sums in self._sums.items():
            named = sorted(filter(None, sums), key=lambda name: (-size(sums[name][1:]), name))
            shown = named[:SHOWN] if len(sums) > SHOWN + 1 else named
            found[grouping] = [Group(name, sums[name][0], sums[name][1:]) for name in shown]
            if rest := [each for name, each in sums.items() if name not in shown]:
                count, *totals = map(sum, zip(*rest, strict=True))
                found[grouping].append(Group("All others", count, totals))
        return found
