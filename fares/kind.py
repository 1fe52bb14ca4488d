from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from random import Random
from typing import Any

from fares import resources
from fares.calculator import calculate, price_ticket
from fares.calculator.party import party_in_words
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresRequest, FaresResult
from fares.checks.book import check
from fares.checks.places import settled_places
from fares.demo import example_trip
from fares.follow_ups import AFTER_SALE, Change, Refund
from fares.layouts import Trips
from fares.samples import sample_trips
from fares.services import groups, mistakes
from fares.services.facts import complete_facts, look_up, shift
from fares.services.load import load_tariff
from fares.words.trips import ticket_remarks, trip_in_words
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.findings import Finding
from rating.core.quotes import Facts, within_limit
from rating.kinds import Kind, Link, Lookup, Shares


class Fares(Kind[Tariff, FaresRequest, FaresFacts]):
    name, label, icon = "fares", "Fares", "flight"
    request_type, facts_type, result_type = FaresRequest, FaresFacts, FaresResult
    settings_table, file_layout = resources.FaresSettings(), Trips()
    rate_tables = (
        *(resources.Fares(), resources.Surcharges(), resources.Rules(), resources.Taxes()),
        *(resources.Extras(), resources.Refunds(), resources.Passengers(), resources.Places()),
    )
    follow_ups, calculation_links = (Refund(), Change()), (AFTER_SALE,)
    wording = Kind.wording | {"rejected", "rejected_count"}
    guards_other_dates = True
    version_links = (
        Link("Matrix", "fares-matrix"),
        Link("Price calendar", "fares-calendar"),
    )
    offered = {"rule": (("rules", "rule"),), "cabin": (("fares", "cabin"),)}
    form_fields = {"outbound.departs": "outbound", "inbound.departs": "inbound", "passengers": "adults"}
    example_names = {
        "demo": "Heron Air (example fares and taxes)",
        "ferry": "Gull Island Ferry (example)",
    }
    mistakes, trials = mistakes.MISTAKES, staticmethod(mistakes.trials)
    group_names = staticmethod(groups.group_names)

    def load(self, content: Content) -> Tariff:
        return load_tariff(content)

    def look_up(self, rates: Tariff, request: FaresRequest, time: Facts, lookup: Lookup) -> FaresFacts:
        return look_up(rates, request, time)

    def complete_facts(self, request: FaresRequest, facts: FaresFacts) -> FaresFacts:
        return complete_facts(request, facts)

    def calculate(self, rates: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
        return calculate(rates, request, facts)

    def total(self, rates: Tariff, request: FaresRequest, facts: FaresFacts) -> int:
        return within_limit(price_ticket(rates, request, facts)[1].total)

    def total_with_shares(self, rates: Tariff, request: FaresRequest, facts: FaresFacts) -> tuple[int, Shares]:
        return groups.total_with_shares(rates, request, facts)

    def check(self, content: Content, difference: Difference) -> Iterable[Finding]:
        return check(content, difference)

    def settings_shown_by(self, content: Content) -> Mapping[str, str]:
        return settled_places(content)

    def shift(self, rates: Tariff, request: FaresRequest, by: timedelta) -> FaresRequest:
        return shift(rates, request, by)

    def describe(self, request: FaresRequest, facts: FaresFacts | None, digits: int) -> list[tuple[str, str]]:
        return trip_in_words(request, facts)

    def remarks(self, result: FaresResult, digits: int) -> Iterable[str]:
        return ticket_remarks(result, digits)

    def sample_requests(self, content: Content, day: date) -> Iterable[dict[str, Any]]:
        return sample_trips(content, day)

    def name_request(self, request: FaresRequest) -> str:
        there, party = request.outbound, party_in_words(*((name, n) for name, n in request.passengers.items() if n))
        return f"{there.origin} to {there.destination}{' and back' if request.inbound else ''}, {party}"

    def example_request(self, random: Random, day: date) -> dict[str, Any]:
        return example_trip(random, day)
