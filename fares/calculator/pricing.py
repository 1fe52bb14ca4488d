"""A whole ticket, for one request's party and places on any dates."""

from collections.abc import Sequence
from datetime import date
from weakref import ref

from msgspec import Struct

from fares.calculator.choice import Choice
from fares.calculator.extras import ExtraCharge, charge_extras
from fares.calculator.legs import Leg, PricedFare, leg_of
from fares.calculator.party import PassengerType, party_of
from fares.calculator.places import code_of
from fares.calculator.rates import Tariff
from fares.calculator.rules import Trip
from fares.calculator.tax_rows import period_of
from fares.calculator.taxes import PayerTaxes, taxes_of
from fares.calculator.types import FaresFacts, FaresRequest


class Ticket(Struct, gc=False):
    """`days`, `offers`, `extras` and `direction_totals` have an item for each direction."""

    trip: Trip
    days: list[date]
    offers: list[PricedFare]  # There are none without passengers.
    extras: list[Sequence[ExtraCharge]]
    direction_totals: list[int]
    taxes: list[PayerTaxes]  # For one of each type in the party.
    taxes_on_extras: PayerTaxes | None = None

    @property
    def total(self) -> int:
        return sum(self.direction_totals)


class TripPricer:
    """Prices one request's party and places on any dates."""

    __slots__ = ("_has_extras", "_tariff", "choices", "legs", "party", "sold")

    def __init__(self, tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> None:
        self._tariff = tariff
        self.sold = facts.sale_day
        self._has_extras = False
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
            if flight.extras:
                self._has_extras = True

    def trip(self, days: list[date]) -> Trip:
        return Trip(self.sold, days[0], days[1] if len(days) > 1 else None)

    def ticket(self, days: list[date]) -> Ticket | None:
        """Follows the steps under "The arithmetic" in docs/fares.md.

        Returns None if a direction has no fare. A missing time or an unknown extra raises a Refusal.
        """
        trip = self.trip(days)
        totals = [0] * len(days)
        routes = []
        offers = []
        for direction, choice in enumerate(self.choices):
            day = days[direction]
            routes.append((choice.leg.route, period_of(self._tariff.taxes, day)))
            if self.party:
                offer = choice.choose(day, trip)
                if offer is None:
                    return None
                offers.append(offer)
                totals[direction] = offer.total

        def add_taxes(payer: PassengerType | None, count: int, bases: list[int]) -> PayerTaxes:
            taxes = taxes_of[tuple(routes), payer, tuple(bases)]
            for direction, added in enumerate(taxes.added_by_direction):
                totals[direction] += count * added
            return taxes

        taxes_by_type = []
        for position, (passenger, count) in enumerate(self.party):
            taxable = [offer.taxable[position] for offer in offers]
            taxes_by_type.append(add_taxes(passenger, count, taxable))
        if not self._has_extras:
            return Ticket(trip, days, offers, [()] * len(days), totals, taxes_by_type)

        # A direction's extras are taxed together, like one more passenger.
        extras: list[Sequence[ExtraCharge]] = []
        amounts = []
        for direction, choice in enumerate(self.choices):
            charges = charge_extras(self._tariff, choice.leg, days[direction], choice.extras)
            extras.append(charges)
            amounts.append(sum([charge.amount for charge in charges]))
            totals[direction] += amounts[direction]
        taxes_on_extras = add_taxes(None, 1, amounts)
        return Ticket(trip, days, offers, extras, totals, taxes_by_type, taxes_on_extras)
