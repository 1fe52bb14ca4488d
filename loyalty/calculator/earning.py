"""An order's points, in numbers alone."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from loyalty.calculator.bonus import Bonus, bonuses_of
from loyalty.calculator.rates import Occasion, Programme, TierRule, category_key


class Earning(Struct, gc=False):
    """The figures of one order. Its mappings are by category key."""

    tier: TierRule
    names: dict[str, str]  # As the order first spells them.
    spend: dict[str, int]  # In the categories that earn.
    excluded: dict[str, int]  # The spend in those that do not.
    eligible: int
    bonuses: dict[str, Collection[Bonus]] = {}
    base_points: int = 0
    tier_points: int = 0
    bonus_points: int = 0
    over_cap: int = 0  # What the order's cap took off the bonus.

    @property
    def total(self) -> int:
        return self.tier_points + self.bonus_points


def earning_of(programme: Programme, occasion: Occasion, paid: Iterable[tuple[str, int]]) -> Earning:
    """Follows the steps under "Earning" in docs/loyalty.md. `paid` is each line's category and discounted amount."""
    names: dict[str, str] = {}
    spend: dict[str, int] = {}
    excluded: dict[str, int] = {}
    for category, amount in paid:
        key = category_key(category)
        amounts = excluded if key in programme.excluded else spend
        if key in amounts:
            amounts[key] += amount
        else:
            amounts[key] = amount
            names[key] = category
    eligible = sum(spend.values())
    earning = Earning(occasion.tier, names, spend, excluded, eligible)
    if eligible < programme.minimum_spend:
        return earning

    earning.base_points = programme.base_points(eligible)
    # The tier points are the base points times the tier's percent.
    numerator, denominator = occasion.tier.percent.as_integer_ratio()
    earning.tier_points = programme.divide(earning.base_points * numerator, denominator * 100)

    if programme.promos:
        earning.bonuses = bonuses_of(programme, occasion, spend)
        bonus_points = 0
        for bonuses in earning.bonuses.values():
            for bonus in bonuses:
                bonus_points += bonus.points
        if programme.bonus_cap is not None and bonus_points > programme.bonus_cap:
            earning.over_cap = bonus_points - programme.bonus_cap
        earning.bonus_points = bonus_points - earning.over_cap
    return earning
