"""A version's tables, arranged for earning. Amounts are minor units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache

from msgspec import Struct

from rating.core.names import fold
from rating.core.problems import Refusal

EVERY_CATEGORY = "*"
_SEPARATORS = str.maketrans("", "", " _-\u2010\u2011\u2013")


class TierRule(Struct, frozen=True, gc=False):
    name: str
    percent: Decimal
    qualifying_spend: int | None
    key: str


class PromoRule(Struct, frozen=True, gc=False):
    name: str
    multiplier: Decimal
    first_day: date
    last_day: date
    tiers: frozenset[str]  # Folded. None listed is all.
    key: str


@dataclass(frozen=True)
class Programme:
    tiers: Mapping[str, TierRule]  # By folded name.
    promos: Mapping[str, Sequence[PromoRule]]  # By category key, highest multiplier first.
    excluded: frozenset[str]
    digits: int
    spend_per_point: int
    minimum_spend: int
    bonus_cap: int | None
    pending_days: int
    expiry_months: int | None
    point_value: Decimal  # Major units.

    @cached_property
    def ladder(self) -> list[tuple[int, TierRule]]:
        """The tiers that spend can reach, each with its threshold, lowest first."""
        steps = [(tier.qualifying_spend, tier) for tier in self.tiers.values() if tier.qualifying_spend is not None]
        return sorted(steps, key=lambda step: (step[0], step[1].percent, step[1].key))

    @cached_property
    def lowest_tier(self) -> TierRule:
        return min(self.tiers.values(), key=lambda tier: (tier.percent, tier.qualifying_spend or 0, tier.key))

    def tier_named(self, name: str) -> TierRule:
        if tier := self.tiers.get(fold(name)):
            return tier
        names = ", ".join(self.tiers[known].name for known in sorted(self.tiers)[:20])
        raise Refusal("unknown_tier", f"This programme has no tier '{name}'. It has {names}.", subject=fold(name))

    def tier_of_member(self, spend: int, assigned: str | None) -> TierRule:
        """An assigned tier that this version lacks gives way to the earned one, so that the member can still shop."""
        if assigned and (tier := self.tiers.get(fold(assigned))):
            return tier
        return next((tier for threshold, tier in reversed(self.ladder) if threshold <= spend), self.lowest_tier)

    def earns(self, category: str) -> bool:
        return category_key(category) not in self.excluded


@lru_cache(maxsize=8192)
def category_key(category: str) -> str:
    """'Gift Card', 'gift-card' and 'giftcard' are one category."""
    return fold(category).translate(_SEPARATORS)
