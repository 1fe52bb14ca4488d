"""What a ticket's price takes from outside its book: the clock at each airport."""

from base64 import b64decode
from datetime import date, datetime, timedelta
from functools import cache
from io import BytesIO
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from fares.airports import airport_zone
from fares.calculator.departures import Departure, zone_named
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresOutbound, FaresRequest
from fares.models import KeptZone
from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts
from rating.core.times import FIRST_YEAR, LAST_YEAR, parse_when


def look_up(tariff: Tariff, request: FaresRequest, time: Facts) -> FaresFacts:
    """Local times are stored with the calculation, because a later airport list or later zone rules may give others."""
    zones, departures, in_order = {}, {}, []
    for direction, flight in request.flights().items():
        zones[direction] = airport_zone(flight.origin) or tariff.zone
        departure = Departure.of(flight.departs, zone_named(zones[direction]))
        departures[direction] = departure.as_fact()
        in_order.append(departure)
    if request.inbound and not in_order[1].can_follow(in_order[0]):
        detail = f"The inbound ({request.inbound.departs}) must be after the outbound ({request.outbound.departs})."
        raise InvalidRequest.of("inbound.departs", detail)
    return FaresFacts(
        at=time.at,
        day=time.day,
        bare_date=time.bare_date,
        zones=zones,
        departures=departures,
        sale_day=_sale_day(time, in_order[0].zone),
    )


def complete_facts(request: FaresRequest, facts: FaresFacts) -> FaresFacts:
    """Release 0.1.0 stored no local times, so its calculations get them from the zone rules that it used."""
    if facts.departures:
        return facts
    departures = {
        direction: Departure.of(flight.departs, _kept_zone(facts.zones[direction])).as_fact()
        for direction, flight in request.flights().items()
    }
    return replace(facts, departures=departures, sale_day=_sale_day(facts, _kept_zone(facts.zones["outbound"])))


@cache
def _kept_zone(name: str) -> ZoneInfo:
    kept = KeptZone.objects.filter(name=name).first()
    # A server of 0.1.0 that ran on after the migration may have met a new zone.
    return ZoneInfo.from_file(BytesIO(b64decode(kept.rules)), name) if kept else zone_named(name)


def _sale_day(time: Facts, outbound_zone: ZoneInfo) -> date:
    return time.day if time.bare_date else time.at.astimezone(outbound_zone).date()


def shift(request: FaresRequest, by: timedelta) -> FaresRequest:
    moved = {direction: _moved(flight, by) for direction, flight in request.flights().items()}
    return replace(request, **{name: replace(getattr(request, name), departs=when) for name, when in moved.items()})


def _moved(flight: FaresOutbound, by: timedelta) -> str:
    """By the airport's clock, so that a late flight does not slip into the next day when summer time starts."""
    zone = airport_zone(flight.origin)
    when = (Departure.of(flight.departs, zone_named(zone)).when if zone else parse_when(flight.departs, "departs")) + by
    if zone and isinstance(when, datetime):
        when = when.replace(tzinfo=None)
    return when.isoformat() if FIRST_YEAR <= when.year <= LAST_YEAR else flight.departs
