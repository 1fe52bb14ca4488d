"""The arithmetic of a ticket. Nothing here knows Django, the clock or the airport list."""

from datetime import date

from msgspec import to_builtins

from fares.calculator.lines import explain, payers_taxes
from fares.calculator.pricing import Pricer, Ticket
from fares.calculator.rates import Tariff
from fares.calculator.types import FaresFacts, FaresPassengerPrice, FaresRejection, FaresRequest, FaresResult
from rating.core.problems import Refusal
from rating.core.times import format_day


def calculate(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> FaresResult:
    pricer, ticket = price_ticket(tariff, request, facts)
    trip, offers, party = pricer.trip(facts.travel_days()), ticket.offers, pricer.party
    options, extras = [offer.option for offer in offers], [charge for charges in ticket.extras for charge in charges]
    payers = [(payer[1] if payer else 1, taxes) for payer, taxes in payers_taxes(pricer.legs[0], ticket)]
    rejections = [leg.rejections(offer.day, trip, offer) for leg, offer in zip(pricer.legs, offers, strict=False)]
    return FaresResult(
        total=ticket.total,
        fare=sum([option.total for option in options]),
        surcharges=sum([offer.total - offer.option.total for offer in offers]),
        taxes=sum([count * taxes.added for count, taxes in payers]),
        extras=sum([charge.amount for charge in extras]),
        included_taxes=sum([count * taxes.included for count, taxes in payers]),
        passengers={
            passenger.name: FaresPassengerPrice(count, sum([offer.taxable[place] for offer in offers]) + taxes.added)
            for place, ((passenger, count), taxes) in enumerate(zip(party, ticket.taxes, strict=True))
        },
        outbound_fare_basis=options[0].fare.fare_basis if options else None,
        inbound_fare_basis=options[1].fare.fare_basis if options[1:] else None,
        change_fee=max([option.rule.change_fee for option in options], default=0),
        refundable=all([option.rule.refundable for option in options] or [charge.row.refundable for charge in extras]),
        lines=explain(pricer.legs, ticket, tariff.digits),
        rejected=[rejection for listed, _ in rejections for rejection in listed],
        rejected_count=sum([count for _, count in rejections]),
    )


def price_ticket(tariff: Tariff, request: FaresRequest, facts: FaresFacts) -> tuple[Pricer, Ticket]:
    pricer, days = Pricer(tariff, request, facts), facts.travel_days()
    if days[0] < pricer.sold:
        detail = f"The outbound leaves on {format_day(days[0])}, before the sale on {format_day(pricer.sold)}."
        raise Refusal("departed", detail)
    if (ticket := pricer.ticket(days)) is None:
        raise _no_fare(pricer, days, request.cabin)
    return pricer, ticket


def _no_fare(pricer: Pricer, days: list[date], cabin: str) -> Refusal:
    trip, sentences, rejected, in_all = pricer.trip(days), [], list[FaresRejection](), 0
    for leg, day in zip(pricer.legs, days, strict=True):
        if not leg.choose(day, trip):
            reasons, count = leg.rejections(day, trip, None)
            rejected, in_all = rejected + reasons, in_all + count
            sentences.append(f"There is no {cabin} fare for the {leg.direction}, {leg} on {format_day(day)}.")
            sentences += [f"{reason.fare_basis} {reason.detail}." for reason in reasons]
            if count > len(reasons):
                sentences.append(f"And {count - len(reasons):,} more.")
    subject = f"{cabin}, {pricer.legs[0]}"
    return Refusal(
        "no_fare", " ".join(sentences), rejected=to_builtins(rejected), rejected_count=in_all, subject=subject
    )
