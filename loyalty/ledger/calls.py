"""The calls that change a balance, and what the ledger answers."""

from datetime import date, datetime
from typing import Annotated

from msgspec import Meta, Struct

from loyalty.calculator.types import MAX_LINES, LoyaltyRequest, OwnId, ids_as_text
from rating.core.money import MAX_AMOUNT
from rating.core.problems import InvalidRequest
from rating.core.quotes import Amount, DateOrTime, Name

MAX_REASON, MAX_QUANTITY = 1_000, 1_000_000
Points = Annotated[int, Meta(ge=1, le=MAX_AMOUNT)]
Reason = Annotated[str, Meta(max_length=MAX_REASON, pattern=r"^[^\x00]*$")]


class LoyaltyOrder(LoyaltyRequest, kw_only=True):
    """The fields of a quote. A line's `id` defaults to its position, from "1", and `reference` to `order`."""

    order: OwnId
    member: OwnId

    def __post_init__(self) -> None:
        super().__post_init__()
        ids_as_text(self, "order")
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


_ID_FIELDS = {"member", "order", "refund", "redemption", "cancellation", "adjustment", "assignment", "reward"}


class _Call(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    book: Name
    at: DateOrTime | None = None

    def __post_init__(self) -> None:
        ids_as_text(self, *(field for field in self.__struct_fields__ if field in _ID_FIELDS))


class LoyaltyRefundLine(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`amount` is the money returned, after the line's discounts. Without it: the rest of the line."""

    id: OwnId
    amount: Amount | None = None

    def __post_init__(self) -> None:
        ids_as_text(self, "id")


class LoyaltyRefund(_Call, kw_only=True):
    """Without `lines`: the rest of the order."""

    refund: OwnId
    order: OwnId
    lines: Annotated[list[LoyaltyRefundLine], Meta(min_length=1, max_length=MAX_LINES)] | None = None


class LoyaltyRedemption(_Call, kw_only=True):
    """Give `points`, or `reward` and optionally `quantity`. `order` is what it pays for, and need not be posted."""

    redemption: OwnId
    member: OwnId
    points: Points | None = None
    reward: OwnId | None = None
    quantity: Annotated[int, Meta(ge=1, le=MAX_QUANTITY)] = 1
    order: OwnId | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.points is None) == (self.reward is None):
            raise InvalidRequest.of("points", "Give either points or a reward.")
        if self.reward is None and self.quantity != 1:
            raise InvalidRequest.of("quantity", "Only a reward has a quantity.")


class LoyaltyCancellation(_Call, kw_only=True):
    """Names a `redemption` or an `adjustment`. `points` returns a part of a redemption, and without it the rest."""

    cancellation: OwnId
    redemption: OwnId | None = None
    adjustment: OwnId | None = None
    points: Points | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.redemption is None) == (self.adjustment is None):
            raise InvalidRequest.of("redemption", "Name either a redemption or an adjustment.")
        if self.adjustment is not None and self.points:
            raise InvalidRequest.of("points", "An adjustment is cancelled whole.")


class LoyaltyAdjustment(_Call, kw_only=True):
    adjustment: OwnId
    member: OwnId
    points: Annotated[int, Meta(ge=-MAX_AMOUNT, le=MAX_AMOUNT)]
    reason: Annotated[Reason, Meta(min_length=1)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.points:
            raise InvalidRequest.of("points", "An adjustment must add or take points.")
        if not self.reason.strip():
            raise InvalidRequest.of("reason", "Say why the balance is adjusted.")


class LoyaltyAssignment(_Call, kw_only=True):
    """The tier holds from the day of `at` through `last_day`. A null `tier` lets spend decide again."""

    assignment: OwnId
    member: OwnId
    tier: Name | None
    last_day: date | None = None
    reason: Reason = ""


class OpeningPoints(Struct, frozen=True, omit_defaults=True):
    """Without a last day they expire like earned points. Until a first day they are pending."""

    points: int
    last_day: date | None = None
    first_day: date | None = None


class OpeningBalance(_Call, kw_only=True):
    """A member has at most one, so its id is the member's. `more` holds points that have other days."""

    member: OwnId
    points: int
    last_day: date | None = None
    first_day: date | None = None
    more: list[OpeningPoints] = []
    tier: str | None = None
    tier_last_day: date | None = None

    @property
    def parts(self) -> tuple[OpeningPoints, ...]:
        return OpeningPoints(self.points, self.last_day, self.first_day), *self.more

    @property
    def total(self) -> int:
        return sum(part.points for part in self.parts)


Call = LoyaltyOrder | LoyaltyRefund | LoyaltyRedemption | LoyaltyCancellation | LoyaltyAdjustment | OpeningBalance


_Day = date  # From Python 3.14, `date: date` would name the field itself.


class LoyaltyExpiry(Struct, frozen=True):
    """`date` is the last day on which the points can be spent."""

    date: _Day
    points: int


class LoyaltyNextTier(Struct, frozen=True):
    """`missing` is the spend that it still takes, in minor units."""

    tier: str
    missing: int


class LoyaltyMember(Struct, kw_only=True):
    """A negative `available` is a debt. `spend` is what counts toward tiers, in minor units."""

    member: str
    tier: str
    available: int
    pending: int
    next_expiry: LoyaltyExpiry | None
    spend: int
    next_tier: LoyaltyNextTier | None


class LoyaltyReceipt(Struct, kw_only=True):
    """`points` is the signed change, and `member` is as it stood just after the entry."""

    points: int
    member: LoyaltyMember
    posted_at: datetime


class LoyaltyStatementEntry(Struct, kw_only=True, gc=False):
    """`kind` is order, refund, redemption, cancellation, adjustment, opening, correction or expiry."""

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


class LoyaltyRewardTotal(Struct):
    """Net of cancellations. `value` is in minor units."""

    reward: str
    quantity: int
    points: int
    value: int


class LoyaltyLiability(Struct, kw_only=True, omit_defaults=True):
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
    rewards: list[LoyaltyRewardTotal] = []
