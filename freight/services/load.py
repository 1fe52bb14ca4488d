"""A version's rows, arranged for the calculator."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cache, partial

from freight import models
from freight.calculator.places import Places, Routes, Zones, place_key
from freight.calculator.rates import (
    AccessorialRow,
    ClassRow,
    DiscountRow,
    FuelRow,
    FuelScale,
    LaneRow,
    Tariff,
)
from freight.calculator.types import CLASSES
from rating.books.content import Content
from rating.core.breaks import RATE_DECIMALS
from rating.core.money import to_minor
from rating.core.names import fold, split_list


def load_tariff(content: Content) -> Tariff:
    digits, settings = content.notation.digits, content.settings
    divisor = 100 * 10 ** (RATE_DECIMALS - digits)
    return Tariff(
        lanes=content.indexed("lanes", index_lanes, digits),
        zones=content.indexed("zones", index_zones),
        discounts=content.indexed("discounts", _index_discounts, digits),
        fak=content.indexed("fak", _index_fak),
        density=content.indexed("density", _index_density),
        accessorials=content.indexed("accessorials", _index_accessorials, digits),
        fuel=load_fuel(content),
        maximum_weight=settings.maximum_weight,
        digits=digits,
        time_zone=content.zone,
        bias=divisor - 1 if settings.rounding == "up" else divisor // 2,
        divisor=divisor,
    )


def load_fuel(content: Content) -> FuelScale:
    price, percent = content.settings.fuel_step_price, content.settings.fuel_step_percent
    step = None if price is None or percent is None else (price, percent)
    return FuelScale(content.indexed("fuel", _index_fuel), step, content.settings.fuel_lag_days)


def classes_covered(fak: models.Fak) -> tuple[str, ...]:
    return CLASSES[CLASSES.index(fak.from_class) : CLASSES.index(fak.to_class) + 1]


def index_lanes(rows: Iterable[models.Lane], digits: int) -> Routes[LaneRow]:
    lanes: Routes[LaneRow] = Routes()
    # These caches also make the rows share their keys and minimums.
    key_of, minor = cache(place_key), cache(partial(to_minor, digits=digits))
    leaving = cache(lambda origin: lanes.leaving(key_of(origin)))
    for row in rows:
        ends, end = leaving(row.origin), key_of(row.destination)
        ends[end] = LaneRow(row.freight_class, minor(row.minimum), row.breaks, ends.get(end))
    return lanes


def index_zones(rows: Iterable[models.Zone]) -> Zones:
    return Zones({row.key: list(map(place_key, split_list(row.places))) for row in rows})


def _index_discounts(rows: Iterable[models.Discount], digits: int) -> dict[str, Routes[list[DiscountRow]]]:
    discounts: dict[str, Routes[list[DiscountRow]]] = defaultdict(Routes)
    key_of = cache(place_key)
    for row in rows:
        least = to_minor(row.absolute_minimum, digits) if row.absolute_minimum else 0
        terms = DiscountRow(row.from_weight, row.percent, least, row.customer, f"discounts:{row.key}")
        discounts[fold(row.customer)].leaving(key_of(row.origin)).setdefault(key_of(row.destination), []).append(terms)
    return dict(discounts)


def _index_fak(rows: Iterable[models.Fak]) -> dict[str, dict[str, ClassRow]]:
    fak: dict[str, dict[str, ClassRow]] = defaultdict(dict)
    for row in rows:
        fak[fold(row.customer)] |= dict.fromkeys(classes_covered(row), ClassRow(row.rated_as, f"fak:{row.key}"))
    return dict(fak)


def _index_density(rows: Iterable[models.DensityBand]) -> list[tuple[Decimal, ClassRow]]:
    return sorted((row.from_density, ClassRow(row.freight_class, f"density:{row.key}")) for row in rows)


def _index_fuel(rows: Iterable[models.FuelBand]) -> list[FuelRow]:
    ordered = sorted(rows, key=lambda row: row.from_price)
    return [FuelRow(row.from_price, row.percent, f"fuel:{row.key}") for row in ordered]


def _index_accessorials(rows: Iterable[models.Accessorial], digits: int) -> dict[str, dict[str, AccessorialRow]]:
    accessorials: dict[str, dict[str, AccessorialRow]] = defaultdict(dict)
    for row in rows:
        accessorials[fold(row.customer)][fold(row.code)] = AccessorialRow(
            name=row.name or row.code,
            basis=row.basis,
            rate=row.rate,
            minimum=to_minor(row.minimum, digits) if row.minimum else 0,
            maximum=None if row.maximum is None else to_minor(row.maximum, digits),
            bears_fuel=row.fuel,
            places=Places((place_key(place), None) for place in split_list(row.places)),
            source=f"accessorials:{row.key}",
        )
    return dict(accessorials)
