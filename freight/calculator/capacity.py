"""Cubic and linear-foot rules: a bulky shipment is rated again by the room that it takes, and pays the higher net."""

from collections.abc import Iterable, Sequence
from math import ceil

from freight.calculator.lanes import find_lane
from freight.calculator.linehaul import Priced, best_break
from freight.calculator.rates import EVERYONE, CapacityRule, DiscountRow, Exact, RateBase, Tariff
from freight.calculator.shipment import Shipment
from freight.calculator.size import is_measured, lacks_floor_area, length_of, space_of, volume_of
from freight.calculator.types import FreightLine, Lines
from freight.calculator.units import format_measure
from rating.core.money import format_money
from rating.core.problems import Refusal


def rules_for(tariff: Tariff, customer: str) -> Iterable[CapacityRule]:
    general = tariff.capacity.get(EVERYONE, {})
    return (general | tariff.capacity[customer] if customer and customer in tariff.capacity else general).values()


def add_capacity(
    tariff: Tariff,
    base: RateBase,
    shipment: Shipment,
    weight: int,
    net: int,
    discounts: Sequence[DiscountRow],
    lines: Lines,
) -> int:
    """What the dearest rule that applies adds to the net, if any does."""
    length, added, dearest = length_of(tariff, shipment), 0, None
    for rule in rules_for(tariff, shipment.customer):
        if (volume := _bulky_volume(tariff, shipment, rule, weight, length)) is not None:
            bulk = ceil(max(weight, volume * rule.weight_per_volume, length * rule.weight_per_length))
            again = _rate_again(tariff, base, shipment, rule, bulk, discounts if rule.is_discounted else ())
            if again.net - net > added:
                added, dearest = again.net - net, (rule, volume, again)
    if dearest and lines is not None:
        rule, volume, again = dearest
        lines.append(FreightLine("capacity", _label(tariff, rule, volume, length, again), added, rule.source))
    return added


def _bulky_volume(tariff: Tariff, shipment: Shipment, rule: CapacityRule, weight: int, length: Exact) -> Exact | None:
    """The volume as the rule counts it, or None if the rule does not apply."""
    if rule.from_length and length < rule.from_length:
        return None
    space, cube = space_of(shipment, rule.tall_from, rule.tall_as), tariff.units.sides_per_length**3
    if rule.from_volume and space < rule.from_volume * cube:
        return None
    if rule.below_density and weight * cube >= rule.below_density * space:
        return None
    return volume_of(tariff, space)


def _rate_again(
    tariff: Tariff,
    base: RateBase,
    shipment: Shipment,
    rule: CapacityRule,
    weight: int,
    discounts: Sequence[DiscountRow],
) -> Priced:
    classes = [rule.freight_class]
    try:
        _, rows = find_lane(base, shipment, classes, weight)
    except Refusal as refusal:
        lacking = f"class {rule.freight_class}" if rule.freight_class else "any class"
        detail = f"The capacity rule '{rule.name}' applies, but no lane that fits has a rate for {lacking}."
        raise Refusal("no_rate", detail, **refusal.extra) from None
    return best_break(tariff, base, rows, classes, [weight], weight, discounts)


def _label(tariff: Tariff, rule: CapacityRule, volume: Exact, length: Exact, again: Priced) -> str:
    units, room = tariff.units, []
    if _goes_by_volume(rule):
        room.append(f"{format_measure(volume)} {units.volume}")
    if _goes_by_length(rule):
        room.append(f"{format_measure(length)} {units.length} of the trailer")
    of_class = rule.freight_class and f" of class {rule.freight_class}"
    return (
        f"Capacity rule '{rule.name}': {' and '.join(room) or 'the shipment'} rated as {again.rated_weight:,} "
        f"{units.weight}{of_class}, for {format_money(again.net, tariff.digits)}"
        f"{' after the discount' if again.terms else ''}"
    )


def _goes_by_volume(rule: CapacityRule) -> bool:
    return bool(rule.from_volume or rule.below_density or rule.weight_per_volume)


def _goes_by_length(rule: CapacityRule) -> bool:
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
