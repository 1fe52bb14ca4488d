"""A tariff's tables and settings as sheets, and what can be wrong with one row."""

from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise

from freight import models
from freight.calculator.surcharges import DIESEL_GOOD_FOR
from freight.calculator.types import MAX_WEIGHT
from freight.headers import CLASS_HEADERS, CUSTOMER_HEADERS, DESTINATION_HEADERS, NOT_POUNDS, ORIGIN_HEADERS
from freight.widgets import diesel_widget
from rating.core.findings import Finding, fault, warning
from rating.core.money import format_number
from rating.core.names import split_list
from rating.imports.resources import SettingsResource, TableResource
from rating.sheets.widgets import (
    ChoiceWidget,
    IntegerWidget,
    Notation,
    PercentWidget,
)
from rating.tables.settings import OFF, Setting
from rating.tables.table import RowChange

_MINIMUM = ["mc", "min", "min charge", "minimum charge", "min chg"]
# The NMFC's scale of July 2025: each class from its density.
_DENSITIES = ("0", "1", "2", "4", "6", "8", "10", "12", "15", "22.5", "30", "35", "50")
_CLASSES = ("400", "300", "250", "175", "125", "100", "92.5", "85", "70", "65", "60", "55", "50")


def _new_for_everyone(change: RowChange, noun: str) -> Iterable[Finding]:
    if change.before is None and change.after and not change.after.customer:
        yield warning(f"This new {noun} is for everyone. If it is a contract, name its customer.", column="customer")


class Lanes(TableResource):
    slug, noun, about = "lanes", "lane", "Rates per hundredweight between two places, by class and weight break."
    other_headers = {
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "freight_class": CLASS_HEADERS,
        "minimum": _MINIMUM,
    }
    other_units = {"breaks": r"kgs?|kilo\w*|tons?|tonnes?|pallets?|skids?|miles?|flat|max|up to|(?<=per )lb|(?<=/)lb"}

    class Meta:
        model = models.Lane

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        if not change.after or (change.before and change.before.breaks == change.after.breaks):
            return
        for lighter, heavier in pairwise(change.after.breaks.ascending()):
            if heavier.rate > lighter.rate:
                cheaper, dearer = (format_number(each.rate, notation.digits) for each in (lighter, heavier))
                detail = f"The rate from {heavier.weight:,} lb, {dearer}, is dearer than the lighter break's {cheaper}."
                yield warning(detail, column=str(heavier.weight))


class Zones(TableResource):
    slug, noun, about = "zones", "zone", "Names for sets of places, such as states, which the other tables can use."
    other_headers = {
        "zone": ["name", "zone name", "region", "state"],
        "places": ["zips", "zip codes", "postal codes", "prefixes", "zip", "zip code", "zip3", "postal code", "prefix"],
    }
    gathered = "places"

    class Meta:
        model = models.Zone


class Discounts(TableResource):
    slug, noun, about = "discounts", "discount", "Percentages off the linehaul, by customer, places and weight."
    other_headers = {
        "customer": CUSTOMER_HEADERS,
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "from_weight": ["min weight"],
        "percent": ["discount", "disc", "pct", "%"],
        "absolute_minimum": ["amc", "abs min", "absolute min", "absolute minimum charge", "floor"],
    }
    other_units = {"from_weight": NOT_POUNDS}
    scale = "from_weight"

    class Meta:
        model = models.Discount

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        return _new_for_everyone(change, self.noun)


class Fak(TableResource):
    slug, noun, about = "fak", "FAK range", "Freight all kinds: ranges of classes that are rated as one class."
    title = "FAK"
    other_headers = {
        "customer": CUSTOMER_HEADERS,
        "from_class": ["from", "low class"],
        "to_class": ["to", "high class"],
        "rated_as": ["fak", "fak class", "rate as"],
    }

    class Meta:
        model = models.Fak

    def faults(self, row: models.Fak, notation: Notation) -> Iterable[Finding]:
        if Decimal(row.from_class) > Decimal(row.to_class):
            yield fault(f"The range from class {row.from_class} to {row.to_class} runs backwards.", column="to_class")

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        return _new_for_everyone(change, self.noun)


class Density(TableResource):
    slug, noun, about = "density", "density band", "The class of an item that has dimensions but no declared class."
    starter_rows = [
        {"from_density": Decimal(bound), "freight_class": freight_class}
        for bound, freight_class in zip(_DENSITIES, _CLASSES, strict=True)
    ]
    other_headers = {"from_density": ["density", "pcf", "from"], "freight_class": CLASS_HEADERS}
    other_units = {"from_density": "kg.*"}
    scale = "from_density"

    class Meta:
        model = models.DensityBand


class Fuel(TableResource):
    slug, noun, about = "fuel", "fuel band", "The fuel surcharge by diesel price. One row from 0 is a fixed percent."
    other_headers = {
        "from_price": ["from", "at least", "price", "diesel price"],
        "percent": ["fsc", "surcharge", "fuel surcharge", "pct", "%"],
    }
    scale = "from_price"

    class Meta:
        model = models.FuelBand


class Accessorials(TableResource):
    slug, noun, about = "accessorials", "accessorial", "Charges for services, on request or at certain places."
    other_headers = {
        "code": ["accessorial"],
        "customer": CUSTOMER_HEADERS,
        "name": ["description"],
        "rate": ["charge", "amount"],
        "minimum": _MINIMUM,
        "maximum": ["max", "max charge", "maximum charge"],
        "fuel": ["fsc"],
    }

    class Meta:
        model = models.Accessorial

    def faults(self, row: models.Accessorial, notation: Notation) -> Iterable[Finding]:
        if row.minimum is not None and row.maximum is not None and row.minimum > row.maximum:
            least, most = (format_number(bound, notation.digits) for bound in (row.minimum, row.maximum))
            yield fault(f"The maximum, {most}, is below the minimum, {least}.", column="maximum")
        if split_list(row.code) != [row.code]:
            yield fault(f"'{row.code}' could not be listed in a file of shipments. Use no , or ;", column="code")


class FreightSettings(SettingsResource):
    rounding = Setting(
        ChoiceWidget("up", "nearest", aliases={"half up": "nearest"}),
        "How a charge by weight comes to whole cents. Most carriers bill the nearest.",
        default="up",
    )
    maximum_weight = Setting(
        IntegerWidget(minimum=1, maximum=MAX_WEIGHT), "Heavier shipments are refused. In lb.", default=OFF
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
