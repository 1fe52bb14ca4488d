from collections.abc import Iterable

from freight import checks, resources
from freight.calculator import calculate, customer_of, total_of
from freight.calculator.rates import NATIONAL, Tariff
from freight.calculator.types import (
    CLASS_NAMES,
    PALLET,
    FreightAccessorial,
    FreightFacts,
    FreightItem,
    FreightRequest,
    FreightResult,
)
from freight.calculator.units import IMPERIAL, UNITS, Units
from freight.demo import example_shipment, make_up_prices, sample_shipments
from freight.layouts import Shipments
from freight.services import diesel, groups, mistakes
from freight.services.alerts import alerts
from freight.services.facts import look_up_facts
from freight.services.load import load_tariff
from rating.access.keys import KeyLimits
from rating.bills.causes import Mistakes
from rating.books.checks import BookChecks
from rating.books.content import Loader
from rating.core.money import format_money, format_number
from rating.core.names import counted
from rating.core.quotes import Facts
from rating.core.times import format_day
from rating.imports.examples import Examples
from rating.kinds import Kind, Lookup
from rating.news.emails import Alerts
from rating.runs.reports.groups import Grouping


def _fields_that_set_the_price(request: FreightRequest) -> list[str]:
    has_amount = any(not isinstance(entry, str) and entry.amount is not None for entry in request.accessorials)
    sent = {"diesel_price": request.diesel_price is not None, "an accessorial's amount": has_amount}
    return [name for name, is_sent in sent.items() if is_sent]


class Freight(Kind[Tariff, FreightRequest, FreightFacts]):
    name, label = "freight", "Freight"
    request_type, facts_type, result_type = FreightRequest, FreightFacts, FreightResult
    settings_table = resources.FreightSettings()
    file_layout = Shipments()
    rate_tables = (
        resources.Lanes(),
        resources.ClassFactors(),
        resources.Zones(),
        resources.Contracts(),
        resources.Discounts(),
        resources.FakTable(),
        resources.Density(),
        resources.Capacity(),
        resources.Pallets(),
        resources.Fuel(),
        resources.Accessorials(),
    )
    wording = Kind.wording | {"notices"}
    parts = (
        Loader(load_tariff),
        BookChecks(checks.check, checks.has_other_rates),
        KeyLimits(customer_of=customer_of, barred_fields=_fields_that_set_the_price),
        Mistakes(mistakes.MISTAKES, mistakes.trials),
        Grouping(groups.group_names),
        Alerts(alerts),
        Examples(
            request=lambda random, day: example_shipment(random),
            samples=lambda content, day: sample_shipments(content),
            names={"demo": "Cardinal Freight Lines", "bluejay": "Bluejay Express", "kestrel": "Kestrel Spedition"},
            rivals=("bluejay",),
            prepare_demo=make_up_prices,
        ),
    )

    def look_up(self, rates: Tariff, request: FreightRequest, time: Facts, lookup: Lookup) -> FreightFacts:
        return look_up_facts(rates, request, time, lookup)

    def calculate(self, rates: Tariff, request: FreightRequest, facts: FreightFacts) -> FreightResult:
        return calculate(rates, request, facts)

    def total(self, rates: Tariff, request: FreightRequest, facts: FreightFacts) -> int:
        return total_of(rates, request, facts)

    def describe(self, request: FreightRequest, facts: FreightFacts | None, digits: int) -> list[tuple[str, str]]:
        lines = [("From", request.origin), ("To", request.destination)]
        if facts:
            lines.append(("Pickup", format_day(facts.day)))
        if request.customer:
            lines.append(("Customer", request.customer))
        units = UNITS[request.units or (facts and facts.units) or IMPERIAL.name]
        lines += [(f"Item {number}", _describe_item(item, units)) for number, item in enumerate(request.items, 1)]
        if request.linear_length:
            lines.append(("Linear length", f"{format_number(request.linear_length)} {units.length}"))
        if request.accessorials:
            lines.append(("Accessorials", ", ".join(_describe_entry(entry, digits) for entry in request.accessorials)))
        if request.diesel_price is not None:
            lines.append(("Diesel price", f"{diesel.show_price(request.diesel_price)}, as given"))
        elif facts and facts.diesel_price and facts.diesel_date:
            week = diesel.Week(facts.diesel_series or NATIONAL, facts.diesel_date)
            lines.append(("Diesel price", f"{diesel.show_price(facts.diesel_price)} of {week}"))
        return lines

    def remarks(self, result: FreightResult, digits: int) -> Iterable[str]:
        return result.notices

    def name_request(self, request: FreightRequest) -> str:
        return ", ".join(filter(None, (f"{request.origin} to {request.destination}", request.customer)))


def _describe_item(item: FreightItem, units: Units) -> str:
    parts = [f"{format_number(item.weight)} {units.weight}"]
    if item.freight_class:
        parts.append(f"class {CLASS_NAMES[item.freight_class]}")
    size = " x ".join(format_number(side) for side in (item.length, item.width, item.height) if side)
    if size or item.pieces > 1 or item.packaging:
        pieces = counted(item.pieces, PALLET if item.packaging == PALLET else "piece")
        parts.append(pieces + (size and f" of {size} {units.side}"))
    return ", ".join(parts if item.stackable else [*parts, "not stackable"])


def _describe_entry(entry: str | FreightAccessorial, digits: int) -> str:
    if isinstance(entry, str):
        return entry
    if entry.amount is not None:
        return f"{entry.code} of {format_money(entry.amount, digits)}"
    return entry.code if entry.quantity is None else f"{entry.code} for {format_number(entry.quantity)}"
