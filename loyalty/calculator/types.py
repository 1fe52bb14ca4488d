"""What is asked, what is looked up, and what is answered."""

from typing import Annotated

from msgspec import Meta, Struct

from rating.core.problems import InvalidRequest
from rating.core.quotes import Amount, Facts, Identifier, Name, Request, Result

MAX_LINES = 10_000
OwnId = Annotated[Identifier, Meta(min_length=1, description="The caller's own id. Letter case and spaces count.")]


class LoyaltyLine(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    category: Name
    amount: Amount
    id: OwnId | None = None


class LoyaltyRequest(Request, kw_only=True, omit_defaults=True):
    """Give `tier`, or `member` for that member's tier. With both, `tier` holds."""

    tier: Name | None = None
    member: OwnId | None = None
    lines: Annotated[list[LoyaltyLine], Meta(max_length=MAX_LINES)]
    tax: Amount = 0
    shipping: Amount = 0
    discount: Amount = 0

    def __post_init__(self) -> None:
        if self.tier is None and self.member is None:
            raise InvalidRequest.of("tier", "Give a tier, or a member whose tier is to be used.")


class LoyaltyFacts(Facts, kw_only=True):
    # Where the request names no tier. Not the spend behind it, since a key that can only quote reads its facts.
    member_tier: str | None = None


class LoyaltyResult(Result, kw_only=True):
    """`eligible` is money. The rest, and the lines, are points."""

    tier: str
    eligible: int
    base_points: int
    tier_points: int
    bonus_points: int
