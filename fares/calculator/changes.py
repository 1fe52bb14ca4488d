"""What it costs to change a ticket: its fee, and whatever the new trip costs more."""

from datetime import timedelta

from fares.calculator import calculate
from fares.calculator.after_sale import ChangeFacts, FaresChange
from fares.calculator.party import party_in_words
from fares.calculator.rates import DIRECTION, Tariff
from fares.calculator.types import FaresLine
from rating.core.money import format_money
from rating.core.problems import Refusal
from rating.core.times import format_day


def change(tariff: Tariff, facts: ChangeFacts) -> FaresChange:
    _refuse_what_has_departed(facts)
    ticket, terms, digits = calculate(tariff, facts.new.trip, facts.new.facts), facts.fee, tariff.digits
    each_pays = f"{party_in_words(*terms.payers.items())} at {format_money(terms.each, digits)}"
    lines = [
        FaresLine(
            "change_fee",
            f"Change fee, {direction or 'ticket'}: {each_pays}",
            terms.each * sum(terms.payers.values()),
            terms.source,
            direction,
            terms.payers,
        )
        for direction in (facts.changed if terms.per == DIRECTION else [None])
        if terms.each and terms.payers
    ]
    fee, difference = sum([line.amount for line in lines]), max(ticket.total - facts.old_price, 0)
    new, old = (format_money(price, digits) for price in (ticket.total, facts.old_price))
    label = f"Difference: {new} less {old}" if difference else f"No difference: {new} is not above {old}"
    lines.append(FaresLine("difference", label, difference, ticket.lines[0].source))
    return FaresChange(total=fee + difference, lines=lines, fee=fee, difference=difference, ticket=ticket)


def _refuse_what_has_departed(facts: ChangeFacts) -> None:
    for direction in facts.changed:
        old, new = facts.old.facts.departures.get(direction), facts.new.facts.departures[direction]
        if old and old.at <= facts.at:
            raise Refusal("departed", f"The {direction} departed on {format_day(old.day)}, so it cannot be changed.")
        # As in a sale, a bare date can be had until that day is over.
        if new.at + timedelta(days=new.clock is None) <= facts.at:
            raise Refusal("departed", f"The new {direction} on {format_day(new.day)} has already departed.")
