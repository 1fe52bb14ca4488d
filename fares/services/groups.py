"""What totals of many tickets are broken down by."""

from itertools import zip_longest

from fares.calculator import price_ticket
from fares.calculator.places import code_of
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresRequest
from rating.core.quotes import within_limit
from rating.runs.reports.groups import Split


def group_names(request: FaresRequest) -> dict[str, str]:
    """Names the trip's market, which is the same in both directions."""
    return {"market": " and ".join(sorted((code_of(request.outbound.origin), code_of(request.outbound.destination))))}


def total_with_split(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> tuple[int, Split]:
    """Splits the total by fare basis. Each fare gets its whole direction, with surcharges, taxes and extras."""
    ticket = price_ticket(tariff, request, facts)[1]
    split: dict[str, int] = {}
    for offer, part in zip_longest(ticket.offers, ticket.direction_totals):
        name = offer.option.fare.fare_basis if offer else "Extras only"
        split[name] = split.get(name, 0) + part
    return within_limit(ticket.total), {"fare": split}
