"""What comes back of a ticket, by the version that priced it."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from fares.calculator import price_ticket
from fares.calculator.after_sale import FaresRefund, RefundFacts
from fares.calculator.legs import Leg, Offer
from fares.calculator.lines import Item, Payer, as_lines, extra_line, payers_taxes
from fares.calculator.pricing import Ticket
from fares.calculator.rates import RefundStep, Tariff
from fares.calculator.types import Direction, FaresLine
from rating.core.money import format_money, format_number, percent_of
from rating.core.names import counted

_MICROSECOND = timedelta(microseconds=1)
_MICROSECONDS_AN_HOUR = 3_600_000_000
_NONE, _ALL = Decimal(0), Decimal(100)


def refund(tariff: Tariff, facts: RefundFacts) -> FaresRefund:
    # The same version and facts give the ticket as it was charged, and in more detail than its lines hold.
    pricer, ticket = price_ticket(tariff, facts.ticket.trip, facts.ticket.facts)
    lines, departed = list[FaresLine](), list[Direction]()
    for position, leg in enumerate(pricer.legs):
        left = facts.ticket.facts.departures[leg.direction].at - facts.at
        if left <= timedelta(0):
            departed.append(leg.direction)
            continue
        if ticket.offers:
            lines += as_lines(_fares(tariff, leg, ticket.offers[position], left))
        lines += [extra_line(leg, charge, tariff.digits) for charge in ticket.extras[position] if charge.row.refundable]
        lines += as_lines(_taxes(leg, ticket, position, tariff.digits))

    def sum_of(code: str) -> int:
        return sum([line.amount for line in lines if line.code == code])

    fare, fees, taxes, extras = sum_of("fare"), -sum_of("refund_fee"), sum_of("tax"), sum_of("extra")
    total = fare - fees + taxes + extras
    return FaresRefund(
        total=total, lines=lines, fare=fare, fees=fees, taxes=taxes, extras=extras, paid=ticket.total, departed=departed
    )


def _step(tariff: Tariff, offer: Offer, left: timedelta) -> tuple[RefundStep, str]:
    """The terms that hold, and why."""
    fare, hours, minutes = offer.option.fare, *divmod(left // timedelta(minutes=1), 60)
    ahead = f"{counted(hours, 'hour')}{f' {minutes} min' if minutes else ''} ahead"
    for step in (steps := tariff.refunds.get(fare.rule, ())):
        if step.from_hours * _MICROSECONDS_AN_HOUR <= left // _MICROSECOND:
            return step, ahead
    source = offer.option.rule.source or f"fares:{fare.key}"
    if steps:
        return RefundStep(source, _NONE, _NONE, 0), f"only {ahead}"
    if offer.option.rule.refundable:
        return RefundStep(source, _NONE, _ALL, 0), "refundable"
    return RefundStep(source, _NONE, _NONE, 0), "not refundable"


def _fares(tariff: Tariff, leg: Leg, offer: Offer, left: timedelta) -> Iterator[tuple[Payer, Item]]:
    (step, why), digits = _step(tariff, offer, left), tariff.digits
    what = f"Fare {offer.option.fare.fare_basis} and surcharges, {leg.direction}, {why}"
    for (passenger, count), paid in zip(leg.party, offer.taxable, strict=True):
        payer, back = (passenger.name, count), percent_of(paid, step.percent)
        words = f"at {format_money(back, digits)} ({format_number(step.percent)}% of {format_money(paid, digits)})"
        yield payer, ("fare", what, words, back, step.source, leg.direction, None)
        if fee := min(step.fee, back):
            words = f"at {format_money(fee, digits)}"
            yield payer, ("refund_fee", f"Refund fee, {leg.direction}", words, -fee, step.source, leg.direction, None)


def _taxes(leg: Leg, ticket: Ticket, position: int, digits: int) -> Iterator[tuple[Payer, Item]]:
    for payer, taxes in payers_taxes(leg, ticket):
        for charge in taxes.charges[position]:
            if charge.paid and (tax := charge.due.tax).refundable and not tax.included:
                what, words = f"{tax.label}, {leg.direction}", f"at {format_money(charge.paid, digits)}"
                yield payer, ("tax", what, words, charge.paid, tax.source, leg.direction, tax.tax_code)
