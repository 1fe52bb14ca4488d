"""The charge by weight: breaks, deficit weight, minimums and discounts."""

from collections.abc import Sequence
from decimal import Decimal
from operator import mul
from typing import Any

from msgspec import Struct

from freight.calculator.rates import EVERYONE, Break, DiscountRow, LaneRow, Tariff
from rating.core.money import format_money, format_number, percent_of
from rating.core.quotes import Line


class Priced(Struct, gc=False):
    """The shipment at the break that wins."""

    index: int
    rated_weight: int
    charge: int
    linehaul: int
    discount: int
    net: int
    terms: DiscountRow | None
    scales: list[list[Break]]  # Each item's rates.
    saving: int | None  # In net, against the shipment's own break. None if it is too light to have one.


def fitting_discounts(tariff: Tariff, customer: str, origin: str, destination: str) -> list[DiscountRow]:
    """In the order in which they apply: the first whose weight is reached."""
    ranked = [
        ((owner == EVERYONE, start_rank, end_rank, -row.from_weight), row)
        for owner in {customer, EVERYONE}
        if (routes := tariff.discounts.get(owner))
        for start_rank, end_rank, start, end in routes.between(origin, destination, tariff.zones)
        for row in routes[start][end]
    ]
    return [row for _, row in sorted(ranked, key=lambda entry: entry[0])]


def best_break(tariff: Tariff, pounds: list[int], rows: list[LaneRow], discounts: Sequence[DiscountRow]) -> Priced:
    """Prices the items at their own break and at every heavier one."""
    bias, divisor, weight, minimum, scales = tariff.bias, tariff.divisor, sum(pounds), 0, []
    for row in rows:
        scales.append([*map(tariff.read_break, row.breaks.split())])
        if row.minimum > minimum:
            minimum = row.minimum
    index, is_alone = len(scales[0]), len(pounds) == 1
    lowest: Any = None
    # From the heaviest down to the shipment's own, so that of equals the last one, which is kept, is the lightest.
    for step in reversed(scales[0]):
        index -= 1
        is_own = step.weight <= weight
        rated = weight if is_own else step.weight
        if is_alone:
            charge = (rated * step.rate + bias) // divisor
        else:
            rates = [scale[index].rate for scale in scales]
            charge = ((rated - weight) * min(rates) + bias) // divisor
            for product in map(mul, pounds, rates):
                charge += (product + bias) // divisor
        # With no discounts, the lowest charge also has the lowest net.
        standing = _discounted(discounts, rated, charge, minimum) if discounts else charge
        if lowest is None or standing <= lowest:
            lowest, best = standing, (index, rated, charge)
        if is_own:
            break
    own_net = standing[0] if isinstance(standing, tuple) else charge if charge > minimum else minimum
    index, rated, charge = best
    linehaul = net = charge if charge > minimum else minimum
    terms, discount = None, 0
    if discounts and (terms := _terms(discounts, rated)):
        discount, net = percent_of(linehaul, terms.percent), lowest[0]
    return Priced(index, rated, charge, linehaul, discount, net, terms, scales, own_net - net if is_own else None)


def _terms(discounts: Sequence[DiscountRow], rated_weight: int) -> DiscountRow | None:
    for terms in discounts:
        if terms.from_weight <= rated_weight:
            return terms
    return None


def _discounted(
    discounts: Sequence[DiscountRow], rated_weight: int, charge: int, minimum: int
) -> tuple[int, int | Decimal]:
    """What breaks compete on: the net, and then the charge less its unrounded discount."""
    linehaul = max(charge, minimum)
    if (terms := _terms(discounts, rated_weight)) is None:
        return linehaul, charge
    net = max(linehaul - percent_of(linehaul, terms.percent), terms.absolute_minimum)
    return net, charge * (100 - terms.percent) / 100


def explain(
    tariff: Tariff, priced: Priced, lane: str, pounds: list[int], rows: list[LaneRow], lines: list[Line]
) -> None:
    """Adds lines that come to the net."""
    deficit = priced.charge
    for index, row in enumerate(rows):
        rate, of_class = priced.scales[index][priced.index], row.freight_class and f" of class {row.freight_class}"
        amount = (pounds[index] * rate.rate + tariff.bias) // tariff.divisor
        deficit -= amount
        lines.append(Line("weight", f"{pounds[index]:,} lb{of_class} at {rate.shown}/cwt", amount, _source(lane, row)))
    if priced.rated_weight > (weight := sum(pounds)):
        rates = [scale[priced.index].rate for scale in priced.scales]
        label = f"{weight:,} lb billed as {priced.rated_weight:,} lb, {_why_heavier(priced, tariff.digits)}"
        lines.append(Line("deficit", label, deficit, _source(lane, rows[rates.index(min(rates))])))
    if priced.linehaul > priced.charge:
        row = next(row for row in rows if row.minimum == priced.linehaul)
        label = f"Raised to the lane's minimum of {format_money(row.minimum, tariff.digits)}"
        lines.append(Line("minimum", label, priced.linehaul - priced.charge, _source(lane, row)))
    if terms := priced.terms:
        whose = terms.customer and f" for {terms.customer}"
        reach = f" from {terms.from_weight:,} lb" if terms.from_weight else ""
        label = f"{format_number(terms.percent)}% discount{whose}{reach}"
        lines.append(Line("discount", label, -priced.discount, terms.source))
        if raised := priced.net - (priced.linehaul - priced.discount):
            label = f"Raised to the absolute minimum of {format_money(priced.net, tariff.digits)}"
            lines.append(Line("absolute_minimum", label, raised, terms.source))


def _why_heavier(priced: Priced, digits: int) -> str:
    if priced.saving is None:
        return "the cheapest break, as the lane has none this light"
    if not priced.saving:
        return "which is cheaper by weight, though the net is the same"
    return f"which is {format_money(priced.saving, digits)} cheaper{' after the discount' if priced.terms else ''}"


def _source(lane: str, row: LaneRow) -> str:
    return f"lanes:{lane}/{row.freight_class}" if row.freight_class else f"lanes:{lane}"
