from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from random import Random
from typing import Any

from django.urls import reverse

from freight import checks, resources
from freight.calculator import calculate, customer_of
from freight.calculator.rates import Tariff
from freight.calculator.types import CLASS_NAMES, FreightFacts, FreightItem, FreightRequest, FreightResult
from freight.demo import example_shipment, make_up_prices
from freight.layouts import Shipments
from freight.samples import sample_shipments
from freight.services import diesel
from freight.services.facts import look_up_facts
from freight.services.load import load_tariff
from rating.books.content import Content
from rating.core.money import format_number
from rating.core.names import counted
from rating.core.times import format_day
from rating.kinds import Kind, Link


class Freight(Kind[Tariff, FreightRequest, FreightFacts]):
    name, label, icon = "freight", "Freight", "local_shipping"
    request_type, facts_type, result_type = FreightRequest, FreightFacts, FreightResult
    settings_table, file_layout = resources.FreightSettings(), Shipments()
    rate_tables = (
        resources.Lanes(),
        resources.Zones(),
        resources.Discounts(),
        resources.Fak(),
        resources.Density(),
        resources.Fuel(),
        resources.Accessorials(),
    )
    example_names = {"demo": "Cardinal Freight Lines", "bluejay": "Bluejay Express"}
    offered = {
        "customer": (("discounts", "customer"), ("fak", "customer"), ("accessorials", "customer")),
        "accessorials": (("accessorials", "code"),),
    }
    menu = (
        Link("Compare carriers", "freight-compare", "compare_arrows"),
        Link("Diesel prices", "admin:freight_dieselprice_changelist", "local_gas_station"),
    )

    load = staticmethod(load_tariff)
    look_up = staticmethod(look_up_facts)  # type: ignore[assignment]
    calculate = staticmethod(calculate)  # type: ignore[assignment]
    check = staticmethod(checks.check)
    customer_of = staticmethod(customer_of)

    def describe(self, request: FreightRequest, facts: FreightFacts | None, digits: int) -> list[tuple[str, str]]:
        lines = [("From", request.origin), ("To", request.destination)]
        if facts:
            lines.append(("Pickup", format_day(facts.day)))
        if request.customer:
            lines.append(("Customer", request.customer))
        lines += [(f"Item {number}", _describe_item(item)) for number, item in enumerate(request.items, 1)]
        if request.accessorials:
            lines.append(("Accessorials", ", ".join(request.accessorials)))
        if request.diesel_price is not None:
            lines.append(("Diesel price", f"{diesel.show_price(request.diesel_price)}, as given"))
        elif facts and facts.diesel_price and facts.diesel_date:
            lines.append(
                ("Diesel price", f"{diesel.show_price(facts.diesel_price)} of {format_day(facts.diesel_date)}")
            )
        return lines

    def example_request(self, random: Random, day: date) -> dict[str, Any]:
        return example_shipment(random)

    def sample_requests(self, content: Content, day: date) -> Iterable[dict[str, Any]]:
        return sample_shipments(content)

    def name_request(self, request: FreightRequest) -> str:
        weight = format_number(sum((item.weight for item in request.items), Decimal(0)))
        return ", ".join(filter(None, (f"{request.origin} to {request.destination}", f"{weight} lb", request.customer)))

    def alerts(self, now: datetime) -> Iterable[tuple[str, str]]:
        return [(text, reverse("admin:freight_dieselprice_changelist"))] if (text := diesel.staleness(now)) else []

    def prepare_demo(self, now: datetime) -> None:
        make_up_prices(now)


def _describe_item(item: FreightItem) -> str:
    parts = [f"{format_number(item.weight)} lb"]
    if item.freight_class:
        parts.append(f"class {CLASS_NAMES[item.freight_class]}")
    size = " x ".join(format_number(inches) for inches in (item.length, item.width, item.height) if inches)
    if size or item.pieces > 1:
        parts.append(counted(item.pieces, "piece") + (size and f" of {size} in"))
    return ", ".join(parts)
