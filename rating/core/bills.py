"""A bill beside the right amount, and the mistakes that can lie between them."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, defstruct

from rating.core.quotes import Amount, Request

_Percent = Annotated[str, Meta(pattern=r"^[0-9]{1,3}(\.[0-9]{1,4})?%$", examples=["0.5%"])]


class Status(StrEnum):
    RIGHT = "right"
    OVER = "over"
    UNDER = "under"
    DUPLICATE = "duplicate"
    ERROR = "error"


class Tolerance(Struct, frozen=True, gc=False):
    amount: int = 0  # In minor units, or points.
    percent: Decimal = Decimal(0)  # Of the right amount.

    @classmethod
    def sent(cls, given: int | str) -> "Tolerance":
        return cls(given) if isinstance(given, int) else cls(percent=Decimal(given.removesuffix("%")))

    def judge(self, billed: int, total: int) -> Status:
        gap = abs(billed - total)
        if gap <= self.amount or gap * 100 <= total * self.percent:
            return Status.RIGHT
        return Status.OVER if billed > total else Status.UNDER


def with_bill(request_type: type[Request]) -> type[Request]:
    """Only a quote takes these fields, and not the calls that build on its request."""
    billed = Annotated[Amount, Meta(description="What was charged, in the total's unit. The reply then judges it.")]
    tolerance = Annotated[Amount | _Percent, Meta(description="How far `billed` may be off: an amount or a percent.")]
    return defstruct(  # type: ignore[return-value]
        f"{request_type.__name__}WithBill",
        [("billed", billed | None, None), ("tolerance", tolerance | None, None)],
        bases=(request_type,),
        namespace={"__doc__": request_type.__doc__},
        kw_only=True,
    )
