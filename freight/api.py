from django.http import HttpResponse
from django.urls import path
from msgspec import defstruct, field
from msgspec.structs import fields
from rest_framework.request import Request

from freight.calculator.types import FreightRequest
from freight.services.shop import FreightComparison, shop
from rating.api.base import ApiView
from rating.api.idempotency import HEADER, rate_and_reply
from rating.api.schema import documented
from rating.core.callers import Scope
from rating.kinds import KINDS

# For the schema: a request without its book.
_SHIPMENT = defstruct(
    "FreightShipment",
    [
        (each.name, each.type, field(default=each.default, default_factory=each.default_factory))  # type: ignore[call-overload]
        for each in fields(FreightRequest)
        if each.name != "book"
    ],
    kw_only=True,
    forbid_unknown_fields=True,
)


class ShopView(ApiView):
    scopes = (Scope.QUOTE,)

    @documented("Compare carriers", {200: FreightComparison}, body=_SHIPMENT, headers=[HEADER])
    def post(self, request: Request) -> HttpResponse:
        """Rates the shipment with every freight book that the key may use, and stores each calculation."""
        return rate_and_reply(self, shop, 200)


urlpatterns = [path("shop/", ShopView.as_view(kind=KINDS["freight"]))]
