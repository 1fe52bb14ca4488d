from collections.abc import Iterable
from datetime import date, timedelta
from random import Random
from typing import Any

from fares import checks, resources
from fares.calculator import calculate
from fares.calculator.lines import party_in_words
from fares.calculator.periods import WEEKDAYS
from fares.calculator.rates import Tariff
from fares.calculator.rules import terms_in_words
from fares.calculator.types import Direction, FaresFacts, FaresOutbound, FaresRequest, FaresResult
from fares.demo import example_trip
from fares.layouts import Trips
from fares.samples import sample_trips
from fares.services.facts import complete_facts, look_up, shift
from fares.services.load import load_tariff
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding
from rating.core.quotes import Facts
from rating.core.times import format_day
from rating.kinds import Kind, Link, Lookup


class Fares(Kind[Tariff, FaresRequest, FaresFacts]):
    name, label, icon = "fares", "Fares", "flight"
    request_type, facts_type, result_type = FaresRequest, FaresFacts, FaresResult
    settings_table, file_layout = resources.FaresSettings(), Trips()
    rate_tables = (resources.Fares(), resources.Surcharges(), resources.Rules(), resources.Taxes())
    guards_other_dates = True
    version_links = (Link("Price calendar", "fares-calendar"),)
    offered = {"rule": (("rules", "rule"),), "cabin": (("fares", "cabin"),)}
    form_fields = {"outbound.departs": "outbound", "inbound.departs": "inbound", "passengers": "adults"}
    example_names = {
        "demo": "Heron Air (example fares and taxes)",
        "ferry": "Gull Island Ferry (example)",
    }

    def load(self, content: Content) -> Tariff:
        return load_tariff(content)

    def look_up(self, rates: Tariff, request: FaresRequest, time: Facts, lookup: Lookup) -> FaresFacts:
        return look_up(rates, request, time)

    def complete_facts(self, request: FaresRequest, facts: FaresFacts) -> FaresFacts:
        return complete_facts(request, facts)

    def calculate(self, rates: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
        return calculate(rates, request, facts)

    def check(self, content: Content, difference: Difference) -> Iterable[Finding]:
        return checks.check(content, difference)

    def shift(self, rates: Tariff, request: FaresRequest, by: timedelta) -> FaresRequest:
        return shift(request, by)

    def describe(self, request: FaresRequest, facts: FaresFacts | None, digits: int) -> list[tuple[str, str]]:
        return [
            *((name.title(), _flight_in_words(name, flight, facts)) for name, flight in request.flights().items()),
            ("Passengers", party_in_words(*request.passengers.party().items())),
            ("Cabin", request.cabin + (", refundable fares only" if request.refundable else "")),
            *([("Day of sale", format_day(facts.sale_day))] if facts else []),
        ]

    def remarks(self, result: FaresResult, digits: int) -> Iterable[str]:
        yield f"The ticket {terms_in_words(result.refundable, result.change_fee, digits)}."
        for rejection in result.rejected:
            yield f"The lower {rejection.direction} fare {rejection.fare_basis} {rejection.detail}."

    def sample_requests(self, content: Content, day: date) -> Iterable[dict[str, Any]]:
        return sample_trips(content, day)

    def name_request(self, request: FaresRequest) -> str:
        there, party = request.outbound, party_in_words(*request.passengers.party().items())
        return f"{there.origin} to {there.destination}{' and back' if request.inbound else ''}, {party}"

    def example_request(self, random: Random, day: date) -> dict[str, Any]:
        return example_trip(random, day)


def _flight_in_words(direction: Direction, flight: FaresOutbound, facts: FaresFacts | None) -> str:
    when = flight.departs
    if facts:
        departure, zone = facts.departures[direction], facts.zones[direction]
        clock = "" if departure.clock is None else f" at {departure.clock:%H:%M}"
        when = f"{WEEKDAYS[departure.day.weekday()]} {format_day(departure.day)}{clock} ({zone})"
    via = f" via {', '.join(flight.via)}" if flight.via else ""
    seats = "" if flight.fare_bases is None else f"; seats in {', '.join(flight.fare_bases) or 'no fare'}"
    return f"{flight.origin} to {flight.destination}{via}, {when}{seats}"
