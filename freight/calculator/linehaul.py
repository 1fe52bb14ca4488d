"""The charge by weight: breaks, deficit weight, minimums and discounts."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from freight.calculator.classes import FactoredBreak, factored
from freight.calculator.rates import DiscountRow, LaneRow, RateBase, Tariff
from rating.core.breaks import Break
from rating.core.money import percent_of

ItemBreaks = Sequence[Break | FactoredBreak]  # One item's rates, the lightest break first.


class WeightCharge(Struct, order=True, gc=False):
    """The charge by weight at one break. These sort by amount, and then the lighter break comes first."""

    amount: int
    break_index: int
    rated_weight: int


class PricedBreak(Struct, gc=False):
    """The shipment billed at one break."""

    break_index: int
    rated_weight: int
    charge: int  # By weight alone.
    linehaul: int  # The charge plus the base charge, and at least the minimum.
    discount_row: DiscountRow | None
    discount: int
    net: int
    item_breaks: Sequence[ItemBreaks] = ()
    base_charge: int = 0
    saving: int | None = None  # What deficit weight took off the net. None if no break is as light as the shipment.


def best_break(
    tariff: Tariff,
    base: RateBase,
    rows: list[LaneRow],
    classes: list[str],
    weights: list[int],
    weight: int,
    discounts: Sequence[DiscountRow],
) -> PricedBreak:
    """Bills a shipment at its own break, or as if it weighed enough for a heavier one, whichever has the lowest net.

    Each item has a row, a class and one of `weights`. `weight` is their sum, or the chargeable weight.
    """
    minimum = base_charge = 0
    item_breaks: list[ItemBreaks] = []
    for row in rows:
        item = len(item_breaks)
        breaks = row.breaks.ascending()
        if base.factors and classes[item] != row.freight_class:
            item_breaks.append(factored(breaks, base.factors[classes[item]], tariff.digits))
        else:
            item_breaks.append(breaks)
        if row.minimum > minimum:
            minimum = row.minimum
        if row.base_charge > base_charge:
            base_charge = row.base_charge

    charges = _weight_charges(tariff, weight, weights, item_breaks)
    at_own_break = charges[-1]
    if not tariff.has_deficit_weight:
        charges = [at_own_break]
    if discounts:
        best = _lowest_net(charges, base_charge, minimum, discounts)
    else:
        best = _priced(min(charges), base_charge, minimum, None)
    best.item_breaks = item_breaks
    best.base_charge = base_charge

    has_own_break = at_own_break.rated_weight == weight
    if has_own_break and best.rated_weight > weight:
        without_deficit = _priced(at_own_break, base_charge, minimum, _discount_row(at_own_break, discounts))
        best.saving = without_deficit.net - best.net
    return best


def _weight_charges(
    tariff: Tariff, weight: int, weights: list[int], item_breaks: list[ItemBreaks]
) -> list[WeightCharge]:
    """Gives the charge at each break, from the heaviest down to the shipment's own."""
    # The arithmetic of `Tariff.charge_for` is written out here, because calls in this loop slow down every quote.
    rounding_offset = tariff.rounding_offset
    rate_divisor = tariff.rate_divisor
    charges = []
    is_lone_item = len(weights) == 1
    index = len(item_breaks[0])
    for weight_break in reversed(item_breaks[0]):
        index -= 1
        rated_weight = weight_break.weight if weight_break.weight > weight else weight
        if is_lone_item:
            # A lone item is rounded once, at the full rated weight.
            amount = (rated_weight * weight_break.scaled_rate + rounding_offset) // rate_divisor
        else:
            # Each item pays its own rate, and the missing weight pays the lowest of those rates. Each is rounded.
            amount = 0
            missing_weight = rated_weight
            lowest_rate = weight_break.scaled_rate
            for item, breaks in enumerate(item_breaks):
                rate = breaks[index].scaled_rate
                amount += (weights[item] * rate + rounding_offset) // rate_divisor
                missing_weight -= weights[item]
                if rate < lowest_rate:
                    lowest_rate = rate
            amount += (missing_weight * lowest_rate + rounding_offset) // rate_divisor
        charges.append(WeightCharge(amount, index, rated_weight))
        if rated_weight == weight:
            break
    return charges


def _lowest_net(
    charges: list[WeightCharge], base_charge: int, minimum: int, discounts: Sequence[DiscountRow]
) -> PricedBreak:
    """Between equal nets the lower charge less its unrounded discount wins, and then the lighter break."""
    best = None
    for charge in reversed(charges):
        row = _discount_row(charge, discounts)
        if best is not None and row is best.discount_row and charge.amount >= best.charge:
            continue  # With the same discount, only a lower charge can cost less.
        priced = _priced(charge, base_charge, minimum, row)
        if best is None or priced.net < best.net:
            best = priced
        elif priced.net == best.net:
            best = min(best, priced, key=lambda each: _less_unrounded_discount(each, base_charge))
    assert best
    return best


def _discount_row(charge: WeightCharge, discounts: Sequence[DiscountRow]) -> DiscountRow | None:
    """The discounts come best first, so the first whose `from_weight` the rated weight reaches applies."""
    for row in discounts:
        if row.from_weight <= charge.rated_weight:
            return row
    return None


def _priced(charge: WeightCharge, base_charge: int, minimum: int, row: DiscountRow | None) -> PricedBreak:
    """Takes a charge by weight through steps 5 and 6: the minimum, and then the discount of `row`."""
    linehaul = charge.amount + base_charge
    if linehaul < minimum:
        linehaul = minimum
    if row is None:
        discount = 0
        net = linehaul
    else:
        discount = percent_of(linehaul, row.percent)
        net = linehaul - discount
        if net < row.absolute_minimum:
            net = row.absolute_minimum
    return PricedBreak(charge.break_index, charge.rated_weight, charge.amount, linehaul, row, discount, net)


def _less_unrounded_discount(priced: PricedBreak, base_charge: int) -> int | Decimal:
    """The result is in hundredths of a minor unit, and serves only to break a tie."""
    percent = priced.discount_row.percent if priced.discount_row else 0
    return (priced.charge + base_charge) * (100 - percent)
