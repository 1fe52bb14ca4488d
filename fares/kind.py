from collections.abc import Iterable
from datetime import date, timedelta
from random import Random
from typing import Any

from fares import checks, services
from fares.calculator.departures import Departure, sale_day
from fares.calculator.lines import party_in_words
from fares.calculator.periods import WEEKDAYS
from fares.calculator.pricing import calculate
from fares.calculator.requests import FaresFacts, FaresOutbound, FaresRequest, FaresResult
from fares.calculator.rules import terms_in_words
from fares.calculator.tariff import Tariff
from fares.resources import tables
from fares.resources.trips import Trips
from rating.books.content import Content
from rating.books.diff import Difference
from rating.findings import Finding
from rating.kinds import Kind, Link, Lookup
from rating.quotes import Facts
from rating.times import format_day

# The example airline's markets, with the hub through which each may be flown.
_EXAMPLE_MARKETS = ("MIA ATL LGA", "MIA ATL BOS", "MIA ATL ORD", "LGA ORD LAX", "MIA SJU", "ATL LGA", "ATL DEN")


class Fares(Kind[Tariff, FaresRequest, FaresFacts]):
    name, label, icon = "fares", "Fares", "flight"
    request_type, facts_type, result_type = FaresRequest, FaresFacts, FaresResult
    settings, file_layout = tables.FaresSettings(), Trips()
    rate_tables = (tables.Fares(), tables.Surcharges(), tables.Rules(), tables.Taxes())
    guards_other_dates = True
    version_links = (Link("Price calendar", "fares-calendar"),)
    example_names = {
        "demo": "Heron Air (example fares and taxes)",
        "ferry": "Gull Island Ferry (example)",
    }

    def load(self, content: Content) -> Tariff:
        return services.load_tariff(content)

    def look_up(self, tables: Tariff, request: FaresRequest, time: Facts, lookup: Lookup) -> FaresFacts:
        return services.look_up(tables, request, time)

    def calculate(self, tables: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
        return calculate(tables, request, facts)

    def check(self, content: Content, difference: Difference) -> Iterable[Finding]:
        return checks.check(content, difference)

    def shift(self, request: FaresRequest, by: timedelta) -> FaresRequest:
        return services.shift(request, by)

    def describe(self, request: FaresRequest, facts: FaresFacts | None, digits: int) -> list[tuple[str, str]]:
        zones = facts.zones if facts else {}
        return [
            *((name.title(), _flight_in_words(flight, zones.get(name))) for name, flight in request.flights().items()),
            ("Passengers", party_in_words(*request.passengers.party().items())),
            ("Cabin", request.cabin + (", refundable fares only" if request.refundable else "")),
            *([("Day of sale", format_day(sale_day(facts)))] if facts else []),
        ]

    def remarks(self, result: FaresResult, digits: int) -> Iterable[str]:
        yield f"The ticket {terms_in_words(result.refundable, result.change_fee, digits)}."
        for rejection in result.rejected:
            yield f"The lower {rejection.direction} fare {rejection.fare_basis} {rejection.detail}."

    def example_request(self, random: Random, day: date) -> dict[str, Any]:
        origin, *hub, destination = random.choice(_EXAMPLE_MARKETS).split()
        if random.random() < 0.4:
            origin, destination = destination, origin
        departs = day + timedelta(days=random.choice((2, 5, 9, 16, 24, 45, 70)) + random.randrange(7))
        outbound = {"origin": origin, "destination": destination, "departs": str(departs)}
        via = {"via": hub} if hub and random.random() < 0.3 else {}
        parties = ({"adult": 1}, {"adult": 2}, {"adult": 2, "child": 2}, {"adult": 2, "child": 1, "infant": 1})
        request: dict[str, Any] = {"passengers": random.choices(parties, (5, 4, 2, 1))[0], "outbound": outbound | via}
        if random.random() < 0.75:
            request["inbound"] = {"departs": str(departs + timedelta(days=random.choice((1, 2, 3, 4, 7, 7, 14))))} | via
        # The airline has no first class, so the history also shows what a refusal looks like.
        wishes: tuple[dict[str, Any], ...] = ({"cabin": "first"}, {}, {"cabin": "business"}, {"refundable": True})
        return request | random.choices(wishes, (1, 16, 2, 1))[0]


def _flight_in_words(flight: FaresOutbound, zone: str | None) -> str:
    when = flight.departs
    if zone:
        departure = Departure.of(flight.departs, zone)
        clock = "" if departure.when == departure.day else f" at {departure.when:%H:%M}"
        when = f"{WEEKDAYS[departure.day.weekday()]} {format_day(departure.day)}{clock} ({zone})"
    via = f" via {', '.join(flight.via)}" if flight.via else ""
    seats = "" if flight.fare_bases is None else f"; seats in {', '.join(flight.fare_bases) or 'no fare'}"
    return f"{flight.origin} to {flight.destination}{via}, {when}{seats}"
