from collections.abc import Iterable
from datetime import date, datetime
from random import Random
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from freight import checks, resources
from freight.calculator import calculate, customer_of, total_of
from freight.calculator.rates import NATIONAL, Tariff
from freight.calculator.types import (
    CLASS_NAMES,
    PALLET,
    FreightAccessorial,
    FreightFacts,
    FreightItem,
    FreightLine,
    FreightRequest,
    FreightResult,
)
from freight.calculator.units import IMPERIAL, UNITS, Units
from freight.demo import example_shipment, make_up_prices
from freight.layouts import Shipments
from freight.samples import sample_shipments
from freight.services import contracts, diesel, groups, mistakes
from freight.services.facts import look_up_facts
from freight.services.load import load_tariff
from rating.books.content import Content
from rating.core.money import format_money, format_number
from rating.core.names import counted
from rating.core.reach import EVERYTHING, Reach
from rating.core.times import format_day
from rating.kinds import Alert, Kind, Link


class Freight(Kind[Tariff, FreightRequest, FreightFacts]):
    name, label, icon = "freight", "Freight", "local_shipping"
    request_type, facts_type, result_type = FreightRequest, FreightFacts, FreightResult
    settings_table, file_layout = resources.FreightSettings(), Shipments()
    rate_tables = (
        resources.Lanes(),
        resources.ClassFactors(),
        resources.Zones(),
        resources.Contracts(),
        resources.Discounts(),
        resources.Fak(),
        resources.Density(),
        resources.Capacity(),
        resources.Pallets(),
        resources.Fuel(),
        resources.Accessorials(),
    )
    example_names = {"demo": "Cardinal Freight Lines", "bluejay": "Bluejay Express", "kestrel": "Kestrel Spedition"}
    example_rivals = ("bluejay",)
    wording = Kind.wording | {"notices"}
    offered = {
        "customer": tuple((table, "customer") for table in contracts.CUSTOMER_TABLES),
        "accessorials": (("accessorials", "code"),),
    }
    version_links = (Link("Customers", "freight-contract"),)
    shared_actions = (diesel.FreightAction.DIESEL_CHANGED,)
    menu = (
        Link("Compare carriers", "freight-compare", "compare_arrows"),
        Link("Diesel prices", "admin:freight_dieselprice_changelist", "local_gas_station"),
    )

    load = staticmethod(load_tariff)
    look_up = staticmethod(look_up_facts)  # type: ignore[assignment]
    calculate = staticmethod(calculate)  # type: ignore[assignment]
    check = staticmethod(checks.check)
    has_other_rates = staticmethod(checks.has_other_rates)
    customer_of = staticmethod(customer_of)
    mistakes, trials = mistakes.MISTAKES, staticmethod(mistakes.trials)
    total = staticmethod(total_of)  # type: ignore[assignment]
    group_names = staticmethod(groups.group_names)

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

    def base_behind(self, line: FreightLine) -> str | None:
        return line.base

    def fields_barred_to_customers(self, request: FreightRequest) -> list[str]:
        has_amount = any(not isinstance(entry, str) and entry.amount is not None for entry in request.accessorials)
        sent = {"diesel_price": request.diesel_price is not None, "an accessorial's amount": has_amount}
        return [name for name, is_sent in sent.items() if is_sent]

    def example_request(self, random: Random, day: date) -> dict[str, Any]:
        return example_shipment(random)

    def sample_requests(self, content: Content, day: date) -> Iterable[dict[str, Any]]:
        return sample_shipments(content)

    def name_request(self, request: FreightRequest) -> str:
        return ", ".join(filter(None, (f"{request.origin} to {request.destination}", request.customer)))

    def alerts(self, now: datetime, reach: Reach = EVERYTHING) -> Iterable[Alert]:
        prices = reverse("admin:freight_dieselprice_changelist")
        return [
            *(
                Alert(text, f"{prices}?{urlencode({'series': series})}")
                for series, text in diesel.staleness(now, reach)
            ),
            *(
                Alert(
                    text,
                    f"{reverse('freight-contract', args=[version.pk])}?{urlencode({'customer': customer})}",
                    version.book.code,
                )
                for version, customer, text in contracts.ending_soon(now)
                if reach.covers(self.name, version.book.code)
            ),
        ]

    def prepare_demo(self, now: datetime) -> None:
        make_up_prices(now)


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
