"""Committing what a request rated before it is answered, once for each Idempotency-Key."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

from django.db import IntegrityError, transaction
from django.http import HttpResponse
from msgspec.json import Encoder

from rating.api.base import ApiView, reply
from rating.core.codec import MOST_VALUES, decode, encode
from rating.core.problems import IdempotencyConflict, InvalidRequest, Refusal
from rating.quotes.models import FirstReply
from rating.quotes.service import Rater

HEADER = "Idempotency-Key"
_encode_sorted = Encoder(order="sorted", decimal_format="number").encode


def _canonical(body: bytes) -> bytes:
    """Spacing and the order of fields do not count, unless the body is too large to decode twice."""
    return _encode_sorted(decode(body, dict[str, Any])) if len(body) <= 2 * MOST_VALUES else body


def rate_and_reply(view: ApiView, rate: Callable[[Rater, bytes], Any], status: int) -> HttpResponse:
    """`rate` is given the request's body and returns the reply's."""
    body, rater, request = view.body(), view.rater(), view.request._request
    token = request.META.get("HTTP_IDEMPOTENCY_KEY")
    key = view.caller.key_id
    assert key
    if token:
        if len(token) > 255 or not token.isprintable():
            raise InvalidRequest.of(HEADER, "Use up to 255 printable characters.")
        fingerprint = sha256(request.path.encode() + _canonical(body)).hexdigest()
        earlier = FirstReply.objects.filter(key_id=key, token=token)
        for first in earlier.all():
            return _again(first, fingerprint)
    try:
        answer = encode(rate(rater, body))
    except Refusal:
        rater.store()
        raise
    if not token:
        rater.store()
        return reply(answer, status)
    try:
        with transaction.atomic():
            FirstReply.objects.create(
                key_id=key, token=token, fingerprint=fingerprint, status=status, body=answer.decode()
            )
            rater.store()
    except IntegrityError:
        return _again(earlier.get(), fingerprint)
    return reply(answer, status)


def _again(first: FirstReply, fingerprint: str) -> HttpResponse:
    if first.fingerprint != fingerprint:
        raise IdempotencyConflict(f"This {HEADER} was already used for another request.")
    response = reply(first.body.encode(), first.status)
    response["Idempotent-Replayed"] = "true"
    return response
