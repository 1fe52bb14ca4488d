"""Each table as the calculator searches it. Versions that have the same rows share these."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import partial
from operator import attrgetter
from typing import Any

from freight import models
from freight.calculator.classes import FACTOR_DECIMALS
from freight.calculator.geography import BookZones, Geography, postal_place
from freight.calculator.places import ANYWHERE, PlaceIndex
from freight.calculator.rates import (
    EVERYONE,
    AccessorialRow,
    CapacityRow,
    ClassRow,
    DiscountRow,
    Exact,
    FactorRow,
    FuelRow,
    PalletRow,
    RouteRows,
    Services,
    TermT,
)
from freight.calculator.types import CLASSES
from freight.calculator.units import exact
from rating.core.money import to_minor
from rating.core.names import fold, split_list
from rating.tables.table import Row


def index_zones(rows: Iterable[models.Zone], home: str) -> BookZones:
    listed = {row.zone: row.places for row in rows}
    geography = Geography.of(home, listed)

    def keys_within(zone: str) -> list[str]:
        # The zone M may well list the area M.
        own = geography.key(zone)
        keys = ((place, geography.key(place)) for place in split_list(listed[zone]))
        return [(key == own and postal_place(place, home)) or key for place, key in keys]

    return BookZones({geography.key(zone): partial(keys_within, zone) for zone in listed}, geography)


def index_factors(rows: Iterable[models.ClassFactor]) -> dict[str, list[FactorRow]]:
    factors: dict[str, list[FactorRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row.from_weight):
        scaled = int(row.factor.scaleb(FACTOR_DECIMALS))
        factors[row.freight_class].append(FactorRow(row.from_weight, row.factor, scaled, f"class_factors:{row.key}"))
    return dict(factors)


def _dated(table: str, row: Row) -> dict[str, Any]:
    return {
        "first_day": row.first_day or date.min,
        "last_day": row.last_day or date.max,
        "source": f"{table}:{row.key}",
    }


def _lateness(row: Row) -> int:
    """Sorts the latest first day first."""
    return -int(row.first_day.toordinal()) if row.first_day else 0


def _file(terms: RouteRows[TermT], row: Row, geography: Geography, term: TermT) -> None:
    origin, destination = (geography.key(place or ANYWHERE) for place in (row.origin, row.destination))
    rows = terms.leaving(origin).setdefault(destination, [])
    insort(rows, term, key=attrgetter("precedence"))
    is_only_route = len(terms) == len(terms[origin]) == 1
    terms.everywhere = rows if is_only_route and origin == destination == ANYWHERE else None


def _measure(number: Decimal | None) -> Exact | None:
    return None if number is None else exact(number)


def index_discounts(
    rows: Iterable[models.Discount], digits: int, geography: Geography
) -> dict[str, RouteRows[DiscountRow]]:
    discounts: dict[str, RouteRows[DiscountRow]] = defaultdict(RouteRows)
    for row in rows:
        term = DiscountRow(
            **_dated("discounts", row),
            customer=row.customer,
            precedence=(-row.from_weight, _lateness(row)),
            from_weight=row.from_weight,
            percent=row.percent,
            absolute_minimum=to_minor(row.absolute_minimum, digits) if row.absolute_minimum else 0,
        )
        _file(discounts[fold(row.customer)], row, geography, term)
    return dict(discounts)


def index_pallets(
    rows: Iterable[models.PalletRate], digits: int, geography: Geography
) -> dict[str, RouteRows[PalletRow]]:
    pallets: dict[str, RouteRows[PalletRow]] = defaultdict(RouteRows)
    for row in rows:
        term = PalletRow(
            **_dated("pallets", row),
            customer=row.customer,
            precedence=(_lateness(row), -row.from_pallets),
            from_pallets=row.from_pallets,
            to_pallets=row.to_pallets,
            price=to_minor(row.per_pallet or row.amount or Decimal(0), digits),
            is_per_pallet=row.per_pallet is not None,
            max_weight=_measure(row.max_weight),
            max_height=_measure(row.max_height),
        )
        _file(pallets[fold(row.customer)], row, geography, term)
    return dict(pallets)


def index_accessorials(rows: Iterable[models.Accessorial], digits: int, geography: Geography) -> dict[str, Services]:
    services: dict[str, Services] = defaultdict(Services)
    unasked: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        term = AccessorialRow(
            **_dated("accessorials", row),
            customer=row.customer,
            precedence=(_lateness(row), -(row.from_length or 0)),
            code=row.code,
            name=row.name or row.code,
            basis=row.basis,
            rate=row.rate or Decimal(0),
            minimum=None if row.minimum is None else to_minor(row.minimum, digits),
            maximum=None if row.maximum is None else to_minor(row.maximum, digits),
            bears_fuel=row.fuel,
            places=PlaceIndex(dict.fromkeys(map(geography.key, split_list(row.places)))) if row.places else None,
            applies_at=row.applies_at,
            from_length=exact(row.from_length or 0),
            free_units=row.free_units or Decimal(0),
            unit_step=row.unit_step,
        )
        customer = fold(row.customer)
        code = fold(row.code)
        _file(services[customer].setdefault(code, RouteRows()), row, geography, term)
        if row.places or row.from_length:
            unasked[customer].add(code)
    general = services.get(EVERYONE, Services())
    common = unasked[EVERYONE]
    usual = tuple(code for code in general if code in common)
    for customer, own in services.items():
        # Lines come in the order of everyone's codes, and then of the customer's.
        more = unasked[customer] - common
        own.unasked = tuple(code for code in general | own if code in common or code in more) if more else usual
    return dict(services)


def classes_covered(fak: models.Fak) -> tuple[str, ...]:
    return CLASSES[CLASSES.index(fak.from_class) : CLASSES.index(fak.to_class) + 1]


def index_fak(rows: Iterable[models.Fak]) -> dict[str, dict[str, list[ClassRow]]]:
    fak: dict[str, dict[str, list[ClassRow]]] = defaultdict(dict)
    for row in sorted(rows, key=_lateness):
        rule = ClassRow(**_dated("fak", row), freight_class=row.rated_as)
        by_class = fak[fold(row.customer)]
        for name in classes_covered(row):
            by_class.setdefault(name, []).append(rule)
    return dict(fak)


def index_density(rows: Iterable[models.DensityBand]) -> list[tuple[Decimal, ClassRow]]:
    ordered = sorted(rows, key=lambda row: row.from_density)
    return [(row.from_density, ClassRow(**_dated("density", row), freight_class=row.freight_class)) for row in ordered]


def index_capacity(rows: Iterable[models.CapacityRule]) -> dict[str, dict[str, CapacityRow]]:
    rules: dict[str, dict[str, CapacityRow]] = defaultdict(dict)
    for row in rows:
        rules[fold(row.customer)][fold(row.rule)] = CapacityRow(
            name=row.rule,
            from_volume=_measure(row.from_volume),
            from_length=_measure(row.from_length),
            below_density=_measure(row.below_density),
            tall_from=_measure(row.tall_from),
            tall_as=_measure(row.tall_as),
            weight_per_volume=exact(row.weight_per_volume or 0),
            weight_per_length=exact(row.weight_per_length or 0),
            freight_class=row.freight_class,
            is_discounted=row.discounted,
            source=f"capacity:{row.key}",
        )
    return dict(rules)


def index_fuel(rows: Iterable[models.FuelBand]) -> dict[str, list[FuelRow]]:
    bands: dict[str, list[FuelRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.from_price):
        bands[fold(row.customer)].append(FuelRow(row.from_price, row.percent, f"fuel:{row.key}"))
    return dict(bands)


def index_contracts(rows: Iterable[models.Contract]) -> dict[str, list[Row]]:
    contracts: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=_lateness):
        contracts[fold(row.customer)].append(row)
    return dict(contracts)
