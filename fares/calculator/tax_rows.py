"""Which tax rows a payer owes in one direction."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from fares.calculator.party import ADULT, BUILT_IN, PassengerType
from fares.calculator.places import ANYWHERE, Names, Rank
from fares.calculator.rates import Tax, TaxTable

_Stop = tuple[tuple[str, int], ...]  # Those of its names that a row has, with their ranks, the best first.


class Due(Struct, frozen=True, gc=False):
    """A row that a payer owes in one direction."""

    tax: Tax
    flights: tuple[int, ...]  # Those that pay it, numbered from 0.
    order: tuple[int, int, str]  # Among the direction's rows, which the lines of caps keep.


class Route(Struct, frozen=True, gc=False, cache_hash=True):
    """A direction as far as the table tells one from another, so that many markets are one route."""

    table: TaxTable
    starts: tuple[_Stop, ...]  # Of each flight.
    ends: tuple[_Stop, ...]
    cabin: str
    is_inbound: bool


def route_of(table: TaxTable, stops: list[Names], cabin: str, *, is_inbound: bool) -> Route:
    starts, ends, destinations = [], [], {ANYWHERE}
    for start, end in pairwise(stops):
        starts.append(known := tuple([pair for pair in start.items() if pair[0] in table.by_place]))
        for name, _ in known:
            destinations |= table.destinations[name]
        ends.append(tuple([pair for pair in end.items() if pair[0] in destinations]))
    return Route(table, tuple(starts), tuple(ends), cabin, is_inbound)


def period_of(table: TaxTable, day: date) -> date:
    """The day since which the same rows have held."""
    return table.turning_days[bisect_right(table.turning_days, day) - 1]


@lru_cache(maxsize=4096)
def dues_on(route: Route, period: date, passenger: PassengerType | None) -> dict[str, list[Due]]:
    """By code. None stands for the extras. Callers share the answer, and must not change it."""
    flown: dict[str, list[Due]] = {}
    for flight in range(len(route.starts)):
        best: dict[str, tuple[Rank, Tax]] = {}
        for rank, tax in _fitting(route, flight, passenger, period):
            if tax.code not in best or rank < best[tax.code][0]:
                best[tax.code] = rank, tax
        for code, (rank, tax) in best.items():
            if passenger or tax.on_extras:
                flown.setdefault(code, []).append(Due(tax, (flight,), (flight, rank[0], tax.source)))
    return {code: _by_row(dues, from_the_end=route.is_inbound) if dues[1:] else dues for code, dues in flown.items()}


def _fitting(route: Route, flight: int, passenger: PassengerType | None, day: date) -> Iterator[tuple[Rank, Tax]]:
    rank_in, cabins = (passenger or BUILT_IN[ADULT]).rank_in, ("", route.cabin)
    for name, start_rank in route.starts[flight]:
        for tax in route.table.by_place[name]:
            if tax.cabin not in cabins or not tax.first_day <= day <= tax.last_day:
                continue
            if (flight and not tax.per_flight) or (route.is_inbound and tax.by_ticket):
                continue
            end_rank = _rank_among(tax.destinations, route.ends[flight if tax.per_flight else -1])
            if end_rank is not None and (closeness := rank_in(tax.passengers)) is not None:
                # Extras take the row for everyone, and an adult's only where there is none.
                closeness = closeness if passenger else -closeness
                yield (start_rank, end_rank, not tax.cabin, closeness, -tax.first_day.toordinal()), tax


def _rank_among(destinations: frozenset[str], end: _Stop) -> int | None:
    for name, rank in end:
        if name in destinations or (name == ANYWHERE and not destinations):
            return rank
    return None


def _by_row(dues: list[Due], *, from_the_end: bool) -> list[Due]:
    """One code's flights within its `max_flights`, with those that pay the same row together."""
    rows: dict[str, Due] = {}
    for position, due in enumerate(dues):
        tax, number = due.tax, len(dues) - position if from_the_end else position + 1
        if tax.max_flights is None or number <= tax.max_flights:
            first = rows.get(tax.source)
            rows[tax.source] = Due(tax, first.flights + due.flights, first.order) if first else due
    return list(rows.values())
