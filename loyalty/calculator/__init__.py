"""The points that an order earns."""

from collections.abc import Iterable

from loyalty.calculator.discounts import amounts_paid
from loyalty.calculator.earning import Earning, earning_of
from loyalty.calculator.lines import explain
from loyalty.calculator.rates import Occasion, Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest, LoyaltyResult
from rating.core.names import fold


def calculate(programme: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> LoyaltyResult:
    return _result(programme, rate_order(programme, request, facts))


def rate_order(programme: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> Earning:
    categories = [line.category for line in request.lines]
    paid = zip(categories, amounts_paid(programme, request), strict=True)
    return earning_of(programme, occasion_of(programme, request, facts), paid)


def occasion_of(programme: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> Occasion:
    tier = programme.tier_named(request.tier or facts.member_tier or "")
    tags = set(map(fold, request.tags)) if request.tags else ()
    return Occasion(tier, facts.day, tags, facts.caps_left)


def earn(programme: Programme, occasion: Occasion, paid: Iterable[tuple[str, int]]) -> LoyaltyResult:
    """`paid` is each line's category and amount, after any discount."""
    return _result(programme, earning_of(programme, occasion, paid))


def _result(programme: Programme, earning: Earning) -> LoyaltyResult:
    return LoyaltyResult(
        total=earning.total,
        lines=explain(programme, earning),
        tier=earning.tier.name,
        eligible=earning.eligible,
        base_points=earning.base_points,
        tier_points=earning.tier_points,
        bonus_points=earning.bonus_points,
    )
