"""The arithmetic of a ticket. Nothing here knows Django, the clock or the airport list."""

from datetime import date

from msgspec import to_builtins

from fares.calculator.lines import explain
from fares.calculator.pricing import Pricer
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresRejection, FaresRequest, FaresResult
from rating.core.problems import Refusal
from rating.core.times import format_day

REASONS_IN_DETAIL = 20


def calculate(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
    pricer = Pricer(tariff, request, facts)
    days = [departure.day for departure in facts.departures.values()]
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
    return Refusal("no_fare", " ".join(sentences), rejected=to_builtins(rejected), subject=f"{cabin}, {pricer.legs[0]}")
