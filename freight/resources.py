"""A tariff's tables and settings as sheets, and what can be wrong with one row."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import pairwise
from operator import lt

from freight import models, wording
from freight.calculator.accessorials import EITHER, GIVEN, PER_UNIT
from freight.calculator.fuel import DIESEL_GOOD_FOR
from freight.calculator.rates import NATIONAL
from freight.calculator.types import MAX_INCHES, MAX_WEIGHT
from freight.calculator.units import IMPERIAL, METRIC, UNITS
from freight.contract_widgets import CountryWidget, SeriesWidget
from freight.headers import (
    CLASS_HEADERS,
    CUSTOMER_HEADERS,
    DESTINATION_HEADERS,
    ORIGIN_HEADERS,
    other_densities,
    other_lengths,
    other_rates,
    other_sides,
    other_weights,
)
from freight.widgets import diesel_widget, units_of
from rating.core.findings import Finding, fault, warning
from rating.core.money import format_number
from rating.core.names import split_list
from rating.imports.resources import SettingsResource, TableResource
from rating.sheets.widgets import ChoiceWidget, IntegerWidget, Notation, NumberWidget, PercentWidget
from rating.tables.bases import BaseWidget
from rating.tables.settings import OFF, Setting
from rating.tables.table import Row, RowChange

_MINIMUM = ["mc", "min", "min charge", "minimum charge", "min chg"]
# The NMFC's scale of July 2025: each class from its density.
_DENSITIES = ("0", "1", "2", "4", "6", "8", "10", "12", "15", "22.5", "30", "35", "50")
_CLASSES = ("400", "300", "250", "175", "125", "100", "92.5", "85", "70", "65", "60", "55", "50")
_FIRST_DAYS = dict.fromkeys(("55", "50"), date(2025, 7, 19))  # Until then the scale ended at class 60.


def _new_for_everyone(change: RowChange, noun: str) -> Iterable[Finding]:
    if change.before is None and change.after and not change.after.customer:
        yield warning(f"This new {noun} is for everyone. If it is a contract, name its customer.", column="customer")


class FreightTable(TableResource):
    usual_headers = {
        "customer": CUSTOMER_HEADERS,
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "freight_class": CLASS_HEADERS,
        "first_day": ["start", "start date", "effective", "effective date", "valid from"],
        "last_day": ["end", "end date", "expires", "expiry", "expiration date", "valid to", "valid until"],
    }


class Lanes(FreightTable):
    slug, noun, about = "lanes", "lane", "Rates by weight between two places, for each class and weight break."
    other_headers = {
        "minimum": _MINIMUM,
        "base_charge": ["base fee", "fixed charge"],
    }
    other_units = {"breaks": other_rates}
    rare_columns = ("base_charge",)

    class Meta:
        model = models.Lane

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        if not change.after or (change.before and change.before.breaks == change.after.breaks):
            return
        amounts = change.after.breaks.amounts()
        for lighter, heavier in pairwise(change.after.breaks.ascending() if any(map(lt, amounts, amounts[1:])) else ()):
            if heavier.rate > lighter.rate:
                cheaper, dearer = (format_number(each.rate, notation.digits) for each in (lighter, heavier))
                weight = f"{heavier.weight:,} {units_of(notation).weight}"
                detail = f"The rate from {weight}, {dearer}, is dearer than the lighter break's {cheaper}."
                yield warning(detail, column=str(heavier.weight))


class ClassFactors(FreightTable):
    slug, noun, title = "class_factors", "class factor", "Class factors"
    about = "Each class's rates as a multiple of a lane's row for any class, so that a lane needs only that row."
    other_headers = {"from_weight": ["min weight"], "factor": ["multiplier"]}
    other_units = {"from_weight": other_weights}

    scale = "from_weight"

    class Meta:
        model = models.ClassFactor


class Contracts(FreightTable):
    slug, noun = "contracts", "contract"
    about = "When a customer's terms hold, the base that its rates are frozen on, and its own diesel prices."
    other_headers = {"base": ["rate base"], "diesel_series": ["series"]}
    describe = staticmethod(wording.contract)

    class Meta:
        model = models.Contract


class Zones(FreightTable):
    slug, noun, about = "zones", "zone", "Names for sets of places, such as states, which the other tables can use."
    other_headers = {
        "zone": ["name", "zone name", "region", "state"],
        "places": ["zips", "zip codes", "postal codes", "prefixes", "zip", "zip code", "zip3", "postal code", "prefix"],
    }
    gathered = "places"

    class Meta:
        model = models.Zone


class Discounts(FreightTable):
    slug, noun, about = "discounts", "discount", "Percentages off the linehaul, by customer, places and weight."
    other_headers = {
        "from_weight": ["min weight"],
        "percent": ["discount", "disc", "pct", "%"],
        "absolute_minimum": ["amc", "abs min", "absolute min", "absolute minimum charge", "floor"],
    }
    other_units = {"from_weight": other_weights}
    scale = "from_weight"
    describe = staticmethod(wording.discount)

    class Meta:
        model = models.Discount

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        return _new_for_everyone(change, self.noun)


class FakTable(FreightTable):
    slug, noun, about = "fak", "FAK range", "Freight all kinds: ranges of classes that are rated as one class."
    title = "FAK"
    other_headers = {
        "from_class": ["from", "low class"],
        "to_class": ["to", "high class"],
        "rated_as": ["fak", "fak class", "rate as"],
    }
    describe = staticmethod(wording.fak_range)

    class Meta:
        model = models.Fak

    def faults(self, row: models.Fak, notation: Notation) -> Iterable[Finding]:
        if Decimal(row.from_class) > Decimal(row.to_class):
            yield fault(f"The range from class {row.from_class} to {row.to_class} runs backwards.", column="to_class")

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        return _new_for_everyone(change, self.noun)


class Density(FreightTable):
    slug, noun, about = "density", "density band", "The class of an item that has dimensions but no declared class."
    starter_rows = [
        {"from_density": Decimal(bound), "freight_class": freight_class, "first_day": _FIRST_DAYS.get(freight_class)}
        for bound, freight_class in zip(_DENSITIES, _CLASSES, strict=True)
    ]
    other_headers = {"from_density": ["density", "pcf", "from"]}
    other_units = {"from_density": other_densities}
    scale = "from_density"

    class Meta:
        model = models.DensityBand

    def has_starter_rows(self, notation: Notation) -> bool:
        return not notation.metric


class Capacity(FreightTable):
    slug, noun = "capacity", "capacity rule"
    about = "Cubic and linear-foot rules: a bulky shipment is rated again by its size, and pays the higher net."
    other_headers = {
        "rule": ["name"],
    }
    other_units = {
        "from_length": other_lengths,
        "below_density": other_densities,
        "tall_from": other_sides,
        "tall_as": other_sides,
    }
    describe = staticmethod(wording.capacity_rule)

    class Meta:
        model = models.CapacityRule

    def faults(self, row: models.CapacityRule, notation: Notation) -> Iterable[Finding]:
        if row.tall_from and not row.tall_as:
            yield fault("With tall_from, say what height such a piece counts as.", column="tall_as")


class Pallets(FreightTable):
    slug, noun, about = "pallets", "pallet rate", "Prices by the pallet between two places, whatever the class."
    other_headers = {
        "from_pallets": ["min pallets"],
        "to_pallets": ["max pallets"],
        "per_pallet": ["rate per pallet", "price per pallet"],
    }
    other_units = {"max_weight": other_weights, "max_height": other_sides}
    describe = staticmethod(wording.pallet_rate)

    class Meta:
        model = models.PalletRate

    def faults(self, row: models.PalletRate, notation: Notation) -> Iterable[Finding]:
        if (row.per_pallet is None) == (row.amount is None):
            yield fault("Give either per_pallet or amount.", column="per_pallet")
        if row.to_pallets is not None and row.to_pallets < row.from_pallets:
            yield fault(f"The range from {row.from_pallets} to {row.to_pallets} runs backwards.", column="to_pallets")


class Fuel(FreightTable):
    slug, noun, about = "fuel", "fuel band", "The fuel surcharge by diesel price. One row from 0 is a fixed percent."
    other_headers = {
        "from_price": ["from", "at least", "price", "diesel price", "fuel price", "price range", "min"],
        "percent": ["fsc", "surcharge", "fuel surcharge", "pct", "%"],
    }
    scale = "from_price"
    describe = staticmethod(wording.fuel_band)

    class Meta:
        model = models.FuelBand


class Accessorials(FreightTable):
    slug, noun, about = (
        "accessorials",
        "accessorial",
        "Charges for services, on request, at certain places or for long pieces.",
    )
    other_headers = {
        "code": ["accessorial"],
        "name": ["description"],
        "rate": ["charge", "amount"],
        "minimum": _MINIMUM,
        "maximum": ["max", "max charge", "maximum charge"],
        "fuel": ["fsc"],
    }
    other_units = {"from_length": other_sides}
    describe = staticmethod(wording.accessorial)
    suggests = {"accessorials": "code"}

    class Meta:
        model = models.Accessorial

    def faults(self, row: models.Accessorial, notation: Notation) -> Iterable[Finding]:
        yield from self._misfits(row)
        if row.minimum is not None and row.maximum is not None and row.minimum > row.maximum:
            least, most = (format_number(bound, notation.digits) for bound in (row.minimum, row.maximum))
            yield fault(f"The maximum, {most}, is below the minimum, {least}.", column="maximum")
        if split_list(row.code) != [row.code]:
            yield fault(f"'{row.code}' could not be listed in a file of shipments. Use no , or ;", column="code")

    def _misfits(self, row: models.Accessorial) -> Iterable[Finding]:
        """Finds cells that the row's basis needs and lacks, and filled ones that it would ignore."""
        if row.basis == GIVEN and row.rate is not None:
            yield fault("With the basis given, the request has the amount. Leave the rate blank.", column="rate")
        if row.basis != GIVEN and row.rate is None:
            yield fault(f"The basis {row.basis} needs a rate.", column="rate")
        for name in ("minimum", "maximum") if row.basis != GIVEN else ():
            if (getattr(row, name) or 0) < 0:
                yield fault("Only the basis given can have a negative bound.", column=name)
        for name in ("free_units", "unit_step") if row.basis != PER_UNIT else ():
            if getattr(row, name):
                yield fault(f"Only the basis per_unit takes {name}.", column=name)
        if row.applies_at != EITHER and not row.places:
            yield fault(f"Say which places apply at the {row.applies_at}, or leave this blank.", column="applies_at")


_WEIGHT_OF_ROOM = NumberWidget(maximum=MAX_INCHES, zero=f"Write {OFF} for no such rule.")


class FreightSettings(SettingsResource):
    rounding = Setting(
        ChoiceWidget("up", "nearest", aliases={"half up": "nearest"}),
        "How a charge by weight comes to whole cents. Most carriers bill the nearest.",
        default="up",
    )
    maximum_weight = Setting(
        IntegerWidget(minimum=1, maximum=MAX_WEIGHT), "Heavier shipments are refused.", default=OFF
    )
    fuel_lag_days = Setting(
        IntegerWidget(maximum=DIESEL_GOOD_FOR.days), "Days from a diesel price's date until it applies.", default="2"
    )
    fuel_step_price = Setting(
        diesel_widget(zero=f"Write {OFF} for no steps."),
        "The width of each step above the last fuel band.",
        default=OFF,
    )
    fuel_step_percent = Setting(PercentWidget(often_small=True), "What each full step adds.", default=OFF)
    diesel_series = Setting(SeriesWidget(), "The series of weekly diesel prices that it uses.", default=NATIONAL)
    base = Setting(BaseWidget(), "The version, such as acme/3, whose lanes a book without its own uses.", default=OFF)
    units = Setting(
        ChoiceWidget(*UNITS),
        "Pounds, inches and feet, or kg, cm and metres. Fixed by the first published version.",
        default=IMPERIAL.name,
        fixed=True,
    )
    country = Setting(
        CountryWidget(), "The ISO code of places that name none. Without it, the US and Canada.", default=OFF
    )
    rate_per = Setting(
        ChoiceWidget("1", "100", "1000", aliases={"1,000": "1000", "cwt": "100"}),
        "The weight that a lane's rates are for.",
        default="100",
    )
    weight_per_volume = Setting(_WEIGHT_OF_ROOM, "The least weight for each cubic foot or metre.", default=OFF)
    weight_per_length = Setting(_WEIGHT_OF_ROOM, "The least weight for each foot or metre of a trailer.", default=OFF)
    weight_step = Setting(
        IntegerWidget(minimum=1, maximum=MAX_WEIGHT), "A shipment's weight goes up to a multiple of this.", default="1"
    )
    trailer_width = Setting(
        NumberWidget(minimum=24, maximum=999),
        "In inches or cm. It makes a length of the floor that unstackable pieces take.",
        default=lambda notation: "240" if notation.metric else "96",
    )
    pallet_choice = Setting(
        ChoiceWidget("first", "cheaper"),
        "Whether a pallet rate that fits comes first, or only if the lanes are not cheaper.",
        default="first",
    )

    def notation_of(self, rows: Mapping[str, Row], notation: Notation) -> Notation:
        given = {name: row.value for name, row in rows.items() if row.value != OFF}
        return replace(
            super().notation_of(rows, notation),
            metric=given.get("units") == METRIC.name,
            rate_per=int(given.get("rate_per", notation.rate_per)),
            country=given.get("country", ""),
        )
