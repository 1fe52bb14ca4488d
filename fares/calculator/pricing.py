"""A whole ticket, for one request's party and places on any dates."""

from datetime import date

from msgspec import Struct

from fares.calculator.legs import Leg, Offer
from fares.calculator.rates import Tariff
from fares.calculator.rules import Trip
from fares.calculator.taxes import TaxCounter, Taxes
from fares.calculator.types import FaresFacts, FaresRequest


class Ticket(Struct, gc=False):
    offers: list[Offer]
    taxes: Taxes
    total: int


class Pricer:
    """Prices one request's party and places on any dates."""

    def __init__(self, tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> None:
        flights, self.sold = request.flights(), facts.sale_day
        self.legs = [Leg(tariff, request, direction, flight, self.sold) for direction, flight in flights.items()]
        self._counter = TaxCounter(tariff, self.legs)
        self._taxes: dict[tuple[tuple[int, ...], ...], Taxes] = {}

    def trip(self, days: list[date]) -> Trip:
        return Trip(self.sold, days[0], days[1] if len(days) > 1 else None)

    def ticket(self, days: list[date]) -> Ticket | None:
        """None if a direction has no fare."""
        trip, offers = self.trip(days), []
        for leg, day in zip(self.legs, days, strict=True):
            if (offer := leg.choose(day, trip)) is None:
                return None
            offers.append(offer)
        taxable = tuple([offer.taxable for offer in offers])
        if (taxes := self._taxes.get(taxable)) is None:
            taxes = self._taxes[taxable] = self._counter.count(offers)
        return Ticket(offers, taxes, sum([offer.total for offer in offers]) + taxes.total)
