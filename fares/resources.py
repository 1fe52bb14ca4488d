"""A fares book's tables and settings as sheets, and what can be wrong with one row."""

from collections.abc import Iterable

from fares import models
from fares.calculator.places import AIRPORTS, NAMES
from fares.calculator.rates import DIRECTION, DOWN, NEAREST, TICKET, UP
from fares.checks import rows as checks
from fares.matrices import MatrixReader
from fares.words.rows import extra_in_words, rule_in_words, surcharge_in_words, tax_in_words
from rating.core.findings import Finding, warning
from rating.core.money import format_money
from rating.imports.resources import SettingsResource, TableResource
from rating.imports.service import Import
from rating.sheets.cells import Sheet
from rating.sheets.choices import Choices
from rating.sheets.reader import ReadSheet
from rating.sheets.widgets import (
    ChoiceWidget,
    IntegerWidget,
    MoneyWidget,
    Notation,
)
from rating.tables.settings import Setting
from rating.tables.table import RowChange

ORIGIN_HEADERS = ("from", "orig", "origin airport", "origin city")
DESTINATION_HEADERS = ("to", "dest", "destination airport", "destination city")
CABIN_HEADERS = ("cabin class", "class of service")
_DAYS_HEADERS = ("day", "weekdays", "days of week", "day of week", "dow")
_PASSENGERS_HEADERS = ("passenger", "passenger types", "passenger type", "pax", "pax type", "ptc")
_TIMES_HEADERS = ("time", "hours", "time of day", "departure times")
_FIRST_DAY_HEADERS = ("start", "start date", "first date")
_LAST_DAY_HEADERS = ("end", "end date", "last date")
_RULE_HEADERS = ("rule name", "fare rule", "rule id")


class FaresSettings(SettingsResource):
    fare_rounding = Setting(
        MoneyWidget(zero="Write the smallest coin, such as 0.01."),
        "The unit to which a percentage fare or surcharge rounds.",
        default=lambda notation: format_money(1, notation.digits),
    )
    fare_rounding_mode = Setting(
        ChoiceWidget(NEAREST, DOWN, UP), "Which way it rounds. With nearest, a half goes up.", default=NEAREST
    )
    places = Setting(
        ChoiceWidget(AIRPORTS, NAMES),
        "With airports, a three-letter code is an IATA airport, with its time zone and country. With names, every "
        "place is in the book's time zone. Left blank, publishing fills it in if the places leave no doubt.",
        default="",
    )
    infants_per_adult = Setting(
        IntegerWidget(maximum=999), "The most infants that one adult may take.", default="1", optional=True
    )
    change_fee_per = Setting(
        ChoiceWidget(TICKET, DIRECTION), "Whether a change of both directions pays one fee or two.", default=TICKET
    )


class Fares(TableResource):
    slug, noun, about = "fares", "fare", "What one passenger pays in one direction, by market and cabin."
    other_headers = {
        "fare_basis": ["fare basis code", "fbc", "basis", "fare code"],
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "passenger": ["passenger type", "pax", "pax type", "ptc"],
        "amount": ["fare", "price", "fare amount", "ow fare"],
        "cabin": CABIN_HEADERS,
        "both_ways": ["both directions"],
        "rule": _RULE_HEADERS,
    }
    offers = {"cabin": "cabin"}

    class Meta:
        model = models.Fare

    def _read(self, sheet: Sheet, run: Import) -> ReadSheet:
        choices = run.choices.get(self.slug, Choices()).of(self.slug)
        matrices = MatrixReader(self, choices, lambda finding: run.findings.add(finding.located(table=self.slug)))
        return super()._read(matrices.as_list(sheet), run)

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        if change.before is None and change.after and not change.after.amount and not change.after.passenger:
            yield warning("This fare is zero, so the trip is free.", column="amount")


class Surcharges(TableResource):
    slug, noun, about = "surcharges", "surcharge", "What is added to a fare on some days, dates or routes."
    other_headers = {
        "name": ["surcharge"],
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "days": _DAYS_HEADERS,
        "times": _TIMES_HEADERS,
        "percent": ["percentage", "pct", "%"],
        "first_day": _FIRST_DAY_HEADERS,
        "last_day": _LAST_DAY_HEADERS,
        "except_dates": ["except", "exceptions"],
        "rule": _RULE_HEADERS,
        "passengers": _PASSENGERS_HEADERS,
    }
    describe = staticmethod(surcharge_in_words)

    class Meta:
        model = models.Surcharge

    def faults(self, row: models.Surcharge, notation: Notation) -> Iterable[Finding]:
        return checks.surcharge_faults(row)


class Rules(TableResource):
    slug, noun, about = "rules", "rule", "The conditions of the fares that name them. A blank restricts nothing."
    other_headers = {
        "rule": ["name", *_RULE_HEADERS],
        "days": _DAYS_HEADERS,
        "times": _TIMES_HEADERS,
        "first_travel_day": ["first travel date", "travel from"],
        "last_travel_day": ["last travel date", "travel to"],
        "blackouts": ["blackout", "blackout dates"],
        "season_from": ["season start"],
        "season_to": ["season end"],
        "first_sale_day": ["first sale date", "sale from"],
        "last_sale_day": ["last sale date", "sale to", "book by"],
        "advance_days": ["advance purchase", "advance purchase days", "advance", "ap"],
        "round_trip_only": ["rt only"],
        "min_stay": ["minimum stay"],
        "max_stay": ["maximum stay"],
        "child_percent": ["child", "chd"],
        "infant_percent": ["infant", "inf"],
        "change_fee": ["change penalty"],
    }
    offers = {"rule": "rule"}
    describe = staticmethod(rule_in_words)

    class Meta:
        model = models.Rule

    def faults(self, row: models.Rule, notation: Notation) -> Iterable[Finding]:
        return checks.rule_faults(row, notation)


class Taxes(TableResource):
    slug, noun, about = "taxes", "tax", "What each passenger pays on top of fares and surcharges."
    other_headers = {
        "code": ["tax code", "tax"],
        "airports": ["airport"],
        "name": ["tax name", "description"],
        "basis": ["type"],
        "rate": ["amount"],
        "max_per_direction": ["cap per direction"],
        "max_per_ticket": ["cap per ticket"],
        "destinations": ["destination"],
        "cabin": CABIN_HEADERS,
        "first_day": _FIRST_DAY_HEADERS,
        "last_day": _LAST_DAY_HEADERS,
        "included": ["inclusive"],
        "passengers": _PASSENGERS_HEADERS,
    }
    describe = staticmethod(tax_in_words)

    class Meta:
        model = models.Tax

    def faults(self, row: models.Tax, notation: Notation) -> Iterable[Finding]:
        return checks.tax_faults(row, notation)


class Places(TableResource):
    slug, noun, about = "places", "place", "The zones that each place is in, and its time zone if it has its own."
    other_headers = {"place": ["name", "stop", "station", "port", "airport"], "zones": ["zone", "fare zone"]}

    class Meta:
        model = models.Place

    def faults(self, row: models.Place, notation: Notation) -> Iterable[Finding]:
        return checks.place_faults(row)


class Passengers(TableResource):
    slug, noun, about = "passengers", "passenger type", "The types of passenger beside adult, child and infant."
    other_headers = {"type": ["name", *_PASSENGERS_HEADERS], "percent": ["percentage", "pct", "%"]}

    class Meta:
        model = models.Passenger

    def faults(self, row: models.Passenger, notation: Notation) -> Iterable[Finding]:
        return checks.passenger_faults(row)


class Extras(TableResource):
    slug, noun, about = "extras", "extra", "What a vehicle, a bag or a seat costs in one direction."
    other_headers = {
        "code": ["extra"],
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "first_day": _FIRST_DAY_HEADERS,
        "last_day": _LAST_DAY_HEADERS,
        "name": ["description"],
        "amount": ["price"],
    }
    describe = staticmethod(extra_in_words)

    class Meta:
        model = models.Extra


class Refunds(TableResource):
    slug, noun, about = "refunds", "refund step", "What comes back of a fare, by its rule and the hours left."
    other_headers = {"rule": _RULE_HEADERS, "from_hours": ["hours", "hours before"], "percent": ["percentage", "%"]}

    class Meta:
        model = models.Refund
