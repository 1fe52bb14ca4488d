"""The points that an order earns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Annotated

from msgspec import Meta, Struct

from rating.money import format_money, format_number
from rating.names import fold
from rating.problems import InvalidRequest, Refusal
from rating.quotes import Amount, Facts, Identifier, Line, Name, Request, Result

EVERY_CATEGORY = "*"
MAX_LINES = 10_000
_SEPARATORS = str.maketrans("", "", " _-\u2010\u2011\u2013")

OwnId = Annotated[Identifier, Meta(min_length=1, description="The caller's own id. Letter case and spaces count.")]


class LoyaltyLine(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    category: Name
    amount: Amount
    id: OwnId | None = None


class LoyaltyRequest(Request, kw_only=True, omit_defaults=True):
    """Give `tier`, or `member` for that member's tier. With both, `tier` holds."""

    tier: Name | None = None
    member: OwnId | None = None
    lines: Annotated[list[LoyaltyLine], Meta(max_length=MAX_LINES)]
    tax: Amount = 0
    shipping: Amount = 0
    discount: Amount = 0

    def __post_init__(self) -> None:
        if self.tier is None and self.member is None:
            raise InvalidRequest.of("tier", "Give a tier, or a member whose tier is to be used.")


class LoyaltyFacts(Facts, kw_only=True):
    # Where the request names no tier. Not the spend behind it, since a key that can only quote reads its facts.
    member_tier: str | None = None


class LoyaltyResult(Result, kw_only=True):
    """`eligible` is money. The rest, and the lines, are points."""

    tier: str
    eligible: int
    base_points: int
    tier_points: int
    bonus_points: int


class TierRule(Struct, frozen=True, gc=False):
    name: str
    percent: Decimal
    qualifying_spend: int | None
    key: str


class PromoRule(Struct, frozen=True, gc=False):
    name: str
    multiplier: Decimal
    first_day: date
    last_day: date
    tiers: frozenset[str]  # Folded. None listed is all.
    key: str


@dataclass(frozen=True)
class Programme:
    tiers: Mapping[str, TierRule]  # By folded name.
    promos: Mapping[str, Sequence[PromoRule]]  # By category key, highest multiplier first.
    excluded: frozenset[str]
    digits: int
    spend_per_point: int
    minimum_spend: int
    bonus_cap: int | None
    pending_days: int
    expiry_months: int | None
    point_value: Decimal  # Major units.

    @cached_property
    def ladder(self) -> list[tuple[int, TierRule]]:
        """The tiers that spend can reach, each with its threshold, lowest first."""
        steps = [(tier.qualifying_spend, tier) for tier in self.tiers.values() if tier.qualifying_spend is not None]
        return sorted(steps, key=lambda step: (step[0], step[1].percent, step[1].key))

    @cached_property
    def lowest_tier(self) -> TierRule:
        return min(self.tiers.values(), key=lambda tier: (tier.percent, tier.qualifying_spend or 0, tier.key))

    def tier_named(self, name: str) -> TierRule:
        if tier := self.tiers.get(fold(name)):
            return tier
        names = ", ".join(self.tiers[known].name for known in sorted(self.tiers)[:20])
        raise Refusal("unknown_tier", f"This programme has no tier '{name}'. It has {names}.")

    def tier_of_member(self, spend: int, assigned: str | None) -> TierRule:
        """An assigned tier that this version lacks gives way to the earned one, so that the member can still shop."""
        if assigned and (tier := self.tiers.get(fold(assigned))):
            return tier
        return next((tier for threshold, tier in reversed(self.ladder) if threshold <= spend), self.lowest_tier)

    def earns(self, category: str) -> bool:
        return category_key(category) not in self.excluded


@lru_cache(maxsize=8192)
def category_key(category: str) -> str:
    """'Gift Card', 'gift-card' and 'giftcard' are one category."""
    return fold(category).translate(_SEPARATORS)


def calculate(programme: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> LoyaltyResult:
    tier = programme.tier_named(request.tier or facts.member_tier or "")
    categories = [line.category for line in request.lines]
    return earn(programme, tier, facts.day, zip(categories, amounts_paid(programme, request), strict=True))


def amounts_paid(programme: Programme, request: LoyaltyRequest) -> list[int]:
    """Each line's amount after its share of the discount."""
    amounts = [line.amount for line in request.lines]
    if not request.discount:
        return amounts
    weights = [line.amount if programme.earns(line.category) else 0 for line in request.lines]
    return [amount - share for amount, share in zip(amounts, spread(request.discount, weights), strict=True)]


def spread(amount: int, weights: list[int]) -> list[int]:
    """Whole shares by largest remainder, a tie going to the earlier. No share is more than its weight."""
    whole = sum(weights)
    if amount >= whole:
        return weights
    exact = [divmod(amount * weight, whole) for weight in weights]
    shares = [share for share, _ in exact]
    for index in sorted(range(len(exact)), key=lambda index: -exact[index][1])[: amount - sum(shares)]:
        shares[index] += 1
    return shares


def earn(programme: Programme, tier: TierRule, day: date, paid: Iterable[tuple[str, int]]) -> LoyaltyResult:
    """`paid` is each line's category and amount, after any discount."""
    spend: dict[str, int] = {}
    names: dict[str, str] = {}
    for category, amount in paid:
        key = category_key(category)
        if key in spend:
            spend[key] += amount
        else:
            spend[key], names[key] = amount, category
    digits, lines = programme.digits, []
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
        base = eligible // programme.spend_per_point
        numerator, denominator = tier.percent.as_integer_ratio()
        with_tier = base * numerator // (denominator * 100)
        each = format_money(programme.spend_per_point, digits)
        base_label = f"{format_money(eligible, digits)} eligible, at a point for each {each}"
        tier_label = f"Tier {tier.name} earns {format_number(tier.percent)}% of the base points"
        bonus_lines = _bonus_lines(programme, tier, day, spend, names) if programme.promos else []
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


def _bonus_lines(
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
