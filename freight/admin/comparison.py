"""One shipment at every carrier, as `shop/` answers it. Nothing is stored."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from freight.calculator.units import UNITS
from freight.demo import PLAIN_SHIPMENT
from freight.services.shop import shop
from rating.access.roles import VIEW
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.pages import caller_of, page, show
from rating.admin.versions.try_it import RequestForm
from rating.books.content import Content
from rating.core.codec import encode
from rating.core.problems import Problem
from rating.kinds import KINDS
from rating.quotes.service import Rater
from rating.sheets.widgets import Notation


@page(get=VIEW)
def compare(request: HttpRequest) -> HttpResponse:
    kind = KINDS["freight"]
    form = RequestForm(kind, request.GET, PLAIN_SHIPMENT | {"at": timezone.localdate().isoformat()}, Notation())
    context: dict[str, Any] = {"form": form}
    try:
        if body := form.body(""):
            del body["book"]
            context |= _compared(Rater(kind, caller_of(request)), encode(body))
    except Problem as problem:
        context["problem"] = form.in_own_words(problem)
    return show(request, "freight/compare.html", "Compare carriers", context)


def _compared(rater: Rater, body: bytes) -> dict[str, Any]:
    comparison = shop(rater, body)
    offers = []
    cheapest: dict[str, int] = {}
    currencies = Counter(quote.currency for quote in comparison.quotes)
    for quote in comparison.quotes:
        timeline = rater.pricer_of(quote.book).timeline
        version = next(version for version in timeline.versions if version.number == quote.version)
        offers.append(
            {
                "book": timeline.book,
                "quote": quote,
                "dearer_by": quote.result.total - cheapest.setdefault(quote.currency, quote.result.total),
                "has_rivals": currencies[quote.currency] > 1,
                "unit": UNITS[Content.of(version).settings.units].weight,
                "breakdown": breakdown(version, quote.result),
            }
        )
    unavailable = [(rater.pricer_of(lacking.book).book, lacking.detail) for lacking in comparison.unavailable]
    return {"is_rated": True, "offers": offers, "is_mixed": len(currencies) > 1, "unavailable": unavailable}
