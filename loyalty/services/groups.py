"""What totals of many orders are broken down by."""

from loyalty.calculator import rate_order
from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from rating.core.money import apportion
from rating.core.quotes import within_limit
from rating.runs.reports.groups import Split


def group_names(request: LoyaltyRequest) -> dict[str, str]:
    return {"tier": request.tier or "The member's own"}


def total_with_split(rates: Programme, request: LoyaltyRequest, facts: LoyaltyFacts) -> tuple[int, Split]:
    """Returns the total and its split. A category gets its own promos' points, and a part of the rest by its spend."""
    earning = rate_order(rates, request, facts)
    points: dict[str, int] = {}
    spend = {}
    for key, name in earning.names.items():
        spend[name] = earning.spend.get(key, 0)
        for bonus in earning.bonuses.get(key, ()):
            if bonus.promo in rates.promos.get(key, ()):
                points[name] = points.get(name, 0) + bonus.points
    total = within_limit(earning.total)
    for name, part in apportion(max(total - sum(points.values()), 0), spend).items():
        points[name] = points.get(name, 0) + part
    return total, {"tier": {earning.tier.name: 1}, "category": points or {"No goods": 1}}
