"""Postal codes, the places that hold them, and finding those places without a scan.

Every postal code is a point on one number line, and every place is one or more spans of it. A place fits a request
when it holds all of what the request names, which matters when that is a whole prefix.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from freight.calculator.countries import DIGITS, LONGEST, sortable
from rating.core.names import fold, key_part

T = TypeVar("T")
Route = tuple[int, int, str, str, T]  # The ranks of its two ends, their keys, and its value.

# From most to least specific. Outside the US and Canada, prefixes and their ranges rank below zero, the longest lowest.
CODE, CODE_RANGE, PREFIX, PREFIX_RANGE, ZONE, COUNTRY, ANY = range(7)
RANGES = frozenset({CODE_RANGE, PREFIX_RANGE, *range(1 - 2 * LONGEST, 0, 2)})
ANYWHERE = "*"
_FEW_ZONES = 4  # Up to this many zones are searched one by one, and more through an index of them all.

_ENDS = itemgetter(0, 1, 2, 3)
_END = r"[0-9]{3}(?:[0-9]{2})?|[A-Z][0-9][A-Z](?: [0-9][A-Z][0-9])?"
_POSTAL = re.compile(rf"({_END})(?:-({_END}))?")
_OF_COUNTRY = re.compile(r"([A-Z]{2}):([^-]+)(?:-(.+))?")
_NORTH_AMERICA = {"US": (0, 99_999), "CA": (int("A00000", 36), int("ZZZZZZ", 36))}
_AMERICAN = re.compile(r"([0-9]{5})(?:[- ]?[0-9]{4})?|([0-9]{3})")
_CANADIAN = re.compile(r"([A-Z][0-9][A-Z])(?:[- ]?([0-9][A-Z][0-9]))?", re.IGNORECASE | re.ASCII)


class PostalRange(NamedTuple):
    low: int
    high: int
    rank: int
    key: str


def postal_code(text: str) -> str | None:
    """A postal code or prefix in its one spelling: 27606, 276, M5V 2T6 or M5V."""
    text = text.strip()
    if len(text) == 5 and text.isascii() and text.isdecimal():
        return text
    if found := _AMERICAN.fullmatch(text):
        return found[1] or found[2]
    if found := _CANADIAN.fullmatch(text):
        return " ".join(filter(None, found.groups())).upper()
    return None


@lru_cache(maxsize=1024)
def bounds(code: str) -> tuple[int, int]:
    if code.isdigit():
        return int(code.ljust(5, "0")), int(code.ljust(5, "9"))
    if code[2] == ":":
        return _bounds_abroad(code[:2], sortable(code[:2], code[3:]))
    # In base 36, Canada's codes keep their order and lie above every ZIP code.
    code = code.replace(" ", "")
    return int(code.ljust(6, "0"), 36), int(code.ljust(6, "Z"), 36)


def _bounds_abroad(country: str, start: str) -> tuple[int, int]:
    # Where only digits can stand they count in tens, so that 80-89 is the whole of 8.
    digits = 0
    if country in DIGITS:
        digits = LONGEST
    elif country == "NL":
        digits = 4

    def point(digit: str, letter: str) -> int:
        code = start.ljust(digits, digit).ljust(LONGEST, letter)
        number: int = int(country, 36) * 36**digits + int(code[:digits] or "0")
        return number * int(36 ** (LONGEST - digits)) + int(code[digits:] or "0", 36)

    return point("0", "0"), point("9", "Z")


def is_postal(place: str) -> bool:
    return _POSTAL.fullmatch(place) is not None


def place_key(place: str) -> str:
    """The place as it stands in a row's key."""
    return place if is_postal(place) else key_part(fold(place))


@lru_cache(maxsize=2**15)
def span_of(key: str) -> PostalRange:
    """A zone's span is empty: only `ZoneIndex` knows what it holds."""
    if key == ANYWHERE:
        return PostalRange(0, 36 ** (LONGEST + 2), ANY, key)
    if found := _OF_COUNTRY.fullmatch(key):
        country, first, last = found.groups()
        if first == ANYWHERE:
            return PostalRange(*(_NORTH_AMERICA.get(country) or _bounds_abroad(country, "")), COUNTRY, key)
        first, end = sortable(country, first), sortable(country, last or first)
        # The longer prefix ranks first, and then a single prefix before a range.
        prefix_rank = -2 * len(first)
        rank = prefix_rank + 1 if last else prefix_rank
        return PostalRange(_bounds_abroad(country, first)[0], _bounds_abroad(country, end)[1], rank, key)
    found = _POSTAL.fullmatch(key)
    if not found:
        return PostalRange(0, -1, ZONE, key)
    first, last = found.groups()
    single_rank, range_rank = (PREFIX, PREFIX_RANGE) if len(first) == 3 else (CODE, CODE_RANGE)
    rank = range_rank if last else single_rank
    return PostalRange(bounds(first)[0], bounds(last or first)[1], rank, key)


class Spans:
    """Spans that may overlap, shelved by width, so that on each shelf only a code's neighbours can reach it."""

    __slots__ = ("_shelves",)

    def __init__(self, spans: Iterable[PostalRange]) -> None:
        shelves = defaultdict(list)
        for span in spans:
            shelves[(span.high - span.low).bit_length() // 2].append(span)
        self._shelves = [(max(span.high - span.low for span in shelf), sorted(shelf)) for shelf in shelves.values()]

    def holding(self, low: int, high: int) -> list[PostalRange]:
        return [
            span
            for widest, shelf in self._shelves
            for span in shelf[bisect_left(shelf, (high - widest,)) : bisect_left(shelf, (low + 1,))]
            if span.high >= high
        ]


class ZoneIndex:
    """A book may have a zone for each customer, so each is worked out only when it is asked about."""

    def __init__(self, places: Mapping[str, Callable[[], list[str]]]) -> None:
        """`places` gives each zone's list, all as keys. A zone may list other zones."""
        self.names = places.keys()
        self.spans_of = spans_of = cache(lambda zone: _joined(zone, _listed(zone, places)))
        shelved = cache(lambda: Spans(span for zone in places for span in spans_of(zone)))
        # One quote asks about its two ends for the lane, each discount and each accessorial.
        self._all_holding = lru_cache(1024)(lambda code: [span.key for span in shelved().holding(*bounds(code))])

    def holding(self, code: str, among: Collection[str]) -> list[str]:
        if len(among) > _FEW_ZONES:
            return [zone for zone in self._all_holding(code) if zone in among]
        found = []
        low, high = bounds(code)
        for zone in among:
            spans = self.spans_of(zone)
            position = bisect_left(spans, (low + 1,))
            if position and spans[position - 1].high >= high:
                found.append(zone)
        return found


def _listed(zone: str, places: Mapping[str, Callable[[], list[str]]]) -> Iterator[PostalRange]:
    seen, waiting = {zone}, [zone]
    while waiting:
        name = waiting.pop()
        if name not in places:
            continue
        for key in places[name]():
            span = span_of(key)
            if span.rank != ZONE:
                yield span
            elif key not in seen:
                seen.add(key)
                waiting.append(key)


def _zones_among(spans: list[PostalRange]) -> Collection[str]:
    return frozenset(span.key for span in spans if span.rank == ZONE) or ()


def _joined(zone: str, spans: Iterable[PostalRange]) -> list[PostalRange]:
    joined: list[PostalRange] = []
    for low, high, _, _ in sorted(spans):
        if joined and low <= joined[-1].high + 1:
            low, high = joined[-1].low, max(high, joined.pop().high)
        joined.append(PostalRange(low, high, ZONE, zone))
    return joined


class PlaceIndex(dict[str, T]):
    """Values by the key of a place. Its ranges are shelved at the first look-up, so fill it before that."""

    __slots__ = ("_wide",)
    _wide: tuple[Spans | None, Collection[str]]  # What is found by its span, and the zones that it names.

    def fitting(self, code: str, zones: ZoneIndex) -> list[tuple[int, str]]:
        """The rank and key of each place that holds the code, in no order."""
        try:
            ranges, named = self._wide
        except AttributeError:
            ranges, named = self._wide = self._shelve()
        found = []
        prefix = code[:3]
        if prefix in self:
            found.append((PREFIX, prefix))
        if code in self and code != prefix and code[2] != ":":
            found.append((CODE, code))
        if ranges:
            found += [span[2:] for span in ranges.holding(*bounds(code))]
        if named:
            for zone in zones.holding(code, named):
                found.append((ZONE, zone))
        if ANYWHERE in self:
            found.append((ANY, ANYWHERE))
        return found

    def _shelve(self) -> tuple[Spans | None, Collection[str]]:
        spans = [span_of(key) for key in self if not (len(key) in (3, 5) and key.isdigit() and key.isascii())]
        if not spans:
            return None, ()
        ranges = [span for span in spans if span.rank not in (CODE, PREFIX, ZONE, ANY)]
        return Spans(ranges) if ranges else None, _zones_among(spans)


def ranked(routes: list[Route[T]]) -> list[Route[T]]:
    return sorted(routes, key=_ENDS) if len(routes) > 1 else routes


class Routes(PlaceIndex[PlaceIndex[T]], Generic[T]):
    """Values by origin, then by destination."""

    __slots__ = ("_filed",)
    _filed: (
        "tuple[PlaceIndex[PlaceIndex[T]], Routes[None]]"  # The routes to find from their origin, and from their end.
    )

    def leaving(self, origin: str) -> PlaceIndex[T]:
        """For filling."""
        if origin not in self:
            self[origin] = PlaceIndex()
        return self[origin]

    def between(self, origin: str, destination: str, zones: ZoneIndex) -> list[Route[T]]:
        """Each route that fits, the most specific first."""
        try:
            outbound, inbound = self._filed
        except AttributeError:
            outbound, inbound = self._filed = self._file()
        found = []
        for start_rank, start in outbound.fitting(origin, zones):
            ends = outbound[start]
            for end_rank, end in ends.fitting(destination, zones):
                found.append((start_rank, end_rank, start, end, ends[end]))
        if inbound:
            for end_rank, end in inbound.fitting(destination, zones):
                for start_rank, start in inbound[end].fitting(origin, zones):
                    found.append((start_rank, end_rank, start, end, self[start][end]))
        return ranked(found)

    def _file(self) -> "tuple[PlaceIndex[PlaceIndex[T]], Routes[None]]":
        """Where each destination draws its own ranges of origins, thousands of them can hold one code.

        So a range with fewer routes than each of its destinations is found from the other end.
        """
        outbound: PlaceIndex[PlaceIndex[T]] = PlaceIndex(self)
        inbound: Routes[None] = Routes()
        ranges = [start for start in self if span_of(start).rank in RANGES]
        arrivals = Counter(end for start in ranges for end in self[start])
        # All else being equal, the end that is no range is the quicker to find.
        arrivals.update([end for end in arrivals if span_of(end).rank not in RANGES])
        for start in ranges:
            if len(self[start]) < min(map(arrivals.__getitem__, self[start])):
                for end in outbound.pop(start):
                    inbound.leaving(end)[start] = None
        return outbound, inbound
