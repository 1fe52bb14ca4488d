"""A version's rows, arranged for the calculator."""

from collections.abc import Iterable
from datetime import date
from functools import cache
from operator import attrgetter

from loyalty import models
from loyalty.calculator.rates import Programme, PromoRule, TierRule, category_key
from rating.books.content import Content
from rating.core.money import to_minor
from rating.core.names import fold, split_list


def load_programme(content: Content) -> Programme:
    settings, digits = content.settings, content.notation.digits
    return Programme(
        tiers=content.indexed("tiers", _index_tiers, digits),
        promos=content.indexed("promos", _index_promos),
        excluded=frozenset(map(category_key, split_list(settings.excluded_categories or ""))),
        digits=digits,
        spend_per_point=to_minor(settings.spend_per_point, digits),
        minimum_spend=to_minor(settings.minimum_spend, digits) if settings.minimum_spend else 0,
        bonus_cap=settings.bonus_cap,
        pending_days=settings.pending_days or 0,
        expiry_months=settings.expiry_months,
        point_value=settings.point_value,
    )


def _index_tiers(rows: Iterable[models.Tier], digits: int) -> dict[str, TierRule]:
    tiers = {}
    for row in rows:
        threshold = None if row.qualifying_spend is None else to_minor(row.qualifying_spend, digits)
        tiers[fold(row.tier)] = TierRule(row.tier, row.percent, threshold, row.key)
    return tiers


def _index_promos(rows: Iterable[models.Promo]) -> dict[str, list[PromoRule]]:
    @cache
    def tiers(text: str) -> frozenset[str]:
        return frozenset(map(fold, split_list(text)))

    promos: dict[str, list[PromoRule]] = {}
    # The sort is stable, so of two equal multipliers the one with the earlier key always explains the bonus.
    for row in sorted(rows, key=attrgetter("multiplier"), reverse=True):
        first, last = row.first_day or date.min, row.last_day or date.max
        promo = PromoRule(row.name, row.multiplier, first, last, tiers(row.tiers), row.key)
        promos.setdefault(category_key(row.category), []).append(promo)
    return promos
