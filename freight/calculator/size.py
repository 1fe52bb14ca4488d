"""The room that a shipment takes, and the weight that it is charged at for it."""

from fractions import Fraction

from msgspec import Struct

from freight.calculator.rates import Exact, SizeRules, Tariff
from freight.calculator.shipment import Item, Shipment
from freight.calculator.units import exact, format_measure
from rating.core.problems import Refusal


class Chargeable(Struct, gc=False):
    weight: int
    reason: str


def is_measured(item: Item) -> bool:
    return bool(item.length and item.width and item.height)


def space_of(shipment: Shipment, tall_from: Exact | None = None, tall_as: Exact | None = None) -> Exact:
    """In cubic inches or cm, of the items that have dimensions. Unlike the volume, it is seldom a fraction."""
    space: Exact = 0
    for item in shipment.items:
        if item.length and item.width and item.height:
            height = exact(item.height)
            if tall_as and height < tall_as and (not item.stackable or (tall_from and height > tall_from)):
                height = tall_as
            space += exact(item.length) * exact(item.width) * height * item.pieces
    return space


def volume_of(tariff: Tariff, space: Exact) -> Fraction:
    """In cubic feet or metres."""
    return Fraction(space, tariff.units.sides_per_length**3)


def length_of(tariff: Tariff, shipment: Shipment) -> Exact:
    """In feet or metres of a trailer."""
    floor: Exact = 0
    for item in shipment.items:
        if not item.stackable and item.length and item.width:
            floor += exact(item.length) * exact(item.width) * item.pieces
    taken = floor and Fraction(floor, tariff.trailer_width * tariff.units.sides_per_length)
    return max(taken, exact(shipment.linear_length)) if shipment.linear_length else taken


def chargeable_weight(tariff: Tariff, rules: SizeRules, shipment: Shipment) -> Chargeable | None:
    """None if it is the shipment's own."""
    units = tariff.units
    weight: Exact = shipment.weight
    reasons: list[str] = []
    if rules.weight_per_volume:
        _require_dimensions(shipment)
        if (by_volume := (volume := volume_of(tariff, space_of(shipment))) * rules.weight_per_volume) > weight:
            weight, reasons = by_volume, [f"for {format_measure(volume)} {units.volume}"]
    if (by_length := (length := length_of(tariff, shipment)) * rules.weight_per_length) > weight:
        weight, reasons = by_length, [f"for {format_measure(length)} {units.length} of the trailer"]
    if rules.weight_step > 1:
        reasons.append(f"in steps of {rules.weight_step:,} {units.weight}")
    stepped = -(-weight // rules.weight_step) * rules.weight_step
    return Chargeable(stepped, " and ".join(reasons)) if stepped > shipment.weight else None


def _require_dimensions(shipment: Shipment) -> None:
    for number, item in enumerate(shipment.items, 1):
        if not is_measured(item):
            detail = f"This book charges by volume, so item {number} needs its length, width and height."
            raise Refusal("dimensions_required", detail)


def lacks_floor_area(shipment: Shipment) -> bool:
    """Whether its length cannot be told."""
    unmeasured = any(not item.stackable and not (item.length and item.width) for item in shipment.items)
    return unmeasured and not shipment.linear_length
