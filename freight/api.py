import datetime
from decimal import Decimal
from typing import Annotated

from django.http import HttpResponse
from django.urls import path
from msgspec import Meta, Struct, defstruct, field
from msgspec.structs import fields
from rest_framework.request import Request

from freight.calculator.rates import NATIONAL
from freight.calculator.terms import no_terms
from freight.calculator.types import MAX_DIESEL_PRICE, FreightRequest, check_number
from freight.models import DieselPrice
from freight.services.accessorials import FreightService, offered_services
from freight.services.diesel import PriceChanges, Week, read_cell
from freight.services.shop import FreightComparison, ShopBooks, shop
from rating.api.base import HEADER, ApiView, rate_and_reply, reply
from rating.api.schema import documented
from rating.core.callers import Scope
from rating.core.codec import decode
from rating.core.findings import Level
from rating.core.names import fold
from rating.core.problems import Forbidden, InvalidRequest
from rating.core.quotes import DateOrTime, Identifier
from rating.kinds import KINDS

# For the schema: a request without its book.
_SHIPMENT = defstruct(
    "FreightShipment",
    [
        (each.name, each.type, field(default=each.default, default_factory=each.default_factory))  # type: ignore[call-overload]
        for each in (*fields(FreightRequest), *fields(ShopBooks))
        if each.name != "book"
    ],
    kw_only=True,
    forbid_unknown_fields=True,
)


class ShopView(ApiView):
    scopes = (Scope.QUOTE,)

    @documented("Compare carriers", {200: FreightComparison}, body=_SHIPMENT, headers=[HEADER])
    def post(self, request: Request) -> HttpResponse:
        """Rates the shipment with `books`, or else all that the key may use, and stores each calculation."""
        return rate_and_reply(self, shop, 200)


class AccessorialsQuery(Struct, forbid_unknown_fields=True):
    customer: Identifier | None = None
    at: DateOrTime | None = None


class FreightServices(Struct):
    results: list[FreightService]


class AccessorialsView(ApiView):
    scopes = (Scope.QUOTE, Scope.RATES)

    @documented("List a book's accessorial codes", {200: FreightServices}, query=AccessorialsQuery)
    def get(self, request: Request, code: str) -> HttpResponse:
        """Everyone's codes on the pickup day, and the customer's own. A key for one customer need not name it."""
        query = self.query(AccessorialsQuery)
        rater = self.rater()
        only = next(iter(self.caller.customers)) if len(self.caller.customers) == 1 else None
        # The rater settles what this key may ask about, as it would for a quote.
        asked = FreightRequest(
            book=code, at=query.at, customer=query.customer or only, origin="000", destination="000", items=[]
        )
        pricer = rater.pricer_for(asked)
        time = pricer.time_of(asked.at)
        tariff = pricer.rates(pricer.timeline.require(time.at))
        customer = fold(asked.customer or "")
        if query.customer and not tariff.contract_of(customer, time.day):
            raise no_terms(tariff, query.customer, time.day)
        return reply(FreightServices(offered_services(tariff, customer, time.day)))


class WeeklyPrice(Struct, forbid_unknown_fields=True):
    date: datetime.date
    price: Annotated[Decimal, Meta(examples=["3.867"], extra_json_schema={"type": ["number", "string"]})]


class SeriesQuery(Struct, forbid_unknown_fields=True, kw_only=True):
    series: Identifier = NATIONAL


class DieselSeries(SeriesQuery, kw_only=True):
    prices: Annotated[list[WeeklyPrice], Meta(max_length=10_000)]


class NewDieselPrices(DieselSeries, kw_only=True):
    accept_warnings: bool = False


class SavedDieselPrices(Struct):
    series: str
    added: int
    changed: int
    warnings: list[str]


class DieselView(ApiView):
    scopes = (Scope.RATES,)

    @documented("List a series of diesel prices", {200: DieselSeries}, query=SeriesQuery)
    def get(self, request: Request) -> HttpResponse:
        """Lists the prices of a series, the earliest first."""
        series = read_cell("series", self.query(SeriesQuery).series) or NATIONAL
        stored = DieselPrice.objects.filter(series=series).order_by("date").values_list("date", "price")
        return reply(DieselSeries(series=series, prices=[WeeklyPrice(*each) for each in stored]))

    @documented("Add or correct diesel prices", {200: SavedDieselPrices}, body=NewDieselPrices)
    def post(self, request: Request) -> HttpResponse:
        """Dates that are left out keep their prices. If anything is refused, nothing is changed."""
        if not self.caller.books.is_everything or self.caller.customers:
            raise Forbidden("A key that is limited to some books or customers cannot change prices, which all share.")
        given = decode(self.body(), NewDieselPrices)
        series = read_cell("series", given.series) or NATIONAL
        prices: dict[Week, Decimal] = {}
        for index, each in enumerate(given.prices):
            check_number(each.price, MAX_DIESEL_PRICE, "prices[{}].price", index)
            week = Week(series, read_cell("date", str(each.date), f"prices[{index}].date"))
            price = read_cell("price", each.price, f"prices[{index}].price")
            if prices.setdefault(week, price) != price:
                raise InvalidRequest.of(f"prices[{index}].date", f"{each.date} is given twice, with two prices.")
        changes = PriceChanges(prices)
        changes.save(self.caller, accept_warnings=given.accept_warnings)
        counts = changes.counts()
        warnings = [each.detail for each in changes.findings.first(Level.WARNING)]
        return reply(SavedDieselPrices(series, counts["added"], counts["changed"], warnings))


urlpatterns = [
    path(route, view.as_view(kind=KINDS["freight"]))
    for route, view in {
        "shop/": ShopView,
        "diesel/": DieselView,
        "books/<slug:code>/accessorials/": AccessorialsView,
    }.items()
]
