"""A version's rows, arranged for the calculator."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from operator import attrgetter

from loyalty import models
from loyalty.calculator.rates import Programme, PromoRule, RewardRule, TierRule, category_key
from rating.books.content import Content
from rating.core.money import to_minor
from rating.core.names import fold, split_list


def load_programme(content: Content) -> Programme:
    settings, digits = content.settings, content.notation.digits
    return Programme(
        tiers=content.indexed("tiers", _index_tiers, digits),
        promos=content.indexed("promos", _index_promos),
        rewards=content.indexed("rewards", _index_rewards, digits),
        excluded=frozenset(map(category_key, split_list(settings.excluded_categories or ""))),
        digits=digits,
        spend_per_point=to_minor(settings.spend_per_point, digits),
        points_per_spend=settings.points_per_spend,
        rounds_to_nearest=settings.rounding == "nearest",
        minimum_spend=to_minor(settings.minimum_spend, digits) if settings.minimum_spend else 0,
        stacks=settings.stacking == "add",
        bonus_cap=settings.bonus_cap,
        tier_period=settings.tier_period,
        pending_days=settings.pending_days or 0,
        expiry_months=settings.expiry_months,
        activity_renews=settings.expiry_from == "activity",
        expiry_rounding=settings.expiry_rounding,
        rewards_only=settings.redeem == "rewards",
        point_value=settings.point_value,
    )


def _index_tiers(rows: Iterable[models.Tier], digits: int) -> dict[str, TierRule]:
    tiers = {}
    for row in rows:
        threshold = None if row.qualifying_spend is None else to_minor(row.qualifying_spend, digits)
        tiers[fold(row.tier)] = TierRule(row.tier, fold(row.tier), row.percent, threshold, row.expires, row.key)
    return tiers


def _index_promos(rows: Iterable[models.Promo]) -> dict[str, list[PromoRule]]:
    promos: dict[str, list[PromoRule]] = {}
    # The sort is stable, so of two equal multipliers the one with the earlier key always explains the bonus.
    for row in sorted(rows, key=attrgetter("multiplier"), reverse=True):
        first = row.first_day or date.min
        last = row.last_day or date.max
        tiers = _folded(row.tiers)
        tags = _folded(row.tags)
        promo = PromoRule(row.name, fold(row.name), row.multiplier, first, last, tiers, tags, row.member_cap, row.key)
        promos.setdefault(category_key(row.category), []).append(promo)
    return promos


def _index_rewards(rows: Iterable[models.Reward], digits: int) -> dict[str, RewardRule]:
    return {
        fold(row.reward): RewardRule(
            code=row.reward,
            name=row.name or row.reward,
            points=row.points,
            value=None if row.value is None else to_minor(row.value, digits),
            first_day=row.first_day or date.min,
            last_day=row.last_day or date.max,
            tiers=_folded(row.tiers),
        )
        for row in sorted(rows, key=attrgetter("points"))
    }


@lru_cache(maxsize=1024)
def _folded(names: str) -> frozenset[str]:
    return frozenset(map(fold, split_list(names)))
