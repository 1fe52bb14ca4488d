"""What callers send and get back."""

from datetime import date, datetime, time
from typing import Annotated, Literal

from msgspec import Meta, Struct

from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts, Name, Request, Result
from rating.core.times import parse_when

MAX_PASSENGERS = 999
MAX_CALENDAR_DAYS = 15
ECONOMY = "economy"
PASSENGER_TYPES = ("adult", "child", "infant")

Direction = Literal["outbound", "inbound"]
Count = Annotated[int, Meta(ge=0, le=MAX_PASSENGERS)]
Departs = Annotated[
    str,
    Meta(description="A date, a time at the departure airport, or a time with an offset.", examples=["2027-03-12"]),
]
Via = Annotated[list[Name], Meta(max_length=20, description="Where the passengers change flights, in order.")]
FareBases = Annotated[list[Name], Meta(max_length=1_000, description="The only fares that still have seats.")]


class FaresPassengers(Struct, kw_only=True, forbid_unknown_fields=True):
    adult: Count = 0
    child: Count = 0
    infant: Count = 0

    def party(self) -> dict[str, int]:
        """The number of each type that travels."""
        return {passenger: count for passenger in PASSENGER_TYPES if (count := getattr(self, passenger))}


class FaresOutbound(Struct, kw_only=True, forbid_unknown_fields=True):
    origin: Name
    destination: Name
    departs: Departs
    via: Via | None = None
    fare_bases: FareBases | None = None


class FaresInbound(Struct, kw_only=True, forbid_unknown_fields=True):
    """Its places default to the outbound's, reversed."""

    origin: Name | None = None
    destination: Name | None = None
    departs: Departs
    via: Via | None = None
    fare_bases: FareBases | None = None


class FaresRequest(Request, kw_only=True):
    """`at` is the time of sale. Without `inbound` the trip is one way."""

    passengers: FaresPassengers
    outbound: FaresOutbound
    inbound: FaresInbound | None = None
    cabin: Name = ECONOMY
    refundable: Annotated[bool, Meta(description="Consider refundable fares only.")] = False

    def __post_init__(self) -> None:
        party = self.passengers
        if not 1 <= party.adult + party.child + party.infant <= MAX_PASSENGERS:
            raise InvalidRequest.of("passengers", f"A trip needs from 1 to {MAX_PASSENGERS} passengers.")
        if party.infant > party.adult:
            raise InvalidRequest.of("passengers.infant", "There are more infants than adults to hold them.")
        if self.inbound and self.outbound.via and self.inbound.via is None:
            raise InvalidRequest.of("inbound.via", "The outbound has a via, so the inbound needs one. [] is nonstop.")
        for direction, flight in self.flights().items():
            parse_when(flight.departs, f"{direction}.departs")
            if flight.via and any(map(str.isspace, flight.via)):
                raise InvalidRequest.of(f"{direction}.via", "A place cannot be blank.")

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
        )
        return {"outbound": there, "inbound": inbound}


class LocalDeparture(Struct, omit_defaults=True, gc=False):
    """When a direction leaves, by the calendar and the clock at its origin."""

    day: date
    at: datetime  # In UTC. A bare date departs as that day begins.
    clock: time | None = None  # None for a bare date.


class FaresFacts(Facts, kw_only=True):
    """Release 0.1.0 stored only the zones. `complete_facts` adds the rest before a calculator sees them."""

    zones: dict[Direction, str] = {}  # The time zone at each direction's origin.
    departures: dict[Direction, LocalDeparture] = {}
    sale_day: date = date.min  # At the outbound's origin.


class FaresRejection(Struct, gc=False):
    fare_basis: str
    direction: Direction
    condition: Annotated[str, Meta(description="The column of the rule that the trip does not meet.")]
    detail: str


class FaresResult(Result, kw_only=True):
    fare: int
    surcharges: int
    taxes: int
    outbound_fare_basis: str
    inbound_fare_basis: str | None
    change_fee: Annotated[int, Meta(description="For one passenger. It is no part of the total.")]
    refundable: bool
    rejected: Annotated[list[FaresRejection], Meta(description="Fares with a lower amount, and why each failed.")]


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
