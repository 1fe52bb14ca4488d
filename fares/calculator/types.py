"""What callers send and get back."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from fares.calculator.party import counts_of
from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts, Line, Name, Request, Result
from rating.core.times import parse_when

MAX_PASSENGERS = MAX_QUANTITY = 999
MAX_SIZE, _SIZE_DECIMALS = 1_000_000, 20
MAX_CALENDAR_DAYS = 15
ECONOMY = "economy"

Direction = Literal["outbound", "inbound"]
# The request checks each count itself, because msgspec would not say whose is wrong.
Count = Annotated[Any, Meta(extra_json_schema={"type": "integer", "minimum": 0, "maximum": MAX_PASSENGERS})]
Passengers = Annotated[
    dict[Name, Count],
    Meta(max_length=50, description="How many of each type: adult, child, infant, or one of the book's own."),
]
Size = Annotated[
    Decimal, Meta(description="In the unit of the book's rows.", extra_json_schema={"type": ["number", "string"]})
]
Departs = Annotated[
    str,
    Meta(description="A date, a time at the departure airport, or a time with an offset.", examples=["2027-03-12"]),
]
Via = Annotated[list[Name], Meta(max_length=20, description="Where the passengers change flights, in order.")]
FareBases = Annotated[list[Name], Meta(max_length=1_000, description="The only fares that still have seats.")]


class FaresExtra(Struct, kw_only=True, forbid_unknown_fields=True):
    """It belongs to one traveller or vehicle, and its units are numbered from 1."""

    code: Name
    size: Size | None = None
    quantity: Annotated[int, Meta(ge=1, le=MAX_QUANTITY)] = 1


Extras = Annotated[list[FaresExtra], Meta(max_length=100)]


class FaresOutbound(Struct, kw_only=True, forbid_unknown_fields=True):
    origin: Name
    destination: Name
    departs: Departs
    via: Via | None = None
    fare_bases: FareBases | None = None
    extras: Extras | None = None

    def stops(self) -> tuple[str, ...]:
        return (self.origin, *self.via, self.destination) if self.via else (self.origin, self.destination)


class FaresInbound(Struct, kw_only=True, forbid_unknown_fields=True):
    """Its places default to the outbound's, reversed, and its extras to the outbound's."""

    origin: Name | None = None
    destination: Name | None = None
    departs: Departs
    via: Via | None = None
    fare_bases: FareBases | None = None
    extras: Extras | None = None


class FaresRequest(Request, kw_only=True):
    """`at` is the time of sale. Without `inbound` the trip is one way."""

    passengers: Passengers = {}
    outbound: FaresOutbound
    inbound: FaresInbound | None = None
    cabin: Name = ECONOMY
    refundable: Annotated[bool, Meta(description="Consider refundable fares only.")] = False

    def __post_init__(self) -> None:
        for name, count in self.passengers.items():
            if type(count) is not int or not 0 <= count <= MAX_PASSENGERS:
                raise InvalidRequest.of(f"passengers.{name}", f"Give a whole number from 0 to {MAX_PASSENGERS}.")
        flights, travellers = self.flights(), sum(self.passengers.values())
        if travellers > MAX_PASSENGERS or not (travellers or any(flight.extras for flight in flights.values())):
            raise InvalidRequest.of("passengers", f"A trip needs from 1 to {MAX_PASSENGERS} passengers, or extras.")
        if self.inbound and self.outbound.via and self.inbound.via is None:
            raise InvalidRequest.of("inbound.via", "The outbound has a via, so the inbound needs one. [] is nonstop.")
        for direction, flight in flights.items():
            parse_when(flight.departs, f"{direction}.departs")
            if flight.via and any(map(str.isspace, flight.via)):
                raise InvalidRequest.of(f"{direction}.via", "A place cannot be blank.")
            for place, extra in enumerate(flight.extras or ()):
                if extra.size is not None and not _is_a_size(extra.size):
                    detail = f"Give a number from 0 to {MAX_SIZE:,}, with at most {_SIZE_DECIMALS} decimals."
                    raise InvalidRequest.of(f"{direction}.extras[{place}].size", detail)

    def counts(self) -> tuple[tuple[str, int], ...]:
        return counts_of(*self.passengers.items())

    def flights(self) -> dict[Direction, FaresOutbound]:
        """Each direction, with all its places."""
        there, back = self.outbound, self.inbound
        if back is None:
            return {"outbound": there}
        inbound = FaresOutbound(
            origin=back.origin or there.destination,
            destination=back.destination or there.origin,
            departs=back.departs,
            via=back.via,
            fare_bases=back.fare_bases,
            extras=there.extras if back.extras is None else back.extras,
        )
        return {"outbound": there, "inbound": inbound}


def _is_a_size(size: Decimal) -> bool:
    return size.is_finite() and 0 <= size <= MAX_SIZE and abs(int(size.as_tuple().exponent)) <= _SIZE_DECIMALS


class LocalDeparture(Struct, frozen=True, omit_defaults=True, gc=False):
    """When a direction leaves, by the calendar and the clock at its origin."""

    day: date
    at: datetime  # In UTC. A bare date departs as that day begins.
    clock: time | None = None  # None for a bare date.


class FaresFacts(Facts, kw_only=True):
    """Release 0.1.0 stored only the zones. `complete_facts` adds the rest before a calculator sees them."""

    zones: dict[Direction, str] = {}  # The time zone at each direction's origin.
    departures: dict[Direction, LocalDeparture] = {}
    sale_day: date = date.min  # At the outbound's origin.
    countries: dict[str, str] = {}  # Of the trip's airports, if the version names any country.

    def travel_days(self) -> list[date]:
        return [departure.day for departure in self.departures.values()]


class FaresLine(Line, omit_defaults=True, gc=False):
    direction: Direction | None = None
    passengers: Annotated[dict[str, int], Meta(description="How many of each type share it equally.")] | None = None
    tax_code: str | None = None


class FaresPassengerPrice(Struct, gc=False):
    count: int
    each: Annotated[int, Meta(description="The whole price of one, with taxes and without extras.")]


class FaresRejection(Struct, gc=False):
    fare_basis: str
    direction: Direction
    condition: Annotated[str, Meta(description="The column of the rule that the trip does not meet.")]
    detail: str


class FaresResult(Result, kw_only=True):
    lines: list[FaresLine]  # type: ignore[assignment]
    fare: int
    surcharges: int
    taxes: int
    extras: int = 0
    included_taxes: Annotated[int, Meta(description="What the prices already hold. It is no part of `taxes`.")] = 0
    passengers: dict[str, FaresPassengerPrice] = {}
    outbound_fare_basis: Annotated[str | None, Meta(description="Null without passengers.")]
    inbound_fare_basis: str | None
    change_fee: Annotated[int, Meta(description="For one passenger. It is no part of the total.")]
    refundable: bool
    rejected: Annotated[list[FaresRejection], Meta(description="The nearest cheaper fares, and why each failed.")]
    rejected_count: Annotated[int, Meta(description="How many cheaper fares failed, listed or not.")] = 0


class FaresCalendarRequest(FaresRequest, kw_only=True):
    days: Annotated[int, Meta(ge=0, le=MAX_CALENDAR_DAYS, description="How many either side of each date.")] = 3


class FaresPrice(Struct, gc=False):
    outbound: date
    inbound: date | None
    total: Annotated[int | None, Meta(description="Null where these dates cannot be sold.")]


class FaresCalendar(Struct, kw_only=True):
    book: str
    version: int | None
    currency: str
    prices: list[FaresPrice]
