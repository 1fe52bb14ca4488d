"""A version's tables, arranged for rating. Amounts are minor units, and a customer is a folded name."""

from dataclasses import dataclass
from datetime import date, tzinfo
from decimal import Decimal
from fractions import Fraction
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from freight.calculator.places import PlaceIndex, Route, Routes, ZoneIndex
from freight.calculator.units import Units
from rating.core.breaks import Breaks

EVERYONE = ""
ANY_CLASS = ""
NATIONAL = "national"  # The series of diesel prices that a book uses unless it names another.

Exact = Fraction | int


class LaneRow(Struct, gc=False):
    """A tariff holds a million of these, so a lane's rows form a chain and need no list."""

    freight_class: str
    minimum: int
    base_charge: int
    breaks: Breaks
    sibling: "LaneRow | None"
    written: str = ""  # The lane's key in its table, if its places are indexed under another.

    def chain(self) -> list["LaneRow"]:
        return [*self.sibling.chain(), self] if self.sibling else [self]


class LaneIndex(Protocol):
    """A version's lanes: either `Routes` in memory, or an index that loads them as they are asked for."""

    def __len__(self) -> int: ...
    def fitting(self, code: str, zones: ZoneIndex) -> list[tuple[int, str]]: ...
    def between(self, origin: str, destination: str, zones: ZoneIndex) -> list[Route[LaneRow]]: ...


class FactorRow(Struct, gc=False):
    from_weight: int
    factor: Decimal
    scaled_factor: int  # In ten-thousandths.
    source: str


@dataclass(frozen=True, slots=True)
class RateBase:
    """What gives the rates by weight: a version's own tables, or those of its base."""

    lanes: LaneIndex
    zones: ZoneIndex
    factors: dict[str, list[FactorRow]]  # By class, the heaviest first.
    name: str | None  # CODE/NUMBER, unless they are the version's own.


class Dated(Struct, kw_only=True, gc=False):
    first_day: date
    last_day: date
    source: str


class RouteRow(Dated, kw_only=True, gc=False):
    """A row that holds between two places."""

    customer: str  # As written.
    # Among one customer's rows whose places rank alike, the lowest precedence wins.
    precedence: tuple[int | Decimal, int | Decimal]


class DiscountRow(RouteRow, kw_only=True, gc=False):
    from_weight: int
    percent: Decimal
    absolute_minimum: int


class PalletRow(RouteRow, kw_only=True, gc=False):
    from_pallets: int
    to_pallets: int | None
    price: int
    is_per_pallet: bool
    max_weight: Exact | None
    max_height: Exact | None


class AccessorialRow(RouteRow, kw_only=True):
    code: str  # As written.
    name: str
    basis: str
    rate: Decimal  # Major units, or a percentage.
    minimum: int | None
    maximum: int | None
    bears_fuel: bool
    places: PlaceIndex[None] | None
    applies_at: str
    from_length: Exact
    free_units: Decimal
    unit_step: Decimal | None


TermT = TypeVar("TermT", bound=RouteRow)


class RouteRows(Routes[list[TermT]], Generic[TermT]):
    """One customer's rows of a table or, of the accessorials, for one code. Each list is in order of precedence."""

    __slots__ = ("everywhere",)

    def __init__(self) -> None:
        self.everywhere: list[TermT] | None = None  # All the rows, if none is for some lanes only.


Service = RouteRows[AccessorialRow]


class Services(dict[str, Service]):
    """One customer's accessorials, by folded code."""

    __slots__ = ("unasked",)

    def __init__(self) -> None:
        self.unasked: tuple[str, ...] = ()  # The codes that can be due unasked, by the customer's rows or everyone's.


class ClassRow(Dated, kw_only=True, gc=False):
    """A row of `density` or `fak`, and the class that it gives."""

    freight_class: str


class CapacityRow(Struct, kw_only=True, gc=False):
    name: str
    from_volume: Exact | None
    from_length: Exact | None
    below_density: Exact | None
    tall_from: Exact | None
    tall_as: Exact | None
    weight_per_volume: Exact
    weight_per_length: Exact
    freight_class: str
    is_discounted: bool
    source: str


class FuelRow(Struct, gc=False):
    from_price: Decimal
    percent: Decimal
    source: str


class FuelStep(Struct, gc=False):
    """Above the last fuel row, each full step of this price adds this percent."""

    price: Decimal
    percent: Decimal


@dataclass(frozen=True, slots=True, eq=False)
class FuelScale:
    rows: list[FuelRow]  # By price.
    step: FuelStep | None
    lag_days: int
    series: str

    @property
    def needs_price(self) -> bool:
        return bool(self.rows and (self.step or self.rows[-1].from_price))


class ContractRow(Dated, kw_only=True):
    """A row of `contracts` with its blanks filled in. Whoever has no row gets one without dates or a source."""

    base: RateBase
    fuel: FuelScale


@dataclass(frozen=True, slots=True)
class SizeRules:
    """The settings that make a weight of a shipment's size."""

    weight_per_volume: Exact
    weight_per_length: Exact
    weight_step: int


@dataclass(frozen=True, slots=True)
class Tariff:
    general: ContractRow
    contracts: dict[str, list[ContractRow]]  # Of each customer that any table names, the latest first.
    zones: ZoneIndex
    density: list[tuple[Decimal, ClassRow]]  # By lower bound.
    # These five are by customer.
    fak: dict[str, dict[str, list[ClassRow]]]  # Then by each class covered, the latest first.
    discounts: dict[str, RouteRows[DiscountRow]]
    capacity: dict[str, dict[str, CapacityRow]]  # Then by folded name.
    pallets: dict[str, RouteRows[PalletRow]]
    accessorials: dict[str, Services]
    size_rules: SizeRules | None
    trailer_width: Exact
    takes_cheaper: bool  # Whether a pallet rate gives way to lanes that are cheaper.
    maximum_weight: int | None
    units: Units
    rate_unit: str  # What a break's rate is for, such as cwt.
    home: str  # The country of a code that names none. Blank is the US and Canada.
    digits: int
    time_zone: tzinfo
    rate_divisor: int  # A weight times a break's `scaled_rate`, divided by this, is minor units.
    rounding_offset: int  # Added before that division, it makes the quotient round up or to the nearest.
    has_deficit_weight: bool = True  # It is turned off only to test whether a wrong bill left deficit weight out.

    def charge_for(self, weight: int, scaled_rate: int) -> int:
        """The weight times the rate, in minor units, rounded as the setting `rounding` says."""
        return (weight * scaled_rate + self.rounding_offset) // self.rate_divisor

    def contract_of(self, customer: str, day: date) -> ContractRow | None:
        if not customer:
            return self.general
        for contract in self.contracts.get(customer, ()):
            if contract.first_day <= day <= contract.last_day:
                return contract
        return None
