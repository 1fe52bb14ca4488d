"""Finding routes that are equally specific for some shipment, in one sweep along the origins."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from freight.calculator.places import RANGES, ZONE, ZoneIndex, span_of

Stretch = tuple[int, int]
Stretches = Mapping[str, list[Stretch]]  # By place. Two places overlap exactly when their stretches do.


class Claim(NamedTuple):
    """A row's hold on the shipments between two places, of one class or, if that is blank, of all."""

    origin: str
    destination: str
    freight_class: str
    key: str


ClaimedRange = tuple[int, int, Claim]  # A stretch of destinations, and who holds it.


def can_overlap(place: str) -> bool:
    """Whether another place of its rank can hold the same code. A route with no such end ties with none."""
    return span_of(place).rank in (*RANGES, ZONE)


class Ties:
    def __init__(self, zones: ZoneIndex) -> None:
        self._meeting_points = lru_cache(64)(partial(_meeting_points, zones))

    def among(self, claims: Iterable[Claim]) -> Iterator[tuple[Claim, Claim]]:
        """Each claim that ties with an earlier one, and that one."""
        groups: dict[tuple[int, int], dict[str, list[Claim]]] = defaultdict(lambda: defaultdict(list))
        for claim in claims:
            groups[span_of(claim.origin).rank, span_of(claim.destination).rank][claim.origin].append(claim)
        for (start_rank, end_rank), by_origin in groups.items():
            ends = {claim.destination for claims in by_origin.values() for claim in claims}
            if len(by_origin) > 1 or len(ends) > 1:
                stretches = self._stretches(by_origin, start_rank), self._stretches(ends, end_rank)
                yield from dict(self._sweep(by_origin, *stretches)).items()

    def _stretches(self, places: Iterable[str], rank: int) -> Stretches:
        if rank == ZONE:
            return self._meeting_points(frozenset(places))
        return {place: [span_of(place)[:2]] for place in places}

    @staticmethod
    def _sweep(by_origin: dict[str, list[Claim]], starts: Stretches, ends: Stretches) -> Iterator[tuple[Claim, Claim]]:
        events = sorted(
            (point, is_end, origin)
            for origin in by_origin
            for stretch in starts[origin]
            for is_end, point in enumerate(stretch)
        )
        open_claims = _OpenClaims()
        taken: dict[str, list[ClaimedRange]] = defaultdict(list)
        for _, is_end, origin in events:
            if is_end:
                open_claims.release(taken.pop(origin, []))
                continue
            for claim in by_origin[origin]:
                for low, high in ends[claim.destination]:
                    rival = open_claims.rival(low, high, claim)
                    if rival:
                        yield claim, rival
                    else:
                        taken[origin].append(open_claims.take(low, high, claim))


class _OpenClaims:
    """The destinations claimed from the origins that the sweep is within. Those of one class never overlap."""

    def __init__(self) -> None:
        self._by_class: dict[str, list[ClaimedRange]] = defaultdict(list)

    def rival(self, low: int, high: int, claim: Claim) -> Claim | None:
        for freight_class in (claim.freight_class, "") if claim.freight_class else self._by_class:
            of_class = self._by_class[freight_class]
            position = bisect_left(of_class, (high + 1,))
            if position:
                _, end, other = of_class[position - 1]
                if end >= low and other[:2] != claim[:2]:
                    return other
        return None

    def take(self, low: int, high: int, claim: Claim) -> ClaimedRange:
        entry = (low, high, claim)
        insort(self._by_class[claim.freight_class], entry)
        return entry

    def release(self, entries: list[ClaimedRange]) -> None:
        for entry in reversed(entries):
            of_class = self._by_class[entry[2].freight_class]
            del of_class[bisect_left(of_class, entry)]


def _meeting_points(zones: ZoneIndex, rivals: frozenset[str]) -> Stretches:
    """One point for each set of the rivals that meet somewhere, so that 1,000 ZIP codes cost as little as one."""
    events = sorted(
        (point, is_end, zone)
        for zone in rivals
        for span in zones.spans_of(zone)
        for is_end, point in enumerate(span[:2])
    )
    within: set[str] = set()
    meetings: dict[frozenset[str], None] = {}
    growing = False
    for _, is_end, zone in events:
        if is_end and growing:
            meetings[frozenset(within)] = None
        within ^= {zone}
        growing = not is_end
    points: dict[str, list[Stretch]] = {zone: [] for zone in rivals}
    for point, meeting in enumerate(meetings):
        for zone in meeting:
            points[zone].append((point, point))
    return points
