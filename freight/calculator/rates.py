"""A version's tables, arranged for rating. Amounts are minor units, and a customer is a folded name."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal
from functools import cache

from msgspec import Struct

from freight.calculator.places import Places, Routes, Zones

EVERYONE = ""
ANY_CLASS = ""
RATE_DECIMALS = 4
_BREAKS_KEPT = 80_000  # About 25 MB.


class Break(Struct, gc=False):
    weight: int
    rate: int  # Ten-thousandths of the major unit, per hundredweight.
    shown: str


class LaneRow(Struct, gc=False):
    """A tariff holds a million of these, so the breaks stay as their stored text and a lane's rows form a chain."""

    freight_class: str
    minimum: int
    breaks: str
    sibling: "LaneRow | None"

    def chain(self) -> list["LaneRow"]:
        return [*self.sibling.chain(), self] if self.sibling else [self]


class DiscountRow(Struct, gc=False):
    from_weight: int
    percent: Decimal
    absolute_minimum: int
    customer: str  # As written.
    source: str


class ClassRow(Struct, gc=False):
    """A row of `density` or `fak`, and the class that it gives."""

    freight_class: str
    source: str


class AccessorialRow(Struct):
    name: str
    basis: str
    rate: Decimal  # Major units, or a percentage.
    minimum: int
    maximum: int | None
    bears_fuel: bool
    places: Places[None]
    source: str


class FuelRow(Struct, gc=False):
    from_price: Decimal
    percent: Decimal
    source: str


@dataclass(frozen=True, slots=True)
class FuelScale:
    rows: list[FuelRow]  # By price.
    step: tuple[Decimal, Decimal] | None  # Price and percent.
    lag_days: int

    @property
    def needs_price(self) -> bool:
        return bool(self.rows and (self.step or self.rows[-1].from_price))


@dataclass(frozen=True, slots=True)
class Tariff:
    lanes: Routes[LaneRow]
    zones: Zones
    discounts: dict[str, Routes[list[DiscountRow]]]  # By customer.
    fak: dict[str, dict[str, ClassRow]]  # By customer, then by each class covered.
    density: list[tuple[Decimal, ClassRow]]  # By lower bound.
    accessorials: dict[str, dict[str, AccessorialRow]]  # By customer, then by folded code.
    fuel: FuelScale
    maximum_weight: int | None
    digits: int
    time_zone: tzinfo
    read_break: Callable[[str], Break]
    # Pounds at a rate cost (pounds * rate + bias) // divisor.
    bias: int
    divisor: int

    def knows(self, customer: str) -> bool:
        return customer in self.discounts or customer in self.fak or customer in self.accessorials


class _Breaks(dict[str, Break]):
    """By their text. Lanes are many, but their distinct rates are few."""

    def __init__(self, digits: int) -> None:
        self._digits = digits

    def __missing__(self, part: str) -> Break:
        if len(self) >= _BREAKS_KEPT:
            self.clear()
        weight, _, rate = part.partition(":")
        whole, _, decimals = rate.partition(".")
        shown = f"{whole}.{decimals.ljust(self._digits, '0')}" if decimals or self._digits else whole
        found = self[part] = Break(int(weight), int(whole + decimals.ljust(RATE_DECIMALS, "0")), shown)
        return found


@cache
def break_reader(digits: int) -> Callable[[str], Break]:
    """Reads one part of a lane's breaks, such as '500:36.05'."""
    return _Breaks(digits).__getitem__
