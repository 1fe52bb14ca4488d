"""A whole ticket, for one request's party and places on any dates."""

from collections.abc import Sequence
from datetime import date
from weakref import ref

from msgspec import Struct

from fares.calculator.choice import Choice
from fares.calculator.dues import period_of
from fares.calculator.extras import ExtraCharge, charge_extras
from fares.calculator.legs import Leg, Offer, leg_of
from fares.calculator.party import PassengerType, party_of
from fares.calculator.places import code_of
from fares.calculator.rates import Tariff
from fares.calculator.rules import Trip
from fares.calculator.taxes import Taxes, taxes_of
from fares.calculator.types import FaresFacts, FaresRequest


class Ticket(Struct, gc=False):
    trip: Trip
    days: list[date]  # For each direction, like the next three.
    offers: list[Offer]  # There are none without passengers.
    extras: list[Sequence[ExtraCharge]]
    parts: list[int]  # Of the total.
    taxes: list[Taxes]  # For one of each type in the party.
    taxes_on_extras: Taxes | None = None

    @property
    def total(self) -> int:
        return sum(self.parts)


class TripPricer:
    """Prices one request's party and places on any dates."""

    __slots__ = ("_has_extras", "_tariff", "choices", "legs", "party", "sold")

    def __init__(self, tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> None:
        self._tariff, self.sold, self._has_extras = tariff, facts.sale_day, False
        self.party = party_of(request.counts(), tariff.passenger_types)
        self.legs: list[Leg] = []
        self.choices: list[Choice] = []
        countries = tuple(facts.countries.items())
        for direction, flight in request.flights().items():
            leg = leg_of[ref(tariff), direction, flight.stops(), countries, request.cabin, self.party]
            with_seats = None if flight.fare_bases is None else set(map(code_of, flight.fare_bases))
            clock = facts.departures[direction].clock
            self.legs.append(leg)
            self.choices.append(Choice(leg, clock, with_seats, request.refundable, flight.extras or ()))
            self._has_extras |= bool(flight.extras)

    def trip(self, days: list[date]) -> Trip:
        return Trip(self.sold, days[0], days[1] if len(days) > 1 else None)

    def ticket(self, days: list[date]) -> Ticket | None:
        """None if a direction has no fare. Raises the Refusal of a missing time or an unknown extra."""
        routes, parts, table = [], [0] * len(days), self._tariff.taxes
        ticket = Ticket(self.trip(days), days, [], [()] * len(days), parts, [])
        for place, choice in enumerate(self.choices):
            routes.append((choice.leg.route, period_of(table, days[place])))
            if self.party:
                if (offer := choice.choose(days[place], ticket.trip)) is None:
                    return None
                ticket.offers.append(offer)
                parts[place] = offer.total

        def add_taxes(payer: PassengerType | None, count: int, bases: list[int]) -> Taxes:
            taxes = taxes_of[tuple(routes), payer, tuple(bases)]
            for place, added in enumerate(taxes.added_by_direction):
                parts[place] += count * added
            return taxes

        for place, (passenger, count) in enumerate(self.party):
            ticket.taxes.append(add_taxes(passenger, count, [offer.taxable[place] for offer in ticket.offers]))
        if self._has_extras:
            ticket.extras, amounts = [], []
            for place, choice in enumerate(self.choices):
                ticket.extras.append(charges := charge_extras(self._tariff, choice.leg, days[place], choice.extras))
                amounts.append(sum([charge.amount for charge in charges]))
                parts[place] += amounts[place]
            ticket.taxes_on_extras = add_taxes(None, 1, amounts)
        return ticket
