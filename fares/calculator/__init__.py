"""The arithmetic of a ticket. Nothing here knows Django, the clock or the airport list."""

from datetime import date
from itertools import chain

from msgspec import to_builtins

from fares.calculator.lines import explain
from fares.calculator.pricing import Ticket, TripPricer
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresPassengerPrice, FaresRejection, FaresRequest, FaresResult
from rating.core.problems import Refusal
from rating.core.times import format_day


def calculate(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
    pricer, ticket = price_ticket(tariff, request, facts)
    offers = ticket.offers
    fare = surcharges = rejected_count = 0
    rejected = []
    for choice, day, offer in zip(pricer.choices, ticket.days, offers, strict=False):
        fare += offer.option.total
        surcharges += offer.total - offer.option.total
        listed, count = choice.rejections(day, ticket.trip, offer)
        rejected += listed
        rejected_count += count

    taxes = included_taxes = 0
    passengers = {}
    for position, (name, count) in enumerate(pricer.legs[0].payers):
        own_taxes = ticket.taxes[position]
        taxes += count * own_taxes.added
        included_taxes += count * own_taxes.included
        before_taxes = sum([offer.taxable[position] for offer in offers])
        passengers[name] = FaresPassengerPrice(count, before_taxes + own_taxes.added)
    if ticket.taxes_on_extras:
        taxes += ticket.taxes_on_extras.added
        included_taxes += ticket.taxes_on_extras.included

    extras = list(chain.from_iterable(ticket.extras))
    if offers:
        first_rule = offers[0].option.rule
        last_rule = offers[-1].option.rule
        change_fee = max(first_rule.change_fee, last_rule.change_fee)
        refundable = first_rule.refundable and last_rule.refundable
    else:
        change_fee = 0
        refundable = all(charge.row.refundable for charge in extras)
    return FaresResult(
        total=ticket.total,
        fare=fare,
        surcharges=surcharges,
        taxes=taxes,
        extras=sum([charge.amount for charge in extras]) if extras else 0,
        included_taxes=included_taxes,
        passengers=passengers,
        outbound_fare_basis=offers[0].option.fare.fare_basis if offers else None,
        inbound_fare_basis=offers[1].option.fare.fare_basis if len(offers) > 1 else None,
        change_fee=change_fee,
        refundable=refundable,
        lines=explain(pricer.legs, ticket, tariff.digits),
        rejected=rejected,
        rejected_count=rejected_count,
    )


def price_ticket(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> tuple[TripPricer, Ticket]:
    pricer = TripPricer(tariff, request, facts)
    days = facts.travel_days()
    if days[0] < pricer.sold:
        detail = f"The outbound leaves on {format_day(days[0])}, before the sale on {format_day(pricer.sold)}."
        raise Refusal("departed", detail)
    ticket = pricer.ticket(days)
    if ticket is None:
        raise _no_fare(pricer, days, request.cabin)
    return pricer, ticket


def _no_fare(pricer: TripPricer, days: list[date], cabin: str) -> Refusal:
    trip = pricer.trip(days)
    sentences = []
    rejected: list[FaresRejection] = []
    in_all = 0
    for choice, day in zip(pricer.choices, days, strict=True):
        if not choice.choose(day, trip):
            leg = choice.leg
            reasons, count = choice.rejections(day, trip, None)
            rejected += reasons
            in_all += count
            sentences.append(f"There is no {cabin} fare for the {leg.direction}, {leg.name} on {format_day(day)}.")
            sentences += [f"{reason.fare_basis} {reason.detail}." for reason in reasons]
            if count > len(reasons):
                sentences.append(f"And {count - len(reasons):,} more.")
    subject = f"{cabin}, {pricer.legs[0].name}"
    return Refusal(
        "no_fare", " ".join(sentences), rejected=to_builtins(rejected), rejected_count=in_all, subject=subject
    )
