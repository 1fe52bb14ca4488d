"""The points that promos add."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal

from loyalty.calculator.rates import EVERY_CATEGORY, Occasion, Programme, PromoRule
from rating.core.money import format_money, format_number
from rating.core.quotes import Line

Bonus = tuple[PromoRule, int, int]  # The promo, its whole bonus, and what the member's cap leaves of that.
_PROMO, _MEMBER_CAP, _BONUS_CAP = "promo", "member_cap", "bonus_cap"


def promo_lines(programme: Programme, occasion: Occasion, spend: dict[str, int], names: dict[str, str]) -> list[Line]:
    """`spend` and `names` are by category key."""
    bonuses, lines = _bonuses(programme, occasion, spend), []
    for key, amount in spend.items():
        for promo, whole, given in bonuses.get(key, ()):
            spent, source = format_money(amount, programme.digits), f"promos:{promo.key}"
            label = f"{promo.name}: {format_number(promo.multiplier)}x on {spent} of {names[key]}"
            lines.append(Line(_PROMO, label, whole, source))
            if given < whole:
                label = f"{promo.name} gives one member at most {programme.member_caps[promo.folded_name]:,} points"
                lines.append(Line(_MEMBER_CAP, label, given - whole, source))
    cap = programme.bonus_cap
    if cap is not None and (excess := sum([line.amount for line in lines]) - cap) > 0:
        lines.append(Line(_BONUS_CAP, f"The bonus is capped at {cap:,} points", -excess, "settings:bonus_cap"))
    return lines


def bonuses_kept(programme: Programme, lines: Iterable[Line]) -> Counter[str]:
    """What each promo gave in a result, by its folded name. They share the order's cap in that order."""
    given: Counter[str] = Counter()
    for line in lines:
        if line.code in (_PROMO, _MEMBER_CAP):
            given[programme.promo_names[line.source.removeprefix("promos:")]] += line.amount
    if (room := programme.bonus_cap) is not None:
        for name in sorted(given):
            given[name] = min(given[name], room)
            room -= given[name]
    return +given


def _bonuses(programme: Programme, occasion: Occasion, spend: dict[str, int]) -> dict[str, list[Bonus]]:
    """Each category's. They draw on the member's caps in name order."""
    promos, bonuses = programme.promos, {}
    left = {**programme.member_caps, **occasion.caps_left}
    general = _fitting(promos[EVERY_CATEGORY], occasion) if EVERY_CATEGORY in promos else []
    for key in sorted(spend):
        # Of two equal multipliers, the category's own comes first.
        fitting = _fitting(promos[key], occasion) + general if key in promos else general
        if fitting:
            offers = _offers(programme, fitting, programme.base_points(spend[key]), left)
            bonuses[key] = _best_of_each_name(offers) if programme.stacks else [max(offers, key=_worth)]
            for promo, _, given in bonuses[key]:
                if promo.folded_name in left:
                    left[promo.folded_name] -= given
    return bonuses


def _fitting(promos: Iterable[PromoRule], occasion: Occasion) -> list[PromoRule]:
    day, tier, tags = occasion.day, occasion.tier.folded_name, occasion.tags
    return [
        promo
        for promo in promos
        if promo.first_day <= day <= promo.last_day
        and (not promo.tiers or tier in promo.tiers)
        and (not promo.tags or not promo.tags.isdisjoint(tags))
    ]


def _offers(programme: Programme, promos: list[PromoRule], base: int, left: dict[str, int]) -> Iterator[Bonus]:
    for promo in promos:
        numerator, denominator = promo.multiplier.as_integer_ratio()
        whole = programme.divide(base * (numerator - denominator), denominator)
        yield promo, whole, min(whole, left.get(promo.folded_name, whole))


def _worth(offer: Bonus) -> tuple[int, Decimal]:
    promo, _, given = offer
    return given, promo.multiplier


def _best_of_each_name(offers: Iterable[Bonus]) -> list[Bonus]:
    by_name: dict[str, list[Bonus]] = {}
    for offer in offers:
        by_name.setdefault(offer[0].folded_name, []).append(offer)
    return [max(by_name[name], key=_worth) for name in sorted(by_name)]
