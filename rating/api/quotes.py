"""Quotes, batches, and each kind's follow-ups, such as a ticket's refund."""

from collections.abc import Callable
from functools import cache
from types import GenericAlias
from typing import Annotated, Any

import msgspec
from django.http import HttpResponse, HttpResponseBase
from rest_framework.request import Request

from rating.api.authentication import count_requests
from rating.api.base import HEADER, ApiView, rate_and_reply
from rating.api.schema import ProblemDetails, any_of, documented
from rating.core.callers import Scope
from rating.core.codec import decode, encode
from rating.core.problems import TooLarge
from rating.db.bulk import chunked
from rating.kinds import AnyFollowUp, AnyKind
from rating.quotes.service import CheckedQuote, Quote, Rater, outcome_json

MAX_BATCH = 10_000
MAX_REPLY_BYTES = 64 * 2**20
_RATED_AT_ONCE = 20
_MOST_VALUES = 4_000_000  # More than 32 MB of real requests can hold.
_AT_MOST_A_BATCH = msgspec.Meta(max_length=MAX_BATCH)


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    requests: Annotated[list[msgspec.Raw], _AT_MOST_A_BATCH]


class BatchError(msgspec.Struct):
    error: ProblemDetails


@cache
def quote_shape(kind: AnyKind) -> Any:
    """Builds the schema's type for a quote, with the kind's own result in it."""
    about_the_bill = msgspec.structs.fields(CheckedQuote)[len(Quote.__struct_fields__) :]
    optional = [(each.name, each.type, msgspec.UNSET) for each in about_the_bill]
    return msgspec.defstruct(f"{kind.label}Quote", [("result", kind.result_type), *optional], bases=(Quote,))


def _batch_shape(kind: AnyKind) -> Any:
    requests = Annotated[list[kind.sent_type], _AT_MOST_A_BATCH]  # type: ignore[name-defined]
    return msgspec.defstruct(f"{kind.label}Batch", [("requests", requests)], forbid_unknown_fields=True)


def _results_shape(kind: AnyKind) -> Any:
    outcome = any_of(quote_shape(kind), BatchError)
    return msgspec.defstruct(f"{kind.label}Results", [("results", GenericAlias(list, outcome))])


class QuoteView(ApiView):
    scopes = (Scope.QUOTE,)

    @documented(
        "Rate one request", {201: lambda kind: quote_shape(kind)}, body=lambda kind: kind.sent_type, headers=[HEADER]
    )
    def post(self, request: Request) -> HttpResponse:
        """The calculation is stored before the reply is sent, and so is a request refused with 422."""
        return rate_and_reply(self, Rater.quote, 201)


class BatchView(ApiView):
    scopes = (Scope.QUOTE,)

    @documented("Rate many requests", {200: _results_shape}, body=_batch_shape, headers=[HEADER])
    def post(self, request: Request) -> HttpResponse:
        """Results come in the order of the requests. One that fails does not stop the rest."""
        return rate_and_reply(self, _rate_batch, 200)


def _rate_batch(rater: Rater, body: bytes) -> dict[str, Any]:
    """Rates each request and encodes its outcome at once, so that the reply's size is known as it grows."""
    requests = decode(body, Batch, most_values=_MOST_VALUES).requests
    count_requests(rater.caller, len(requests), already_counted=1)
    results: list[msgspec.Raw] = []
    size = 0
    for some in chunked(requests, _RATED_AT_ONCE):
        # Without its brackets, an encoded list can be joined into a longer one.
        encoded = encode(list(map(outcome_json, rater.quote_each(some, as_json=True))))[1:-1]
        results.append(msgspec.Raw(encoded))
        size = size + len(encoded)
        if size > MAX_REPLY_BYTES:
            raise TooLarge(
                f"A batch's results may be at most {MAX_REPLY_BYTES // 2**20} MB. Nothing was stored. "
                f"Send fewer than {len(results) * _RATED_AT_ONCE:,} such requests at a time."
            )
    return {"results": results}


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
