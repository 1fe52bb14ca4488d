"""A programme's tables and settings as sheets, and what can be wrong with one row."""

from collections.abc import Iterator

from loyalty.models import Promo, Reward, Tier
from loyalty.widgets import CategoryWidget, names_a_total
from rating.core.findings import Finding, warning
from rating.core.money import MAX_AMOUNT
from rating.imports.resources import SettingsResource, TableResource
from rating.sheets.widgets import ChoiceWidget, IntegerWidget, ListWidget, MoneyWidget, Notation, NumberWidget
from rating.tables.settings import OFF, Setting
from rating.tables.table import RowChange


class Tiers(TableResource):
    slug, noun, about = "tiers", "tier", "How much of the base points each tier earns, and the spend that reaches it."
    other_headers = {
        "tier": ["name", "tier name", "level"],
        "percent": ["percentage", "pct", "earn rate", "%"],
        "qualifying_spend": ["threshold", "spend threshold", "annual spend"],
    }
    suggests = {"tier": "tier", "tiers": "tier"}

    class Meta:
        model = Tier

    def warnings(self, change: RowChange, notation: Notation) -> Iterator[Finding]:
        if change.after and not change.before and names_a_total(change.after.tier):
            yield warning(f"'{change.after.tier}' looks like the sum of the other rows, not a tier.", column="tier")


class Promos(TableResource):
    slug, noun, about = "promos", "promo", "Bonus points by category. The setting stacking says whether they add up."
    other_headers = {
        "name": ["promo", "promotion", "campaign"],
        "multiplier": ["factor"],
        "first_day": ["start", "start date", "from"],
        "last_day": ["end", "end date", "to", "until"],
        "tiers": ["tier"],
        "tags": ["tag"],
        "member_cap": ["cap per member", "limit per member"],
    }

    class Meta:
        model = Promo


class Rewards(TableResource):
    slug, noun, about = "rewards", "reward", "What members can get for their points."
    other_headers = {
        "reward": ["code", "reward code", "reward id"],
        "name": ["title", "description"],
        "points": ["cost", "points cost"],
        "value": ["worth"],
        **{name: Promos.other_headers[name] for name in ("first_day", "last_day", "tiers")},
    }

    class Meta:
        model = Reward


class LoyaltySettings(SettingsResource):
    points_per_spend = Setting(
        NumberWidget(maximum=1_000_000, zero="Spend must earn something."),
        "The base points for each spend_per_point.",
        default="1",
    )
    spend_per_point = Setting(
        MoneyWidget(zero="A point must cost something."), "The eligible spend that earns those points.", default="1"
    )
    rounding = Setting(ChoiceWidget("down", "nearest"), "How parts of a point are rounded.", default="down")
    minimum_spend = Setting(
        MoneyWidget(), "An order with less eligible spend earns nothing.", default="5", optional=True
    )
    stacking = Setting(
        ChoiceWidget("highest", "add"), "Whether a category gets its best promo only, or all.", default="highest"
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
    tier_period = Setting(
        ChoiceWidget("rolling", "calendar_year", "lifetime"),
        "The spend that counts toward tiers: of 12 months, of this year or last, or all of it.",
        default="rolling",
    )
    pending_days = Setting(
        IntegerWidget(maximum=3_650), "Days until an order's points can be spent.", default="0", optional=True
    )
    expiry_months = Setting(
        IntegerWidget(maximum=1_200, zero=f"Write '{OFF}' if points never expire."),
        "Months after which points expire.",
        default=OFF,
    )
    expiry_from = Setting(
        ChoiceWidget("earning", "activity"),
        "With activity, each order and redemption renews all of the member's points.",
        default="earning",
    )
    expiry_rounding = Setting(
        ChoiceWidget("day", "month", "quarter", "year"), "Points last to the end of this period.", default="day"
    )
    redeem = Setting(ChoiceWidget("any", "rewards"), "Whether points buy anything, or rewards only.", default="any")
    point_value = Setting(
        MoneyWidget(places=6, maximum=10**6), "What a point is worth, when redeemed and as a liability.", default="0.01"
    )
