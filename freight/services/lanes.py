"""Lanes as the calculator searches them: all at once, or a page at a time as shipments ask for them."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from itertools import accumulate

from freight import models
from freight.calculator.geography import Geography
from freight.calculator.places import RANGES, Places, Route, Routes, Zones, place_key, ranked, span_of
from freight.calculator.rates import LaneRow
from rating.books import pages
from rating.books.memory import MEMORY, Index, Kept
from rating.core.money import to_minor

_IS_ZIP = "(length(destination) IN (3, 5) AND ltrim(destination, '0123456789') = '')"  # A code or a prefix.
_MOST_OVERLAPPING = 32
_PAGE_WEIGHT = 3  # Rows that a page counts for by itself.


@lru_cache(maxsize=8)
def _keys_in(geography: Geography) -> Callable[[str], tuple[str, bool]]:
    """What a place is indexed under, and whether a row's key spells it otherwise."""
    return lru_cache(2**16)(lambda place: (key := geography.key(place), key != place_key(place)))


@lru_cache(maxsize=8)
def _minor_in(digits: int) -> Callable[[Decimal], int]:
    return lru_cache(2**16)(partial(to_minor, digits=digits))


def index_lanes(rows: Iterable[models.Lane], digits: int, geography: Geography) -> Routes[LaneRow]:
    # The caches also make the rows share their keys and amounts.
    lanes, key_of, minor, origin = Routes[LaneRow](), _keys_in(geography), _minor_in(digits), None
    for row in rows:
        if row.origin != origin:
            start, is_start_respelt = key_of(origin := row.origin)
            ends = lanes.leaving(start)
        end, is_end_respelt = key_of(row.destination)
        written = f"{place_key(row.origin)}/{place_key(row.destination)}" if is_start_respelt or is_end_respelt else ""
        base_charge = minor(row.base_charge) if row.base_charge else 0
        ends[end] = LaneRow(row.freight_class, minor(row.minimum), base_charge, row.breaks, ends.get(end), written)
    return lanes


class _Pages(dict[str, Routes[LaneRow]]):
    """The lanes of a few origins, or of one that has many.

    Those of the latter that go to a ZIP code or prefix are paged by its leading digits. All else is on the page "".
    """

    def __init__(
        self, rows: pages.SealedRows, run: pages.Run, index: partial[Routes[LaneRow]], *, has_zips: bool
    ) -> None:
        self._rows, self._run, self._index, self._has_zips = rows, run, index, has_zips

    @cached_property
    def lead(self) -> int:
        """How many digits name a page."""
        size = self._rows.count(self._run) if self._has_zips and self._run.size > pages.PAGE_ROWS else 0
        return sum(size > pages.PAGE_ROWS * times for times in (1, 10, 100))

    def __missing__(self, digits: str) -> Routes[LaneRow]:
        low, high = self._run.low, self._run.high
        if digits:
            rows = self._rows.between(low + digits, f"{low}{digits}~", _IS_ZIP)
        else:
            rows = self._rows.between(low, high, f"NOT {_IS_ZIP}" if self.lead else "TRUE")
        page = self._index(rows)
        MEMORY.keep(Kept(self, digits, _PAGE_WEIGHT + len(page) + len(rows)), page)
        return page


class PagedLanes(Places[_Pages]):
    """By origin."""

    __slots__ = ()

    def between(self, origin: str, destination: str, zones: Zones) -> list[Route[LaneRow]]:
        found = []
        for start_rank, start in self.fitting(origin, zones):
            paged = self[start]
            for digits in (destination[: paged.lead], "") if paged.lead else ("",):
                if ends := paged[digits].get(start):
                    for end_rank, end in ends.fitting(destination, zones):
                        found.append((start_rank, end_rank, start, end, ends[end]))
        return ranked(found)


def page_lanes(rows: pages.SealedRows, digits: int, geography: Geography) -> Index | None:
    """None for lanes that have to be held all at once."""
    lanes, key_of, runs = PagedLanes(), _keys_in(geography), list(rows.runs())
    index = partial(index_lanes, digits=digits, geography=geography)
    for run in runs:
        paged = _Pages(rows, run, index, has_zips=not geography.home and not geography.shadowing)
        lanes.update((key_of(origin)[0], paged) for origin in run.heads)
    has_two_spellings = len(lanes) < sum(len(run.heads) for run in runs)
    if has_two_spellings or _deepest_overlap(lanes) > _MOST_OVERLAPPING:
        return None
    return Index(lanes, _PAGE_WEIGHT * len(runs) + len(lanes) // 2)  # An origin takes half a row's room.


def _deepest_overlap(origins: Iterable[str]) -> int:
    """Where many ranges hold one code, lanes are found from their destinations, which no range of keys can give."""
    spans = [span for origin in origins if "-" in origin and (span := span_of(origin)).rank in RANGES]
    steps = sorted(step for span in spans for step in ((span.low, 1), (span.high + 1, -1)))
    return max(accumulate(change for _, change in steps), default=0)
