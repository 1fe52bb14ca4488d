"""The charge by weight: breaks, deficit weight, minimums and discounts."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from freight.calculator.rates import EVERYONE, DiscountRow, LaneRow, Tariff
from rating.core.breaks import Break, format_rate
from rating.core.money import format_money, format_number, percent_of
from rating.core.quotes import Line

Charge = tuple[int, int, int]  # The amount, the break's index, and the weight that is billed there.


class Priced(Struct, gc=False):
    """The shipment billed at one break."""

    index: int  # Among the lane's breaks.
    rated_weight: int
    charge: int  # By weight alone.
    linehaul: int  # The charge, or the minimum.
    terms: DiscountRow | None
    discount: int
    net: int
    scales: Sequence[list[Break]] = ()  # Each item's rates.
    saving: int | None = None  # By a heavier break, in net. None if the shipment has no break of its own.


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
    """A shipment is billed at its own break, or as if it weighed enough for a heavier one, whichever costs less."""
    minimum, scales = 0, []
    for row in rows:
        scales.append(row.breaks.ascending())
        minimum = row.minimum if row.minimum > minimum else minimum
    weight = sum(pounds)
    charges = _charges(tariff, weight, pounds, scales)
    # Of equal costs, the lightest break wins.
    if discounts:
        best = min([_priced(charge, minimum, discounts) for charge in reversed(charges)], key=_cost)
    else:
        best = _priced(min(charges), minimum, discounts)
    best.scales = scales
    if best.rated_weight > weight >= scales[0][0].weight:
        best.saving = _priced(charges[-1], minimum, discounts).net - best.net
    return best


def _charges(tariff: Tariff, weight: int, pounds: list[int], scales: list[list[Break]]) -> list[Charge]:
    """At each break, from the heaviest down to the shipment's own."""
    charges, index, is_one_item = [], len(scales[0]), len(pounds) == 1
    bias, divisor = tariff.bias, tariff.divisor
    for step in reversed(scales[0]):
        index -= 1
        rated_weight = step.weight if step.weight > weight else weight
        if is_one_item:
            amount = (rated_weight * step.scaled_rate + bias) // divisor  # `charge_for`, without the call.
        else:
            # Each item pays its own rate, and the deficit pays the lowest of them.
            rates = [scale[index].scaled_rate for scale in scales]
            amount = sum(map(tariff.charge_for, pounds, rates)) + tariff.charge_for(rated_weight - weight, min(rates))
        charges.append((amount, index, rated_weight))
        if step.weight <= weight:
            break
    return charges


def _priced(at_break: Charge, minimum: int, discounts: Sequence[DiscountRow]) -> Priced:
    charge, index, rated_weight = at_break
    linehaul = charge if charge > minimum else minimum
    for terms in discounts:
        if terms.from_weight <= rated_weight:
            discount = percent_of(linehaul, terms.percent)
            net = max(linehaul - discount, terms.absolute_minimum)
            return Priced(index, rated_weight, charge, linehaul, terms, discount, net)
    return Priced(index, rated_weight, charge, linehaul, None, 0, linehaul)


def _cost(offer: Priced) -> tuple[int, int | Decimal]:
    """The net and, where minimums make nets equal, the charge less its unrounded discount."""
    return offer.net, offer.charge * (100 - (offer.terms.percent if offer.terms else 0))


def explain(
    tariff: Tariff, priced: Priced, lane: str, pounds: list[int], rows: list[LaneRow], lines: list[Line]
) -> None:
    """Adds lines that come to the net."""
    deficit, weight = priced.charge, 0
    for item, row in enumerate(rows):
        step, of_class = priced.scales[item][priced.index], row.freight_class and f" of class {row.freight_class}"
        amount = tariff.charge_for(pounds[item], step.scaled_rate)
        deficit, weight = deficit - amount, weight + pounds[item]
        label = f"{pounds[item]:,} lb{of_class} at {format_rate(step.scaled_rate, tariff.digits)}/cwt"
        lines.append(Line("weight", label, amount, _source(lane, row)))
    if priced.rated_weight > weight:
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
