"""The points that promos add."""

from collections import Counter
from collections.abc import Collection, Iterable

from msgspec import Struct

from loyalty.calculator.rates import EVERY_CATEGORY, Occasion, Programme, PromoRule
from rating.core.quotes import Line

PROMO, MEMBER_CAP = "promo", "member_cap"  # The codes of their lines.


class Bonus(Struct, gc=False):
    """The points that one promo adds on one category."""

    promo: PromoRule
    uncapped: int
    points: int  # What the member's cap leaves of `uncapped`.


def bonuses_kept(programme: Programme, lines: Iterable[Line]) -> Counter[str]:
    """Finds what each promo gave in a result, by its folded name.

    If `bonus_cap` cut the sum, the promos keep their points in name order. Those that keep none are left out.
    """
    kept: Counter[str] = Counter()
    for line in lines:
        if line.code in (PROMO, MEMBER_CAP):
            name = programme.promo_names[line.source.removeprefix("promos:")]
            kept[name] += line.amount
    cap_left = programme.bonus_cap
    if cap_left is not None:
        for name in sorted(kept):
            kept[name] = min(kept[name], cap_left)
            cap_left -= kept[name]
    return +kept


def bonuses_of(programme: Programme, occasion: Occasion, spend: dict[str, int]) -> dict[str, Collection[Bonus]]:
    """Finds each category's bonuses. The categories use up the member's caps in name order."""
    caps_left = {**programme.member_caps, **occasion.caps_left} if programme.member_caps else {}
    for_every_category = programme.promos.get(EVERY_CATEGORY, ())
    bonuses = {}
    for category in sorted(spend) if caps_left else spend:
        # The category's own rows come first, so that they win between equal multipliers.
        rows = for_every_category
        if category in programme.promos:
            rows = (*programme.promos[category], *for_every_category)
        if not rows:
            continue
        base_points = programme.base_points(spend[category])
        bonuses[category] = _best(programme, occasion, rows, base_points, caps_left)
        if caps_left:
            for bonus in bonuses[category]:
                if bonus.promo.folded_name in caps_left:
                    caps_left[bonus.promo.folded_name] -= bonus.points
    return bonuses


def _best(
    programme: Programme, occasion: Occasion, rows: Iterable[PromoRule], base_points: int, caps_left: dict[str, int]
) -> Collection[Bonus]:
    """The greatest bonus after the member's cap wins, and then the higher multiplier.

    Where promos stack, only rows of one name compete, so each name gives a bonus.
    """
    winners: dict[str, Bonus] = {}
    for promo in rows:
        if not promo.fits(occasion):
            continue
        # The bonus is the base points times (the multiplier - 1).
        numerator, denominator = promo.multiplier.as_integer_ratio()
        points = uncapped = programme.divide(base_points * (numerator - denominator), denominator)
        if promo.folded_name in caps_left:
            points = min(uncapped, caps_left[promo.folded_name])
        group = promo.folded_name if programme.stacks else ""
        best = winners.get(group)
        if best is None or (points, promo.multiplier) > (best.points, best.promo.multiplier):
            winners[group] = Bonus(promo, uncapped, points)
    return winners.values()
