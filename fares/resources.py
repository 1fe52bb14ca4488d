from collections.abc import Iterable

from fares import checks, models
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
from rating.core.findings import Finding, warning
from rating.core.money import format_money
from rating.sheets.columns import Column
from rating.sheets.widgets import (
    BooleanWidget,
    ChoiceWidget,
    DateWidget,
    IntegerWidget,
    MoneyOrPercentWidget,
    MoneyWidget,
    Notation,
    PercentWidget,
    TextWidget,
)
from rating.tables.settings import BookSettings, Setting
from rating.tables.table import Row, RowChange, Table

ORIGIN_HEADERS = ("from", "orig", "origin airport", "origin city")
DESTINATION_HEADERS = ("to", "dest", "destination airport", "destination city")
CABIN_HEADERS = ("cabin class", "class of service")
_DAYS_HEADERS = ("day", "weekdays", "days of week", "day of week", "dow")
_PASSENGERS_HEADERS = ("passenger", "passenger types", "passenger type", "pax", "pax type", "ptc")
_RULE_HEADERS = ("rule name", "fare rule", "rule id")
_DATES = "such as 2027-07-04, 2027-12-20..2027-12-31"


class FaresSettings(BookSettings):
    fare_rounding = Setting(
        MoneyWidget(zero="Write the smallest coin, such as 0.01."),
        "The unit to which a percentage fare or surcharge rounds, half up.",
        default=lambda notation: format_money(1, notation.digits),
    )


class Fares(Table):
    slug, noun, about = "fares", "fare", "What one adult pays in one direction, by market and cabin."
    fare_basis = Column(
        NameWidget(),
        "The fare's code, such as Q14.",
        key=True,
        aliases=["fare basis code", "fbc", "basis", "fare code"],
    )
    origin = Column(PlaceWidget(), "An airport's code, or the name of any place.", key=True, aliases=ORIGIN_HEADERS)
    destination = Column(PlaceWidget(), "Where the fare goes to.", key=True, aliases=DESTINATION_HEADERS)
    amount = Column(
        MoneyWidget(), "For one adult in one direction.", rate=True, aliases=["fare", "price", "fare amount", "ow fare"]
    )
    cabin = Column(TextWidget(), "Blank is economy.", blank=ECONOMY, aliases=CABIN_HEADERS)
    both_ways = Column(
        BooleanWidget(), "Yes if it also holds in the reverse direction.", blank=False, aliases=["both directions"]
    )
    rule = Column(TextWidget(), "A name from the rules table. Blank is no conditions.", blank="", aliases=_RULE_HEADERS)

    class Meta:
        model = models.Fare

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        if change.before is None and change.after and not change.after.amount:
            yield warning("This fare is zero, so the trip is free.", column="amount")


class Surcharges(Table):
    slug, noun, about = "surcharges", "surcharge", "What is added to a fare on some days, dates or routes."
    name = Column(
        TextWidget(),
        "Different names add up. Of one name, the most specific row counts.",
        key=True,
        aliases=["surcharge"],
    )
    origin = Column(OrAnywhere(PlaceWidget()), "Blank is from anywhere.", key=True, blank="", aliases=ORIGIN_HEADERS)
    destination = Column(
        OrAnywhere(PlaceWidget()), "Blank is to anywhere.", key=True, blank="", aliases=DESTINATION_HEADERS
    )
    days = Column(DaysWidget(), "Weekdays, such as Fri-Sun or 567. Blank is all.", blank="", aliases=_DAYS_HEADERS)
    amount = Column(MoneyWidget(), "For each passenger and direction. Give this or a percent.", blank=None, rate=True)
    percent = Column(
        SurchargePercentWidget(),
        "Of each passenger's own fare.",
        blank=None,
        rate=True,
        aliases=["percentage", "pct", "%"],
    )
    round_trip = Column(
        ChoiceWidget(EACH, OUTBOUND, aliases={"each way": EACH, "each direction": EACH, "outbound only": OUTBOUND}),
        "EACH assesses both directions, OUTBOUND never the return. Blank is EACH.",
        blank=EACH,
    )
    first_day = Column(
        DateWidget(), "The first day of travel.", blank=None, aliases=["start", "start date", "first date"]
    )
    last_day = Column(
        DateWidget(), "The last day of travel.", blank=None, ends=True, aliases=["end", "end date", "last date"]
    )
    except_dates = Column(DatesWidget(), f"Days without it, {_DATES}.", blank="", aliases=["except", "exceptions"])
    rule = Column(TextWidget(), "Only fares with this rule pay it. Blank is all.", blank="", aliases=_RULE_HEADERS)
    passengers = Column(PassengersWidget(), "Who pays it. Blank is everyone.", blank="", aliases=_PASSENGERS_HEADERS)

    class Meta:
        model = models.Surcharge

    def faults(self, row: Row, notation: Notation) -> Iterable[Finding]:
        return checks.surcharge_faults(row)


class Rules(Table):
    slug, noun, about = "rules", "rule", "The conditions of the fares that name them. A blank restricts nothing."
    rule = Column(TextWidget(), "The name that fares refer to.", key=True, aliases=["name", *_RULE_HEADERS])
    days = Column(DaysWidget(), "The weekdays of travel, such as Tue Wed or 23.", blank="", aliases=_DAYS_HEADERS)
    first_travel_day = Column(
        DateWidget(), "No direction may leave earlier.", blank=None, aliases=["first travel date", "travel from"]
    )
    last_travel_day = Column(
        DateWidget(), "No direction may leave later.", blank=None, ends=True, aliases=["last travel date", "travel to"]
    )
    blackouts = Column(
        DatesWidget(), f"Days without travel, {_DATES}.", blank="", aliases=["blackout", "blackout dates"]
    )
    season_from = Column(
        MonthDayWidget(), "Each year's first day for the outbound, such as Oct 1.", blank="", aliases=["season start"]
    )
    season_to = Column(
        MonthDayWidget(), "Its last day, which may be in the next year.", blank="", aliases=["season end"]
    )
    first_sale_day = Column(
        DateWidget(), "Until then no reply names the fare.", blank=None, aliases=["first sale date", "sale from"]
    )
    last_sale_day = Column(
        DateWidget(), "The last day to buy it.", blank=None, ends=True, aliases=["last sale date", "sale to", "book by"]
    )
    advance_days = Column(
        IntegerWidget(maximum=3_660),
        "The fewest days from the sale to the outbound.",
        blank=None,
        aliases=["advance purchase", "advance purchase days", "advance", "ap"],
    )
    round_trip_only = Column(BooleanWidget(), "Yes if it is not sold one way.", blank=False, aliases=["rt only"])
    min_stay = Column(StayWidget(sunday=True), "Such as 3d, or sunday.", blank="", aliases=["minimum stay"])
    max_stay = Column(StayWidget(sunday=False), "Such as 30d or 3m.", blank="", aliases=["maximum stay"])
    child_percent = Column(
        PercentWidget(), "The share of the fare that a child pays. Blank is 100.", blank=None, aliases=["child", "chd"]
    )
    infant_percent = Column(
        PercentWidget(), "The share that an infant pays. Blank is 100.", blank=None, aliases=["infant", "inf"]
    )
    change_fee = Column(MoneyWidget(), "For one passenger.", blank=None, rate=True, aliases=["change penalty"])
    refundable = Column(BooleanWidget(), "Blank is no.", blank=False)

    class Meta:
        model = models.Rule

    def faults(self, row: Row, notation: Notation) -> Iterable[Finding]:
        return checks.rule_faults(row, notation)


class Taxes(Table):
    slug, noun, about = "taxes", "tax", "What each passenger pays on top of fares and surcharges."
    code = Column(NameWidget(), "Rows with one code share their basis and caps.", key=True, aliases=["tax code", "tax"])
    airports = Column(
        OrAnywhere(PlacesWidget()),
        "Where it is due on leaving. Blank is everywhere else.",
        key=True,
        blank="",
        aliases=["airport"],
    )
    name = Column(TextWidget(), "As the ticket shows it.", blank="", aliases=["tax name", "description"])
    basis = Column(
        ChoiceWidget(PERCENT, PER_DIRECTION, PER_FLIGHT, aliases={"percentage": PERCENT, "per segment": PER_FLIGHT}),
        "A percent of fare plus surcharges, or an amount for each direction or flight.",
        aliases=["type"],
    )
    rate = Column(
        MoneyOrPercentWidget(),
        "The percent or the amount.",
        rate=True,
        percent_if=("basis", PERCENT),
        aliases=["amount"],
    )
    max_per_direction = Column(
        MoneyWidget(), "One passenger's most in a direction.", blank=None, aliases=["cap per direction"]
    )
    max_per_ticket = Column(MoneyWidget(), "One passenger's most in all.", blank=None, aliases=["cap per ticket"])
    passengers = Column(PassengersWidget(), "Who pays it. Blank is everyone.", blank="", aliases=_PASSENGERS_HEADERS)

    class Meta:
        model = models.Tax

    def faults(self, row: Row, notation: Notation) -> Iterable[Finding]:
        return checks.tax_faults(row, notation)
