"""The points that promos add."""

from collections.abc import Sequence
from datetime import date

from loyalty.calculator.rates import EVERY_CATEGORY, Programme, PromoRule, TierRule
from rating.core.money import format_money, format_number
from rating.core.names import fold
from rating.core.quotes import Line


def promo_lines(
    programme: Programme, tier: TierRule, day: date, spend: dict[str, int], names: dict[str, str]
) -> list[Line]:
    promos, tier_name, lines = programme.promos, fold(tier.name), []
    general = _best_promo(promos.get(EVERY_CATEGORY, ()), day, tier_name)
    for key, amount in spend.items():
        promo = _best_promo(promos[key], day, tier_name) if key in promos else None
        if general and (promo is None or general.multiplier > promo.multiplier):
            promo = general
        if promo:
            numerator, denominator = promo.multiplier.as_integer_ratio()
            points = amount // programme.spend_per_point * (numerator - denominator) // denominator
            spent = format_money(amount, programme.digits)
            label = f"{promo.name}: {format_number(promo.multiplier)}x on {spent} of {names[key]}"
            lines.append(Line("promo", label, points, f"promos:{promo.key}"))
    cap = programme.bonus_cap
    if cap is not None and (excess := sum([line.amount for line in lines]) - cap) > 0:
        lines.append(Line("bonus_cap", f"The bonus is capped at {cap:,} points", -excess, "settings:bonus_cap"))
    return lines


def _best_promo(promos: Sequence[PromoRule], day: date, tier: str) -> PromoRule | None:
    for promo in promos:
        if promo.first_day <= day <= promo.last_day and (not promo.tiers or tier in promo.tiers):
            return promo
    return None
