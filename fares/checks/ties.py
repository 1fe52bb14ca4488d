"""Rows that are alternatives and could fit one trip equally well, so that nothing says which is paid."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import date
from itertools import product

from fares import models
from fares.calculator.periods import is_within
from fares.calculator.places import ANYWHERE, Market, code_of
from fares.services.load import codes_in, index_places, surcharge_of
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding, fault
from rating.core.names import fold, split_list
from rating.tables.table import Row


class RowTies:
    def __init__(self, content: Content, difference: Difference) -> None:
        self._content, self._difference = content, difference
        # For each zone, the zones that it shares a place with, and one such place.
        self._overlaps: dict[str, dict[str, str]] = defaultdict(dict)
        for place, zones in index_places(content.scan("places")).zones.items():
            for zone, other in product(zones, zones):
                if zone != other:
                    self._overlaps[zone].setdefault(other, place)

    def faults(self) -> Iterator[Finding]:
        if self._overlaps:
            yield from self._among(
                "fares", "origin", _fare_markets, lambda row: (code_of(row.fare_basis), row.passenger)
            )
        yield from self._among("surcharges", "passengers", _market, lambda row: fold(row.name), self._surcharges_meet)
        yield from self._among("extras", "code", _market, _extra_step)
        yield from self._among("taxes", "airports", _tax_origins, _tax_step, self._taxes_meet)

    def _among(
        self,
        table: str,
        column: str,
        markets: Callable[[Row], Iterable[Market]],
        group: Callable[[Row], Hashable],
        meet: Callable[[Row, Row], bool] = lambda row, other: True,
    ) -> Iterator[Finding]:
        """Rows tie if they are of one `group`, have `markets` of equal rank in common, and `meet` in all else."""
        if not self._difference.touches(table, "places"):
            return
        changes = self._difference.of(table)
        earlier = defaultdict[Hashable, list[Row]](list)
        # Changed rows come last, so that a tie is reported at one of them.
        for row in sorted(self._content.rows(table).values(), key=lambda row: row.key in changes):
            own = list(markets(row))
            name = group(row)
            rivals = (
                (other, start_at or end_at)
                for origin, destination in own
                for (start, start_at), (end, end_at) in product(self._equals(origin), self._equals(destination))
                for other in earlier.get((name, start, end), ())
                if meet(row, other)
            )
            if rival := next(rivals, None):
                other, place = rival
                because = f", as {place} is in the zones of both" if place else ""
                detail = f"This row and {other.key} could fit one trip equally well{because}. Make one more specific."
                yield fault(detail, table=table, key=row.key, column=column)
            for market in own:
                earlier[name, *market].append(row)

    def _equals(self, name: str) -> list[tuple[str, str]]:
        """Returns this name, and each other name of equal rank that shares a place with it, with that place."""
        return [(name, ""), *self._overlaps.get(name, {}).items()]

    def _surcharges_meet(self, row: models.Surcharge, other: models.Surcharge) -> bool:
        one, two = (surcharge_of(each, self._content.notation.digits) for each in (row, other))
        hours = [(hours.first, both.times) for each, both in ((one, two), (two, one)) for hours in each.times]
        return (
            _name_the_same(row.passengers, other.passengers)
            and not one.days.isdisjoint(two.days)
            and max(one.first_day, two.first_day) <= min(one.last_day, two.last_day)
            and (one.rule == two.rule or not one.rule or not two.rule)
            and (not one.times or not two.times or any(is_within(first, times) for first, times in hours))
        )

    def _taxes_meet(self, row: models.Tax, other: models.Tax) -> bool:
        ends, others = (codes_in(each.destinations) or {ANYWHERE} for each in (row, other))
        return _name_the_same(row.passengers, other.passengers) and any(
            name in others for end in ends for name, _ in self._equals(end)
        )


def _name_the_same(passengers: str, others: str) -> bool:
    return passengers == others or not set(split_list(passengers)).isdisjoint(split_list(others))


def _market(row: Row) -> list[Market]:
    return [(code_of(row.origin), code_of(row.destination))]


def _fare_markets(row: models.Fare) -> list[Market]:
    ((origin, destination),) = markets = _market(row)
    return [*markets, (destination, origin)] if row.both_ways else markets


def _tax_origins(row: models.Tax) -> list[Market]:
    return [(airport, ANYWHERE) for airport in sorted(codes_in(row.airports)) or [ANYWHERE]]


def _tax_step(row: models.Tax) -> tuple[str, str, date | None]:
    return code_of(row.code), code_of(row.cabin), row.first_day


def _extra_step(row: models.Extra) -> Hashable:
    return row.code, row.first_day, row.from_size or 0, row.from_count or 1
