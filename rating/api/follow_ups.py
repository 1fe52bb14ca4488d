"""The endpoint of each of a kind's follow-ups, such as a ticket's refund."""

from collections.abc import Callable

import msgspec
from django.http import HttpResponse, HttpResponseBase
from rest_framework.request import Request

from rating.api.base import ApiView
from rating.api.idempotency import HEADER, rate_and_reply
from rating.api.schema import documented
from rating.core.callers import Scope
from rating.kinds import AnyFollowUp, AnyKind
from rating.quotes.service import Quote


def view_of(kind: AnyKind, operation: AnyFollowUp) -> Callable[..., HttpResponseBase]:
    name = f"{kind.label}{operation.label}Quote"
    shape = msgspec.defstruct(name, [("result", operation.result_type)], bases=(Quote,))

    class FollowUpView(ApiView):
        scopes = (Scope.QUOTE,)

        @documented(operation.summary, {201: shape}, body=operation.request_type, headers=[HEADER])
        def post(self, request: Request) -> HttpResponse:
            """It is stored like a quote. Giving `at` needs the history or rates scope."""
            return rate_and_reply(self, lambda rater, body: rater.follow_up(operation, body), 201)

    return FollowUpView.as_view(kind=kind)
