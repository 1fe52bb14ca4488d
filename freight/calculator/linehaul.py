"""The charge by weight: breaks, deficit weight, minimums and discounts."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from freight.calculator.classes import FactoredBreak, factored
from freight.calculator.rates import DiscountRow, LaneRow, RateBase, Tariff
from rating.core.breaks import Break
from rating.core.money import percent_of

Charge = tuple[int, int, int]  # The amount, the break's index, and the weight that is billed there.
Scale = Sequence[Break | FactoredBreak]  # One item's rates, the lightest first.


class Priced(Struct, gc=False):
    """The shipment billed at one break."""

    index: int  # Among the lane's breaks.
    rated_weight: int
    charge: int  # By weight alone.
    linehaul: int  # With the base charge, or the minimum.
    terms: DiscountRow | None
    discount: int
    net: int
    scales: Sequence[Scale] = ()
    base_charge: int = 0
    saving: int | None = None  # By a heavier break, in net. None if the shipment has no break of its own.


def best_break(
    tariff: Tariff,
    base: RateBase,
    rows: list[LaneRow],
    classes: list[str],
    weights: list[int],
    weight: int,
    discounts: Sequence[DiscountRow],
) -> Priced:
    """A shipment is billed at its own break, or as if it weighed enough for a heavier one, whichever costs less.

    Each item has a row, a class and one of `weights`. `weight` is their sum, or the chargeable weight.
    """
    minimum = base_charge = 0
    scales: list[Scale] = []
    for row in rows:
        breaks = row.breaks.ascending()
        if base.factors and (freight_class := classes[len(scales)]) != row.freight_class:
            scales.append(factored(breaks, base.factors[freight_class], tariff.digits))
        else:
            scales.append(breaks)
        minimum = row.minimum if row.minimum > minimum else minimum
        base_charge = row.base_charge if row.base_charge > base_charge else base_charge
    charges = _charges(tariff, weight, weights, scales)
    if not tariff.has_deficit_weight:
        del charges[:-1]
    # Of equal costs, the lightest break wins.
    if discounts:
        best = _cheapest(charges, base_charge, minimum, discounts)
    else:
        best = _priced(min(charges), base_charge, minimum, None)
    best.scales, best.base_charge = scales, base_charge
    if best.rated_weight > weight >= scales[0][0].weight:
        best.saving = _priced(charges[-1], base_charge, minimum, _terms_at(charges[-1], discounts)).net - best.net
    return best


def _cheapest(charges: list[Charge], base_charge: int, minimum: int, discounts: Sequence[DiscountRow]) -> Priced:
    best = None
    for charge in reversed(charges):
        terms = _terms_at(charge, discounts)
        # On the same terms, only a lower charge can cost less.
        if best is None or terms is not best.terms or charge[0] < best.charge:
            offer = _priced(charge, base_charge, minimum, terms)
            if best is None or _cost(offer, base_charge) < _cost(best, base_charge):
                best = offer
    assert best
    return best


def _charges(tariff: Tariff, weight: int, weights: list[int], scales: list[Scale]) -> list[Charge]:
    """At each break, from the heaviest down to the shipment's own."""
    charges, index, is_one_item = [], len(scales[0]), len(weights) == 1
    bias, divisor = tariff.bias, tariff.divisor
    for step in reversed(scales[0]):
        index -= 1
        rated_weight = step.weight if step.weight > weight else weight
        if is_one_item:
            amount = (rated_weight * step.scaled_rate + bias) // divisor  # `charge_for`, without the call.
        else:
            # Each item pays its own rate, and the deficit pays the lowest of them.
            amount, deficit, lowest = 0, rated_weight, step.scaled_rate
            for item, scale in enumerate(scales):
                rate = scale[index].scaled_rate
                amount += (weights[item] * rate + bias) // divisor
                deficit -= weights[item]
                lowest = rate if rate < lowest else lowest
            amount += (deficit * lowest + bias) // divisor
        charges.append((amount, index, rated_weight))
        if rated_weight == weight:
            break
    return charges


def _terms_at(charge: Charge, discounts: Sequence[DiscountRow]) -> DiscountRow | None:
    for terms in discounts:
        if terms.from_weight <= charge[2]:
            return terms
    return None


def _priced(at_break: Charge, base_charge: int, minimum: int, terms: DiscountRow | None) -> Priced:
    charge, index, rated_weight = at_break
    linehaul = charge + base_charge if charge + base_charge > minimum else minimum
    if terms is None:
        return Priced(index, rated_weight, charge, linehaul, None, 0, linehaul)
    discount = percent_of(linehaul, terms.percent)
    net = max(linehaul - discount, terms.absolute_minimum)
    return Priced(index, rated_weight, charge, linehaul, terms, discount, net)


def _cost(offer: Priced, base_charge: int) -> tuple[int, int | Decimal]:
    """The net and, where minimums make nets equal, the charge less its unrounded discount."""
    return offer.net, (offer.charge + base_charge) * (100 - (offer.terms.percent if offer.terms else 0))
