"""The types that every calculator builds on. Nothing here knows Django."""

from datetime import date, datetime, tzinfo
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter
from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct, defstruct

from rating.core.money import MAX_AMOUNT
from rating.core.problems import Problem, Refusal
from rating.core.times import end_of, parse_when

# PostgreSQL cannot store or compare a NUL.
_NO_NUL = r"^[^\x00]*$"

_amount = attrgetter("amount")

Amount = Annotated[int, Meta(ge=0, le=MAX_AMOUNT, description="Minor units of the book's currency.")]
Name = Annotated[str, Meta(min_length=1, max_length=100, pattern=_NO_NUL)]
Identifier = Annotated[str, Meta(max_length=200, pattern=_NO_NUL)]
DateOrTime = Annotated[
    str, Meta(description="A date or timestamp, in the book's zone unless it has an offset.", examples=["2027-03-05"])
]
_Percent = Annotated[str, Meta(pattern=r"^[0-9]{1,3}(\.[0-9]{1,4})?%$", examples=["0.5%"])]


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    book: Name
    reference: Identifier | None = None
    at: DateOrTime | None = None


class FollowUpRequest(Request, kw_only=True):
    calculation: Annotated[UUID, Meta(description="The id of the calculation that this one is about.")]


class Facts(Struct, kw_only=True, omit_defaults=True):
    """What a calculation took from outside its request and version. It is stored, so new fields need defaults."""

    at: datetime  # The instant, in UTC, that picks the version.
    day: date  # The date that the request gave, or else the date of `at` in the book's zone.
    bare_date: bool = False


class Line(Struct, gc=False):
    code: str
    label: str
    amount: int
    source: Annotated[str, Meta(description="The row behind the line as table:key, such as lanes:276/326.")]


def base_behind(line: Line) -> str | None:
    """The base that holds a line's source, if that is not the calculation's own version."""
    return getattr(line, "base", None)


class Result(Struct, kw_only=True):
    total: int
    lines: list[Line]

    def __post_init__(self) -> None:
        if sum(map(_amount, self.lines)) != self.total:
            raise ArithmeticError("The lines do not add up to the total.")
        within_limit(self.total)


Outcome = Result | Problem


def within_limit(total: int) -> int:
    if total > MAX_AMOUNT:
        raise Refusal("amount_too_large", f"The total is above the limit of {MAX_AMOUNT:,} minor units.")
    return total


@lru_cache(maxsize=2048)
def _when_and_end(at: str, zone: tzinfo) -> tuple[date | datetime, datetime]:
    when = parse_when(at, "at")
    return when, end_of(when, zone)


def time_facts(at: str | None, zone: tzinfo, now: datetime) -> Facts:
    """Read a request's `at`. A bare date is the end of that day, or now if it is today."""
    if at is None:
        return Facts(at=now, day=now.astimezone(zone).date())
    when, instant = _when_and_end(at, zone)
    if isinstance(when, datetime):
        return Facts(at=instant, day=instant.astimezone(zone).date())
    return Facts(at=now if when == now.astimezone(zone).date() else instant, day=when, bare_date=True)


class Status(StrEnum):
    RIGHT = "right"
    OVER = "over"
    UNDER = "under"
    DUPLICATE = "duplicate"
    ERROR = "error"


class Tolerance(Struct, frozen=True, gc=False):
    amount: int = 0  # In minor units, or points.
    percent: Decimal = Decimal(0)  # A percentage of the correct amount.

    @classmethod
    def sent(cls, given: int | str) -> "Tolerance":
        return cls(given) if isinstance(given, int) else cls(percent=Decimal(given.removesuffix("%")))

    def judge(self, billed: int, total: int) -> Status:
        gap = abs(billed - total)
        if gap <= self.amount or gap * 100 <= total * self.percent:
            return Status.RIGHT
        return Status.OVER if billed > total else Status.UNDER


def with_bill(request_type: type[Request]) -> type[Request]:
    """Adds `billed` and `tolerance` to a request type. Only a quote takes them, not calls that extend its request."""
    billed = Annotated[Amount, Meta(description="What was charged, in the total's unit. The reply then judges it.")]
    tolerance = Annotated[Amount | _Percent, Meta(description="How far `billed` may be off: an amount or a percent.")]
    return defstruct(  # type: ignore[return-value]
        f"{request_type.__name__}WithBill",
        [("billed", billed | None, None), ("tolerance", tolerance | None, None)],
        bases=(request_type,),
        namespace={"__doc__": request_type.__doc__},
        kw_only=True,
    )
