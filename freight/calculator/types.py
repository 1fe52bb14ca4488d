"""What is asked, what is looked up, and what is answered."""

from datetime import date
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct, field

from freight.calculator.places import postal_code
from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts, Identifier, Name, Request, Result

MAX_ITEMS = 1_000
MAX_WEIGHT = 10**9
MAX_PIECES = 10**6
MAX_INCHES = 10**5
MAX_DIESEL_PRICE = 999
_MAX_DECIMALS = 30

CLASSES = tuple("50 55 60 65 70 77.5 85 92.5 100 110 125 150 175 200 250 300 400 500".split())  # noqa: SIM905
# Many systems keep a class as a whole number.
CLASS_NAMES = {Decimal(name): name for name in CLASSES} | {Decimal(77): "77.5", Decimal(92): "92.5"}
NOT_A_CLASS = f"is not a freight class. The classes are {', '.join(CLASSES)}."


def _number(description: str, maximum: int, example: int | str) -> Meta:
    either = {"type": ["number", "string"], "minimum": 0, "maximum": maximum}
    return Meta(description=description, examples=[example], extra_json_schema=either)


Inches = Annotated[
    Decimal, _number("Of one piece, in inches. Without a class, give all three or none.", MAX_INCHES, 48)
]
PostalCode = Annotated[
    str, Meta(max_length=40, description="A US or Canadian postal code, or its first three.", examples=["27606"])
]


class FreightItem(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    weight: Annotated[Decimal, _number("Of all its pieces together, in lb.", MAX_WEIGHT, 600)]
    freight_class: Annotated[Decimal, _number("The NMFC class.", 500, "70")] | None = field(name="class", default=None)
    pieces: Annotated[int, Meta(ge=1, le=MAX_PIECES)] = 1
    length: Inches | None = None
    width: Inches | None = None
    height: Inches | None = None

    def check(self, index: int) -> None:
        _check_number(self.weight, MAX_WEIGHT, "items[{}].weight", index)
        if (given := self.freight_class) is not None and not (given.is_finite() and given in CLASS_NAMES):
            raise InvalidRequest.of(f"items[{index}].class", f"'{str(given)[:20]}' {NOT_A_CLASS}")
        if self.length is None and self.width is None and self.height is None:
            return
        for name, inches in (("length", self.length), ("width", self.width), ("height", self.height)):
            if given and not inches:
                continue  # With a declared class they are not used, and many systems send zeros.
            if not inches:
                detail = "Give length, width and height, each above zero, or none of them."
                raise InvalidRequest.of(f"items[{index}].{name}", detail)
            _check_number(inches, MAX_INCHES, "items[{}].{}", index, name)


class FreightRequest(Request, kw_only=True):
    """`at` is the pickup date."""

    origin: PostalCode
    destination: PostalCode
    items: Annotated[list[FreightItem], Meta(min_length=1, max_length=MAX_ITEMS)]
    customer: Identifier | None = None
    accessorials: Annotated[list[Name], Meta(max_length=MAX_ITEMS)] = []
    diesel_price: Annotated[Decimal, _number("Replaces the weekly price.", MAX_DIESEL_PRICE, "3.867")] | None = None

    def __post_init__(self) -> None:
        self.origin = _postal(self.origin, "origin")
        self.destination = _postal(self.destination, "destination")
        for index, item in enumerate(self.items):
            item.check(index)
        if self.diesel_price is not None:
            _check_number(self.diesel_price, MAX_DIESEL_PRICE, "diesel_price")


class FreightFacts(Facts, kw_only=True):
    """The weekly diesel price is here only if the shipment needed one and there was one."""

    diesel_price: Decimal | None = None
    diesel_date: date | None = None
    today: date | None = None  # Only for a future pickup, whose price is judged by its age today.


class FreightResult(Result, kw_only=True):
    linehaul: Annotated[int, Meta(description="The charge by weight, or the lane's minimum.")]
    break_index: Annotated[int, Meta(description="Among the lane's breaks, from 0.")]
    rated_weight: Annotated[int, Meta(description="In lb, with any deficit weight.")]
    discount: int
    net: Annotated[int, Meta(description="The linehaul less the discount, or the absolute minimum.")]
    accessorials: int
    fuel: int


def _postal(text: str, name: str) -> str:
    if code := postal_code(text):
        return code
    advice = "Write 27606, M5V 2T6, or the first three characters, and keep leading zeros."
    raise InvalidRequest.of(name, f"{text!r} is not a US or Canadian postal code. {advice}")


def _check_number(number: Decimal, maximum: int, path: str, *steps: int | str) -> None:
    if not (number.is_finite() and 0 <= number <= maximum):
        raise InvalidRequest.of(path.format(*steps), f"This must be a number from 0 to {maximum:,}.")
    # Exact arithmetic on 1e-999999 would take minutes.
    if not number.same_quantum(maximum) and abs(int(number.as_tuple().exponent)) > _MAX_DECIMALS:
        raise InvalidRequest.of(path.format(*steps), f"This may have at most {_MAX_DECIMALS} decimals.")
