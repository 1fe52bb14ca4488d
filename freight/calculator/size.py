"""The room that a shipment takes, and the weight that it is charged at for it."""

from fractions import Fraction

from msgspec import Struct

from freight.calculator.rates import Exact, SizeRules, Tariff
from freight.calculator.shipment import Item, Shipment
from freight.calculator.units import divide_up, exact, format_measure
from rating.core.problems import Refusal


class Chargeable(Struct, gc=False):
    weight: int
    reason: str


def is_measured(item: Item) -> bool:
    return bool(item.length and item.width and item.height)


def space_of(shipment: Shipment, tall_from: Exact | None = None, tall_as: Exact | None = None) -> Exact:
    """The cubic inches or cm of the items that have dimensions. Unlike the volume, it is seldom a fraction."""
    space: Exact = 0
    for item in shipment.items:
        if item.length and item.width and item.height:
            height = exact(item.height)
            if tall_as and height < tall_as:
                is_tall = tall_from and height > tall_from
                if is_tall or not item.stackable:
                    height = tall_as
            space += exact(item.length) * exact(item.width) * height * item.pieces
    return space


def volume_of(tariff: Tariff, space: Exact) -> Fraction:
    """Turns cubic inches into cubic feet, or cubic cm into cubic metres."""
    return Fraction(space, tariff.units.sides_per_length**3)


def length_of(tariff: Tariff, shipment: Shipment) -> Exact:
    """The feet or metres of a trailer: `linear_length`, or what the unstackable pieces cover if that is more."""
    floor_area: Exact = 0
    for item in shipment.items:
        if not item.stackable and item.length and item.width:
            floor_area += exact(item.length) * exact(item.width) * item.pieces
    by_floor = Fraction(floor_area, tariff.trailer_width * tariff.units.sides_per_length) if floor_area else 0
    return max(by_floor, exact(shipment.linear_length)) if shipment.linear_length else by_floor


def chargeable_weight(tariff: Tariff, rules: SizeRules, shipment: Shipment) -> Chargeable | None:
    """The greatest of the actual weight, the weight by volume and the weight by length, up to a whole `weight_step`.

    Returns None if that is the actual weight.
    """
    units = tariff.units
    weight: Exact = shipment.weight
    reasons: list[str] = []
    if rules.weight_per_volume:
        _require_dimensions(shipment)
        volume = volume_of(tariff, space_of(shipment))
        by_volume = volume * rules.weight_per_volume
        if by_volume > weight:
            weight = by_volume
            reasons = [f"for {format_measure(volume)} {units.volume}"]
    length = length_of(tariff, shipment)
    by_length = length * rules.weight_per_length
    if by_length > weight:
        weight = by_length
        reasons = [f"for {format_measure(length)} {units.length} of the trailer"]
    if rules.weight_step > 1:
        reasons.append(f"in steps of {rules.weight_step:,} {units.weight}")
    stepped = divide_up(weight, rules.weight_step) * rules.weight_step
    return Chargeable(stepped, " and ".join(reasons)) if stepped > shipment.weight else None


def _require_dimensions(shipment: Shipment) -> None:
    for number, item in enumerate(shipment.items, 1):
        if not is_measured(item):
            detail = f"This book charges by volume, so item {number} needs its length, width and height."
            raise Refusal("dimensions_required", detail)


def lacks_floor_area(shipment: Shipment) -> bool:
    """Whether the length is unknown, because an unstackable item has no dimensions and the request gives no length."""
    unmeasured = any(not item.stackable and not (item.length and item.width) for item in shipment.items)
    return unmeasured and not shipment.linear_length
