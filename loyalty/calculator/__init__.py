"""The points that an order earns."""

from collections.abc import Iterable

from loyalty.calculator.bonus import promo_lines
from loyalty.calculator.discounts import amounts_paid
from loyalty.calculator.rates import Occasion, Programme, category_key
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest, LoyaltyResult
from rating.core.money import format_money, format_number
from rating.core.names import fold
from rating.core.quotes import Line


def calculate(programme: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> LoyaltyResult:
    categories = [line.category for line in request.lines]
    paid = zip(categories, amounts_paid(programme, request), strict=True)
    return earn(programme, occasion_of(programme, request, facts), paid)


def occasion_of(programme: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> Occasion:
    tier = programme.tier_named(request.tier or facts.member_tier or "")
    return Occasion(tier, facts.day, request.tags and set(map(fold, request.tags)), facts.caps_left)


def earn(programme: Programme, occasion: Occasion, paid: Iterable[tuple[str, int]]) -> LoyaltyResult:
    """`paid` is each line's category and amount, after any discount."""
    spend: dict[str, int] = {}
    names: dict[str, str] = {}
    for category, amount in paid:
        key = category_key(category)
        if key in spend:
            spend[key] += amount
        else:
            spend[key], names[key] = amount, category
    tier, digits, lines = occasion.tier, programme.digits, []
    for key in sorted(programme.excluded.intersection(spend)):
        label = f"{format_money(spend.pop(key), digits)} of {names[key]} earns nothing"
        lines.append(Line("excluded", label, 0, "settings:excluded_categories"))
    eligible = sum(spend.values())
    base = with_tier = bonus = 0
    if eligible < programme.minimum_spend:
        minimum = format_money(programme.minimum_spend, digits)
        label = f"{format_money(eligible, digits)} eligible is below the minimum of {minimum}"
        lines.insert(0, Line("minimum", label, 0, "settings:minimum_spend"))
    else:
        base = programme.base_points(eligible)
        numerator, denominator = tier.percent.as_integer_ratio()
        with_tier = programme.divide(base * numerator, denominator * 100)
        base_label = f"{format_money(eligible, digits)} eligible, at {programme.rate_in_words}"
        tier_label = f"Tier {tier.name} earns {format_number(tier.percent)}% of the base points"
        bonus_lines = promo_lines(programme, occasion, spend, names) if programme.promos else []
        bonus = sum([line.amount for line in bonus_lines])
        lines[:0] = (
            Line("base", base_label, base, "settings:spend_per_point"),
            Line("tier", tier_label, with_tier - base, f"tiers:{tier.key}"),
            *bonus_lines,
        )
    return LoyaltyResult(
        total=with_tier + bonus,
        lines=lines,
        tier=tier.name,
        eligible=eligible,
        base_points=base,
        tier_points=with_tier,
        bonus_points=bonus,
    )
