"""The price of a less-than-truckload shipment. No Django, no clock, no I/O."""

from math import ceil

from freight.calculator.lanes import classify, find_lane
from freight.calculator.linehaul import best_break, explain, fitting_discounts
from freight.calculator.rates import ANY_CLASS, EVERYONE, Tariff
from freight.calculator.surcharges import add_accessorials, fuel_line
from freight.calculator.types import FreightFacts, FreightRequest, FreightResult
from rating.core.money import MAX_AMOUNT
from rating.core.names import fold
from rating.core.problems import Refusal
from rating.core.quotes import Line


def customer_of(request: FreightRequest) -> str:
    return fold(request.customer) if request.customer else EVERYONE


def calculate(tariff: Tariff, request: FreightRequest, facts: FreightFacts) -> FreightResult:
    customer, origin, destination = customer_of(request), request.origin, request.destination
    if customer and not tariff.knows(customer):
        # No nearest name is offered: it would tell one customer of another.
        detail = f"This book has no terms for the customer '{request.customer}'. Leave it out to get general rates."
        raise Refusal("unknown_customer", detail, subject=customer)
    lines: list[Line] = []
    pounds, classes = [], []
    for item in request.items:
        pounds.append(ceil(item.weight) or 1)
        has_class = item.freight_class or item.length
        classes.append(classify(tariff, item, len(pounds), customer, lines) if has_class else ANY_CLASS)
    weight = sum(pounds)
    if tariff.maximum_weight and weight > tariff.maximum_weight:
        detail = f"The shipment weighs {weight:,} lb, and this book's maximum_weight is {tariff.maximum_weight:,} lb."
        raise Refusal("too_heavy", detail)

    lane, rows = find_lane(tariff, origin, destination, classes)
    discounts = fitting_discounts(tariff, customer, origin, destination) if tariff.discounts else ()
    priced = best_break(tariff, pounds, rows, discounts)
    if priced.linehaul > MAX_AMOUNT:
        raise Refusal("amount_too_large", f"The linehaul is above the limit of {MAX_AMOUNT:,} minor units.")
    explain(tariff, priced, lane, pounds, rows, lines)

    accessorials = bearing_fuel = fuel = 0
    if tariff.accessorials or request.accessorials:
        accessorials, bearing_fuel = add_accessorials(tariff, request, customer, weight, priced.net, lines)
    if tariff.fuel.rows:
        lines.append(fuel_line(tariff, request, facts, priced.net + bearing_fuel))
        fuel = lines[-1].amount
    return FreightResult(
        total=priced.net + accessorials + fuel,
        lines=lines,
        linehaul=priced.linehaul,
        break_index=priced.index,
        rated_weight=priced.rated_weight,
        discount=priced.discount,
        net=priced.net,
        accessorials=accessorials,
        fuel=fuel,
    )
