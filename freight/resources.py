from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise

from freight import models
from freight.calculator.places import ANYWHERE
from freight.calculator.rates import RATE_DECIMALS, break_reader
from freight.calculator.surcharges import BASES, DIESEL_GOOD_FOR, FLAT, PER_CWT, PER_PIECE, PERCENT
from freight.calculator.types import MAX_WEIGHT
from freight.headers import (
    CLASS_HEADERS,
    CUSTOMER_HEADERS,
    DESTINATION_HEADERS,
    NOT_POUNDS,
    ORIGIN_HEADERS,
    diesel_widget,
)
from freight.widgets import ClassWidget, PlaceWidget, WeightBreaksColumn, ZoneNameWidget
from rating.core.findings import Finding, fault, warning
from rating.core.money import format_number
from rating.core.names import split_list
from rating.sheets.columns import Column
from rating.sheets.widgets import (
    BooleanWidget,
    ChoiceWidget,
    IntegerWidget,
    ListWidget,
    MoneyOrPercentWidget,
    MoneyWidget,
    Notation,
    NumberWidget,
    PercentWidget,
    TextWidget,
)
from rating.tables.settings import OFF, BookSettings, Setting
from rating.tables.table import Row, RowChange, Table

_MINIMUM = ["mc", "min", "min charge", "minimum charge", "min chg"]
_PLACE = "A postal code (27606), prefix (276), range of either (270-289), zone, or * for anywhere."
_NMFC_DENSITY_SCALE = (  # Of July 2025.
    "0:400 1:300 2:250 4:175 6:125 8:100 10:92.5 12:85 15:70 22.5:65 30:60 35:55 50:50"
)


def _customer() -> Column:
    return Column(
        TextWidget(), "Whose contract this is. Blank is everyone.", blank="", key=True, aliases=CUSTOMER_HEADERS
    )


def _new_for_everyone(change: RowChange, noun: str) -> Iterable[Finding]:
    if change.before is None and change.after and not change.after.customer:
        yield warning(f"This new {noun} is for everyone. If it is a contract, name its customer.", column="customer")


class Lanes(Table):
    slug, noun, about = "lanes", "lane", "Rates per hundredweight between two places, by class and weight break."
    origin = Column(PlaceWidget(), _PLACE, key=True, aliases=ORIGIN_HEADERS)
    destination = Column(PlaceWidget(), _PLACE, key=True, aliases=DESTINATION_HEADERS)
    freight_class = Column(
        ClassWidget(), "Blank is any class.", name="class", blank="", key=True, aliases=CLASS_HEADERS
    )
    minimum = Column(MoneyWidget(), "The least charge, before any discount. 0 is none.", rate=True, aliases=_MINIMUM)
    breaks = WeightBreaksColumn(
        MoneyWidget(
            places=RATE_DECIMALS,
            maximum=10**9,
            zero="Deficit rating would always choose it. Leave it blank if the lane has no such break.",
        ),
        "The rate per 100 lb, under a header that is the break's lowest weight in lb, such as 0 or 500.",
        rate=True,
    )

    class Meta:
        model = models.Lane

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        if not change.after or (change.before and change.before.breaks == change.after.breaks):
            return
        for lighter, heavier in pairwise(map(break_reader(notation.digits), change.after.breaks.split())):
            if heavier.rate > lighter.rate:
                detail = f"The rate from {heavier.weight:,} lb, {heavier.shown}, is dearer than the lighter break's"
                yield warning(f"{detail} {lighter.shown}.", column=str(heavier.weight))


class Zones(Table):
    slug, noun, about = "zones", "zone", "Names for sets of places, such as states, which the other tables can use."
    zone = Column(ZoneNameWidget(), "Its name.", key=True, aliases=["name", "zone name", "region", "state"])
    places = Column(
        ListWidget(PlaceWidget()),
        "Postal codes, prefixes, ranges and other zones, separated by commas.",
        aliases=["zips", "zip codes", "postal codes", "prefixes"],
    )

    class Meta:
        model = models.Zone


class Discounts(Table):
    slug, noun, about = "discounts", "discount", "Percentages off the linehaul, by customer, places and weight."
    customer = _customer()
    origin = Column(PlaceWidget(), _PLACE, blank=ANYWHERE, key=True, aliases=ORIGIN_HEADERS)
    destination = Column(PlaceWidget(), _PLACE, blank=ANYWHERE, key=True, aliases=DESTINATION_HEADERS)
    from_weight = Column(
        IntegerWidget(maximum=MAX_WEIGHT),
        "The least rated weight, in lb.",
        blank=0,
        key=True,
        aliases=["min weight"],
        other_units=NOT_POUNDS,
    )
    percent = Column(PercentWidget(), "Off the linehaul.", rate=True, aliases=["discount", "disc", "pct", "%"])
    absolute_minimum = Column(
        MoneyWidget(),
        "The least that is left after the discount.",
        blank=None,
        rate=True,
        aliases=["amc", "abs min", "absolute min", "absolute minimum charge", "floor"],
    )

    class Meta:
        model = models.Discount

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        return _new_for_everyone(change, self.noun)


class Fak(Table):
    slug, noun, about = "fak", "FAK range", "Freight all kinds: ranges of classes that are rated as one class."
    title = "FAK"
    customer = _customer()
    from_class = Column(ClassWidget(), "The lowest class covered.", key=True, aliases=["from", "low class"])
    to_class = Column(ClassWidget(), "The highest class covered.", aliases=["to", "high class"])
    rated_as = Column(ClassWidget(), "The class whose rates apply.", aliases=["fak", "fak class", "rate as"])

    class Meta:
        model = models.Fak

    def faults(self, row: Row, notation: Notation) -> Iterable[Finding]:
        if Decimal(row.from_class) > Decimal(row.to_class):
            yield fault(f"The range from class {row.from_class} to {row.to_class} runs backwards.", column="to_class")

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        return _new_for_everyone(change, self.noun)


class Density(Table):
    slug, noun, about = "density", "density band", "The class of an item that has dimensions but no declared class."
    starter_rows = [
        {"from_density": Decimal(bound), "freight_class": freight_class}
        for bound, freight_class in (band.split(":") for band in _NMFC_DENSITY_SCALE.split())
    ]
    from_density = Column(
        NumberWidget(maximum=999),
        "In lb per cubic foot.",
        key=True,
        aliases=["density", "pcf", "from"],
        other_units="kg.*",
    )
    freight_class = Column(
        ClassWidget(), "The class up to the next row's density.", name="class", aliases=CLASS_HEADERS
    )

    class Meta:
        model = models.DensityBand


class Fuel(Table):
    slug, noun, about = "fuel", "fuel band", "The fuel surcharge by diesel price. One row from 0 is a fixed percent."
    from_price = Column(
        diesel_widget(),
        "The lowest diesel price of the band.",
        key=True,
        aliases=["from", "at least", "price", "diesel price"],
    )
    percent = Column(
        PercentWidget(),
        "Of the net and of the accessorials that bear fuel.",
        rate=True,
        aliases=["fsc", "surcharge", "fuel surcharge", "pct", "%"],
    )

    class Meta:
        model = models.FuelBand


class Accessorials(Table):
    slug, noun, about = "accessorials", "accessorial", "Charges for services, on request or at certain places."
    code = Column(TextWidget(), "What a request calls it.", key=True, aliases=["accessorial"])
    customer = _customer()
    name = Column(TextWidget(200), "What the invoice calls it.", blank="", aliases=["description"])
    basis = Column(
        ChoiceWidget(
            *BASES, aliases={"fixed": FLAT, "per shipment": FLAT, "cwt": PER_CWT, "piece": PER_PIECE, "%": PERCENT}
        ),
        "What the rate is for: the shipment, 100 lb, a piece, or a percentage of the net.",
    )
    rate = Column(
        MoneyOrPercentWidget(),
        "An amount or a percentage, as the basis says.",
        rate=True,
        percent_if=("basis", PERCENT),
        aliases=["charge", "amount"],
    )
    minimum = Column(MoneyWidget(), "The least charge.", blank=None, rate=True, aliases=_MINIMUM)
    maximum = Column(
        MoneyWidget(),
        "The most that is charged.",
        blank=None,
        rate=True,
        aliases=["max", "max charge", "maximum charge"],
    )
    fuel = Column(BooleanWidget(), "Whether the fuel surcharge applies to it.", blank=False, aliases=["fsc"])
    places = Column(ListWidget(PlaceWidget()), "Where it applies unasked, at either end of a shipment.", blank="")

    class Meta:
        model = models.Accessorial

    def faults(self, row: Row, notation: Notation) -> Iterable[Finding]:
        if None not in (row.minimum, row.maximum) and row.minimum > row.maximum:
            least, most = (format_number(bound, notation.digits) for bound in (row.minimum, row.maximum))
            yield fault(f"The maximum, {most}, is below the minimum, {least}.", column="maximum")
        if split_list(row.code) != [row.code]:
            yield fault(f"'{row.code}' could not be listed in a file of shipments. Use no , or ;", column="code")


class FreightSettings(BookSettings):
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
