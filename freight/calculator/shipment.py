"""A request as one book rates it: in the book's units and with its places."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction

from msgspec import Struct

from freight.calculator.types import FreightItem, FreightRequest
from freight.calculator.units import Measure, Units


class ConvertedItem(Struct, gc=False):
    weight: Fraction
    length: Fraction | None
    width: Fraction | None
    height: Fraction | None
    freight_class: Decimal | None
    pieces: int
    stackable: bool
    packaging: str | None


Item = FreightItem | ConvertedItem


class Shipment(Struct, gc=False):
    origin: str
    destination: str
    customer: str  # Folded.
    day: date
    items: Sequence[Item]
    linear_length: Measure | None
    weights: list[int]  # Each item's, rounded up.
    weight: int  # Their sum.


def converted(request: FreightRequest, given: Units, wanted: Units) -> tuple[list[ConvertedItem], Fraction | None]:
    """Converts the request's items and its linear length to the book's units, with no rounding."""
    weight_ratio = given.kilograms / wanted.kilograms
    side_ratio = given.centimetres / wanted.centimetres
    length_ratio = side_ratio * given.sides_per_length / wanted.sides_per_length

    def times(measure: Decimal | None, ratio: Fraction) -> Fraction | None:
        return Fraction(measure) * ratio if measure else None

    items = [
        ConvertedItem(
            Fraction(item.weight) * weight_ratio,
            times(item.length, side_ratio),
            times(item.width, side_ratio),
            times(item.height, side_ratio),
            item.freight_class,
            item.pieces,
            item.stackable,
            item.packaging,
        )
        for item in request.items
    ]
    return items, times(request.linear_length, length_ratio)
