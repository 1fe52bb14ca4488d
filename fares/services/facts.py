"""What a ticket's price takes from outside its book: the clock and the country at each place."""

import re
from base64 import b64decode
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from io import BytesIO
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from fares.airports import airport_country, airport_zone, is_airport
from fares.calculator.departures import Departure, zone_named
from fares.calculator.party import ADULT, INFANT, number_counted_as, party_of
from fares.calculator.places import code_of
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresOutbound, FaresRequest, LocalDeparture
from fares.models import KeptZone
from rating.core.problems import InvalidRequest, Refusal
from rating.core.quotes import Facts
from rating.core.times import FIRST_YEAR, LAST_YEAR

_BETWEEN_CODES = re.compile(r"[\s/|>+-]+")
_ADULTS_ONLY = {ADULT}


def look_up(tariff: Tariff, request: FaresRequest, time: Facts, *, in_any_order: bool = False) -> FaresFacts:
    """Local times are stored with the calculation, because a later airport list or later zone rules may give others."""
    _check_infants(tariff, request)
    zones = {}
    departures = {}
    countries: dict[str, str] = {}
    in_order = []
    for direction, flight in request.flights().items():
        for place in flight.via or ():
            if _is_several(place) and code_of(place) not in tariff.named_places:
                raise InvalidRequest.of(f"{direction}.via", f"'{place}' is several places. List each by itself.")
        if tariff.names_countries and tariff.has_airports:
            countries |= {code_of(place): country for place in flight.stops() if (country := airport_country(place))}
        zones[direction] = zone_at(tariff, flight.origin)
        departure, departures[direction] = _departure(flight.departs, zone_named(zones[direction]))
        in_order.append(departure)
    if request.inbound and not (in_any_order or in_order[1].can_follow(in_order[0])):
        detail = f"The inbound ({request.inbound.departs}) must be after the outbound ({request.outbound.departs})."
        raise InvalidRequest.of("inbound.departs", detail)
    return FaresFacts(
        at=time.at,
        day=time.day,
        bare_date=time.bare_date,
        zones=zones,
        departures=departures,
        sale_day=_sale_day(time, in_order[0].zone),
        countries=countries,
    )


@lru_cache(maxsize=8192)
def _departure(departs: str, zone: ZoneInfo) -> tuple[Departure, LocalDeparture]:
    departure = Departure.of(departs, zone)
    return departure, departure.as_fact()


def zone_at(tariff: Tariff, place: str) -> str:
    own = tariff.places.time_zones.get(code_of(place))
    return own or (airport_zone(place) if tariff.has_airports else None) or tariff.zone


def _is_several(place: str) -> bool:
    """Tells whether the text names several places, as 'MSP,ORD' and 'MSP ORD' do and 'Del Mar' does not."""
    if "," in place or ";" in place:
        return True
    codes = _BETWEEN_CODES.split(place.strip())
    return len(codes) > 1 and not place.istitle() and all(map(is_airport, codes))


def _check_infants(tariff: Tariff, request: FaresRequest) -> None:
    most = tariff.infants_per_adult
    if most is None or request.passengers.keys() == _ADULTS_ONLY:
        return
    try:
        party = party_of(request.counts(), tariff.passenger_types)
    except Refusal:
        return  # An unknown type is for the calculator to refuse.
    if number_counted_as(INFANT, party) > most * number_counted_as(ADULT, party):
        detail = f"There are more infants than the adults may take, which is {most} each."
        raise InvalidRequest.of("passengers.infant", detail)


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


def shift(tariff: Tariff, request: FaresRequest, by: timedelta) -> FaresRequest:
    moved = {direction: _moved(tariff, flight, by) for direction, flight in request.flights().items()}
    return replace(request, **{name: replace(getattr(request, name), departs=when) for name, when in moved.items()})


def _moved(tariff: Tariff, flight: FaresOutbound, by: timedelta) -> str:
    """Moves a departure by the local clock, so that summer time cannot push a late flight into the next day."""
    when = Departure.of(flight.departs, zone_named(zone_at(tariff, flight.origin))).when + by
    if isinstance(when, datetime):
        when = when.replace(tzinfo=None)
    return when.isoformat() if FIRST_YEAR <= when.year <= LAST_YEAR else flight.departs
