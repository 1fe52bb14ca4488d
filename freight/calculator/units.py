"""Pounds and inches, or kilograms and centimetres, and exact conversion between them."""

from decimal import Decimal
from fractions import Fraction

from msgspec import Struct

from rating.core.money import format_number

Measure = Decimal | Fraction | int


class Units(Struct, frozen=True):
    name: str
    weight: str
    side: str  # Of a piece.
    length: str  # Of a trailer's floor.
    volume: str
    density: str
    sides_per_length: int
    kilograms: Fraction  # In its unit of weight.
    centimetres: Fraction  # In its unit of a side.

    def name_of(self, weight: int) -> str:
        """Names the weight that a rate is for, such as cwt or 100 kg."""
        if weight == 1:
            return self.weight
        return "cwt" if (weight, self.weight) == (100, "lb") else f"{weight:,} {self.weight}"


IMPERIAL = Units(
    "imperial", "lb", "in", "ft", "cubic feet", "lb per cubic foot", 12, Fraction("0.45359237"), Fraction("2.54")
)
METRIC = Units("metric", "kg", "cm", "m", "cubic metres", "kg per cubic metre", 100, Fraction(1), Fraction(1))
UNITS = {units.name: units for units in (IMPERIAL, METRIC)}


def exact(measure: Measure) -> Fraction | int:
    """Decimal arithmetic would round, and whole numbers are much quicker than fractions."""
    numerator, denominator = measure.as_integer_ratio()
    return numerator if denominator == 1 else Fraction(numerator, denominator)


def divide_up(dividend: Fraction | int, divisor: Fraction | int) -> int:
    """Rounds the quotient up, exactly. `ceil(a / b)` would pass through a float."""
    return -(-dividend // divisor)


def format_measure(measure: Measure) -> str:
    """Cut to two decimals and not rounded, so that 5.999 is never shown as the 6 that it missed."""
    whole, _, part = format_number(Decimal(int(exact(measure) * 100)).scaleb(-2)).partition(".")
    return f"{int(whole):,}.{part}" if part else f"{int(whole):,}"
