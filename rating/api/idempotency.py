"""The Idempotency-Key header."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

from django.http import HttpResponse
from msgspec.json import Encoder

from rating.api.base import ApiView, reply
from rating.core.codec import MOST_VALUES, decode
from rating.core.problems import InvalidRequest
from rating.quotes.replies import Idempotency, Reply, committed_reply
from rating.quotes.service import Rater

HEADER = "Idempotency-Key"
_encode_sorted = Encoder(order="sorted", decimal_format="number").encode


def _canonical(body: bytes) -> bytes:
    """Spacing and the order of fields do not count, unless the body is too large to decode twice."""
    return _encode_sorted(decode(body, dict[str, Any])) if len(body) <= 2 * MOST_VALUES else body


def idempotency_of(view: ApiView, content: Callable[[], bytes]) -> Idempotency | None:
    """`content` is what makes two requests to one path the same."""
    request = view.request
    if not (token := request.META.get("HTTP_IDEMPOTENCY_KEY")):
        return None
    if len(token) > 255 or not token.isprintable():
        raise InvalidRequest.of(HEADER, "Use up to 255 printable characters.")
    assert view.caller.key_id
    return Idempotency(view.caller.key_id, token, sha256(request.path.encode() + content()).hexdigest())


def as_response(answer: Reply) -> HttpResponse:
    response = reply(answer.body, answer.status)
    if answer.is_repeat:
        response["Idempotent-Replayed"] = "true"
    return response


def rate_and_reply(view: ApiView, rate: Callable[[Rater, bytes], Any], status: int) -> HttpResponse:
    """`rate` is given the request's body and returns the reply's."""
    body, rater = view.body(), view.rater()
    once = idempotency_of(view, lambda: _canonical(body))
    return as_response(committed_reply(rater, lambda: rate(rater, body), status, once))
