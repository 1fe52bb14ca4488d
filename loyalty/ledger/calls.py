"""The calls that change a balance, and what the ledger answers."""

from datetime import date, datetime
from typing import Annotated

from msgspec import Meta, Struct

from loyalty.calculator.types import MAX_LINES, LoyaltyRequest, OwnId
from rating.core.money import MAX_AMOUNT
from rating.core.problems import InvalidRequest
from rating.core.quotes import Amount, Name, When

MAX_REASON = 1_000


class LoyaltyOrder(LoyaltyRequest, kw_only=True):
    """The fields of a quote. A line's `id` defaults to its position, from "1", and `reference` to `order`."""

    order: OwnId
    member: OwnId

    def __post_init__(self) -> None:
        if self.reference is None:
            self.reference = self.order
        seen = set()
        for index, line in enumerate(self.lines):
            line.id = line.id or str(index + 1)
            if line.id in seen:
                raise InvalidRequest.of(f"lines[{index}].id", f"Two lines have the id '{line.id}'.")
            seen.add(line.id)
        if sum([line.amount for line in self.lines]) > MAX_AMOUNT:
            raise InvalidRequest.of("lines", f"An order may come to at most {MAX_AMOUNT:,} minor units.")


class SpendOnlyOrder(LoyaltyOrder, kw_only=True):
    """An order that earned its points in another system. It counts toward tiers."""


class _Call(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    book: Name
    at: When | None = None


class LoyaltyRefundLine(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`amount` is the money returned, after the line's share of the discount. Without it: the rest of the line."""

    id: OwnId
    amount: Amount | None = None


class LoyaltyRefund(_Call, kw_only=True):
    """Without `lines`: the rest of the order."""

    refund: OwnId
    order: OwnId
    lines: Annotated[list[LoyaltyRefundLine], Meta(min_length=1, max_length=MAX_LINES)] | None = None


class LoyaltyRedemption(_Call, kw_only=True):
    redemption: OwnId
    member: OwnId
    points: Annotated[int, Meta(ge=1, le=MAX_AMOUNT)]


class LoyaltyCancellation(_Call, kw_only=True):
    cancellation: OwnId
    redemption: OwnId


class LoyaltyAdjustment(_Call, kw_only=True):
    adjustment: OwnId
    member: OwnId
    points: Annotated[int, Meta(ge=-MAX_AMOUNT, le=MAX_AMOUNT)]
    reason: Annotated[str, Meta(min_length=1, max_length=MAX_REASON, pattern=r"^[^\x00]*$")]

    def __post_init__(self) -> None:
        if not self.points:
            raise InvalidRequest.of("points", "An adjustment must add or take points.")
        if not self.reason.strip():
            raise InvalidRequest.of("reason", "Say why the balance is adjusted.")


class OpeningBalance(_Call, kw_only=True):
    """A member has at most one, so its id is the member's."""

    member: OwnId
    points: int
    last_day: date | None = None


Call = LoyaltyOrder | LoyaltyRefund | LoyaltyRedemption | LoyaltyCancellation | LoyaltyAdjustment | OpeningBalance


class LoyaltyExpiry(Struct, frozen=True):
    """`date` is the last day on which the points can be spent."""

    date: date
    points: int


class LoyaltyMember(Struct, kw_only=True):
    """A negative `available` is a debt."""

    member: str
    tier: str
    available: int
    pending: int
    next_expiry: LoyaltyExpiry | None


class LoyaltyStatementEntry(Struct, kw_only=True, gc=False):
    """`kind` is order, refund, redemption, cancellation, adjustment, opening or expiry."""

    kind: str
    id: str | None = None
    at: datetime
    posted_at: datetime
    points: int
    balance: int = 0
    note: str = ""
    calculation: str | None = None


class LoyaltyStatement(Struct, kw_only=True):
    """Balances include pending points."""

    member: str
    opening: int
    entries: list[LoyaltyStatementEntry]
    closing: int


class LoyaltyLiability(Struct, kw_only=True):
    """opening + earned - reversed - redeemed + adjusted - expired = closing, in points.

    `value` is what the closing points are worth, in minor units. `debt` is the points that members owe.
    """

    opening: int
    earned: int
    reversed: int
    redeemed: int
    adjusted: int
    expired: int
    closing: int
    value: int
    currency: str
    debt: int
    closed: bool
