"""The charge by weight: breaks, deficit weight, minimums and discounts."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from freight.calculator.tariff import EVERYONE, Break, DiscountRow, LaneRow, Tariff
from rating.money import format_money, format_number, percent_of
from rating.quotes import Line


class Priced(Struct, gc=False):
    """The shipment at the break that wins."""

    index: int
    rated_weight: int
    charge: int
    linehaul: int
    discount: int
    net: int
    terms: DiscountRow | None
    rates: list[Break]  # One for each item.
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
        scales.append(list(map(tariff.read_break, row.breaks.split())))
        if row.minimum > minimum:
            minimum = row.minimum
    breaks, best, terms, discount = scales[0], None, None, 0
    index = len(breaks)
    # From the heaviest down to the shipment's own, so that of equals the last one, which is kept, is the lightest.
    for step in reversed(breaks):
        index -= 1
        rated = step.weight if step.weight > weight else weight
        if len(pounds) == 1:
            charge = (rated * step.rate + bias) // divisor
        else:
            rates = [scale[index].rate for scale in scales]
            parts = zip((*pounds, rated - weight), (*rates, min(rates)), strict=True)
            charge = sum([(part * rate + bias) // divisor for part, rate in parts])
        linehaul = net = charge if charge > minimum else minimum
        unrounded: int | Decimal = charge
        if discounts:
            terms, discount, net, unrounded = _discounted(discounts, rated, charge, linehaul)
        if best is None or net < best[0] or (net == best[0] and unrounded <= best[1]):
            best = net, unrounded, index, rated, charge, linehaul, discount, terms
        if step.weight <= weight:
            break
    assert best
    lowest, _, index, rated, charge, linehaul, discount, terms = best
    saving = net - lowest if step.weight <= weight else None
    return Priced(index, rated, charge, linehaul, discount, lowest, terms, [scale[index] for scale in scales], saving)


def _discounted(
    discounts: Sequence[DiscountRow], rated_weight: int, charge: int, linehaul: int
) -> tuple[DiscountRow | None, int, int, int | Decimal]:
    """The row that applies, its discount, the net, and the charge less its unrounded discount."""
    for terms in discounts:
        if terms.from_weight <= rated_weight:
            discount = percent_of(linehaul, terms.percent)
            net = max(linehaul - discount, terms.absolute_minimum)
            return terms, discount, net, charge * (100 - terms.percent) / 100
    return None, 0, linehaul, charge


def explain(
    tariff: Tariff, priced: Priced, lane: str, pounds: list[int], rows: list[LaneRow], lines: list[Line]
) -> None:
    """Adds lines that come to the net."""
    deficit = priced.charge
    for index, row in enumerate(rows):
        rate, of_class = priced.rates[index], row.freight_class and f" of class {row.freight_class}"
        amount = (pounds[index] * rate.rate + tariff.bias) // tariff.divisor
        deficit -= amount
        lines.append(Line("weight", f"{pounds[index]:,} lb{of_class} at {rate.shown}/cwt", amount, _source(lane, row)))
    if priced.rated_weight > (weight := sum(pounds)):
        rates = [step.rate for step in priced.rates]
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
