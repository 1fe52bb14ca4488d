"""Cubic and linear-foot rules: a bulky shipment is rated again by the room that it takes, and pays the higher net."""

from collections.abc import Iterable, Sequence
from math import ceil

from freight.calculator.lanes import find_lane
from freight.calculator.linehaul import PricedBreak, best_break
from freight.calculator.rates import EVERYONE, CapacityRow, DiscountRow, Exact, RateBase, Tariff
from freight.calculator.shipment import Shipment
from freight.calculator.size import is_measured, lacks_floor_area, length_of, space_of, volume_of
from freight.calculator.types import FreightLine, Lines
from freight.calculator.units import format_measure
from rating.core.money import format_money
from rating.core.problems import Refusal


def rules_for(tariff: Tariff, customer: str) -> Iterable[CapacityRow]:
    """A customer's rule replaces everyone's rule of the same name."""
    rules = tariff.capacity.get(EVERYONE, {})
    if customer and customer in tariff.capacity:
        rules = rules | tariff.capacity[customer]
    return rules.values()


def add_capacity(
    tariff: Tariff,
    base: RateBase,
    shipment: Shipment,
    weight: int,
    net: int,
    discounts: Sequence[DiscountRow],
    lines: Lines,
) -> int:
    """Tries each rule, and returns the difference between the highest net and `net`. It is 0 if none is higher."""
    length = length_of(tariff, shipment)
    highest_net = net
    line = None
    for rule in rules_for(tariff, shipment.customer):
        volume = _bulky_volume(tariff, shipment, rule, weight, length)
        if volume is None:
            continue
        rule_weight = ceil(max(weight, volume * rule.weight_per_volume, length * rule.weight_per_length))
        again = _rate_again(tariff, base, shipment, rule, rule_weight, discounts if rule.is_discounted else ())
        if again.net > highest_net:
            highest_net = again.net
            if lines is not None:
                label = _label(tariff, rule, volume, length, again)
                line = FreightLine("capacity", label, highest_net - net, rule.source)
    if line and lines is not None:
        lines.append(line)
    return highest_net - net


def _bulky_volume(tariff: Tariff, shipment: Shipment, rule: CapacityRow, weight: int, length: Exact) -> Exact | None:
    """The volume as the rule counts it, or None if the rule does not apply."""
    if rule.from_length and length < rule.from_length:
        return None
    # Volume and density are compared in cubic inches or cm, by multiplying, because fractions are slow.
    space = space_of(shipment, rule.tall_from, rule.tall_as)
    space_per_volume = tariff.units.sides_per_length**3
    if rule.from_volume and space < rule.from_volume * space_per_volume:
        return None
    if rule.below_density and weight * space_per_volume >= rule.below_density * space:
        return None
    return volume_of(tariff, space)


def _rate_again(
    tariff: Tariff,
    base: RateBase,
    shipment: Shipment,
    rule: CapacityRow,
    weight: int,
    discounts: Sequence[DiscountRow],
) -> PricedBreak:
    classes = [rule.freight_class]
    try:
        _, rows = find_lane(base, shipment, classes, weight)
    except Refusal as refusal:
        lacking = f"class {rule.freight_class}" if rule.freight_class else "any class"
        detail = f"The capacity rule '{rule.name}' applies, but no lane that fits has a rate for {lacking}."
        raise Refusal("no_rate", detail, **refusal.extra) from None
    return best_break(tariff, base, rows, classes, [weight], weight, discounts)


def _label(tariff: Tariff, rule: CapacityRow, volume: Exact, length: Exact, again: PricedBreak) -> str:
    units = tariff.units
    room = []
    if _goes_by_volume(rule):
        room.append(f"{format_measure(volume)} {units.volume}")
    if _goes_by_length(rule):
        room.append(f"{format_measure(length)} {units.length} of the trailer")
    what = " and ".join(room) or "the shipment"
    of_class = f" of class {rule.freight_class}" if rule.freight_class else ""
    after_discount = " after the discount" if again.discount_row else ""
    return (
        f"Capacity rule '{rule.name}': {what} rated as {again.rated_weight:,} {units.weight}{of_class}, "
        f"for {format_money(again.net, tariff.digits)}{after_discount}"
    )


def _goes_by_volume(rule: CapacityRow) -> bool:
    return bool(rule.from_volume or rule.below_density or rule.weight_per_volume)


def _goes_by_length(rule: CapacityRow) -> bool:
    return bool(rule.from_length or rule.weight_per_length)


def unjudged_rules(tariff: Tariff, shipment: Shipment) -> list[str]:
    """A notice for each rule that needs dimensions which the request lacks."""
    if all(map(is_measured, shipment.items)):
        return []
    notices = []
    for rule in rules_for(tariff, shipment.customer):
        if _goes_by_volume(rule) or (_goes_by_length(rule) and lacks_floor_area(shipment)):
            lack = "could not be judged without all dimensions, so the bill may be higher."
            notices.append(f"The capacity rule '{rule.name}' {lack}")
    return notices
