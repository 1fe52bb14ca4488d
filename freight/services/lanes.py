"""Lanes as the calculator searches them: all at once, or a page at a time as shipments ask for them."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache, partial
from itertools import accumulate

from freight import models
from freight.calculator.geography import Geography
from freight.calculator.places import RANGES, PlaceIndex, Route, Routes, ZoneIndex, place_key, ranked, span_of
from freight.calculator.rates import LaneRow
from rating.books import pages
from rating.books.memory import MEMORY, Index, Kept
from rating.core.money import to_minor

_IS_ZIP = "(length(destination) IN (3, 5) AND ltrim(destination, '0123456789') = '')"  # A code or a prefix.
_PREFIXES = 1_000
_MOST_OVERLAPPING = 32
_REST, _UNMEASURED = -1, -1


@lru_cache(maxsize=8)
def _keys_in(geography: Geography) -> Callable[[str], tuple[str, bool]]:
    """Returns a function that gives a place's key in the index, and whether a row's key spells it otherwise."""
    return lru_cache(2**16)(lambda place: (key := geography.key(place), key != place_key(place)))


@lru_cache(maxsize=8)
def _minor_in(digits: int) -> Callable[[Decimal], int]:
    return lru_cache(2**16)(partial(to_minor, digits=digits))


def lane_row(row: models.Lane, digits: int, sibling: LaneRow | None = None, written: str = "") -> LaneRow:
    minor = _minor_in(digits)
    base_charge = minor(row.base_charge) if row.base_charge else 0
    return LaneRow(row.freight_class, minor(row.minimum), base_charge, row.breaks, sibling, written)


def index_lanes(rows: Iterable[models.Lane], digits: int, geography: Geography) -> Routes[LaneRow]:
    # The caches also make the rows share their keys and amounts.
    lanes = Routes[LaneRow]()
    key_of = _keys_in(geography)
    origin = None
    for row in rows:
        if row.origin != origin:
            origin = row.origin
            start, is_start_respelt = key_of(origin)
            ends = lanes.leaving(start)
        end, is_end_respelt = key_of(row.destination)
        written = f"{place_key(row.origin)}/{place_key(row.destination)}" if is_start_respelt or is_end_respelt else ""
        ends[end] = lane_row(row, digits, ends.get(end), written)
    return lanes


class _Pages(dict[int, Routes[LaneRow]]):
    """The lanes of a few origins, or of one that has many.

    Those of the latter that go to a ZIP code or prefix are paged by that prefix. All else is on the page `_REST`.
    """

    __slots__ = ("_high", "_index", "_low", "_rows", "rest", "width")

    def __init__(
        self, rows: pages.SealedRows, run: pages.KeyRange, index: partial[Routes[LaneRow]], *, has_zips: bool
    ) -> None:
        self._rows = rows
        self._low = run.low
        self._high = run.high
        self._index = index
        self.width = _UNMEASURED if has_zips and run.size > pages.PAGE_ROWS else 0  # How many prefixes share a page.
        self.rest: tuple[int, ...] = (_REST,)  # Until it turns out to be empty.

    def measure(self) -> None:
        # Prefixes are unevenly used, so the usual page is given a third of the room.
        count, *ends = self._rows.extent(f"{self._low}0", f"{self._low}:")
        prefixes = [(end or "").removeprefix(self._low)[:3] for end in ends]
        span = abs(int(prefixes[1]) - int(prefixes[0])) if all(map(str.isdecimal, prefixes)) else _PREFIXES
        self.width = min(1 + span * pages.PAGE_ROWS // (3 * count), _PREFIXES) if count else 0

    def __missing__(self, number: int) -> Routes[LaneRow]:
        if number == _REST:
            rows = self._rows.between(self._low, self._high, f"NOT {_IS_ZIP}" if self.width else "TRUE")
            self.rest = (_REST,) if rows else ()
        else:
            first = number * self.width
            last = min((number + 1) * self.width, _PREFIXES) - 1
            rows = self._rows.between(f"{self._low}{first:03}", f"{self._low}{last:03}~", _IS_ZIP)
        page = self._index(rows)
        MEMORY.keep(Kept(self, number, pages.PAGE_WEIGHT + len(page) + len(rows)), page)
        return page


class PagedLanes(PlaceIndex[_Pages]):
    """The pages of a version's lanes, by origin."""

    __slots__ = ()

    def between(self, origin: str, destination: str, zones: ZoneIndex) -> list[Route[LaneRow]]:
        found = []
        for start_rank, start in self.fitting(origin, zones):
            paged = self[start]
            if paged.width == _UNMEASURED:
                paged.measure()
            numbers = paged.rest
            if paged.width and destination.isdigit():
                numbers += (int(destination[:3]) // paged.width,)
            for number in numbers:
                if ends := paged[number].get(start):
                    for end_rank, end in ends.fitting(destination, zones):
                        found.append((start_rank, end_rank, start, end, ends[end]))
        return ranked(found)


def page_lanes(rows: pages.SealedRows, digits: int, geography: Geography) -> Index | None:
    """Returns an index that loads lanes on demand, or None if these lanes must all be in memory."""
    lanes = PagedLanes()
    runs = list(rows.runs())
    index = partial(index_lanes, digits=digits, geography=geography)
    for run in runs:
        paged = _Pages(rows, run, index, has_zips=not geography.home and not geography.shadowing)
        lanes.update(dict.fromkeys(map(geography.key, run.heads), paged))
    has_two_spellings = len(lanes) < sum(len(run.heads) for run in runs)
    if has_two_spellings or _deepest_overlap(lanes) > _MOST_OVERLAPPING:
        return None
    return Index(lanes, pages.PAGE_WEIGHT * len(runs) + len(lanes) // 2)  # An origin takes half a row's room.


def _deepest_overlap(origins: Iterable[str]) -> int:
    """Counts the most origin ranges that hold one code. Where there are many, lanes cannot be paged by origin."""
    spans = [span for origin in origins if "-" in origin and (span := span_of(origin)).rank in RANGES]
    steps = sorted(step for span in spans for step in ((span.low, 1), (span.high + 1, -1)))
    return max(accumulate(change for _, change in steps), default=0)
