"""One shipment, rated with every tariff that the caller may use."""

from typing import Annotated

from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict, replace

from freight.calculator import customer_of
from freight.calculator.types import FreightRequest, FreightResult
from rating.books.models import Book
from rating.core.codec import decode, encode
from rating.core.problems import InvalidRequest, Refusal
from rating.core.times import parse_when
from rating.quotes.service import Quote, Rater


class FreightOffer(Quote, gc=False):
    result: FreightResult
    general_rates: Annotated[bool, Meta(description="The book does not know the customer that was asked for.")]
    notice: str | None


class FreightUnavailable(Struct):
    book: str
    reason: Annotated[str, Meta(description="The code that a quote from this book is refused with.")]
    detail: str
    calculation: str


class FreightComparison(Struct):
    quotes: Annotated[list[FreightOffer], Meta(description="By currency, and the cheapest first within each.")]
    unavailable: list[FreightUnavailable]


def shop(rater: Rater, body: bytes) -> FreightComparison:
    """Each book's calculation is kept in the rater as the plain quote that would give it."""
    fields = decode(body, dict[str, Raw])
    if "book" in fields:
        raise InvalidRequest.of("book", "Leave it out: every freight book is asked.")
    shipment = decode(encode({"book": "any", **fields}), FreightRequest)
    if shipment.at is not None:
        parse_when(shipment.at, "at")
    comparison = FreightComparison([], [])
    for code in Book.objects.filter(kind=rater.kind.name).values_list("code", flat=True):
        if rater.caller.may_use(rater.kind.name, code):
            try:
                comparison.quotes.append(_offer(rater, replace(shipment, book=code), fields))
            except Refusal as refusal:
                lacking = FreightUnavailable(code, refusal.code, refusal.detail, refusal.extra["calculation"])
                comparison.unavailable.append(lacking)
    comparison.quotes.sort(key=lambda offer: (offer.currency, offer.result.total))
    return comparison


def _offer(rater: Rater, request: FreightRequest, fields: dict[str, Raw]) -> FreightOffer:
    timeline, time, _ = rater.resolve(request)
    version, customer, notice = timeline.in_force(time.at), customer_of(request), None
    if customer and version and not rater.rates(version).knows(customer):
        notice = f"General rates: this book has no terms for the customer '{request.customer}'."
        request = replace(request, customer=None)
        fields = {name: value for name, value in fields.items() if name != "customer"}
    quote = rater.rate(request, encode({"book": request.book, **fields}), asked_for=customer)
    return FreightOffer(**asdict(quote), general_rates=bool(notice), notice=notice)
