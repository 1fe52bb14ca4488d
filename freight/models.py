"""The tables of a tariff, and the diesel prices that all tariffs share."""

from django.db import models
from django.db.models import F, Q

from freight.calculator.places import ANYWHERE
from freight.calculator.surcharges import BASES, FLAT, PER_CWT, PER_PIECE, PERCENT
from freight.calculator.types import MAX_WEIGHT
from freight.widgets import (
    ClassWidget,
    PlaceWidget,
    WeightBreakWidget,
    ZoneNameWidget,
    diesel_widget,
)
from rating.core.breaks import RATE_DECIMALS
from rating.core.times import format_day
from rating.db.fields import ExactField
from rating.sheets.widgets import (
    ChoiceWidget,
    IntegerWidget,
    ListWidget,
    MoneyOrPercentWidget,
    NumberWidget,
    TextWidget,
)
from rating.tables import fields
from rating.tables.models import RateRow

_PLACE = "A postal code (27606), prefix (276), range of either (270-289), zone, or * for anywhere."


def _customer() -> fields.TextField[str, str]:
    return fields.TextField(default="", key=True, help_text="Whose contract this is. Blank is everyone.")


def _checked(name: str, condition: Q) -> list[models.BaseConstraint]:
    return [*RateRow.Meta.constraints, models.CheckConstraint(condition=condition, name=f"freight_{name}")]


class Lane(RateRow):
    origin = fields.TextField(PlaceWidget(), key=True, help_text=_PLACE)
    destination = fields.TextField(PlaceWidget(), key=True, help_text=_PLACE)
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
        help_text="The rate per 100 lb, under a header that is the break's lowest weight in lb, such as 0 or 500.",
    )

    class Meta(RateRow.Meta):
        constraints = _checked("lane_has_prices", Q(minimum__gte=0) & ~Q(breaks=""))


class Zone(RateRow):
    zone = fields.TextField(ZoneNameWidget(), key=True, help_text="Its name.")
    places = fields.TextField(
        ListWidget(PlaceWidget()), help_text="Postal codes, prefixes, ranges and other zones, separated by commas."
    )


class Discount(RateRow):
    customer = _customer()
    origin = fields.TextField(PlaceWidget(), default=ANYWHERE, key=True, help_text=_PLACE)
    destination = fields.TextField(PlaceWidget(), default=ANYWHERE, key=True, help_text=_PLACE)
    from_weight = fields.IntegerField(
        IntegerWidget(maximum=MAX_WEIGHT), default=0, key=True, help_text="The least rated weight, in lb."
    )
    percent = fields.PercentField(rate=True, help_text="Off the linehaul.")
    absolute_minimum = fields.MoneyField(null=True, rate=True, help_text="The least that is left after the discount.")

    class Meta(RateRow.Meta):
        constraints = _checked("discount_is_a_share", Q(percent__gte=0, percent__lte=100))


class Fak(RateRow):
    customer = _customer()
    from_class = fields.TextField(ClassWidget(), key=True, help_text="The lowest class covered.")
    to_class = fields.TextField(ClassWidget(), help_text="The highest class covered.")
    rated_as = fields.TextField(ClassWidget(), help_text="The class whose rates apply.")


class DensityBand(RateRow):
    from_density = fields.NumberField(NumberWidget(maximum=999), key=True, help_text="In lb per cubic foot.")
    freight_class = fields.TextField(
        ClassWidget(), verbose_name="class", help_text="The class up to the next row's density."
    )


class FuelBand(RateRow):
    from_price = fields.MoneyField(diesel_widget(), key=True, help_text="The lowest diesel price of the band.")
    percent = fields.PercentField(rate=True, help_text="Of the net and of the accessorials that bear fuel.")


class Accessorial(RateRow):
    code = fields.TextField(key=True, help_text="What a request calls it.")
    customer = _customer()
    name = fields.TextField(TextWidget(200), default="", help_text="What the invoice calls it.")
    basis = fields.TextField(
        ChoiceWidget(
            *BASES, aliases={"fixed": FLAT, "per shipment": FLAT, "cwt": PER_CWT, "piece": PER_PIECE, "%": PERCENT}
        ),
        help_text="What the rate is for: the shipment, 100 lb, a piece, or a percentage of the net.",
    )
    rate = fields.MoneyField(
        MoneyOrPercentWidget(),
        rate=True,
        percent_if=("basis", PERCENT),
        help_text="An amount or a percentage, as the basis says.",
    )
    minimum = fields.MoneyField(null=True, rate=True, help_text="The least charge.")
    maximum = fields.MoneyField(null=True, rate=True, help_text="The most that is charged.")
    fuel = fields.BooleanField(default=False, help_text="Whether the fuel surcharge applies to it.")
    places = fields.TextField(
        ListWidget(PlaceWidget()), default="", help_text="Where it applies unasked, at either end of a shipment."
    )

    class Meta(RateRow.Meta):
        constraints = _checked("accessorial_bounds_in_order", Q(rate__gte=0) & ~Q(minimum__gt=F("maximum")))


class DieselPrice(models.Model):
    """Outside the books, so that a new week needs no new version. A calculation keeps the price that it used."""

    date = models.DateField(primary_key=True)
    price = ExactField()

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=Q(price__gt=0), name="freight_diesel_is_not_free")]

    def __str__(self) -> str:
        return f"Diesel price of {format_day(self.date)}"
