"""What every view of the API is built on."""

import codecs
import re
from typing import Any, TypeVar

import msgspec
from django.http import HttpResponse
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from rating.api.errors import as_problem, problem_response
from rating.api.permissions import HasScope, KeyThrottle, MayUseBook
from rating.core.callers import Caller, Scope
from rating.core.codec import encode, name_the_field, refuse_large_json
from rating.core.problems import InvalidRequest
from rating.kinds import AnyKind
from rating.quotes.service import Rater

T = TypeVar("T")
# The plus of an offset that was not escaped arrives as a space.
_LOST_PLUS = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:[\d:.]+) (\d\d:?\d\d)$")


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
        """The JSON as it was sent. DRF's parser would pass its numbers through floats."""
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
