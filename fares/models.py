from django.db import models
from django.db.models import Q

from fares.calculator.party import ADULT, BUILT_IN_TYPES
from fares.calculator.rates import DIRECTION, EACH, OUTBOUND, PER_DIRECTION, PER_FLIGHT, PERCENT, TICKET
from fares.calculator.types import ECONOMY, MAX_QUANTITY, MAX_SIZE
from fares.widgets import (
    DatesWidget,
    DaysWidget,
    FarePassengerWidget,
    HoursWidget,
    MonthDayWidget,
    NameWidget,
    OrAnywhere,
    PassengersWidget,
    PassengerTypeWidget,
    PlacesWidget,
    PlaceWidget,
    StayWidget,
    SurchargePercentWidget,
    TaxBaseWidget,
    WordWidget,
)
from rating.db.guards import Record
from rating.sheets.widgets import ChoiceWidget, IntegerWidget, MoneyOrPercentWidget, NumberWidget
from rating.tables import fields
from rating.tables.models import RateRow
from rating.tables.settings import ZoneWidget

_DATES = "such as 2027-07-04, 2027-12-20..2027-12-31"
_TIMES = "such as 10:00-15:59, 19:00-04:29. Blank is all day"


class Fare(RateRow):
    fare_basis = fields.TextField(NameWidget(), key=True, help_text="The fare's code, such as Q14.")
    origin = fields.TextField(PlaceWidget(), place=True, key=True, help_text="A place, a zone, or a country as GB:*.")
    destination = fields.TextField(PlaceWidget(), place=True, key=True, help_text="Where the fare goes to.")
    passenger = fields.TextField(
        FarePassengerWidget(), default="", key=True, help_text="Blank is an adult. A type gets its own amount."
    )
    amount = fields.MoneyField(rate=True, help_text="For one passenger in one direction.")
    cabin = fields.TextField(default=ECONOMY, help_text="Blank is economy.")
    both_ways = fields.BooleanField(default=False, help_text="Yes if it also holds in the reverse direction.")
    rule = fields.TextField(default="", help_text="A name from the rules table. Blank is no conditions.")

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(amount__gte=0), name="fare_is_not_negative"),
        ]
        indexes = [models.Index(fields=["row_set", "origin", "destination"], name="fares_fare_market")]


class Surcharge(RateRow):
    name = fields.TextField(key=True, help_text="Different names add up. Of one name, the most specific row counts.")
    origin = fields.TextField(
        OrAnywhere(PlaceWidget()), place=True, default="", key=True, help_text="Blank is from anywhere."
    )
    destination = fields.TextField(
        OrAnywhere(PlaceWidget()), place=True, default="", key=True, help_text="Blank is to anywhere."
    )
    days = fields.TextField(DaysWidget(), default="", help_text="Weekdays, such as Fri-Sun or 567. Blank is all.")
    times = fields.TextField(HoursWidget(), default="", help_text=f"When it is due, {_TIMES}.")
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
    passengers = fields.TextField(PassengersWidget(), default="", key=True, help_text="Who pays it. Blank is everyone.")

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(amount__gte=0) & Q(percent__gte=0), name="surcharge_is_not_negative"),
        ]


class Rule(RateRow):
    rule = fields.TextField(key=True, help_text="The name that fares refer to.")
    days = fields.TextField(DaysWidget(), default="", help_text="The weekdays of travel, such as Tue Wed or 23.")
    times = fields.TextField(HoursWidget(), default="", help_text=f"When a direction may leave, {_TIMES}.")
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
        place=True,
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
    passengers = fields.TextField(PassengersWidget(), default="", key=True, help_text="Who pays it. Blank is everyone.")
    destinations = fields.TextField(
        OrAnywhere(PlacesWidget()), place=True, default="", key=True, help_text="Where the direction or flight ends."
    )
    cabin = fields.TextField(NameWidget(), default="", key=True, help_text="The cabin travelled. Blank is any.")
    first_day = fields.DateField(null=True, key=True, help_text="The first day of travel. A later row takes over.")
    last_day = fields.DateField(null=True, ends=True, help_text="The last day of travel.")
    judged_by = fields.TextField(
        ChoiceWidget(DIRECTION, TICKET),
        default=DIRECTION,
        help_text="With ticket, both directions pay the row that fits the outbound.",
    )
    on = fields.TextField(
        TaxBaseWidget(), default="", help_text="What else a percent is taken of: other tax codes, and extras."
    )
    included = fields.BooleanField(default=False, help_text="Yes if the prices already hold this percent.")
    max_flights = fields.IntegerField(
        IntegerWidget(minimum=1, maximum=99), null=True, help_text="The most flights of a direction that pay it."
    )
    refundable = fields.BooleanField(default=True, help_text="Blank is yes.")

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(rate__gte=0), name="tax_is_not_negative"),
        ]


class Place(RateRow):
    place = fields.TextField(PlaceWidget(), place=True, key=True, help_text="An airport's code, or the name of a stop.")
    zones = fields.TextField(PlacesWidget(), default="", help_text="The zones that it is in, such as Z1, Z2.")
    time_zone = fields.TextField(ZoneWidget(), default="", help_text="Blank is the airport's, or the book's.")


class Passenger(RateRow):
    type = fields.TextField(PassengerTypeWidget(), key=True, help_text="What requests call it, such as senior.")
    counts_as = fields.TextField(
        ChoiceWidget(*BUILT_IN_TYPES), default=ADULT, help_text="Wherever no row names the type. Blank is adult."
    )
    percent = fields.PercentField(null=True, help_text="Its share of the adult fare. Blank is as it counts.")


class Extra(RateRow):
    code = fields.TextField(WordWidget(), key=True, help_text="What requests call it, such as car or bag.")
    origin = fields.TextField(
        OrAnywhere(PlaceWidget()), place=True, default="", key=True, help_text="Blank is from anywhere."
    )
    destination = fields.TextField(
        OrAnywhere(PlaceWidget()), place=True, default="", key=True, help_text="Blank is to anywhere."
    )
    first_day = fields.DateField(null=True, key=True, help_text="The first day of travel. A later row takes over.")
    from_size = fields.NumberField(
        NumberWidget(maximum=MAX_SIZE),
        null=True,
        key=True,
        help_text="The least length or weight that pays this row.",
    )
    from_count = fields.IntegerField(
        IntegerWidget(minimum=1, maximum=MAX_QUANTITY), null=True, key=True, help_text="2 is from the second unit on."
    )
    last_day = fields.DateField(null=True, ends=True, help_text="The last day of travel.")
    name = fields.TextField(default="", help_text="As the ticket shows it.")
    amount = fields.MoneyField(rate=True, help_text="For one unit in one direction.")
    per_size = fields.MoneyField(null=True, rate=True, help_text="Added for each unit of size begun above from_size.")
    refundable = fields.BooleanField(default=True, help_text="Blank is yes.")

    class Meta(RateRow.Meta):
        constraints = [
            *RateRow.Meta.constraints,
            models.CheckConstraint(condition=Q(amount__gte=0) & Q(per_size__gte=0), name="extra_is_not_negative"),
        ]


class Refund(RateRow):
    rule = fields.TextField(key=True, help_text="A name from the rules table.")
    from_hours = fields.NumberField(
        NumberWidget(maximum=100_000), key=True, help_text="The fewest hours before the departure."
    )
    percent = fields.PercentField(help_text="What comes back of the fare and its surcharges.")
    fee = fields.MoneyField(null=True, rate=True, help_text="Kept of that, for each passenger and direction.")


class KeptZone(Record):
    """A time zone's rules as release 0.1.0 read them, to replay its calculations, which hold no local times."""

    name = models.TextField(primary_key=True)
    rules = models.TextField()  # A TZif file in base64, because copy_from_sqlite passes every value as text.

    class Meta:
        default_permissions = ()
