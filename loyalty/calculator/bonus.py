"""The points that promos add."""

from collections import Counter
from collections.abc import Collection, Iterable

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


def _bonuses(programme: Programme, occasion: Occasion, spend: dict[str, int]) -> dict[str, Collection[Bonus]]:
    """Each category's. They draw on the member's caps in name order."""
    promos, bonuses = programme.promos, {}
    left = programme.member_caps and {**programme.member_caps, **occasion.caps_left}
    general = promos.get(EVERY_CATEGORY, ())
    for key in sorted(spend) if left else spend:
        # Of two equal multipliers, the category's own comes first.
        if rows := (*promos[key], *general) if key in promos else general:
            bonuses[key] = _best(programme, occasion, rows, programme.base_points(spend[key]), left)
            for promo, _, given in bonuses[key] if left else ():
                if promo.folded_name in left:
                    left[promo.folded_name] -= given
    return bonuses


def _best(
    programme: Programme, occasion: Occasion, rows: Iterable[PromoRule], base: int, left: dict[str, int]
) -> Collection[Bonus]:
    """The best of the rows that fit or, where promos stack, the best of each name."""
    best: dict[str, Bonus] = {}
    for promo in rows:
        if promo.fits(occasion):
            numerator, denominator = promo.multiplier.as_integer_ratio()
            given = whole = programme.divide(base * (numerator - denominator), denominator)
            if promo.folded_name in left:
                given = min(whole, left[promo.folded_name])
            rivals = promo.folded_name if programme.stacks else ""
            if rivals not in best or (given, promo.multiplier) > (best[rivals][2], best[rivals][0].multiplier):
                best[rivals] = promo, whole, given
    return best.values()
