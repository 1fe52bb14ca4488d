"""An order's points, in numbers alone."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from loyalty.calculator.bonus import Bonus, bonuses_of
from loyalty.calculator.rates import Occasion, Programme, TierRule, category_key


class Earning(Struct, gc=False):
    """Its mappings are by category key."""

    tier: TierRule
    names: dict[str, str]  # As the order first spells them.
    spend: dict[str, int]  # Of those that earn.
    excluded: dict[str, int]
    eligible: int
    bonuses: dict[str, Collection[Bonus]] = {}
    base: int = 0
    with_tier: int = 0
    bonus: int = 0
    over_cap: int = 0  # What the order's cap took off the bonus.

    @property
    def total(self) -> int:
        return self.with_tier + self.bonus


def earning_of(programme: Programme, occasion: Occasion, paid: Iterable[tuple[str, int]]) -> Earning:
    """`paid` is each line's category and amount, after any discount."""
    names, spend, excluded = dict[str, str](), dict[str, int](), dict[str, int]()
    for category, amount in paid:
        key = category_key(category)
        amounts = excluded if key in programme.excluded else spend
        if key in amounts:
            amounts[key] += amount
        else:
            amounts[key], names[key] = amount, category
    earning = Earning(occasion.tier, names, spend, excluded, sum(spend.values()))
    if earning.eligible < programme.minimum_spend:
        return earning
    earning.base = programme.base_points(earning.eligible)
    numerator, denominator = occasion.tier.percent.as_integer_ratio()
    earning.with_tier = programme.divide(earning.base * numerator, denominator * 100)
    if programme.promos:
        earning.bonuses = bonuses_of(programme, occasion, spend)
        uncapped = sum([given for bonuses in earning.bonuses.values() for _, _, given in bonuses])
        earning.bonus = uncapped if programme.bonus_cap is None else min(uncapped, programme.bonus_cap)
        earning.over_cap = uncapped - earning.bonus
    return earning
