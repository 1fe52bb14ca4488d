"""A fares book's tables and settings as sheets, and what can be wrong with one row."""

from collections.abc import Iterable

from fares import checks, models
from rating.core.findings import Finding, warning
from rating.core.money import format_money
from rating.imports.resources import SettingsResource, TableResource
from rating.sheets.widgets import (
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
_RULE_HEADERS = ("rule name", "fare rule", "rule id")


class FaresSettings(SettingsResource):
    fare_rounding = Setting(
        MoneyWidget(zero="Write the smallest coin, such as 0.01."),
        "The unit to which a percentage fare or surcharge rounds, half up.",
        default=lambda notation: format_money(1, notation.digits),
    )


class Fares(TableResource):
    slug, noun, about = "fares", "fare", "What one adult pays in one direction, by market and cabin."
    other_headers = {
        "fare_basis": ["fare basis code", "fbc", "basis", "fare code"],
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "amount": ["fare", "price", "fare amount", "ow fare"],
        "cabin": CABIN_HEADERS,
        "both_ways": ["both directions"],
        "rule": _RULE_HEADERS,
    }

    class Meta:
        model = models.Fare

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        if change.before is None and change.after and not change.after.amount:
            yield warning("This fare is zero, so the trip is free.", column="amount")


class Surcharges(TableResource):
    slug, noun, about = "surcharges", "surcharge", "What is added to a fare on some days, dates or routes."
    other_headers = {
        "name": ["surcharge"],
        "origin": ORIGIN_HEADERS,
        "destination": DESTINATION_HEADERS,
        "days": _DAYS_HEADERS,
        "percent": ["percentage", "pct", "%"],
        "first_day": ["start", "start date", "first date"],
        "last_day": ["end", "end date", "last date"],
        "except_dates": ["except", "exceptions"],
        "rule": _RULE_HEADERS,
        "passengers": _PASSENGERS_HEADERS,
    }

    class Meta:
        model = models.Surcharge

    def faults(self, row: models.Surcharge, notation: Notation) -> Iterable[Finding]:
        return checks.surcharge_faults(row)


class Rules(TableResource):
    slug, noun, about = "rules", "rule", "The conditions of the fares that name them. A blank restricts nothing."
    other_headers = {
        "rule": ["name", *_RULE_HEADERS],
        "days": _DAYS_HEADERS,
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
        "passengers": _PASSENGERS_HEADERS,
    }

    class Meta:
        model = models.Tax

    def faults(self, row: models.Tax, notation: Notation) -> Iterable[Finding]:
        return checks.tax_faults(row, notation)
