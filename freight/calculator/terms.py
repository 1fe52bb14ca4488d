"""Whose terms hold on a day: the customer's contract, and its rows between two places."""

from collections.abc import Mapping
from datetime import date
from operator import itemgetter

from freight.calculator.places import ZoneIndex
from freight.calculator.rates import EVERYONE, RouteRows, Tariff, TermT
from freight.calculator.shipment import Shipment
from rating.core.names import fold
from rating.core.problems import Refusal
from rating.core.times import format_day

_PERIODS_NAMED = 5


def no_terms(tariff: Tariff, customer: str, day: date) -> Refusal:
    """Refuses a customer that has no contract on the day. `customer` is spelt as in the request."""
    code = "no_contract" if fold(customer) in tariff.contracts else "unknown_customer"
    detail = f"{lack_of_terms(tariff, customer, day)} Leave it out to get general rates."
    return Refusal(code, detail, subject=fold(customer))


def lack_of_terms(tariff: Tariff, customer: str, day: date) -> str:
    contracts = tariff.contracts.get(fold(customer))
    if not contracts:
        # No nearest name is offered: it would tell one customer of another.
        return f"This book has no terms for the customer '{customer}'."
    periods = " and ".join(period(each.first_day, each.last_day) for each in reversed(contracts[:_PERIODS_NAMED]))
    return f"The customer '{customer}' has no contract on {format_day(day)}, only {periods}."


def period(first_day: date | None, last_day: date | None) -> str:
    """Puts a period into words. They are blank if it is open at both ends."""
    start = f"from {format_day(first_day)}" if first_day and first_day != date.min else ""
    to = "to" if start else "until"
    end = f"{to} {format_day(last_day)}" if last_day and last_day != date.max else ""
    return f"{start} {end}".strip()


def owners(customer: str) -> tuple[str, ...]:
    """Whose rows apply, in order."""
    return (customer, EVERYONE) if customer else (EVERYONE,)


def fitting_terms(by_customer: Mapping[str, RouteRows[TermT]], shipment: Shipment, zones: ZoneIndex) -> list[TermT]:
    """Lists the rows that fit the shipment, the best first: the customer's before everyone's, and then by place."""
    rows, day = [], shipment.day
    for owner in owners(shipment.customer):
        terms = by_customer.get(owner)
        if terms:
            for row in terms.everywhere or rows_between(terms, shipment, zones):
                if row.first_day <= day <= row.last_day:
                    rows.append(row)
    return rows


def rows_between(terms: RouteRows[TermT], shipment: Shipment, zones: ZoneIndex) -> list[TermT]:
    """Lists the rows whose places fit the shipment, whatever their days, the best first."""
    routes = terms.between(shipment.origin, shipment.destination, zones)
    if len(routes) == 1:
        _, _, _, _, rows = routes[0]
        return rows
    ranked = [
        ((start_rank, end_rank, row.precedence), row) for start_rank, end_rank, _, _, rows in routes for row in rows
    ]
    ranked.sort(key=itemgetter(0))
    return [row for _, row in ranked]
