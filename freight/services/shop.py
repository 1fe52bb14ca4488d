"""One shipment, rated with every tariff that the caller may use."""

from typing import Annotated

from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict, replace

from freight.calculator import customer_of
from freight.calculator.geography import locate
from freight.calculator.rates import Tariff
from freight.calculator.terms import lack_of_terms
from freight.calculator.types import FreightRequest, FreightResult
from freight.calculator.units import METRIC
from rating.books.content import Content
from rating.books.models import Book
from rating.core.codec import decode, encode
from rating.core.problems import InvalidRequest, Refusal
from rating.core.quotes import Name
from rating.core.times import parse_when
from rating.quotes.service import Quote, Rater


class ShopBooks(Struct):
    books: Annotated[list[Name], Meta(min_length=1, max_length=1_000, description="Ask only these.")] | None = None


class FreightOffer(Quote, gc=False):
    result: FreightResult
    general_rates: Annotated[bool, Meta(description="The book has no terms for the customer on the pickup day.")]
    notice: str | None


class FreightUnavailable(Struct):
    book: str
    reason: Annotated[str, Meta(description="The code that a quote from this book is refused with.")]
    detail: str
    calculation: Annotated[str | None, Meta(description="Null if the book could not read the postal codes.")]


class FreightComparison(Struct):
    quotes: Annotated[list[FreightOffer], Meta(description="By currency, and the cheapest first within each.")]
    unavailable: list[FreightUnavailable]


def shop(rater: Rater, body: bytes) -> FreightComparison:
    """Rates a shipment with several books. Each calculation is recorded as a plain quote of that book."""
    fields = decode(body, dict[str, Raw])
    if "book" in fields:
        raise InvalidRequest.of("book", "Leave it out to ask every freight book, or list some in books.")
    named = decode(encode({"books": fields.pop("books", None)}), ShopBooks).books
    shipment = decode(encode({"book": "any", **fields}), FreightRequest)
    if shipment.at is not None:
        parse_when(shipment.at, "at")
    comparison = FreightComparison([], [])
    for code in _codes(rater, named):
        try:
            if offer := _offer(rater, replace(shipment, book=code), fields):
                comparison.quotes.append(offer)
            elif named:
                raise InvalidRequest.of("units", "This book is metric, so say which units the shipment is in.")
        except (Refusal, InvalidRequest) as problem:
            lacking = FreightUnavailable(code, problem.code, problem.detail, problem.extra.get("calculation"))
            comparison.unavailable.append(lacking)
    reasons = {lacking.reason for lacking in comparison.unavailable}
    if not named and not comparison.quotes and reasons <= {InvalidRequest.code, "no_version"}:
        # No book can read the codes, so the fault is the request's.
        for end in ("origin", "destination"):
            locate(getattr(shipment, end), "", end)
    comparison.quotes.sort(key=lambda offer: (offer.currency, offer.result.total))
    return comparison


def _codes(rater: Rater, named: list[str] | None) -> list[str]:
    """A named book that is unknown, or barred to the key, refuses the whole request."""
    every = Book.objects.filter(kind=rater.kind.name).values_list("code", flat=True)
    codes = named or [code for code in every if rater.caller.may_use(rater.kind.name, code)]
    rater.expect(codes)
    return list(dict.fromkeys(rater.pricer_of(code).book.code for code in codes))


def _offer(rater: Rater, request: FreightRequest, fields: dict[str, Raw]) -> FreightOffer | None:
    """Rates with one book. A metric book gives None if the request's weights may be pounds."""
    pricer = rater.pricer_for(request)
    timeline = pricer.timeline
    time = pricer.time_of(request.at)
    version = timeline.in_force(time.at)
    customer = customer_of(request)
    notice = None
    tariff: Tariff | None = pricer.rates(version) if version else None
    is_metric = tariff.units is METRIC if tariff else Content(timeline.book, {}).notation.metric
    if is_metric and not request.units:
        return None
    if request.customer and customer and tariff and not tariff.contract_of(customer, time.day):
        lack = lack_of_terms(tariff, request.customer, time.day)
        notice = f"General rates: {lack[0].lower()}{lack[1:]}"
        request = replace(request, customer=None)
        fields = {name: value for name, value in fields.items() if name != "customer"}
    quote = rater.rate(request, encode({"book": request.book, **fields}), asked_for=customer)
    return FreightOffer(**asdict(quote), general_rates=bool(notice), notice=notice)
