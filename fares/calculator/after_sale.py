"""What callers send and get back about a ticket that has been priced, and what is stored with it."""

from datetime import timedelta
from typing import Annotated

from msgspec import Meta, Struct

from fares.calculator import calculate
from fares.calculator.party import party_in_words
from fares.calculator.rates import DIRECTION, Tariff
from fares.calculator.types import (
    Departs,
    Direction,
    Extras,
    FareBases,
    FaresFacts,
    FaresLine,
    FaresRequest,
    FaresResult,
    Via,
)
from rating.core.money import format_money
from rating.core.problems import InvalidRequest, Refusal
from rating.core.quotes import Facts, FollowUpRequest, Name, Result
from rating.core.times import format_day


class Sale(Struct):
    """A trip with the facts that price it."""

    trip: FaresRequest
    facts: FaresFacts


class FaresRefundRequest(FollowUpRequest, kw_only=True):
    """`calculation` is a ticket's quote or a change to it, and `at` the time at which it is given back."""


class RefundFacts(Facts, kw_only=True):
    ticket: Sale


class FaresRefund(Result, kw_only=True):
    """`total` is what comes back: `fare` less `fees`, plus `taxes` and `extras`."""

    lines: list[FaresLine]  # type: ignore[assignment]
    fare: Annotated[int, Meta(description="Of fares and surcharges, before fees.")]
    fees: int
    taxes: int
    extras: int
    paid: Annotated[int, Meta(description="The ticket's price.")]
    departed: list[Direction]


class FaresDirectionChange(Struct, kw_only=True, forbid_unknown_fields=True):
    """Each field that is given replaces the ticket's."""

    origin: Name | None = None
    destination: Name | None = None
    departs: Departs | None = None
    via: Via | None = None
    fare_bases: FareBases | None = None
    extras: Extras | None = None


class FaresChangeRequest(FollowUpRequest, kw_only=True):
    """`calculation` is a ticket's quote or an earlier change to it, and `at` the time of this change."""

    outbound: FaresDirectionChange | None = None
    inbound: FaresDirectionChange | None = None

    def __post_init__(self) -> None:
        if self.outbound is None and self.inbound is None:
            raise InvalidRequest.of("outbound", "A change needs outbound, inbound or both.")


class ChangeFee(Struct):
    """By the terms on which the ticket was sold."""

    each: int
    payers: dict[str, int]
    per: str
    source: str


class ChangeFacts(Facts, kw_only=True):
    old: Sale
    old_price: int
    fee: ChangeFee
    changed: list[Direction]
    new: Sale


class FaresChange(Result, kw_only=True):
    lines: list[FaresLine]  # type: ignore[assignment]
    fee: int
    difference: Annotated[int, Meta(description="The new price less the old, and at least 0.")]
    ticket: Annotated[FaresResult, Meta(description="The changed trip's whole price.")]


def change(tariff: Tariff, facts: ChangeFacts) -> FaresChange:
    """A change costs its fee, plus the new price less the old if that is above 0."""
    _refuse_what_has_departed(facts)
    ticket = calculate(tariff, facts.new.trip, facts.new.facts)
    lines = _fee_lines(facts.fee, facts.changed, tariff.digits)
    fee = sum([line.amount for line in lines])
    difference = max(ticket.total - facts.old_price, 0)
    new = format_money(ticket.total, tariff.digits)
    old = format_money(facts.old_price, tariff.digits)
    label = f"Difference: {new} less {old}" if difference else f"No difference: {new} is not above {old}"
    lines.append(FaresLine("difference", label, difference, ticket.lines[0].source))
    return FaresChange(total=fee + difference, lines=lines, fee=fee, difference=difference, ticket=ticket)


def _fee_lines(fee: ChangeFee, changed: list[Direction], digits: int) -> list[FaresLine]:
    """The fee is due for each changed direction, or once for the ticket."""
    if not fee.each or not fee.payers:
        return []
    amount = fee.each * sum(fee.payers.values())
    each_pays = f"{party_in_words(*fee.payers.items())} at {format_money(fee.each, digits)}"
    lines = []
    for direction in changed if fee.per == DIRECTION else [None]:
        label = f"Change fee, {direction or 'ticket'}: {each_pays}"
        lines.append(FaresLine("change_fee", label, amount, fee.source, direction, fee.payers))
    return lines


def _refuse_what_has_departed(facts: ChangeFacts) -> None:
    for direction in facts.changed:
        old = facts.old.facts.departures.get(direction)
        new = facts.new.facts.departures[direction]
        if old and old.at <= facts.at:
            raise Refusal("departed", f"The {direction} departed on {format_day(old.day)}, so it cannot be changed.")
        # As in a sale, a bare date can be had until that day is over.
        on_sale_until = new.at + timedelta(days=1) if new.clock is None else new.at
        if on_sale_until <= facts.at:
            raise Refusal("departed", f"The new {direction} on {format_day(new.day)} has already departed.")
