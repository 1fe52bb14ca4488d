"""A whole ticket: for the dates of a request, or for every pair of dates around them."""

from datetime import date, timedelta

from msgspec import Struct, to_builtins

from fares.calculator.departures import Departure, departures_of, sale_day
from fares.calculator.legs import Leg, Offer
from fares.calculator.lines import explain
from fares.calculator.requests import FaresFacts, FaresRejection, FaresRequest, FaresResult
from fares.calculator.rules import Trip
from fares.calculator.tariff import Tariff
from fares.calculator.taxes import TaxCounter, Taxes
from rating.money import MAX_AMOUNT
from rating.problems import Refusal
from rating.times import format_day

REASONS_IN_DETAIL = 20


class Ticket(Struct, gc=False):
    offers: list[Offer]
    taxes: Taxes
    total: int


class Pricer:
    """Prices one request's party and places on any dates."""

    def __init__(self, tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> None:
        flights = request.flights()
        self.departures, self.sold = departures_of(flights, facts), sale_day(facts)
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


def calculate(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
    pricer = Pricer(tariff, request, facts)
    days = [departure.day for departure in pricer.departures]
    if days[0] < pricer.sold:
        detail = f"The outbound leaves on {format_day(days[0])}, before the sale on {format_day(pricer.sold)}."
        raise Refusal("departed", detail)
    if (ticket := pricer.ticket(days)) is None:
        raise _no_fare(pricer, days, request.cabin)
    trip, offers, party = pricer.trip(days), ticket.offers, pricer.legs[0].party
    options = [offer.option for offer in offers]
    return FaresResult(
        total=ticket.total,
        fare=sum([option.total for option in options]),
        surcharges=sum([charge.amount * party[charge.passenger] for offer in offers for charge in offer.surcharges]),
        taxes=ticket.taxes.total,
        outbound_fare_basis=options[0].fare.fare_basis,
        inbound_fare_basis=options[1].fare.fare_basis if request.inbound else None,
        change_fee=max([option.rule.change_fee for option in options]),
        refundable=all(option.rule.refundable for option in options),
        lines=explain(pricer.legs, offers, ticket.taxes, tariff.digits),
        rejected=[
            rejection
            for leg, offer in zip(pricer.legs, offers, strict=True)
            for rejection in leg.rejections(offer.day, trip, offer)
        ],
    )


def _no_fare(pricer: Pricer, days: list[date], cabin: str) -> Refusal:
    trip, sentences, rejected = pricer.trip(days), [], list[FaresRejection]()
    for leg, day in zip(pricer.legs, days, strict=True):
        if not leg.choose(day, trip):
            reasons = list(leg.rejections(day, trip, None))
            rejected += reasons
            sentences.append(f"There is no {cabin} fare for the {leg.direction}, {leg} on {format_day(day)}.")
            sentences += [f"{reason.fare_basis} {reason.detail}." for reason in reasons[:REASONS_IN_DETAIL]]
            if len(reasons) > REASONS_IN_DETAIL:
                sentences.append(f"And {len(reasons) - REASONS_IN_DETAIL:,} more.")
    return Refusal("no_fare", " ".join(sentences), rejected=to_builtins(rejected))


class Cell(Struct, gc=False):
    outbound: Departure
    inbound: Departure | None
    ticket: Ticket | None  # None wherever a quote would be refused.


def calendar(tariff: Tariff, request: FaresRequest, facts: FaresFacts, days: int) -> list[list[Cell]]:
    """A row for each outbound up to `days` either side of the request's, with a cell for each such inbound."""
    pricer = Pricer(tariff, request, facts)
    shifts = [timedelta(days=shift) for shift in range(-days, days + 1)]
    outbounds, *inbounds = ([departure.moved(shift) for shift in shifts] for departure in pricer.departures)

    def cell(there: Departure, back: Departure | None) -> Cell:
        if there.day < pricer.sold or (back and not back.can_follow(there)):
            return Cell(there, back, None)
        ticket = pricer.ticket([there.day, back.day] if back else [there.day])
        return Cell(there, back, ticket if ticket and ticket.total <= MAX_AMOUNT else None)

    return [[cell(there, back) for back in (inbounds[0] if inbounds else [None])] for there in outbounds]
