"""What every view of the API is built on."""

import codecs
import re
from collections.abc import Callable
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse
from msgspec.json import Encoder
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from rating.api.authentication import HasScope, KeyThrottle, MayUseBook
from rating.api.errors import as_problem, problem_response
from rating.core.callers import Caller, Scope
from rating.core.codec import MOST_VALUES, decode, encode, name_the_field, refuse_large_json
from rating.core.problems import InvalidRequest, Unavailable
from rating.db.outages import first_read
from rating.kinds import AnyKind
from rating.quotes.replies import Idempotency, Reply, committed_reply
from rating.quotes.service import Rater

T = TypeVar("T")
# The plus of an offset that was not escaped arrives as a space.
_LOST_PLUS = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:[\d:.]+) (\d\d:?\d\d)$")
HEADER = "Idempotency-Key"
_encode_sorted = Encoder(order="sorted", decimal_format="number").encode


def reply(body: Any, status: int = 200) -> HttpResponse:
    """`body` is anything that msgspec encodes, or JSON as bytes."""
    return HttpResponse(body if isinstance(body, bytes) else encode(body), "application/json", status)


class AlwaysJson(DefaultContentNegotiation):
    """There is one format, whatever the Accept header says."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class ApiView(APIView):
    """A key's own limits are checked after whatever classes REST_FRAMEWORK configures. Problems become replies."""

    permission_classes = (*APIView.permission_classes, HasScope, MayUseBook)
    throttle_classes = (*APIView.throttle_classes, KeyThrottle)
    content_negotiation_class = AlwaysJson
    scopes: tuple[Scope, ...] = ()
    kind: AnyKind = None  # type: ignore[assignment]  # Given to as_view() for a kind's own paths.

    @property
    def caller(self) -> Caller:
        return self.request.user  # type: ignore[return-value]

    def handle_exception(self, exc: Exception) -> Any:
        return problem_response(as_problem(exc))

    def rater(self) -> Rater:
        return Rater(self.kind, self.caller, cache_token=self.request.auth)  # type: ignore[arg-type]

    def body(self) -> bytes:
        """Returns the JSON as it was sent, because DRF's parser would turn its decimals into floats."""
        declared = self.request.META.get("CONTENT_LENGTH") or ""
        refuse_large_json(int(declared) if declared.isdecimal() else 0)
        stream = self.request.stream
        return stream.read().removeprefix(codecs.BOM_UTF8) if stream else b""

    def page_at(self, cursor: object) -> str:
        """This request's URL with another cursor."""
        query = self.request.query_params.copy()
        query["cursor"] = str(cursor)
        return self.request.build_absolute_uri(f"?{query.urlencode()}")

    def query(self, shape: type[T]) -> T:
        """The query string as a Struct, which should forbid unknown fields."""
        given = {name: _LOST_PLUS.sub(r"\1+\2", str(text)) for name, text in self.request.query_params.items() if text}
        if any("\0" in name + value for name, value in given.items()):
            raise InvalidRequest("The query cannot hold a NUL character.")
        try:
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise name_the_field(str(error)) from None


def _canonical(body: bytes) -> bytes:
    """Normalises a body's spacing and order of fields, unless it is too large to decode twice."""
    return _encode_sorted(decode(body, dict[str, Any])) if len(body) <= 2 * MOST_VALUES else body


def idempotency_of(view: ApiView, content: Callable[[], bytes]) -> Idempotency | None:
    """Reads the Idempotency-Key, if any. Two requests to one path are the same if their `content` is."""
    request = view.request
    token = request.META.get("HTTP_IDEMPOTENCY_KEY")
    if not token:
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
    body = view.body()
    rater = view.rater()
    once = idempotency_of(view, lambda: _canonical(body))
    return as_response(committed_reply(rater, lambda: rate(rater, body), status, once))


def health(request: HttpRequest) -> HttpResponse:
    try:
        first_read("SELECT token FROM rating_stamp", [])
    except (DatabaseError, InterfaceError):
        return problem_response(Unavailable("The database cannot be reached."))
    return reply({"status": "ok"})
