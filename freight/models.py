"""The tables of a tariff, and the diesel prices that all tariffs share."""

from datetime import date
from decimal import Decimal

from django.db import models
from django.db.models import F, Q

from freight.calculator.accessorials import BASES, EITHER, ENDS, FLAT, PER_CWT, PER_PIECE, PER_UNIT, PERCENT
from freight.calculator.classes import FACTOR_DECIMALS
from freight.calculator.fuel import DIESEL_GOOD_FOR, diesel_of
from freight.calculator.places import ANYWHERE
from freight.calculator.rates import NATIONAL
from freight.calculator.types import MAX_INCHES, MAX_PIECES, MAX_WEIGHT
from freight.contract_widgets import (
    DensityWidget,
    OptionalPlaceWidget,
    SeriesWidget,
    WorldPlaceWidget,
    WorldZoneNameWidget,
)
from freight.widgets import ClassWidget, FuelBandWidget, WeightBreakWidget, diesel_widget
from rating.core.breaks import RATE_DECIMALS
from rating.core.times import format_day
from rating.db.fields import ExactField
from rating.sheets.widgets import (
    ChoiceWidget,
    IntegerWidget,
    ListWidget,
    MoneyOrPercentWidget,
    MoneyWidget,
    NumberWidget,
    PercentWidget,
    TextWidget,
)
from rating.tables import fields
from rating.tables.bases import BaseWidget
from rating.tables.models import RateRow

_PLACE = "A postal code (27606), prefix (276), range of either (270-289), zone, country (DE:*), or * for anywhere."
_NO_PRICE = "Leave it blank, or remove the row."


def _customer() -> fields.TextField[str, str]:
    return fields.TextField(default="", key=True, help_text="Whose contract this is. Blank is everyone.")


def _first_day(*, key: bool = True) -> fields.DateField[date | None, date | None]:
    return fields.DateField(null=True, key=key, help_text="The first pickup day that it holds for.")


def _last_day(*, announced: bool = True) -> fields.DateField[date | None, date | None]:
    return fields.DateField(null=True, ends=announced, help_text="The last pickup day that it holds for.")


def _measure(help_text: str, *, key: bool = False) -> fields.NumberField[Decimal | None, Decimal | None]:
    widget = NumberWidget(maximum=MAX_INCHES * 10, zero="Leave it blank for none.")
    return fields.NumberField(widget, null=True, key=key, help_text=help_text)


def _checked(name: str, condition: Q) -> list[models.BaseConstraint]:
    return [*RateRow.Meta.constraints, models.CheckConstraint(condition=condition, name=f"freight_{name}")]


class Lane(RateRow):
    origin = fields.TextField(WorldPlaceWidget(), place=True, key=True, help_text=_PLACE)
    destination = fields.TextField(WorldPlaceWidget(), place=True, key=True, help_text=_PLACE)
    freight_class = fields.TextField(
        ClassWidget(), verbose_name="class", default="", key=True, help_text="Blank is any class."
    )
    minimum = fields.MoneyField(rate=True, help_text="The least charge, before any discount. 0 is none.")
    breaks = fields.BreaksField(
        WeightBreakWidget(
            places=RATE_DECIMALS,
            maximum=10**9,
            zero="Deficit rating would always choose it. Leave it blank if the lane has no such break.",
        ),
        rate=True,
        help_text="The rate, usually per 100 lb or kg, under a header that is the break's lowest weight, such as 500.",
    )
    base_charge = fields.MoneyField(null=True, rate=True, help_text="Added once to a shipment, before the minimum.")

    class Meta(RateRow.Meta):
        constraints = _checked("lane_has_prices", Q(minimum__gte=0) & ~Q(breaks=""))


class ClassFactor(RateRow):
    freight_class = fields.TextField(
        ClassWidget(), verbose_name="class", key=True, help_text="The class that it rates."
    )
    from_weight = fields.IntegerField(
        IntegerWidget(maximum=MAX_WEIGHT), default=0, key=True, help_text="It holds for the breaks from this weight."
    )
    factor = fields.NumberField(
        NumberWidget(places=FACTOR_DECIMALS, maximum=50, zero="Remove the row if the class has no rates."),
        rate=True,
        help_text="What the rates of a lane's row for any class are multiplied by, such as 1.25.",
    )

    class Meta(RateRow.Meta):
        constraints = _checked("factor_is_positive", Q(factor__gt=0))


class Contract(RateRow):
    customer = fields.TextField(key=True, help_text="Whose contract this is.")
    first_day = _first_day()
    last_day = _last_day(announced=False)  # The home page has its own warning, which knows of renewals.
    base = fields.TextField(
        BaseWidget(),
        default="",
        help_text="The version whose lanes it is frozen on, such as acme/3. Blank is this one.",
    )
    diesel_series = fields.TextField(SeriesWidget(), default="", help_text="Its diesel prices. Blank is the book's.")
    fuel_lag_days = fields.IntegerField(
        IntegerWidget(maximum=DIESEL_GOOD_FOR.days), null=True, help_text="Blank is the book's setting."
    )
    fuel_step_price = fields.MoneyField(
        diesel_widget(zero="Leave it blank for no steps."),
        null=True,
        help_text="Blank is the book's setting, unless the customer has fuel rows of its own.",
    )
    fuel_step_percent = fields.PercentField(
        PercentWidget(often_small=True), null=True, help_text="What each full step adds."
    )


class Zone(RateRow):
    zone = fields.TextField(WorldZoneNameWidget(), key=True, help_text="Its name.")
    places = fields.TextField(
        ListWidget(WorldPlaceWidget()),
        place=True,
        help_text="Postal codes, prefixes, ranges and other zones, separated by commas.",
    )


class Discount(RateRow):
    customer = _customer()
    origin = fields.TextField(WorldPlaceWidget(), place=True, default=ANYWHERE, key=True, help_text=_PLACE)
    destination = fields.TextField(WorldPlaceWidget(), place=True, default=ANYWHERE, key=True, help_text=_PLACE)
    from_weight = fields.IntegerField(
        IntegerWidget(maximum=MAX_WEIGHT), default=0, key=True, help_text="The least rated weight."
    )
    percent = fields.PercentField(rate=True, help_text="Off the linehaul.")
    absolute_minimum = fields.MoneyField(null=True, rate=True, help_text="The least that is left after the discount.")
    first_day = _first_day()
    last_day = _last_day()

    class Meta(RateRow.Meta):
        constraints = _checked("discount_is_a_share", Q(percent__gte=0, percent__lte=100))


class Fak(RateRow):
    customer = _customer()
    from_class = fields.TextField(ClassWidget(), key=True, help_text="The lowest class covered.")
    to_class = fields.TextField(ClassWidget(), help_text="The highest class covered.")
    rated_as = fields.TextField(ClassWidget(), help_text="The class whose rates apply.")
    first_day = _first_day()
    last_day = _last_day()


class DensityBand(RateRow):
    from_density = fields.NumberField(
        DensityWidget(), key=True, help_text="In lb per cubic foot, or kg per cubic metre."
    )
    freight_class = fields.TextField(
        ClassWidget(), verbose_name="class", help_text="The class up to the next row's density."
    )
    first_day = _first_day(key=False)
    last_day = _last_day()


class CapacityRule(RateRow):
    rule = fields.TextField(key=True, help_text="Its name. A customer's row replaces everyone's of that name.")
    customer = _customer()
    from_volume = _measure("It applies from this many cubic feet or metres.")
    from_length = _measure("It applies from this many feet or metres of the trailer.")
    below_density = _measure("It applies below this weight per cubic foot or metre.")
    tall_from = _measure("A piece higher than this, in inches or cm, counts as tall.")
    tall_as = _measure("The height that a piece counts as if it is tall or cannot be stacked.")
    weight_per_volume = _measure("The weight that is rated for each cubic foot or metre.")
    weight_per_length = _measure("The weight that is rated for each foot or metre of the trailer.")
    freight_class = fields.TextField(
        ClassWidget(),
        verbose_name="class",
        default="",
        help_text="The class to rate at. Blank is the row for any class.",
    )
    discounted = fields.BooleanField(default=False, help_text="Whether the discount applies to it.")


class PalletRate(RateRow):
    customer = _customer()
    origin = fields.TextField(WorldPlaceWidget(), place=True, key=True, help_text=_PLACE)
    destination = fields.TextField(WorldPlaceWidget(), place=True, key=True, help_text=_PLACE)
    from_pallets = fields.IntegerField(
        IntegerWidget(minimum=1, maximum=MAX_PIECES), key=True, help_text="The fewest pallets that it is for."
    )
    to_pallets = fields.IntegerField(
        IntegerWidget(minimum=1, maximum=MAX_PIECES), null=True, help_text="The most. Blank is any number."
    )
    per_pallet = fields.MoneyField(MoneyWidget(zero=_NO_PRICE), null=True, rate=True, help_text="The price of each.")
    amount = fields.MoneyField(MoneyWidget(zero=_NO_PRICE), null=True, rate=True, help_text="Or the price of them all.")
    max_weight = _measure("Of one pallet.")
    max_height = _measure("Of one pallet, in inches or cm.")
    first_day = _first_day()
    last_day = _last_day()

    class Meta(RateRow.Meta):
        constraints = _checked(
            "pallets_have_one_price",
            Q(per_pallet__isnull=False, amount=None) | Q(per_pallet=None, amount__isnull=False),
        )


class FuelBand(RateRow):
    from_price = fields.MoneyField(FuelBandWidget(), key=True, help_text="The lowest diesel price of the band.")
    percent = fields.PercentField(rate=True, help_text="Of the net and of the accessorials that bear fuel.")
    customer = _customer()


class Accessorial(RateRow):
    code = fields.TextField(key=True, help_text="What a request calls it.")
    customer = _customer()
    name = fields.TextField(TextWidget(200), default="", help_text="What the invoice calls it.")
    basis = fields.TextField(
        ChoiceWidget(
            *BASES,
            aliases={
                "fixed": FLAT,
                "per shipment": FLAT,
                "cwt": PER_CWT,
                "piece": PER_PIECE,
                "%": PERCENT,
                "unit": PER_UNIT,
            },
        ),
        help_text="What the rate is for: the shipment, 100 lb or kg, a piece, a percentage of the net, or a unit of "
        "the request's quantity. With given, the request has the amount.",
    )
    rate = fields.MoneyField(
        MoneyOrPercentWidget(),
        null=True,
        rate=True,
        percent_if=("basis", PERCENT),
        help_text="An amount or a percentage, as the basis says. Blank only for given.",
    )
    minimum = fields.MoneyField(MoneyWidget(minimum=None), null=True, rate=True, help_text="The least charge.")
    maximum = fields.MoneyField(MoneyWidget(minimum=None), null=True, rate=True, help_text="The most that is charged.")
    fuel = fields.BooleanField(default=False, help_text="Whether the fuel surcharge applies to it.")
    places = fields.TextField(
        ListWidget(WorldPlaceWidget()), place=True, default="", help_text="Where it applies unasked."
    )
    applies_at = fields.TextField(
        ChoiceWidget(*ENDS, aliases={"pickup": "origin", "delivery": "destination"}),
        default=EITHER,
        help_text="Which end those places must hold. Crossing is exactly one.",
    )
    free_units = fields.NumberField(null=True, help_text="For per_unit: how much of the quantity costs nothing.")
    unit_step = _measure("For per_unit: the rate is for each step of this size that is begun.")
    origin = fields.TextField(
        OptionalPlaceWidget(), place=True, default="", key=True, help_text="The row holds only from here."
    )
    destination = fields.TextField(
        OptionalPlaceWidget(), place=True, default="", key=True, help_text="The row holds only to here."
    )
    from_length = _measure("It holds, unasked, only if a piece has a side this long, in inches or cm.", key=True)
    first_day = _first_day()
    last_day = _last_day()

    class Meta(RateRow.Meta):
        constraints = _checked("accessorial_bounds_in_order", Q(rate__gte=0) & ~Q(minimum__gt=F("maximum")))


class DieselPrice(models.Model):
    """A week's price. It is outside the books, so needs no new version. A calculation keeps the one it used."""

    series = models.CharField(max_length=100, default=NATIONAL)
    date = models.DateField()
    price = ExactField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.CheckConstraint(condition=Q(price__gt=0), name="freight_diesel_is_not_free"),
            models.UniqueConstraint(fields=["series", "date"], name="freight_diesel_once_a_day"),
        ]

    def __str__(self) -> str:
        return f"{diesel_of(self.series).capitalize()} price of {format_day(self.date)}"
