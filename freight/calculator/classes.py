"""Each item's class: declared or by density, and then by FAK. Each row that had a say adds a line of no amount."""

from bisect import bisect_right
from datetime import date
from decimal import Decimal
from operator import itemgetter

from msgspec import Struct

from freight.calculator.rates import ANY_CLASS, FactorRow, LaneRow, Tariff
from freight.calculator.shipment import Item, Shipment
from freight.calculator.terms import owners
from freight.calculator.types import CLASS_NAMES, FreightLine, Lines
from freight.calculator.units import exact
from rating.core.breaks import RATE_DECIMALS, Break
from rating.core.money import divide_half_up, format_money
from rating.core.problems import Refusal

FACTOR_DECIMALS = 4


def classify(tariff: Tariff, shipment: Shipment, item: Item, number: int, lines: Lines) -> str:
    """An item has the class that it declares, or else that of its density. A FAK range then replaces the class."""
    if item.freight_class:
        freight_class = CLASS_NAMES[item.freight_class]
    else:
        freight_class = _by_density(tariff, item, number, shipment.day, lines)
    return _by_fak(tariff, shipment, freight_class, number, lines) if tariff.fak else freight_class


def _by_density(tariff: Tariff, item: Item, number: int, day: date, lines: Lines) -> str:
    if not (item.length and item.width and item.height):
        return ANY_CLASS
    space = exact(item.length) * exact(item.width) * exact(item.height) * item.pieces
    space_per_volume = tariff.units.sides_per_length**3
    # A row's `from_density` has four decimals, so any more can be cut off the item's density.
    ten_thousandths = exact(item.weight) * space_per_volume * 10_000 // space
    density = Decimal(ten_thousandths).scaleb(-4)
    rows_reached = bisect_right(tariff.density, density, key=itemgetter(0))
    for _, band in reversed(tariff.density[:rows_reached]):
        if band.first_day <= day <= band.last_day:
            if lines is not None:
                # Cut, not rounded, so that 5.999 is never shown as the 6 that it missed.
                shown = f"{format_money(int(density * 100), 2)} {tariff.units.density}"
                label = f"Item {number} is class {band.freight_class}, at {shown}"
                lines.append(FreightLine("class", label, 0, band.source))
            return band.freight_class
    return ANY_CLASS


def _by_fak(tariff: Tariff, shipment: Shipment, freight_class: str, number: int, lines: Lines) -> str:
    for owner in owners(shipment.customer):
        if owner not in tariff.fak:
            continue
        for fak in tariff.fak[owner].get(freight_class, ()):
            if fak.first_day <= shipment.day <= fak.last_day:
                if lines is not None and fak.freight_class != freight_class:
                    label = f"Item {number}, of class {freight_class}, is rated as class {fak.freight_class} (FAK)"
                    lines.append(FreightLine("class", label, 0, fak.source))
                return fak.freight_class
    return freight_class


class FactoredBreak(Struct, gc=False):
    weight: int
    scaled_rate: int
    plain: Break
    factor: FactorRow


def has_factor_for(factors: list[FactorRow], row: LaneRow, weight: int) -> bool:
    """Whether a class has a factor for the weight's own break, and so for every heavier one."""
    lightest = factors[-1].from_weight
    if not lightest:
        return True
    starts = row.breaks.weights()
    own_break = max((start for start in starts if start <= weight), default=starts[0])
    return lightest <= own_break


def factored(breaks: list[Break], factors: list[FactorRow], digits: int) -> list[FactoredBreak]:
    """Multiplies each break's rate by the factor with the highest `from_weight` up to that break.

    The product is rounded half up to the minor unit.
    """
    minor_unit = 10 ** (RATE_DECIMALS - digits)  # As a scaled rate.
    divisor = minor_unit * 10**FACTOR_DECIMALS
    factored_breaks = []
    for plain in breaks:
        # If no factor starts this low, any will do: the break is lighter than the shipment, and is never priced.
        for factor in factors:
            if factor.from_weight <= plain.weight:
                break
        rate = divide_half_up(plain.scaled_rate * factor.scaled_factor, divisor)
        if not rate:
            detail = f"The rate {plain.rate} times the factor {factor.factor} rounds to nothing."
            raise Refusal("no_rate", detail, subject=factor.source)
        factored_breaks.append(FactoredBreak(plain.weight, rate * minor_unit, plain, factor))
    return factored_breaks
