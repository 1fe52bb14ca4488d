"""Each table's rows as sentences."""

from decimal import Decimal

from freight import models
from freight.calculator.accessorials import CROSSING, EITHER, FLAT, GIVEN, PER_CWT, PER_PIECE, PERCENT
from freight.calculator.places import ANYWHERE
from freight.widgets import units_of
from rating.books.content import Content
from rating.core.money import format_number
from rating.core.names import counted, fold
from rating.tables.table import Row


def _sentence(*parts: object) -> list[str]:
    text = "".join(str(part) for part in parts if part)
    return [f"{text[0].upper()}{text[1:]}."]


def _route(row: Row) -> str:
    ends = (("from", row.origin), ("to", row.destination))
    return "".join(f" {word} {place}" for word, place in ends if place not in ("", ANYWHERE))


def _money(amount: Decimal, content: Content) -> str:
    return f"{format_number(amount, content.notation.digits)} {content.notation.currency}"


def rates_in_words(base: str | None, content: Content) -> str:
    if base:
        return f"Rates are frozen on the base {base}"
    if content.settings.base:
        return f"Rates follow the book's base, now {content.settings.base}"
    return "Rates follow this book's lanes"


def contract(row: models.Contract, content: Content) -> list[str]:
    settings = content.settings
    has_own_fuel = any(fold(band.customer) == fold(row.customer) for band in content.scan("fuel"))
    lag = settings.fuel_lag_days if row.fuel_lag_days is None else row.fuel_lag_days
    price, percent = row.fuel_step_price, row.fuel_step_percent
    if not has_own_fuel:
        price = price or settings.fuel_step_price
        percent = settings.fuel_step_percent if percent is None else percent
    return _sentence(
        f"{rates_in_words(row.base, content)}. ",
        f"Fuel goes by {'its own' if has_own_fuel else 'the general'} table and the ",
        f"{row.diesel_series or settings.diesel_series} diesel price, {counted(lag, 'day')} after its date",
        price and percent and f", with {percent}% more for each {format_number(price, 2)} above the last band",
    )


def discount(row: models.Discount, content: Content) -> list[str]:
    units = units_of(content.notation)
    return _sentence(
        f"{row.percent}% off{_route(row) or ' everywhere'}",
        row.from_weight and f", for {row.from_weight:,} {units.weight} or more",
        row.absolute_minimum and f", but at least {_money(row.absolute_minimum, content)}",
    )


def fak_range(row: models.Fak, content: Content) -> list[str]:
    if row.from_class == row.to_class:
        return _sentence(f"Class {row.from_class} is rated as class {row.rated_as}")
    return _sentence(f"Classes {row.from_class} to {row.to_class} are rated as class {row.rated_as}")


def capacity_rule(row: models.CapacityRule, content: Content) -> list[str]:
    units = units_of(content.notation)
    conditions = (
        row.from_volume and f"of {row.from_volume} {units.volume} or more",
        row.from_length and f"that takes {row.from_length} {units.length} or more",
        row.below_density and f"below {row.below_density} {units.density}",
    )
    weights = (
        row.weight_per_volume and f"{row.weight_per_volume} {units.density}",
        row.weight_per_length and f"{row.weight_per_length} {units.weight} per {units.length}",
    )
    bulky = " and ".join(map(str, filter(None, conditions)))
    by_size = " or ".join(map(str, filter(None, weights)))
    return _sentence(
        f"{row.rule}: a shipment {bulky or 'of any size'} pays at least ",
        f"the rate of class {row.freight_class}" if row.freight_class else "the rate for any class",
        by_size and f" at {by_size}",
        ", with the discount" if row.discounted else ", without the discount",
        row.tall_as and ". A piece that cannot be stacked",
        row.tall_from and f" or is over {row.tall_from} {units.side}",
        row.tall_as and f" counts as {row.tall_as} {units.side} high",
    )


def pallet_rate(row: models.PalletRate, content: Content) -> list[str]:
    units = units_of(content.notation)
    count = (
        f"{row.from_pallets} to {row.to_pallets} pallets" if row.to_pallets else f"{row.from_pallets} or more pallets"
    )
    return _sentence(
        counted(row.from_pallets, "pallet") if row.from_pallets == row.to_pallets else count,
        f"{_route(row)}: ",
        f"{_money(row.per_pallet, content)} each"
        if row.per_pallet
        else row.amount and f"{_money(row.amount, content)} in all",
        row.max_weight and f", up to {row.max_weight} {units.weight} each",
        row.max_height and f", up to {row.max_height} {units.side} high",
    )


def fuel_band(row: models.FuelBand, content: Content) -> list[str]:
    return _sentence(f"{row.percent}% with diesel from {format_number(row.from_price, 2)}")


def accessorial(row: models.Accessorial, content: Content) -> list[str]:
    units = units_of(content.notation)
    where = {EITHER: "either end", CROSSING: "exactly one end"}.get(row.applies_at, f"the {row.applies_at}")
    return _sentence(
        f"{row.name} ({row.code})" if row.name else row.code,
        f"{_route(row)}: {_rate(row, content)}",
        row.minimum is not None and f", at least {_money(row.minimum, content)}",
        row.maximum is not None and f", at most {_money(row.maximum, content)}",
        row.fuel and ", plus fuel",
        row.from_length and f", if a piece has a side of {row.from_length} {units.side} or more",
        row.places and f". It applies unasked if {where} is in {row.places}",
    )


def _rate(row: models.Accessorial, content: Content) -> str:
    if row.basis == GIVEN or row.rate is None:
        return "the amount that the request gives"
    if row.basis == PERCENT:
        return f"{row.rate}% of the net"
    units = f"for each {row.unit_step} units begun" if row.unit_step else "a unit"
    units += f" after the first {row.free_units}" if row.free_units else ""
    per = {FLAT: "a shipment", PER_CWT: f"per 100 {units_of(content.notation).weight}", PER_PIECE: "a piece"}.get(
        row.basis, units
    )
    return f"{_money(row.rate, content)} {per}"
