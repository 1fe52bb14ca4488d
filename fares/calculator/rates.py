"""A version's tables as the calculator wants them. Money is in minor units, and names are as `code_of` gives them."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache
from typing import Protocol, TypeVar

from msgspec import Struct

from fares.calculator.party import PassengerType
from fares.calculator.periods import Hours, Span, span_holding
from fares.calculator.places import Market, PlaceNames
from fares.calculator.rules import FareRule
from rating.core.money import percent_of

EACH, OUTBOUND = "EACH", "OUTBOUND"
PERCENT, PER_DIRECTION, PER_FLIGHT = "percent", "per_direction", "per_flight"
NEAREST, DOWN, UP = "nearest", "down", "up"
DIRECTION, TICKET = "direction", "ticket"
EXTRAS = "extras"  # In a tax's `on`.

T = TypeVar("T")
ByMarket = dict[Market, list[T]]
RoundedPercent = Callable[[int, Decimal], int]  # A percent of a fare, rounded as the book says.


@cache
def rounding_to(unit: int, mode: str) -> RoundedPercent:
    # A quote takes percentages of every fare in its markets, and a book has few distinct amounts.
    @lru_cache(maxsize=8192)
    def rounded_percent(amount: int, percent: Decimal) -> int:
        if mode == NEAREST:
            return percent_of(amount, percent, unit=unit)
        numerator, denominator = percent.as_integer_ratio()
        units, remainder = divmod(amount * numerator, denominator * 100 * unit)
        if mode == UP and remainder:
            units += 1
        return units * unit

    return rounded_percent


class Price(Struct, frozen=True, gc=False):
    """What one passenger of some type pays for a fare."""

    amount: int
    key: str  # Of the row in `fares` that gives the amount.
    percent: Decimal | None = None  # It is set if the amount is a percentage of the adult's.


class FareRow(Struct, gc=False):
    key: str
    fare_basis: str  # As the book spells it.
    code: str
    amount: int
    cabin: str
    rule: str
    prices: dict[str, Price] | None = None  # Of the passenger types that have a row of their own.


class FareIndex(Protocol):
    """A version's fares: either `ByMarket` in memory, or an index that loads them as they are asked for."""

    def get(self, market: Market, /) -> list[FareRow] | None: ...


class Levy(Struct, kw_only=True, gc=False):
    """What a surcharge and a tax have in common. Rows with one `code` are alternatives, and the others add up."""

    source: str
    code: str
    label: str
    amount: int
    percent: Decimal | None
    passengers: frozenset[str]  # Empty for everyone.
    first_day: date
    last_day: date


class SurchargeRow(Levy, kw_only=True):
    days: frozenset[int]
    times: tuple[Hours, ...]
    except_dates: tuple[Span, ...]
    outbound_only: bool
    rule: str

    def falls_on(self, day: date) -> bool:
        return (
            day.weekday() in self.days
            and self.first_day <= day <= self.last_day
            and not (self.except_dates and span_holding(day, self.except_dates))
        )


class TaxRow(Levy, kw_only=True):
    tax_code: str  # As the book spells it.
    destinations: frozenset[str]  # Empty for anywhere.
    cabin: str
    per_flight: bool
    max_flights: int | None
    max_per_direction: int | None
    max_per_ticket: int | None
    by_ticket: bool
    on_codes: frozenset[str]
    on_extras: bool
    included: bool
    refundable: bool


class TaxTable(Struct, eq=False):
    by_place: dict[str, list[TaxRow]]
    destinations: dict[str, set[str]]  # For each place, all the destinations that its rows name.
    turning_days: list[date]  # The days on which a row starts or no longer holds, in order from `date.min`.
    code_order: dict[str, int]  # A code comes after those that it is on. This is empty if none is on another.


class ExtraRow(Struct, kw_only=True, gc=False):
    source: str
    label: str
    first_day: date
    last_day: date
    from_size: Decimal | None
    from_count: int
    amount: int
    per_size: int | None
    refundable: bool


class RefundStep(Struct, gc=False):
    source: str
    from_hours: Decimal
    percent: Decimal
    fee: int


class Tariff(Struct, kw_only=True, eq=False, weakref=True):
    fares: FareIndex
    surcharges: ByMarket[SurchargeRow]
    rules: dict[str, FareRule]
    taxes: TaxTable
    places: PlaceNames
    passenger_types: dict[str, PassengerType]
    extras: dict[str, ByMarket[ExtraRow]]  # By code.
    refunds: dict[str, list[RefundStep]]  # By rule, the most hours first.
    has_airports: bool
    market_places: frozenset[str]  # What fares, surcharges and extras go from and to.
    named_places: frozenset[str]  # With the zones and countries, in any table.
    names_countries: bool
    rounded_percent: RoundedPercent
    infants_per_adult: int | None
    change_fee_per: str
    digits: int
    zone: str
