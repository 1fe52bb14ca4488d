"""The arithmetic of a ticket. Nothing here knows Django, the clock or the airport list."""

from datetime import date
from itertools import chain

from msgspec import to_builtins

from fares.calculator.lines import explain, payers_taxes
from fares.calculator.pricing import Ticket, TripPricer
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresPassengerPrice, FaresRejection, FaresRequest, FaresResult
from rating.core.problems import Refusal
from rating.core.times import format_day


def calculate(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
    pricer, ticket = price_ticket(tariff, request, facts)
    offers, fare, surcharges, rejected, rejected_count = ticket.offers, 0, 0, [], 0
    for choice, day, offer in zip(pricer.choices, ticket.days, offers, strict=False):
        fare += offer.option.total
        surcharges += offer.total - offer.option.total
        listed, count = choice.rejections(day, ticket.trip, offer)
        rejected += listed
        rejected_count += count
    taxes = included_taxes = 0
    for payer, each in payers_taxes(pricer.legs[0], ticket):
        count = payer[1] if payer else 1
        taxes += count * each.added
        included_taxes += count * each.included
    rules, extras = [offer.option.rule for offer in offers], list(chain.from_iterable(ticket.extras))
    return FaresResult(
        total=ticket.total,
        fare=fare,
        surcharges=surcharges,
        taxes=taxes,
        extras=sum([charge.amount for charge in extras]) if extras else 0,
        included_taxes=included_taxes,
        passengers={
            name: FaresPassengerPrice(count, sum([offer.taxable[place] for offer in offers], ticket.taxes[place].added))
            for place, (name, count) in enumerate(pricer.legs[0].payers)
        },
        outbound_fare_basis=offers[0].option.fare.fare_basis if offers else None,
        inbound_fare_basis=offers[1].option.fare.fare_basis if offers[1:] else None,
        change_fee=max([0, *[rule.change_fee for rule in rules]]),
        refundable=all([rule.refundable for rule in rules] or [charge.row.refundable for charge in extras]),
        lines=explain(pricer.legs, ticket, tariff.digits),
        rejected=rejected,
        rejected_count=rejected_count,
    )


def price_ticket(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> tuple[TripPricer, Ticket]:
    pricer, days = TripPricer(tariff, request, facts), facts.travel_days()
    if days[0] < pricer.sold:
        detail = f"The outbound leaves on {format_day(days[0])}, before the sale on {format_day(pricer.sold)}."
        raise Refusal("departed", detail)
    if (ticket := pricer.ticket(days)) is None:
        raise _no_fare(pricer, days, request.cabin)
    return pricer, ticket


def _no_fare(pricer: TripPricer, days: list[date], cabin: str) -> Refusal:
    trip, sentences, rejected, in_all = pricer.trip(days), [], list[FaresRejection](), 0
    for choice, day in zip(pricer.choices, days, strict=True):
        if not choice.choose(day, trip):
            leg, (reasons, count) = choice.leg, choice.rejections(day, trip, None)
            rejected, in_all = rejected + reasons, in_all + count
            sentences.append(f"There is no {cabin} fare for the {leg.direction}, {leg.name} on {format_day(day)}.")
            sentences += [f"{reason.fare_basis} {reason.detail}." for reason in reasons]
            if count > len(reasons):
                sentences.append(f"And {count - len(reasons):,} more.")
    subject = f"{cabin}, {pricer.legs[0].name}"
    return Refusal(
        "no_fare", " ".join(sentences), rejected=to_builtins(rejected), rejected_count=in_all, subject=subject
    )
