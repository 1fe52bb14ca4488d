"""A version's tables, arranged for earning. Amounts are minor units."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain
from operator import floordiv

from msgspec import Struct

from rating.core.money import divide_half_up, format_money, format_number
from rating.core.names import fold
from rating.core.problems import Refusal
from rating.core.times import add_months

EVERY_CATEGORY = "*"
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_SEPARATORS = str.maketrans("", "", " _-\u2010\u2011\u2013")


class TierRule(Struct, frozen=True, gc=False):
    name: str
    folded_name: str
    percent: Decimal
    qualifying_spend: int | None
    expires: bool
    key: str


class PromoRule(Struct, frozen=True, gc=False):
    name: str
    folded_name: str  # The rows that share it are one promo.
    multiplier: Decimal
    first_day: date
    last_day: date
    tiers: frozenset[str]  # Folded. An empty set is every tier.
    tags: frozenset[str]  # Folded. An empty set is any order.
    member_cap: int | None
    key: str

    def fits(self, occasion: "Occasion") -> bool:
        return (
            self.first_day <= occasion.day <= self.last_day
            and (not self.tiers or occasion.tier.folded_name in self.tiers)
            and (not self.tags or not self.tags.isdisjoint(occasion.tags))
        )


class RewardRule(Struct, frozen=True, gc=False):
    code: str
    name: str
    points: int
    value: int | None
    first_day: date
    last_day: date
    tiers: frozenset[str]  # Folded. An empty set is every tier.

    def is_open(self, day: date, tier: TierRule) -> bool:
        return self.first_day <= day <= self.last_day and (not self.tiers or tier.folded_name in self.tiers)


class Occasion(Struct, frozen=True, gc=False):
    """What decides an order's points, apart from its goods. A refund rates the kept goods on the same occasion."""

    tier: TierRule
    day: date
    tags: Collection[str]  # Folded.
    caps_left: Mapping[str, int]  # By a promo's folded name. One that is left out has its whole cap.


@dataclass(frozen=True)
class Programme:
    tiers: Mapping[str, TierRule]  # By folded name.
    promos: Mapping[str, Sequence[PromoRule]]  # By category key, highest multiplier first.
    rewards: Mapping[str, RewardRule]  # By folded code, cheapest first.
    excluded: frozenset[str]
    digits: int
    spend_per_point: int
    points_per_spend: Decimal
    rounds_to_nearest: bool
    minimum_spend: int
    stacks: bool
    bonus_cap: int | None
    tier_period: str
    pending_days: int
    expiry_months: int | None
    activity_renews: bool
    expiry_rounding: str
    rewards_only: bool
    point_value: Decimal  # Major units.

    @cached_property
    def divide(self) -> Callable[[int, int], int]:
        """Divides to whole points, rounding as the setting `rounding` says."""
        return divide_half_up if self.rounds_to_nearest else floordiv

    @cached_property
    def _rate(self) -> tuple[int, int]:
        """The earning rate in whole numbers: so many points for so much spend."""
        numerator, denominator = self.points_per_spend.as_integer_ratio()
        return numerator, self.spend_per_point * denominator

    @cached_property
    def rate_in_words(self) -> str:
        points = "a point" if self.points_per_spend == 1 else f"{format_number(self.points_per_spend)} points"
        return f"{points} for each {format_money(self.spend_per_point, self.digits)}"

    @cached_property
    def member_caps(self) -> dict[str, int]:
        """By a promo's folded name. A cap on one of its rows holds for all of them."""
        rows = chain.from_iterable(self.promos.values())
        return {promo.folded_name: promo.member_cap for promo in rows if promo.member_cap is not None}

    @cached_property
    def promo_names(self) -> dict[str, str]:
        """Each promo's folded name, by the key of each of its rows."""
        return {promo.key: promo.folded_name for promo in chain.from_iterable(self.promos.values())}

    @cached_property
    def ladder(self) -> list[tuple[int, TierRule]]:
        """The tiers that spend can reach, each with its threshold, lowest first."""
        steps = [(tier.qualifying_spend, tier) for tier in self.tiers.values() if tier.qualifying_spend is not None]
        return sorted(steps, key=lambda step: (step[0], step[1].percent, step[1].key))

    @cached_property
    def lowest_tier(self) -> TierRule:
        return min(self.tiers.values(), key=lambda tier: (tier.percent, tier.qualifying_spend or 0, tier.key))

    def tier_named(self, name: str) -> TierRule:
        tier = self.tiers.get(fold(name))
        if tier:
            return tier
        names = ", ".join(self.tiers[known].name for known in sorted(self.tiers)[:20])
        raise Refusal("unknown_tier", f"This programme has no tier '{name}'. It has {names}.", subject=fold(name))

    def base_points(self, spend: int) -> int:
        points, per_spend = self._rate
        return self.divide(spend * points, per_spend)

    def last_day(self, earned_on: date) -> date | None:
        """The last day on which points earned on that day can be spent, or None if they do not expire."""
        if not self.expiry_months:
            return None
        day = add_months(earned_on, self.expiry_months)
        period_months = _MONTHS_IN.get(self.expiry_rounding)
        if period_months is None:
            return day
        months_left_in_period = -day.month % period_months
        next_period = add_months(day.replace(day=1), months_left_in_period + 1)
        return next_period - timedelta(days=1)

    def value_of(self, points: int, reward: RewardRule | None = None) -> int:
        """What points buy, in minor units."""
        if reward and reward.value is not None:
            return points // reward.points * reward.value
        numerator, denominator = self.point_value.as_integer_ratio()
        return int(points * numerator * 10**self.digits // denominator)

    def earns(self, category: str) -> bool:
        return category_key(category) not in self.excluded


@lru_cache(maxsize=8192)
def category_key(category: str) -> str:
    """'Gift Card', 'gift-card' and 'giftcard' are one category."""
    return fold(category).translate(_SEPARATORS)
