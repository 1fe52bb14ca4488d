"""The price of a less-than-truckload shipment. No Django, no clock, no I/O."""

from collections.abc import Sequence
from math import ceil

from msgspec import Struct

from freight.calculator.accessorials import add_accessorials
from freight.calculator.carriage import Carriage, by_lanes, by_pallets
from freight.calculator.fuel import add_fuel
from freight.calculator.geography import locate
from freight.calculator.rates import EVERYONE, Tariff
from freight.calculator.shipment import Item, Shipment, converted
from freight.calculator.terms import no_terms
from freight.calculator.types import FreightFacts, FreightLine, FreightRequest, FreightResult, Lines
from freight.calculator.units import UNITS, Measure
from rating.core.money import format_money
from rating.core.names import fold
from rating.core.problems import Refusal
from rating.core.quotes import within_limit


class _Price(Struct, gc=False):
    total: int
    carriage: Carriage
    accessorials: int
    fuel: int


def customer_of(request: FreightRequest) -> str:
    return fold(request.customer) if request.customer else EVERYONE


def calculate(tariff: Tariff, request: FreightRequest, facts: FreightFacts) -> FreightResult:
    lines: list[FreightLine] = []
    price = _price(tariff, request, facts, lines)
    carriage = price.carriage
    return FreightResult(
        total=price.total,
        lines=lines,
        linehaul=carriage.linehaul,
        break_index=carriage.break_index,
        rated_weight=carriage.rated_weight,
        discount=carriage.discount,
        net=carriage.net,
        accessorials=price.accessorials,
        fuel=price.fuel,
        notices=carriage.notices,
    )


def total_of(tariff: Tariff, request: FreightRequest, facts: FreightFacts) -> int:
    return within_limit(_price(tariff, request, facts, None).total)


def _price(tariff: Tariff, request: FreightRequest, facts: FreightFacts, lines: Lines) -> _Price:
    """Follows the steps under "Arithmetic" in docs/freight.md."""
    shipment = _shipment(tariff, request, facts)
    contract = tariff.contract_of(shipment.customer, facts.day) if shipment.customer else tariff.general
    if contract is None:
        raise no_terms(tariff, request.customer or "", facts.day)
    if tariff.maximum_weight and shipment.weight > tariff.maximum_weight:
        unit = tariff.units.weight
        limit = f"this book's maximum_weight is {tariff.maximum_weight:,} {unit}"
        raise Refusal("too_heavy", f"The shipment weighs {shipment.weight:,} {unit}, and {limit}.")

    # Steps 1 to 6, or a pallet rate in their place, give the net.
    if tariff.pallets:
        carriage = by_pallets(tariff, contract.base, shipment, lines)
    else:
        carriage = by_lanes(tariff, contract.base, shipment, lines)
    net = carriage.net
    has_own_base = contract.source and contract.base is not tariff.general.base
    if has_own_base and lines is not None and carriage.break_index is not None:
        lines.insert(0, FreightLine("contract", f"By contract, the rates of {contract.base.name}", 0, contract.source))

    # Steps 7 and 8 add the accessorials and the fuel surcharge.
    accessorials = bearing_fuel = fuel = 0
    if tariff.accessorials or request.accessorials:
        accessorials, bearing_fuel = add_accessorials(
            tariff, shipment, request.accessorials, carriage.weight, net, lines
        )
    if contract.fuel.rows:
        fuel = add_fuel(contract.fuel, request, facts, net + bearing_fuel, tariff.digits, lines)

    total = net + accessorials + fuel
    if total < 0:
        detail = f"The amounts that were given bring the total to {format_money(total, tariff.digits)}, below zero."
        raise Refusal("invalid_accessorial", detail)
    return _Price(total, carriage, accessorials, fuel)


def _shipment(tariff: Tariff, request: FreightRequest, facts: FreightFacts) -> Shipment:
    items: Sequence[Item] = request.items
    linear_length: Measure | None = request.linear_length
    if request.units and request.units != tariff.units.name:
        items, linear_length = converted(request, UNITS[request.units], tariff.units)
    # Each item's weight goes up to a whole pound or kilogram, and to at least 1.
    weights = []
    for item in items:
        weights.append(ceil(item.weight) or 1)
    return Shipment(
        locate(request.origin, tariff.home, "origin"),
        locate(request.destination, tariff.home, "destination"),
        fold(request.customer) if request.customer else EVERYONE,
        facts.day,
        items,
        linear_length,
        weights,
        sum(weights),
    )
