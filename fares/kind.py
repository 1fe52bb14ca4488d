from collections.abc import Iterable
from datetime import timedelta

from fares import resources
from fares.calculator import calculate, price_ticket
from fares.calculator.party import party_in_words
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresRequest, FaresResult
from fares.checks.book import check
from fares.checks.places import settled_places
from fares.demo import example_trip, sample_trips
from fares.follow_ups import Change, Refund
from fares.layouts import Trips
from fares.services import groups, mistakes
from fares.services.facts import complete_facts, look_up, shift
from fares.services.load import load_tariff
from fares.words.rows import ticket_remarks, trip_in_words
from rating.access.keys import KeyLimits
from rating.bills.causes import Mistakes
from rating.books.checks import BookChecks
from rating.books.content import Loader
from rating.core.quotes import Facts, within_limit
from rating.imports.examples import Examples
from rating.kinds import Kind, Lookup
from rating.runs.reports.groups import Grouping


class Fares(Kind[Tariff, FaresRequest, FaresFacts]):
    name, label = "fares", "Fares"
    request_type, facts_type, result_type = FaresRequest, FaresFacts, FaresResult
    settings_table = resources.FaresSettings()
    file_layout = Trips()
    rate_tables = (
        *(resources.Fares(), resources.Surcharges(), resources.Rules(), resources.Taxes()),
        *(resources.Extras(), resources.Refunds(), resources.Passengers(), resources.Places()),
    )
    wording = Kind.wording | {"rejected", "rejected_count"}
    follow_ups = (Refund(), Change())
    parts = (
        Loader(load_tariff, settled_settings=settled_places),
        BookChecks(check),
        KeyLimits(guards_other_dates=True),
        Mistakes(mistakes.MISTAKES, mistakes.trials),
        Grouping(groups.group_names, groups.total_with_split),
        Examples(
            request=example_trip,
            samples=sample_trips,
            names={"demo": "Heron Air (example fares and taxes)", "ferry": "Gull Island Ferry (example)"},
        ),
    )

    def look_up(self, rates: Tariff, request: FaresRequest, time: Facts, lookup: Lookup) -> FaresFacts:
        return look_up(rates, request, time)

    def complete_facts(self, request: FaresRequest, facts: FaresFacts) -> FaresFacts:
        return complete_facts(request, facts)

    def calculate(self, rates: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
        return calculate(rates, request, facts)

    def total(self, rates: Tariff, request: FaresRequest, facts: FaresFacts) -> int:
        return within_limit(price_ticket(rates, request, facts)[1].total)

    def shift(self, rates: Tariff, request: FaresRequest, by: timedelta) -> FaresRequest:
        return shift(rates, request, by)

    def describe(self, request: FaresRequest, facts: FaresFacts | None, digits: int) -> list[tuple[str, str]]:
        return trip_in_words(request, facts)

    def remarks(self, result: FaresResult, digits: int) -> Iterable[str]:
        return ticket_remarks(result, digits)

    def name_request(self, request: FaresRequest) -> str:
        there = request.outbound
        party = party_in_words(*((name, n) for name, n in request.passengers.items() if n))
        return f"{there.origin} to {there.destination}{' and back' if request.inbound else ''}, {party}"
