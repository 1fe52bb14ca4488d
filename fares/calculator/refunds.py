"""What comes back of a ticket, by the version that priced it."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from fares.calculator import price_ticket
from fares.calculator.after_sale import FaresRefund, RefundFacts
from fares.calculator.legs import Leg, PricedFare
from fares.calculator.lines import Payer, PayerLine, as_lines, extra_line, payers_taxes
from fares.calculator.pricing import Ticket
from fares.calculator.rates import RefundStep, Tariff
from fares.calculator.types import Direction, FaresLine
from rating.core.money import format_money, format_number, percent_of
from rating.core.names import counted

_MICROSECOND = timedelta(microseconds=1)
_MICROSECONDS_AN_HOUR = 3_600_000_000
_ZERO, _ALL = Decimal(0), Decimal(100)


def refund(tariff: Tariff, facts: RefundFacts) -> FaresRefund:
    # The same version and facts give the ticket as it was charged, and in more detail than its lines hold.
    pricer, ticket = price_ticket(tariff, facts.ticket.trip, facts.ticket.facts)
    lines: list[FaresLine] = []
    departed: list[Direction] = []
    for position, leg in enumerate(pricer.legs):
        time_left = facts.ticket.facts.departures[leg.direction].at - facts.at
        if time_left <= timedelta(0):
            departed.append(leg.direction)
            continue
        if ticket.offers:
            lines += as_lines(_fares(tariff, leg, ticket.offers[position], time_left))
        lines += [extra_line(leg, charge, tariff.digits) for charge in ticket.extras[position] if charge.row.refundable]
        lines += as_lines(_taxes(leg, ticket, position, tariff.digits))

    def sum_of(code: str) -> int:
        return sum([line.amount for line in lines if line.code == code])

    fare = sum_of("fare")
    fees = -sum_of("refund_fee")
    taxes = sum_of("tax")
    extras = sum_of("extra")
    total = fare - fees + taxes + extras
    return FaresRefund(
        total=total, lines=lines, fare=fare, fees=fees, taxes=taxes, extras=extras, paid=ticket.total, departed=departed
    )


def _step(tariff: Tariff, offer: PricedFare, time_left: timedelta) -> tuple[RefundStep, str]:
    """The row with the highest `from_hours` that the time left reaches applies. Returns it, with the reason in words.

    With no row that low the percent is 0. A rule without rows gives 100 if it is refundable, and otherwise 0.
    """
    fare = offer.option.fare
    hours, minutes = divmod(time_left // timedelta(minutes=1), 60)
    and_minutes = f" {minutes} min" if minutes else ""
    ahead = f"{counted(hours, 'hour')}{and_minutes} ahead"
    steps = tariff.refunds.get(fare.rule, ())
    for step in steps:
        if step.from_hours * _MICROSECONDS_AN_HOUR <= time_left // _MICROSECOND:
            return step, ahead
    source = offer.option.rule.source or f"fares:{fare.key}"
    if steps:
        return RefundStep(source, from_hours=_ZERO, percent=_ZERO, fee=0), f"only {ahead}"
    if offer.option.rule.refundable:
        return RefundStep(source, from_hours=_ZERO, percent=_ALL, fee=0), "refundable"
    return RefundStep(source, from_hours=_ZERO, percent=_ZERO, fee=0), "not refundable"


def _fares(tariff: Tariff, leg: Leg, offer: PricedFare, time_left: timedelta) -> Iterator[tuple[Payer, PayerLine]]:
    """Each passenger gets the percent of their fare and surcharges, less the fee, and at least 0."""
    digits = tariff.digits
    step, why = _step(tariff, offer, time_left)
    what = f"Fare {offer.option.fare.fare_basis} and surcharges, {leg.direction}, {why}"
    for payer, paid in zip(leg.payers, offer.taxable, strict=True):
        refunded = percent_of(paid, step.percent)
        words = f"at {format_money(refunded, digits)} ({format_number(step.percent)}% of {format_money(paid, digits)})"
        yield payer, PayerLine("fare", what, words, refunded, step.source, leg.direction)
        fee = min(step.fee, refunded)
        if fee:
            words = f"at {format_money(fee, digits)}"
            yield (
                payer,
                PayerLine("refund_fee", f"Refund fee, {leg.direction}", words, -fee, step.source, leg.direction),
            )


def _taxes(leg: Leg, ticket: Ticket, position: int, digits: int) -> Iterator[tuple[Payer, PayerLine]]:
    """Refundable taxes come back as they were charged, after caps. An included tax comes back within the fare."""
    for payer, taxes in payers_taxes(leg, ticket):
        for charge in taxes.charges[position]:
            tax = charge.owed.tax
            if charge.paid and tax.refundable and not tax.included:
                what = f"{tax.label}, {leg.direction}"
                words = f"at {format_money(charge.paid, digits)}"
                yield payer, PayerLine("tax", what, words, charge.paid, tax.source, leg.direction, tax.tax_code)
