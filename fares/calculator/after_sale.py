"""What callers send and get back about a ticket that has been priced, and what is stored with it."""

from typing import Annotated

from msgspec import Meta, Struct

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
from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts, FollowUpRequest, Name, Result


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
