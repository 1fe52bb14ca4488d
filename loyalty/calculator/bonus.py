"""The points that promos add."""

from collections import Counter
from collections.abc import Collection, Iterable

from loyalty.calculator.rates import EVERY_CATEGORY, Occasion, Programme, PromoRule
from rating.core.quotes import Line

Bonus = tuple[PromoRule, int, int]  # The promo, its whole bonus, and what the member's cap leaves of that.
PROMO, MEMBER_CAP = "promo", "member_cap"  # The codes of their lines.


def bonuses_kept(programme: Programme, lines: Iterable[Line]) -> Counter[str]:
    """What each promo gave in a result, by its folded name. They share the order's cap in that order."""
    given: Counter[str] = Counter()
    for line in lines:
        if line.code in (PROMO, MEMBER_CAP):
            given[programme.promo_names[line.source.removeprefix("promos:")]] += line.amount
    if (room := programme.bonus_cap) is not None:
        for name in sorted(given):
            given[name] = min(given[name], room)
            room -= given[name]
    return +given


def bonuses_of(programme: Programme, occasion: Occasion, spend: dict[str, int]) -> dict[str, Collection[Bonus]]:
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
