"""The net for carrying a shipment: by the lanes and the size rules, or by the pallet."""

from collections.abc import Sequence

from msgspec import Struct

from freight.calculator.capacity import add_capacity, unjudged_rules
from freight.calculator.classes import classify
from freight.calculator.explanation import explain
from freight.calculator.lanes import find_lane
from freight.calculator.linehaul import best_break
from freight.calculator.pallets import pallet_line, pallet_rate
from freight.calculator.rates import ANY_CLASS, DiscountRow, RateBase, Tariff
from freight.calculator.shipment import Shipment
from freight.calculator.size import chargeable_weight, lacks_floor_area
from freight.calculator.terms import fitting_terms
from freight.calculator.types import Lines
from rating.core.money import MAX_AMOUNT
from rating.core.problems import Refusal


class Carriage(Struct, gc=False):
    notices: list[str]
    weight: int  # The chargeable weight, which has no deficit weight in it.
    rated_weight: int
    break_index: int | None
    linehaul: int
    discount: int
    net: int


def by_lanes(tariff: Tariff, base: RateBase, shipment: Shipment, lines: Lines) -> Carriage:
    """Takes steps 1 to 6, from the class to the discount, and then tries the capacity rules."""
    classes: list[str] = []
    for item in shipment.items:
        if item.freight_class or item.length:
            classes.append(classify(tariff, shipment, item, len(classes) + 1, lines))
        else:
            classes.append(ANY_CLASS)
    chargeable = chargeable_weight(tariff, tariff.size_rules, shipment) if tariff.size_rules else None
    weight = chargeable.weight if chargeable else shipment.weight
    lane, rows = find_lane(base, shipment, classes, weight)
    discounts: Sequence[DiscountRow] = ()
    if tariff.discounts:
        discounts = fitting_terms(tariff.discounts, shipment, tariff.zones)
    priced = best_break(tariff, base, rows, classes, shipment.weights, weight, discounts)
    if priced.linehaul > MAX_AMOUNT:
        raise Refusal("amount_too_large", f"The linehaul is above the limit of {MAX_AMOUNT:,} minor units.")

    notices: list[str] = []
    if lines is not None:
        explain(tariff, base, shipment, lane, rows, classes, chargeable, priced, lines)
        if shipment.customer or tariff.capacity or tariff.size_rules:
            notices = _notices(tariff, shipment, priced.discount_row)
    net = priced.net
    if tariff.capacity:
        net += add_capacity(tariff, base, shipment, weight, net, discounts, lines)
    return Carriage(notices, weight, priced.rated_weight, priced.break_index, priced.linehaul, priced.discount, net)


def _notices(tariff: Tariff, shipment: Shipment, discount: DiscountRow | None) -> list[str]:
    notices = unjudged_rules(tariff, shipment) if tariff.capacity else []
    if tariff.size_rules and tariff.size_rules.weight_per_length and lacks_floor_area(shipment):
        notices.append("An item that cannot be stacked has no dimensions, so its room in the trailer is not charged.")
    if shipment.customer and shipment.customer in tariff.discounts and not (discount and discount.customer):
        notices.append("None of the customer's discounts fits this shipment, so it got general rates.")
    return notices


def by_pallets(tariff: Tariff, base: RateBase, shipment: Shipment, lines: Lines) -> Carriage:
    """A pallet rate's price is the net. What no pallet rate fits is rated by the lanes."""
    rate = pallet_rate(tariff, shipment)
    if rate is None:
        if not base.lanes:
            route = f"{shipment.origin} to {shipment.destination}"
            detail = f"No pallet rate fits this shipment from {route}, and the book has no lanes."
            raise Refusal("no_lane", f"{detail} Pallet rates need the packaging 'pallet' on every item.", subject=route)
        return by_lanes(tariff, base, shipment, lines)
    if tariff.takes_cheaper and _is_cheaper_by_lanes(tariff, base, shipment, rate.amount):
        return by_lanes(tariff, base, shipment, lines)
    if lines is not None:
        lines.append(pallet_line(rate, tariff.digits))
    return Carriage(
        notices=[],
        weight=shipment.weight,
        rated_weight=shipment.weight,
        break_index=None,
        linehaul=rate.amount,
        discount=0,
        net=rate.amount,
    )


def _is_cheaper_by_lanes(tariff: Tariff, base: RateBase, shipment: Shipment, amount: int) -> bool:
    try:
        return by_lanes(tariff, base, shipment, None).net < amount
    except Refusal:
        return False
