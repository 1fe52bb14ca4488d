"""An order's points, in words."""

from loyalty.calculator.bonus import MEMBER_CAP, PROMO
from loyalty.calculator.earning import Earning
from loyalty.calculator.rates import Programme
from rating.core.money import format_money, format_number
from rating.core.quotes import Line


def explain(programme: Programme, earning: Earning) -> list[Line]:
    tier, digits = earning.tier, programme.digits
    eligible = format_money(earning.eligible, digits)
    if earning.eligible < programme.minimum_spend:
        label = f"{eligible} eligible is below the minimum of {format_money(programme.minimum_spend, digits)}"
        lines = [Line("minimum", label, 0, "settings:minimum_spend")]
    else:
        base_label = f"{eligible} eligible, at {programme.rate_in_words}"
        tier_label = f"Tier {tier.name} earns {format_number(tier.percent)}% of the base points"
        lines = [
            Line("base", base_label, earning.base_points, "settings:spend_per_point"),
            Line("tier", tier_label, earning.tier_points - earning.base_points, f"tiers:{tier.key}"),
            *_promo_lines(programme, earning),
        ]
    for key in sorted(earning.excluded):
        label = f"{format_money(earning.excluded[key], digits)} of {earning.names[key]} earns nothing"
        lines.append(Line("excluded", label, 0, "settings:excluded_categories"))
    return lines


def _promo_lines(programme: Programme, earning: Earning) -> list[Line]:
    lines = []
    for key, amount in earning.spend.items():
        for bonus in earning.bonuses.get(key, ()):
            promo = bonus.promo
            spent = format_money(amount, programme.digits)
            source = f"promos:{promo.key}"
            label = f"{promo.name}: {format_number(promo.multiplier)}x on {spent} of {earning.names[key]}"
            lines.append(Line(PROMO, label, bonus.uncapped, source))
            if bonus.points < bonus.uncapped:
                label = f"{promo.name} gives one member at most {programme.member_caps[promo.folded_name]:,} points"
                lines.append(Line(MEMBER_CAP, label, bonus.points - bonus.uncapped, source))
    if earning.over_cap:
        label = f"The bonus is capped at {programme.bonus_cap:,} points"
        lines.append(Line("bonus_cap", label, -earning.over_cap, "settings:bonus_cap"))
    return lines
