"""The lines that explain a charge by weight. They add up to its net."""

from freight.calculator.classes import FactoredBreak
from freight.calculator.linehaul import PricedBreak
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
    priced: PricedBreak,
    lines: list[FreightLine],
) -> None:
    digits = tariff.digits
    unit = tariff.units.weight
    index = priced.break_index
    for_added_weight = priced.charge  # This is what remains once each item has its line.
    for item, row in enumerate(rows):
        weight_break = priced.item_breaks[item][index]
        weight = shipment.weights[item]
        shown_class = row.freight_class
        if base.factors and isinstance(weight_break, FactoredBreak):
            shown_class = classes[item]
            lines.append(_factor_line(weight_break, shown_class, item + 1, base, digits))
        amount = tariff.charge_for(weight, weight_break.scaled_rate)
        for_added_weight -= amount
        of_class = f" of class {shown_class}" if shown_class else ""
        label = f"{weight:,} {unit}{of_class} at {format_rate(weight_break.scaled_rate, digits)}/{tariff.rate_unit}"
        lines.append(FreightLine("weight", label, amount, _source(lane, row), base.name, classes[item] or None))

    if priced.rated_weight > shipment.weight:
        rates = [breaks[index].scaled_rate for breaks in priced.item_breaks]
        lowest_rate = min(rates)
        source = _source(lane, rows[rates.index(lowest_rate)])
        weight = shipment.weight
        if chargeable:
            has_deficit = priced.rated_weight > chargeable.weight
            amount = tariff.charge_for(chargeable.weight - weight, lowest_rate) if has_deficit else for_added_weight
            label = f"{weight:,} {unit} charged as {chargeable.weight:,} {unit}, {chargeable.reason}"
            lines.append(FreightLine("chargeable_weight", label, amount, source, base.name))
            for_added_weight -= amount
            weight = chargeable.weight
        if priced.rated_weight > weight:
            label = f"{weight:,} {unit} billed as {priced.rated_weight:,} {unit}, {_why_heavier(priced, digits)}"
            lines.append(FreightLine("deficit", label, for_added_weight, source, base.name))

    if priced.base_charge:
        row = next(row for row in rows if row.base_charge == priced.base_charge)
        lines.append(FreightLine("base_charge", "Base charge", row.base_charge, _source(lane, row), base.name))
    up_to_minimum = priced.linehaul - priced.charge - priced.base_charge
    if up_to_minimum:
        row = next(row for row in rows if row.minimum == priced.linehaul)
        label = f"Raised to the lane's minimum of {format_money(row.minimum, digits)}"
        lines.append(FreightLine("minimum", label, up_to_minimum, _source(lane, row), base.name))
    if priced.discount_row:
        _explain_discount(tariff, priced, priced.discount_row, lines)


def _factor_line(factored: FactoredBreak, freight_class: str, number: int, base: RateBase, digits: int) -> FreightLine:
    factor, rate = format_number(factored.factor.factor), format_rate(factored.plain.scaled_rate, digits)
    label = f"Item {number}, of class {freight_class}, pays {factor} times the lane's {rate}"
    return FreightLine("class_factor", label, 0, factored.factor.source, base.name)


def _explain_discount(tariff: Tariff, priced: PricedBreak, row: DiscountRow, lines: list[FreightLine]) -> None:
    whose = f" for {row.customer}" if row.customer else ""
    from_weight = f" from {row.from_weight:,} {tariff.units.weight}" if row.from_weight else ""
    label = f"{format_number(row.percent)}% discount{whose}{from_weight}"
    lines.append(FreightLine("discount", label, -priced.discount, row.source))
    up_to_minimum = priced.net - (priced.linehaul - priced.discount)
    if up_to_minimum:
        label = f"Raised to the absolute minimum of {format_money(priced.net, tariff.digits)}"
        lines.append(FreightLine("absolute_minimum", label, up_to_minimum, row.source))


def _why_heavier(priced: PricedBreak, digits: int) -> str:
    if priced.saving is None:
        return "the cheapest break, as the lane has none this light"
    if not priced.saving:
        return "which is cheaper by weight, though the net is the same"
    after_discount = " after the discount" if priced.discount_row else ""
    return f"which is {format_money(priced.saving, digits)} cheaper{after_discount}"


def _source(lane: str, row: LaneRow) -> str:
    return f"lanes:{lane}/{row.freight_class}" if row.freight_class else f"lanes:{lane}"
