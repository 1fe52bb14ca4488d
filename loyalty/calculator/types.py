"""What is asked, what is looked up, and what is answered."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from rating.core.problems import InvalidRequest
from rating.core.quotes import Amount, Facts, Identifier, Name, Request, Result

MAX_LINES, MAX_TAGS = 10_000, 100
_ID_DIGITS = 200
TextId = Annotated[Identifier, Meta(min_length=1, description="The caller's own id. Letter case and spaces count.")]
if TYPE_CHECKING:
    OwnId = str
else:
    OwnId = TextId | int  # Each struct turns an integer into its text, with `ids_as_text`.


def ids_as_text(struct: Struct, *fields: str) -> None:
    for field in fields:
        number = getattr(struct, field)
        if type(number) is int:
            most_digits = _ID_DIGITS - 1 if number < 0 else _ID_DIGITS  # A minus sign takes one character.
            if abs(number) >= 10**most_digits:
                raise InvalidRequest.of(field, f"An id has at most {_ID_DIGITS} characters.")
            setattr(struct, field, str(number))


class LoyaltyLine(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """`discount` comes off this line's `amount` alone."""

    category: Name
    amount: Amount
    id: OwnId | None = None
    discount: Amount = 0


class LoyaltyRequest(Request, kw_only=True, omit_defaults=True):
    """Give `tier`, or `member` for that member's tier and caps. With both, `tier` holds."""

    tier: Name | None = None
    member: OwnId | None = None
    lines: Annotated[list[LoyaltyLine], Meta(max_length=MAX_LINES)]
    tax: Amount = 0
    shipping: Amount = 0
    discount: Amount = 0
    tags: Annotated[list[Name], Meta(max_length=MAX_TAGS)] = []

    def __post_init__(self) -> None:
        if self.member is not None:
            ids_as_text(self, "member")
        elif self.tier is None:
            raise InvalidRequest.of("tier", "Give a tier, or a member whose tier is to be used.")
        for line in self.lines:
            if line.id is not None:
                ids_as_text(line, "id")
            if line.discount > line.amount:
                field = f"lines[{self.lines.index(line)}].discount"
                raise InvalidRequest.of(field, "A line's discount cannot be more than its amount.")


class LoyaltyFacts(Facts, kw_only=True):
    # It is set if the request names no tier. The spend behind it is left out, as a key that can only quote reads this.
    member_tier: str | None = None
    # What the member had left of each promo's cap, by its folded name, where they had used any.
    caps_left: dict[str, int] = {}


class LoyaltyResult(Result, kw_only=True):
    """`eligible` is money. The rest, and the lines, are points."""

    tier: str
    eligible: int
    base_points: int
    tier_points: int
    bonus_points: int
