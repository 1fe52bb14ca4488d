"""A programme's tables and settings as sheets, and what can be wrong with one row."""

from collections.abc import Iterator

from loyalty.models import Promo, Tier
from loyalty.widgets import CategoryWidget, names_a_total
from rating.core.findings import Finding, fault, warning
from rating.core.money import MAX_AMOUNT
from rating.core.times import format_day
from rating.imports.resources import SettingsResource, TableResource
from rating.sheets.widgets import (
    IntegerWidget,
    ListWidget,
    MoneyWidget,
    Notation,
)
from rating.tables.settings import OFF, Setting
from rating.tables.table import RowChange


class Tiers(TableResource):
    slug, noun, about = "tiers", "tier", "How much of the base points each tier earns, and the spend that reaches it."
    other_headers = {
        "tier": ["name", "tier name", "level"],
        "percent": ["percentage", "pct", "earn rate", "%"],
        "qualifying_spend": ["threshold", "spend threshold", "annual spend"],
    }

    class Meta:
        model = Tier

    def warnings(self, change: RowChange, notation: Notation) -> Iterator[Finding]:
        if change.after and not change.before and names_a_total(change.after.tier):
            yield warning(f"'{change.after.tier}' looks like the sum of the other rows, not a tier.", column="tier")


class Promos(TableResource):
    slug, noun, about = "promos", "promo", "Bonus points by category. Of those in force, only the highest applies."
    other_headers = {
        "name": ["promo", "promotion", "campaign"],
        "multiplier": ["factor"],
        "first_day": ["start", "start date", "from"],
        "last_day": ["end", "end date", "to", "until"],
        "tiers": ["tier"],
    }

    class Meta:
        model = Promo

    def faults(self, row: Promo, notation: Notation) -> Iterator[Finding]:
        if row.first_day and row.last_day and row.last_day < row.first_day:
            detail = f"{format_day(row.last_day)} is before the first day, {format_day(row.first_day)}."
            yield fault(detail, column="last_day")


class LoyaltySettings(SettingsResource):
    spend_per_point = Setting(
        MoneyWidget(zero="A point must cost something."), "The eligible spend that earns one base point.", default="1"
    )
    minimum_spend = Setting(
        MoneyWidget(), "An order with less eligible spend earns nothing.", default="5", optional=True
    )
    bonus_cap = Setting(
        IntegerWidget(maximum=MAX_AMOUNT), "The most bonus points that one order earns.", default="1000", optional=True
    )
    excluded_categories = Setting(
        ListWidget(CategoryWidget()),
        "Categories that never earn.",
        default="giftcard, giftcards, shipping, postage, tax",
        optional=True,
    )
    pending_days = Setting(
        IntegerWidget(maximum=3_650), "Days until an order's points can be spent.", default="0", optional=True
    )
    expiry_months = Setting(
        IntegerWidget(maximum=1_200, zero=f"Write '{OFF}' if points never expire."),
        "Months after which points expire.",
        default=OFF,
    )
    point_value = Setting(
        MoneyWidget(places=6, maximum=10**6), "What a point is worth in the liability report.", default="0.01"
    )
