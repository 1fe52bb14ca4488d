"""A version's rows, arranged for the calculator."""

from datetime import date
from functools import cache
from operator import attrgetter
from typing import Any

from freight import models
from freight.calculator.geography import abroad
from freight.calculator.rates import EVERYONE, ContractRow, FuelScale, FuelStep, RateBase, SizeRules, Tariff
from freight.calculator.units import UNITS, exact
from freight.services import indexes
from freight.services.lanes import index_lanes, page_lanes
from rating.books.content import Content
from rating.core.breaks import RATE_DECIMALS

FUEL_STEPS = ("fuel_step_price", "fuel_step_percent")
_FUEL_TERMS = (*FUEL_STEPS, "fuel_lag_days", "diesel_series")  # Both settings and columns of `contracts`.
_fuel_cells = attrgetter(*_FUEL_TERMS)


def load_tariff(content: Content) -> Tariff:
    digits, settings = content.notation.digits, content.settings
    divisor = int(settings.rate_per) * 10 ** (RATE_DECIMALS - digits)
    units = UNITS[settings.units]
    zones = content.indexed("zones", indexes.index_zones, abroad(settings.country))
    by_customer: dict[str, Any] = {
        "fak": content.indexed("fak", indexes.index_fak),
        "discounts": content.indexed("discounts", indexes.index_discounts, digits, zones.geography),
        "capacity": content.indexed("capacity", indexes.index_capacity),
        "pallets": content.indexed("pallets", indexes.index_pallets, digits, zones.geography),
        "accessorials": content.indexed("accessorials", indexes.index_accessorials, digits, zones.geography),
    }
    contracts = _contracts(content)
    general_rows = contracts.pop(EVERYONE)
    # A customer that a table names, and that has no contract of its own, stands on the general terms.
    named = dict.fromkeys((customer for table in by_customer.values() for customer in table if customer), general_rows)
    per_volume = exact(settings.weight_per_volume or 0)
    per_length = exact(settings.weight_per_length or 0)
    goes_by_size = per_volume or per_length or settings.weight_step != 1
    return Tariff(
        general=general_rows[0],
        contracts=named | contracts,
        zones=zones,
        density=content.indexed("density", indexes.index_density),
        **by_customer,
        size_rules=SizeRules(per_volume, per_length, settings.weight_step) if goes_by_size else None,
        trailer_width=exact(settings.trailer_width),
        takes_cheaper=settings.pallet_choice == "cheaper",
        maximum_weight=settings.maximum_weight,
        units=units,
        rate_unit=units.name_of(int(settings.rate_per)),
        home=zones.geography.home,
        digits=digits,
        time_zone=content.zone,
        rounding_offset=divisor - 1 if settings.rounding == "up" else divisor // 2,
        rate_divisor=divisor,
    )


def _contracts(content: Content) -> dict[str, list[ContractRow]]:
    @cache
    def rate_base(name: str | None) -> RateBase:
        return _rate_base(content.bases[name] if name else content, name)

    def contract(row: models.Contract | None, fuel: FuelScale) -> ContractRow:
        if row is None:
            base = rate_base(content.settings.base)
            return ContractRow(first_day=date.min, last_day=date.max, source="", base=base, fuel=fuel)
        return ContractRow(
            first_day=row.first_day or date.min,
            last_day=row.last_day or date.max,
            source=f"contracts:{row.key}",
            base=rate_base(row.base or content.settings.base),
            fuel=fuel,
        )

    return {customer: [contract(row, fuel) for row, fuel in rows] for customer, rows in fuel_scales(content).items()}


def _rate_base(content: Content, name: str | None) -> RateBase:
    zones = content.indexed("zones", indexes.index_zones, abroad(content.settings.country))
    lanes = content.indexed("lanes", index_lanes, content.notation.digits, zones.geography, page=page_lanes)
    return RateBase(lanes, zones, content.indexed("class_factors", indexes.index_factors), name)


def fuel_scales(content: Content) -> dict[str, list[tuple[Any, FuelScale]]]:
    """Pairs each row of `contracts` with its fuel scale, by customer.

    A customer with fuel bands and no contract gets one pair, whose row is None.
    """
    settings = content.settings
    bands = content.indexed("fuel", indexes.index_fuel)

    @cache
    def shared_scale(owner: str, *cells: Any) -> FuelScale:
        """`cells` are a contract's own fuel terms, in the order of _FUEL_TERMS. Each that is filled wins."""
        terms: dict[str, Any] = {name: getattr(settings, name) for name in _FUEL_TERMS}
        if owner:
            # The book's steps continue the book's bands, so a customer with its own bands does not inherit them.
            terms |= dict.fromkeys(FUEL_STEPS, None)
        terms |= {name: cell for name, cell in zip(_FUEL_TERMS, cells, strict=False) if cell not in (None, "")}
        price, percent, lag_days, series = terms.values()
        step = None if price is None or percent is None else FuelStep(price, percent)
        return FuelScale(bands.get(owner, []), step, lag_days, series)

    def scale(customer: str, row: Any) -> FuelScale:
        return shared_scale(customer if customer in bands else EVERYONE, *(_fuel_cells(row) if row else ()))

    rows = {customer: [None] for customer in (EVERYONE, *bands)} | content.indexed("contracts", indexes.index_contracts)
    return {customer: [(row, scale(customer, row)) for row in own] for customer, own in rows.items()}
