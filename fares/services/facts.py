"""What a ticket's price takes from outside its book: the clock at each airport."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from fares.airports import airport_zone
from fares.calculator.departures import Departure
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresOutbound, FaresRequest
from rating.core.quotes import Facts
from rating.core.times import FIRST_YEAR, LAST_YEAR, parse_when


def look_up(tariff: Tariff, request: FaresRequest, time: Facts) -> FaresFacts:
    """The zones are stored with the calculation, because a later airport list may give others."""
    zones = {direction: airport_zone(flight.origin) or tariff.zone for direction, flight in request.flights().items()}
    return FaresFacts(at=time.at, day=time.day, bare_date=time.bare_date, zones=zones)


def shift(request: FaresRequest, by: timedelta) -> FaresRequest:
    moved = {direction: _moved(flight, by) for direction, flight in request.flights().items()}
    return replace(request, **{name: replace(getattr(request, name), departs=when) for name, when in moved.items()})


def _moved(flight: FaresOutbound, by: timedelta) -> str:
    """By the airport's clock, so that a late flight does not slip into the next day when summer time starts."""
    zone = airport_zone(flight.origin)
    when = (Departure.of(flight.departs, zone).when if zone else parse_when(flight.departs, "departs")) + by
    if zone and isinstance(when, datetime):
        when = when.replace(tzinfo=None)
    return when.isoformat() if FIRST_YEAR <= when.year <= LAST_YEAR else flight.departs
