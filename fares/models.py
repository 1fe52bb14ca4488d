from django.db import models
from django.db.models import Q

from fares.calculator.rates import EACH, OUTBOUND, PER_DIRECTION, PER_FLIGHT, PERCENT
from fares.calculator.types import ECONOMY
from fares.widgets import (
    DatesWidget,
    DaysWidget,
    MonthDayWidget,
    NameWidget,
    OrAnywhere,
    PassengersWidget,
    PlacesWidget,
    PlaceWidget,
    StayWidget,
    SurchargePercentWidget,
)
from rating.db.records import Record
from rating.sheets.widgets import (
    ChoiceWidget,
    IntegerWidget,
    MoneyOrPercentWidget,
)
from rating.tables import fields
from rating.tables.models import RateRow

_DATES = "such as 2027-07-04, 2027-12-20..2027-12-31"


class Fare(RateRow):
    fare_basis = fields.TextField(NameWidget(), key=True, help_text="The fare's code, such as Q14.")
    origin = fields.TextField(PlaceWidget(), key=True, help_text="An airport's code, or the name of any place.")
    destination = fields.TextField(PlaceWidget(), key=True, help_text="Where the fare goes to.")
    amount = fields.MoneyField(rate=True, help_text="For one adult in one direction.")
    cabin = fields.TextField(default=ECONOMY, help_text="Blank is economy.")
    both_ways = fields.BooleanField(default=False, help_text="Yes if it also holds in the reverse direction.")
    rule = fields.TextField(default="", help_text="A name from the rules table. Blank is no conditions.")

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(amount__gte=0), name="fare_is_not_negative"),
        ]


class Surcharge(RateRow):
    name = fields.TextField(key=True, help_text="Different names add up. Of one name, the most specific row counts.")
    origin = fields.TextField(OrAnywhere(PlaceWidget()), default="", key=True, help_text="Blank is from anywhere.")
    destination = fields.TextField(OrAnywhere(PlaceWidget()), default="", key=True, help_text="Blank is to anywhere.")
    days = fields.TextField(DaysWidget(), default="", help_text="Weekdays, such as Fri-Sun or 567. Blank is all.")
    amount = fields.MoneyField(
        null=True, rate=True, help_text="For each passenger and direction. Give this or a percent."
    )
    percent = fields.PercentField(
        SurchargePercentWidget(), null=True, rate=True, help_text="Of each passenger's own fare."
    )
    round_trip = fields.TextField(
        ChoiceWidget(EACH, OUTBOUND, aliases={"each way": EACH, "each direction": EACH, "outbound only": OUTBOUND}),
        default=EACH,
        help_text="EACH assesses both directions, OUTBOUND never the return. Blank is EACH.",
    )
    first_day = fields.DateField(null=True, help_text="The first day of travel.")
    last_day = fields.DateField(null=True, ends=True, help_text="The last day of travel.")
    except_dates = fields.TextField(DatesWidget(), default="", help_text=f"Days without it, {_DATES}.")
    rule = fields.TextField(default="", help_text="Only fares with this rule pay it. Blank is all.")
    passengers = fields.TextField(PassengersWidget(), default="", help_text="Who pays it. Blank is everyone.")

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(amount__gte=0) & Q(percent__gte=0), name="surcharge_is_not_negative"),
        ]


class Rule(RateRow):
    rule = fields.TextField(key=True, help_text="The name that fares refer to.")
    days = fields.TextField(DaysWidget(), default="", help_text="The weekdays of travel, such as Tue Wed or 23.")
    first_travel_day = fields.DateField(null=True, help_text="No direction may leave earlier.")
    last_travel_day = fields.DateField(null=True, ends=True, help_text="No direction may leave later.")
    blackouts = fields.TextField(DatesWidget(), default="", help_text=f"Days without travel, {_DATES}.")
    season_from = fields.TextField(
        MonthDayWidget(), default="", help_text="Each year's first day for the outbound, such as Oct 1."
    )
    season_to = fields.TextField(MonthDayWidget(), default="", help_text="Its last day, which may be in the next year.")
    first_sale_day = fields.DateField(null=True, help_text="Until then no reply names the fare.")
    last_sale_day = fields.DateField(null=True, ends=True, help_text="The last day to buy it.")
    advance_days = fields.IntegerField(
        IntegerWidget(maximum=3_660), null=True, help_text="The fewest days from the sale to the outbound."
    )
    round_trip_only = fields.BooleanField(default=False, help_text="Yes if it is not sold one way.")
    min_stay = fields.TextField(StayWidget(sunday=True), default="", help_text="Such as 3d, or sunday.")
    max_stay = fields.TextField(StayWidget(sunday=False), default="", help_text="Such as 30d or 3m.")
    child_percent = fields.PercentField(null=True, help_text="The share of the fare that a child pays. Blank is 100.")
    infant_percent = fields.PercentField(null=True, help_text="The share that an infant pays. Blank is 100.")
    change_fee = fields.MoneyField(null=True, rate=True, help_text="For one passenger.")
    refundable = fields.BooleanField(default=False, help_text="Blank is no.")


class Tax(RateRow):
    code = fields.TextField(NameWidget(), key=True, help_text="Rows with one code share their basis and caps.")
    airports = fields.TextField(
        OrAnywhere(PlacesWidget()),
        default="",
        key=True,
        help_text="Where it is due on leaving. Blank is everywhere else.",
    )
    name = fields.TextField(default="", help_text="As the ticket shows it.")
    basis = fields.TextField(
        ChoiceWidget(PERCENT, PER_DIRECTION, PER_FLIGHT, aliases={"percentage": PERCENT, "per segment": PER_FLIGHT}),
        help_text="A percent of fare plus surcharges, or an amount for each direction or flight.",
    )
    rate = fields.MoneyField(
        MoneyOrPercentWidget(), rate=True, percent_if=("basis", PERCENT), help_text="The percent or the amount."
    )
    max_per_direction = fields.MoneyField(null=True, help_text="One passenger's most in a direction.")
    max_per_ticket = fields.MoneyField(null=True, help_text="One passenger's most in all.")
    passengers = fields.TextField(PassengersWidget(), default="", help_text="Who pays it. Blank is everyone.")

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(rate__gte=0), name="tax_is_not_negative"),
        ]


class KeptZone(Record):
    """A time zone's rules as release 0.1.0 read them, to replay its calculations, which hold no local times."""

    name = models.TextField(primary_key=True)
    rules = models.TextField()  # A TZif file in base64, because copy_from_sqlite passes every value as text.

    class Meta:
        default_permissions = ()
