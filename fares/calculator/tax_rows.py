"""Which tax rows a payer owes in one direction."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from fares.calculator.party import ADULT, BUILT_IN, PassengerType
from fares.calculator.places import ANYWHERE, Names, Rank
from fares.calculator.rates import TaxRow, TaxTable

_Stop = tuple[tuple[str, int], ...]  # The names of a stop that tax rows use, each with its rank, the best first.


class OwedTax(Struct, frozen=True, gc=False):
    """A row that a payer owes in one direction."""

    tax: TaxRow
    flights: tuple[int, ...]  # The flights that pay it, numbered from 0.
    order: tuple[int, int, str]  # Sorts the lines of caps: by flight, then rank of the airport, then row.


class TaxRoute(Struct, frozen=True, gc=False, cache_hash=True):
    """A direction with only the details that tax rows look at, so that many markets share one cached answer."""

    table: TaxTable
    starts: tuple[_Stop, ...]  # Of each flight.
    ends: tuple[_Stop, ...]
    cabin: str
    is_inbound: bool


def route_of(table: TaxTable, stops: list[Names], cabin: str, *, is_inbound: bool) -> TaxRoute:
    starts, ends = [], []
    destinations = {ANYWHERE}
    for start, end in pairwise(stops):
        taxed_names = tuple([(name, rank) for name, rank in start.items() if name in table.by_place])
        starts.append(taxed_names)
        for name, _ in taxed_names:
            destinations |= table.destinations[name]
        ends.append(tuple([(name, rank) for name, rank in end.items() if name in destinations]))
    return TaxRoute(table, tuple(starts), tuple(ends), cabin, is_inbound)


def period_of(table: TaxTable, day: date) -> date:
    """The first day of the period around `day` in which no tax row starts or ends."""
    return table.turning_days[bisect_right(table.turning_days, day) - 1]


@lru_cache(maxsize=4096)
def taxes_owed(route: TaxRoute, period: date, passenger: PassengerType | None) -> dict[str, list[OwedTax]]:
    """Picks each code's best row for each flight. A `passenger` of None stands for the extras.

    The answer is cached, so callers must not change it.
    """
    by_code: dict[str, list[OwedTax]] = {}
    for flight in range(len(route.starts)):
        best: dict[str, tuple[Rank, TaxRow]] = {}
        for rank, tax in _fitting(route, flight, passenger, period):
            if tax.code not in best or rank < best[tax.code][0]:
                best[tax.code] = rank, tax
        for code, (rank, tax) in best.items():
            if passenger or tax.on_extras:
                order = (flight, rank[0], tax.source)
                by_code.setdefault(code, []).append(OwedTax(tax, (flight,), order))
    for code, by_flight in by_code.items():
        if len(by_flight) > 1:
            by_code[code] = _by_row(by_flight, from_the_end=route.is_inbound)
    return by_code


def _fitting(route: TaxRoute, flight: int, passenger: PassengerType | None, day: date) -> Iterator[tuple[Rank, TaxRow]]:
    """Yields each row that fits, with its rank. The lowest rank is the best."""
    payer = passenger or BUILT_IN[ADULT]
    for name, start_rank in route.starts[flight]:
        for tax in route.table.by_place[name]:
            if tax.cabin not in ("", route.cabin) or not tax.first_day <= day <= tax.last_day:
                continue
            if flight > 0 and not tax.per_flight:
                continue  # Such a row goes by the direction's ends, so it was judged with the first flight.
            if route.is_inbound and tax.by_ticket:
                continue  # The inbound pays such a row only if the outbound does.
            end = route.ends[flight] if tax.per_flight else route.ends[-1]
            end_rank = _rank_among(tax.destinations, end)
            if end_rank is None:
                continue
            passenger_rank = payer.rank_in(tax.passengers)
            if passenger_rank is None:
                continue
            if passenger is None:
                # Extras take the row for everyone, and an adult's only where there is none.
                passenger_rank = -passenger_rank
            cabin_rank = 0 if tax.cabin else 1
            yield (start_rank, end_rank, cabin_rank, passenger_rank, -tax.first_day.toordinal()), tax


def _rank_among(destinations: frozenset[str], end: _Stop) -> int | None:
    for name, rank in end:
        if name in destinations or (name == ANYWHERE and not destinations):
            return rank
    return None


def _by_row(by_flight: list[OwedTax], *, from_the_end: bool) -> list[OwedTax]:
    """Drops one code's flights beyond its `max_flights`, and joins those that pay the same row."""
    rows: dict[str, OwedTax] = {}
    for position, owed in enumerate(by_flight):
        tax = owed.tax
        number = len(by_flight) - position if from_the_end else position + 1
        if tax.max_flights is None or number <= tax.max_flights:
            first = rows.get(tax.source)
            rows[tax.source] = OwedTax(tax, first.flights + owed.flights, first.order) if first else owed
    return list(rows.values())
