"""A fares book's tables and settings as sheets, and what can be wrong with one row."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import lru_cache

from fares import models
from fares.calculator.party import BUILT_IN_TYPES
from fares.calculator.periods import end_of_stay, stay_in_words
from fares.calculator.places import AIRPORTS, NAMES, is_country
from fares.calculator.rates import DIRECTION, DOWN, EXTRAS, NEAREST, PER_FLIGHT, PERCENT, TICKET, UP
from fares.matrices import MatrixReader
from fares.services.load import rule_of
from fares.words.rows import extra_in_words, rule_in_words, surcharge_in_words, tax_in_words
from rating.core.findings import Finding, fault, warning
from rating.core.money import format_money, format_number
from rating.core.names import counted, split_list
from rating.core.times import format_day
from rating.imports.resources import SettingsResource, TableResource
from rating.imports.service import Import
from rating.sheets.cells import Sheet
from rating.sheets.choices import Choices
from rating.sheets.reader import ReadSheet
from rating.sheets.widgets import ChoiceWidget, IntegerWidget, MoneyWidget, Notation, PercentWidget
from rating.tables.settings import Setting
from rating.tables.table import RowChange

ORIGIN_HEADERS = ("from", "orig", "origin airport", "origin city")
DESTINATION_HEADERS = ("to", "dest", "destination airport", "destination city")
CABIN_HEADERS = ("cabin class", "class of service")


_LONGEST_WINDOW_SEARCHED = 366
_PASSENGERS_HEADERS = ("passenger", "passenger types", "passenger type", "pax", "pax type", "ptc")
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


class FaresTable(TableResource):
    usual_headers = {
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "cabin": CABIN_HEADERS,
        "days": ("day", "weekdays", "days of week", "day of week", "dow"),
        "times": ("time", "hours", "time of day", "departure times"),
        "rule": _RULE_HEADERS,
        "passengers": _PASSENGERS_HEADERS,
        "first_day": ("start", "start date", "first date"),
        "last_day": ("end", "end date", "last date"),
    }


class Fares(FaresTable):
    slug, noun, about = "fares", "fare", "What one passenger pays in one direction, by market and cabin."
    other_headers = {
        "fare_basis": ["fare basis code", "fbc", "basis", "fare code"],
        "passenger": ["passenger type", "pax", "pax type", "ptc"],
        "amount": ["fare", "price", "fare amount", "ow fare"],
        "both_ways": ["both directions"],
    }
    suggests = {"cabin": "cabin"}

    class Meta:
        model = models.Fare

    def _read(self, sheet: Sheet, run: Import) -> ReadSheet:
        choices = run.choices.get(self.slug, Choices()).of(self.slug)
        matrices = MatrixReader(self, choices, lambda finding: run.findings.add(finding.located(table=self.slug)))
        return super()._read(matrices.as_list(sheet), run)

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        if change.before is None and change.after and not change.after.amount and not change.after.passenger:
            yield warning("This fare is zero, so the trip is free.", column="amount")


class Surcharges(FaresTable):
    slug, noun, about = "surcharges", "surcharge", "What is added to a fare on some days, dates or routes."
    other_headers = {
        "name": ["surcharge"],
        "percent": ["percentage", "pct", "%"],
        "except_dates": ["except", "exceptions"],
    }
    describe = staticmethod(surcharge_in_words)

    class Meta:
        model = models.Surcharge

    def faults(self, row: models.Surcharge, notation: Notation) -> Iterator[Finding]:
        if (row.amount is None) == (row.percent is None):
            yield fault(f"Give an amount or a percent{'' if row.amount is None else ', not both'}.", column="amount")


class Rules(FaresTable):
    slug, noun, about = "rules", "rule", "The conditions of the fares that name them. A blank restricts nothing."
    other_headers = {
        "rule": ["name", *_RULE_HEADERS],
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
    suggests = {"rule": "rule"}
    describe = staticmethod(rule_in_words)

    class Meta:
        model = models.Rule

    def faults(self, row: models.Rule, notation: Notation) -> Iterator[Finding]:
        """Finds conditions that no trip can meet."""
        if bool(row.season_from) != bool(row.season_to):
            blank = "season_to" if row.season_from else "season_from"
            yield fault(f"A season needs both ends, but {blank} is blank.", column=blank)
        if row.min_stay and row.max_stay and not _stays_fit(row.min_stay, row.max_stay):
            least, most = map(stay_in_words, (row.min_stay, row.max_stay))
            yield fault(f"min_stay ({least}) is longer than max_stay ({most}).", column="min_stay")
        rule = rule_of(row, notation.digits)
        if (rule.last_travel_day - rule.first_sale_day).days < rule.advance_days:
            ahead = f", and it must be bought {counted(rule.advance_days, 'day')} ahead" if rule.advance_days else ""
            sale, travel = map(format_day, (rule.first_sale_day, rule.last_travel_day))
            yield fault(f"Sales start on {sale}{ahead}, but travel ends on {travel}.", column="last_travel_day")
        window = (rule.last_travel_day - rule.first_travel_day).days + 1
        if 0 < window <= _LONGEST_WINDOW_SEARCHED and all(map(rule.fails_day, _days(rule.first_travel_day, window))):
            detail = "The weekdays and blackouts leave no day between first_travel_day and last_travel_day."
            yield fault(detail, column="blackouts" if row.blackouts else "days")


class Taxes(FaresTable):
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
        "included": ["inclusive"],
    }
    describe = staticmethod(tax_in_words)

    class Meta:
        model = models.Tax

    def faults(self, row: models.Tax, notation: Notation) -> Iterator[Finding]:
        widget = PercentWidget() if row.basis == PERCENT else MoneyWidget()
        try:
            widget.fit(row.rate, format_number(row.rate), notation)
        except ValueError as error:
            yield fault(f"{error} The basis is {row.basis}.", column="rate")
        for column in ("on", "included"):
            if getattr(row, column) and row.basis != PERCENT:
                yield fault(f"{column} is only for a percent, and the basis is {row.basis}.", column=column)
        if row.included and row.on not in ("", EXTRAS):
            yield fault("A tax that the prices include cannot be on other taxes.", column="on")
        if row.max_flights and row.basis != PER_FLIGHT:
            yield fault(f"max_flights is only for {PER_FLIGHT}, and the basis is {row.basis}.", column="max_flights")
        if row.judged_by == TICKET and row.basis == PER_FLIGHT:
            yield fault(f"A tax {PER_FLIGHT} is judged by each flight, not by the ticket.", column="judged_by")


class Places(FaresTable):
    slug, noun, about = "places", "place", "The zones that each place is in, and its time zone if it has its own."
    other_headers = {"place": ["name", "stop", "station", "port", "airport"], "zones": ["zone", "fare zone"]}

    class Meta:
        model = models.Place

    def faults(self, row: models.Place, notation: Notation) -> Iterator[Finding]:
        for column in ("place", "zones"):
            for country in filter(is_country, split_list(getattr(row, column))):
                yield fault(f"{country} is a country, which its airports are in without a row here.", column=column)


class Passengers(FaresTable):
    slug, noun, about = "passengers", "passenger type", "The types of passenger beside adult, child and infant."
    other_headers = {"type": ["name", *_PASSENGERS_HEADERS], "percent": ["percentage", "pct", "%"]}

    class Meta:
        model = models.Passenger

    def faults(self, row: models.Passenger, notation: Notation) -> Iterator[Finding]:
        if row.type in BUILT_IN_TYPES:
            detail = f"Every book has the type {row.type}. Its price comes from the fares and their rules."
            yield fault(detail, column="type")


class Extras(FaresTable):
    slug, noun, about = "extras", "extra", "What a vehicle, a bag or a seat costs in one direction."
    other_headers = {
        "code": ["extra"],
        "name": ["description"],
        "amount": ["price"],
    }
    describe = staticmethod(extra_in_words)

    class Meta:
        model = models.Extra


class Refunds(FaresTable):
    slug, noun, about = "refunds", "refund step", "What comes back of a fare, by its rule and the hours left."
    other_headers = {"from_hours": ["hours", "hours before"], "percent": ["percentage", "%"]}

    class Meta:
        model = models.Refund


def _days(first: date, count: int) -> Iterator[date]:
    return (first + timedelta(days=step) for step in range(count))


@lru_cache(maxsize=1024)
def _stays_fit(least: str, most: str) -> bool:
    """Months and weekends vary in length, so try every outbound of a leap year's cycle."""
    return any(end_of_stay(least, day) <= end_of_stay(most, day) for day in _days(date(2024, 1, 1), 4 * 365 + 1))
