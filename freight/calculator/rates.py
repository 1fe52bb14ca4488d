"""A version's tables, arranged for rating. Amounts are minor units, and a customer is a folded name."""

from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal

from msgspec import Struct

from freight.calculator.places import Places, Routes, Zones
from rating.core.breaks import Breaks

EVERYONE = ""
ANY_CLASS = ""


class LaneRow(Struct, gc=False):
    """A tariff holds a million of these, so a lane's rows form a chain and need no list."""

    freight_class: str
    minimum: int
    breaks: Breaks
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
    # These two round a charge by weight as the book says.
    bias: int
    divisor: int

    def charge_for(self, pounds: int, scaled_rate: int) -> int:
        return (pounds * scaled_rate + self.bias) // self.divisor

    def knows(self, customer: str) -> bool:
        return customer in self.discounts or customer in self.fak or customer in self.accessorials
