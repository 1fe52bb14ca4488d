"""A charge by weight as lines that come to its net."""

from freight.calculator.classes import FactoredBreak
from freight.calculator.linehaul import Priced
from freight.calculator.rates import DiscountRow, LaneRow, RateBase, Tariff
from freight.calculator.shipment import Shipment
from freight.calculator.size import Chargeable
from freight.calculator.types import FreightLine
from rating.core.breaks import format_rate
from rating.core.money import format_money, format_number


def explain(
    tariff: Tariff,
    base: RateBase,
    shipment: Shipment,
    lane: str,
    rows: list[LaneRow],
    classes: list[str],
    chargeable: Chargeable | None,
    priced: Priced,
    lines: list[FreightLine],
) -> None:
    rest, digits = priced.charge, tariff.digits
    for item, row in enumerate(rows):
        step, weight, shown_class = priced.scales[item][priced.index], shipment.weights[item], row.freight_class
        if base.factors and isinstance(step, FactoredBreak):
            lines.append(_factor_line(step, shown_class := classes[item], item + 1, base, digits))
        amount = (weight * step.scaled_rate + tariff.bias) // tariff.divisor
        rest -= amount
        label = (
            f"{weight:,} {tariff.units.weight}{shown_class and f' of class {shown_class}'} "
            f"at {format_rate(step.scaled_rate, digits)}/{tariff.rate_unit}"
        )
        lines.append(FreightLine("weight", label, amount, _source(lane, row), base.name, classes[item] or None))
    if priced.rated_weight > shipment.weight:
        rates = [scale[priced.index].scaled_rate for scale in priced.scales]
        source, weight, unit = _source(lane, rows[rates.index(min(rates))]), shipment.weight, tariff.units.weight
        if chargeable:
            has_deficit = priced.rated_weight > chargeable.weight
            amount = tariff.charge_for(chargeable.weight - weight, min(rates)) if has_deficit else rest
            label = f"{weight:,} {unit} charged as {chargeable.weight:,} {unit}, {chargeable.reason}"
            lines.append(FreightLine("chargeable_weight", label, amount, source, base.name))
            rest, weight = rest - amount, chargeable.weight
        if priced.rated_weight > weight:
            label = f"{weight:,} {unit} billed as {priced.rated_weight:,} {unit}, {_why_heavier(priced, digits)}"
            lines.append(FreightLine("deficit", label, rest, source, base.name))
    if priced.base_charge:
        row = next(row for row in rows if row.base_charge == priced.base_charge)
        lines.append(FreightLine("base_charge", "Base charge", row.base_charge, _source(lane, row), base.name))
    if raised := priced.linehaul - priced.charge - priced.base_charge:
        row = next(row for row in rows if row.minimum == priced.linehaul)
        label = f"Raised to the lane's minimum of {format_money(row.minimum, digits)}"
        lines.append(FreightLine("minimum", label, raised, _source(lane, row), base.name))
    if priced.terms:
        _explain_discount(tariff, priced, priced.terms, lines)


def _factor_line(step: FactoredBreak, freight_class: str, number: int, base: RateBase, digits: int) -> FreightLine:
    factor, rate = format_number(step.factor.factor), format_rate(step.plain.scaled_rate, digits)
    label = f"Item {number}, of class {freight_class}, pays {factor} times the lane's {rate}"
    return FreightLine("class_factor", label, 0, step.factor.source, base.name)


def _explain_discount(tariff: Tariff, priced: Priced, terms: DiscountRow, lines: list[FreightLine]) -> None:
    whose = terms.customer and f" for {terms.customer}"
    reach = f" from {terms.from_weight:,} {tariff.units.weight}" if terms.from_weight else ""
    label = f"{format_number(terms.percent)}% discount{whose}{reach}"
    lines.append(FreightLine("discount", label, -priced.discount, terms.source))
    if raised := priced.net - (priced.linehaul - priced.discount):
        label = f"Raised to the absolute minimum of {format_money(priced.net, tariff.digits)}"
        lines.append(FreightLine("absolute_minimum", label, raised, terms.source))


def _why_heavier(priced: Priced, digits: int) -> str:
    if priced.saving is None:
        return "the cheapest break, as the lane has none this light"
    if not priced.saving:
        return "which is cheaper by weight, though the net is the same"
    return f"which is {format_money(priced.saving, digits)} cheaper{' after the discount' if priced.terms else ''}"


def _source(lane: str, row: LaneRow) -> str:
    return f"lanes:{lane}/{row.freight_class}" if row.freight_class else f"lanes:{lane}"
