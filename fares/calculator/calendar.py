"""A trip's price on every pair of dates around its own."""

from datetime import timedelta

from msgspec import Struct

from fares.calculator.departures import Departure, zone_named
from fares.calculator.pricing import Ticket, TripPricer
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresRequest
from rating.core.money import MAX_AMOUNT
from rating.core.problems import Refusal


class Cell(Struct, gc=False):
    outbound: Departure
    inbound: Departure | None
    ticket: Ticket | None  # None wherever a quote would be refused.


def calendar(tariff: Tariff, request: FaresRequest, facts: FaresFacts, days: int) -> list[list[Cell]]:
    """A row for each outbound up to `days` either side of the request's, with a cell for each such inbound."""
    pricer = TripPricer(tariff, request, facts)
    shifts = [timedelta(days=shift) for shift in range(-days, days + 1)]
    departures = [
        Departure.of(flight.departs, zone_named(facts.zones[direction]))
        for direction, flight in request.flights().items()
    ]
    outbounds = [departures[0].moved(shift) for shift in shifts]
    inbounds: list[Departure | None] = [None]
    if len(departures) > 1:
        inbounds = [departures[1].moved(shift) for shift in shifts]

    def cell(there: Departure, back: Departure | None) -> Cell:
        if there.day < pricer.sold or (back and not back.can_follow(there)):
            return Cell(there, back, None)
        try:
            ticket = pricer.ticket([there.day, back.day] if back else [there.day])
        except Refusal:
            ticket = None
        return Cell(there, back, ticket if ticket and ticket.total <= MAX_AMOUNT else None)

    return [[cell(there, back) for back in inbounds] for there in outbounds]
