"""A whole ticket, for one request's party and places on any dates."""

from datetime import date

from msgspec import Struct

from fares.calculator.dues import period_of, route_of
from fares.calculator.extras import ExtraCharge, charge_extras
from fares.calculator.legs import Leg, Offer
from fares.calculator.party import party_of
from fares.calculator.places import code_of
from fares.calculator.rates import Tariff
from fares.calculator.rules import Trip
from fares.calculator.taxes import Taxes, count_taxes
from fares.calculator.types import FaresFacts, FaresRequest


class Ticket(Struct, gc=False):
    offers: list[Offer]  # For each direction. There are none without passengers.
    extras: list[list[ExtraCharge]]  # For each direction.
    taxes: list[Taxes]  # For one of each type in the party.
    taxes_on_extras: Taxes | None
    total: int


class Pricer:
    """Prices one request's party and places on any dates."""

    def __init__(self, tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> None:
        self._tariff, self.sold = tariff, facts.sale_day
        self.party = party_of(request.counts(), tariff.passenger_types)
        self.legs = [Leg(tariff, request, facts, *flight, self.party) for flight in request.flights().items()]
        self._has_extras, cabin = any(leg.extras for leg in self.legs), code_of(request.cabin)
        self._routes = [
            route_of(tariff.taxes, leg.names, cabin, is_inbound=leg.direction == "inbound") for leg in self.legs
        ]
        self._taxes: dict[tuple[object, ...], tuple[list[Taxes], int]] = {}

    def trip(self, days: list[date]) -> Trip:
        return Trip(self.sold, days[0], days[1] if len(days) > 1 else None)

    def ticket(self, days: list[date]) -> Ticket | None:
        """None if a direction has no fare. Raises the Refusal of a missing time or an unknown extra."""
        trip, offers = self.trip(days), []
        for leg, day in zip(self.legs, days, strict=True) if self.party else ():
            if (offer := leg.choose(day, trip)) is None:
                return None
            offers.append(offer)
        periods = [period_of(self._tariff.taxes, day) for day in days]
        taxes, total = self._passengers_taxes(offers, periods)
        ticket = Ticket(offers, [[] for _ in days], taxes, None, total + sum([offer.total for offer in offers]))
        if self._has_extras:
            ticket.extras = [charge_extras(self._tariff, leg, day) for leg, day in zip(self.legs, days, strict=True)]
            amounts = [sum([charge.amount for charge in charges]) for charges in ticket.extras]
            ticket.taxes_on_extras = count_taxes(self._routes, None, amounts, periods)
            ticket.total += sum(amounts) + ticket.taxes_on_extras.added
        return ticket

    def _passengers_taxes(self, offers: list[Offer], periods: list[date]) -> tuple[list[Taxes], int]:
        taxable = [offer.taxable for offer in offers]
        if (known := self._taxes.get(situation := (*periods, *taxable))) is None:
            taxes, total = [], 0
            for (passenger, count), bases in zip(self.party, zip(*taxable, strict=True), strict=True):
                taxes.append(count_taxes(self._routes, passenger, bases, periods))
                total += count * taxes[-1].added
            known = self._taxes[situation] = taxes, total
        return known
