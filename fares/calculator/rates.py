"""A version's tables as the calculator wants them. Money is in minor units, and names are as `code_of` gives them."""

from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar
from unicodedata import normalize

from msgspec import Struct

from fares.calculator.periods import Span, span_holding
from fares.calculator.rules import Rule
from rating.core.names import fold

ANYWHERE = ""
EACH, OUTBOUND = "EACH", "OUTBOUND"
PERCENT, PER_DIRECTION, PER_FLIGHT = "percent", "per_direction", "per_flight"

T = TypeVar("T")
ByMarket = dict[tuple[str, str], list[T]]  # By origin and destination.


@lru_cache(maxsize=4096)
def code_of(name: str) -> str:
    """The form in which places, fare bases and other names are compared: capitals of ordinary width."""
    return fold(normalize("NFKC", name)).upper()


class Fare(Struct, gc=False):
    key: str
    fare_basis: str  # As the book spells it.
    code: str
    amount: int
    cabin: str
    rule: str


class Levy(Struct, kw_only=True, gc=False):
    """What a surcharge and a tax have in common. Rows with one `code` are alternatives, and the others add up."""

    source: str
    code: str
    label: str
    amount: int
    percent: Decimal | None
    passengers: frozenset[str]


class Surcharge(Levy, kw_only=True):
    days: frozenset[int]
    first_day: date
    last_day: date
    except_dates: tuple[Span, ...]
    outbound_only: bool
    rule: str

    def falls_on(self, day: date) -> bool:
        return (
            day.weekday() in self.days
            and self.first_day <= day <= self.last_day
            and not span_holding(day, self.except_dates)
        )


class Tax(Levy, kw_only=True):
    per_flight: bool
    max_per_direction: int | None
    max_per_ticket: int | None


class Tariff(Struct, kw_only=True):
    fares: ByMarket[Fare]
    surcharges: ByMarket[Surcharge]
    rules: dict[str, Rule]
    taxes: dict[str, list[Tax]]  # By place.
    rounding: int
    digits: int
    zone: str
