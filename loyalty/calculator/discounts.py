"""An order's discount, shared among its lines."""

from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyRequest


def amounts_paid(programme: Programme, request: LoyaltyRequest) -> list[int]:
    """Each line's amount after its own discount and its share of the order's."""
    amounts = [line.amount - line.discount for line in request.lines]
    if not request.discount:
        return amounts
    weights = [line.amount - line.discount if programme.earns(line.category) else 0 for line in request.lines]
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
