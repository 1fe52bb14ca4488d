"""A row of a customer's terms as a sentence."""

from decimal import Decimal

from freight import models
from freight.calculator.accessorials import CROSSING, EITHER, FLAT, GIVEN, PER_CWT, PER_PIECE, PERCENT
from freight.calculator.places import ANYWHERE
from freight.widgets import units_of
from rating.books.content import Content
from rating.core.money import format_number
from rating.core.names import counted
from rating.tables.table import Row


def _sentence(*parts: object) -> str:
    text = "".join(str(part) for part in parts if part)
    return f"{text[0].upper()}{text[1:]}."


def _route(row: Row) -> str:
    ends = (("from", row.origin), ("to", row.destination))
    return "".join(f" {word} {place}" for word, place in ends if place not in ("", ANYWHERE))


class Wording:
    """Has a method for each table that names customers."""

    def __init__(self, content: Content, *, has_own_fuel: bool = False) -> None:
        self._settings, self._has_own_fuel = content.settings, has_own_fuel
        self._notation, self._units = content.notation, units_of(content.notation)

    def _money(self, amount: Decimal) -> str:
        return f"{format_number(amount, self._notation.digits)} {self._notation.currency}"

    def rates(self, base: str | None) -> str:
        if base:
            return f"Rates are frozen on the base {base}"
        return (
            f"Rates follow the book's base, now {base}"
            if (base := self._settings.base)
            else "Rates follow this book's lanes"
        )

    def contracts(self, row: models.Contract) -> str:
        lag = self._settings.fuel_lag_days if row.fuel_lag_days is None else row.fuel_lag_days
        price, percent = row.fuel_step_price, row.fuel_step_percent
        if not self._has_own_fuel:
            price = price or self._settings.fuel_step_price
            percent = self._settings.fuel_step_percent if percent is None else percent
        return _sentence(
            f"{self.rates(row.base)}. Fuel goes by {'its own' if self._has_own_fuel else 'the general'} table and the ",
            f"{row.diesel_series or self._settings.diesel_series} diesel price, {counted(lag, 'day')} after its date",
            price and percent and f", with {percent}% more for each {format_number(price, 2)} above the last band",
        )

    def discounts(self, row: models.Discount) -> str:
        return _sentence(
            f"{row.percent}% off{_route(row) or ' everywhere'}",
            row.from_weight and f", for {row.from_weight:,} {self._units.weight} or more",
            row.absolute_minimum and f", but at least {self._money(row.absolute_minimum)}",
        )

    def fak(self, row: models.Fak) -> str:
        if row.from_class == row.to_class:
            return f"Class {row.from_class} is rated as class {row.rated_as}."
        return f"Classes {row.from_class} to {row.to_class} are rated as class {row.rated_as}."

    def capacity(self, row: models.CapacityRule) -> str:
        units = self._units
        conditions = (
            row.from_volume and f"of {row.from_volume} {units.volume} or more",
            row.from_length and f"that takes {row.from_length} {units.length} or more",
            row.below_density and f"below {row.below_density} {units.density}",
        )
        weights = (
            row.weight_per_volume and f"{row.weight_per_volume} {units.density}",
            row.weight_per_length and f"{row.weight_per_length} {units.weight} per {units.length}",
        )
        bulky, by_size = " and ".join(map(str, filter(None, conditions))), " or ".join(map(str, filter(None, weights)))
        return _sentence(
            f"{row.rule}: a shipment {bulky or 'of any size'} pays at least ",
            f"the rate of class {row.freight_class}" if row.freight_class else "the rate for any class",
            by_size and f" at {by_size}",
            ", with the discount" if row.discounted else ", without the discount",
            row.tall_as and ". A piece that cannot be stacked",
            row.tall_from and f" or is over {row.tall_from} {units.side}",
            row.tall_as and f" counts as {row.tall_as} {units.side} high",
        )

    def pallets(self, row: models.PalletRate) -> str:
        count = (
            f"{row.from_pallets} to {row.to_pallets} pallets"
            if row.to_pallets
            else f"{row.from_pallets} or more pallets"
        )
        return _sentence(
            counted(row.from_pallets, "pallet") if row.from_pallets == row.to_pallets else count,
            f"{_route(row)}: ",
            f"{self._money(row.per_pallet)} each"
            if row.per_pallet
            else row.amount and f"{self._money(row.amount)} in all",
            row.max_weight and f", up to {row.max_weight} {self._units.weight} each",
            row.max_height and f", up to {row.max_height} {self._units.side} high",
        )

    def fuel(self, row: models.FuelBand) -> str:
        return f"{row.percent}% with diesel from {format_number(row.from_price, 2)}."

    def accessorials(self, row: models.Accessorial) -> str:
        where = {EITHER: "either end", CROSSING: "exactly one end"}.get(row.applies_at, f"the {row.applies_at}")
        return _sentence(
            f"{row.name} ({row.code})" if row.name else row.code,
            f"{_route(row)}: {self._rate(row)}",
            row.minimum is not None and f", at least {self._money(row.minimum)}",
            row.maximum is not None and f", at most {self._money(row.maximum)}",
            row.fuel and ", plus fuel",
            row.from_length and f", if a piece has a side of {row.from_length} {self._units.side} or more",
            row.places and f". It applies unasked if {where} is in {row.places}",
        )

    def _rate(self, row: models.Accessorial) -> str:
        if row.basis == GIVEN or row.rate is None:
            return "the amount that the request gives"
        if row.basis == PERCENT:
            return f"{row.rate}% of the net"
        units = f"for each {row.unit_step} units begun" if row.unit_step else "a unit"
        units += f" after the first {row.free_units}" if row.free_units else ""
        per = {FLAT: "a shipment", PER_CWT: f"per 100 {self._units.weight}", PER_PIECE: "a piece"}.get(row.basis, units)
        return f"{self._money(row.rate)} {per}"
