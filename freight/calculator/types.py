"""What is asked, what is looked up, and what is answered."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from freight.calculator.countries import split_country
from freight.calculator.geography import locate, not_a_postal_code
from freight.calculator.places import postal_code
from rating.core.money import MAX_AMOUNT
from rating.core.names import fold
from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts, Identifier, Line, Name, Request, Result

MAX_ITEMS = 1_000
MAX_WEIGHT = 10**9
MAX_PIECES = 10**6
MAX_INCHES = 10**5
MAX_DIESEL_PRICE = 999
LOOKS_LIKE_CENTS = 50  # No gallon or litre has cost this many dollars, or fewer cents.
MAX_QUANTITY = 10**9
PALLET = "pallet"
_PALLETS = {PALLET, "pallets", "plt", "skid", "skids"}
_MAX_DECIMALS = 30
_SOME_POSTAL_CODE = re.compile(r"(?=.*[0-9])[0-9A-Za-z][-0-9A-Za-z ]{0,11}")

CLASSES = tuple("50 55 60 65 70 77.5 85 92.5 100 110 125 150 175 200 250 300 400 500".split())  # noqa: SIM905
# Many systems keep a class as a whole number.
CLASS_NAMES = {Decimal(name): name for name in CLASSES} | {Decimal(77): "77.5", Decimal(92): "92.5"}
NOT_A_CLASS = f"is not a freight class. The classes are {', '.join(CLASSES)}."


def _number(description: str, maximum: int, example: int | str) -> Meta:
    either = {"type": ["number", "string"], "minimum": 0, "maximum": maximum}
    return Meta(description=description, examples=[example], extra_json_schema=either)


Inches = Annotated[
    Decimal, _number("Of one piece, in inches or cm. Without a class, give all three or none.", MAX_INCHES, 48)
]
PostalCode = Annotated[
    str,
    Meta(max_length=40, description="A postal code or prefix. It may name its country: DE:80331.", examples=["27606"]),
]


class FreightItem(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    weight: Annotated[Decimal, _number("Of all its pieces together, in lb or kg.", MAX_WEIGHT, 600)]
    freight_class: Annotated[Decimal, _number("The NMFC class.", 500, "70")] | None = field(name="class", default=None)
    pieces: Annotated[int, Meta(ge=1, le=MAX_PIECES)] = 1
    length: Inches | None = None
    width: Inches | None = None
    height: Inches | None = None
    stackable: bool = True
    packaging: Annotated[Name, Meta(description="Pallet rates need 'pallet' on every item.")] | None = None

    def check(self, index: int) -> None:
        check_number(self.weight, MAX_WEIGHT, "items[{}].weight", index)
        given = self.freight_class
        if given is not None and not (given.is_finite() and given in CLASS_NAMES):
            raise InvalidRequest.of(f"items[{index}].class", f"'{str(given)[:20]}' {NOT_A_CLASS}")
        if self.packaging:
            self.packaging = PALLET if fold(self.packaging) in _PALLETS else self.packaging
        if self.length is None and self.width is None and self.height is None:
            return
        for name, inches in (("length", self.length), ("width", self.width), ("height", self.height)):
            if (given or self.packaging == PALLET) and not inches:
                continue  # No density is needed, and many systems send zeros.
            if not inches:
                detail = "Give length, width and height, each above zero, or none of them."
                raise InvalidRequest.of(f"items[{index}].{name}", detail)
            check_number(inches, MAX_INCHES, "items[{}].{}", index, name)


class FreightAccessorial(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    code: Name
    quantity: Annotated[Decimal, _number("For the basis per_unit.", MAX_QUANTITY, 80)] | None = None
    amount: (
        Annotated[int, Meta(ge=-MAX_AMOUNT, le=MAX_AMOUNT, description="For the basis given, in minor units.")] | None
    ) = None


class FreightRequest(Request, kw_only=True):
    """`at` is the pickup date."""

    origin: PostalCode
    destination: PostalCode
    items: Annotated[list[FreightItem], Meta(min_length=1, max_length=MAX_ITEMS)]
    customer: Identifier | None = None
    accessorials: Annotated[list[Name | FreightAccessorial], Meta(max_length=MAX_ITEMS)] = []
    diesel_price: Annotated[Decimal, _number("Replaces the weekly price.", MAX_DIESEL_PRICE, "3.867")] | None = None
    linear_length: Annotated[Decimal, _number("Of trailer taken, in feet or metres.", MAX_INCHES, 12)] | None = None
    units: (
        Annotated[Literal["imperial", "metric"], Meta(description="Of its measures. The book's by default.")] | None
    ) = None

    def __post_init__(self) -> None:
        self.origin = postal_code(self.origin) or _code_abroad(self.origin, "origin")
        self.destination = postal_code(self.destination) or _code_abroad(self.destination, "destination")
        for index, item in enumerate(self.items):
            item.check(index)
        if self.diesel_price is not None:
            check_number(self.diesel_price, MAX_DIESEL_PRICE, "diesel_price")
        if self.linear_length is not None:
            check_number(self.linear_length, MAX_INCHES, "linear_length")
        for index, entry in enumerate(self.accessorials) if self.accessorials else ():
            if not isinstance(entry, str) and entry.quantity is not None:
                check_number(entry.quantity, MAX_QUANTITY, "accessorials[{}].quantity", index)


class FreightFacts(Facts, kw_only=True):
    """The weekly diesel price is here only if the shipment needed one and there was one."""

    diesel_price: Decimal | None = None
    diesel_date: date | None = None
    today: date | None = None  # Only for a future pickup, whose price is judged by its age today.
    diesel_series: str | None = None  # Unless it is the national one.
    units: str | None = None  # The book's, unless they are imperial.


class FreightLine(Line, omit_defaults=True, gc=False):
    base: Annotated[str, Meta(description="The version that holds the source, if it is a base.")] | None = None
    rated_class: Annotated[str, Meta(description="On a weight line: the item's class, after FAK.")] | None = None
    accessorial: Annotated[str, Meta(description="On an accessorial line: its code.")] | None = None
    percent: Annotated[Decimal, _number("On the fuel line: the surcharge.", MAX_AMOUNT, 28)] | None = None


Lines = list[FreightLine] | None  # What each step adds its lines to. With None, only amounts are wanted.


class FreightResult(Result, kw_only=True):
    lines: list[FreightLine]  # type: ignore[assignment]
    linehaul: Annotated[int, Meta(description="The charge by weight, the lane's minimum, or the pallet rate.")]
    break_index: Annotated[int | None, Meta(description="Among the lane's breaks, from 0. Null for a pallet rate.")]
    rated_weight: Annotated[int, Meta(description="In the book's lb or kg, with any weight that was added.")]
    discount: int
    net: Annotated[
        int, Meta(description="The linehaul less the discount, raised by any absolute minimum or capacity rule.")
    ]
    accessorials: int
    fuel: int
    notices: Annotated[list[str], Meta(description="Sentences about what the price leaves out.")] = []


def _code_abroad(text: str, name: str) -> str:
    """Unless it names its country, only a book can tell whether it is a postal code."""
    code = text.strip()
    country, _ = split_country(code)
    if country:
        locate(code, "", name)
    elif not _SOME_POSTAL_CODE.fullmatch(code):
        raise not_a_postal_code(text, name)
    return code.upper()


def check_number(number: Decimal, maximum: int, path: str, *steps: int | str) -> None:
    if not (number.is_finite() and 0 <= number <= maximum):
        raise InvalidRequest.of(path.format(*steps), f"This must be a number from 0 to {maximum:,}.")
    # Exact arithmetic on 1e-999999 would take minutes.
    if not number.same_quantum(maximum) and abs(int(number.as_tuple().exponent)) > _MAX_DECIMALS:
        raise InvalidRequest.of(path.format(*steps), f"This may have at most {_MAX_DECIMALS} decimals.")
