"""What every view of the API is built on."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from django.http import HttpResponse, StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.views import APIView

from rating.api.errors import as_problem, problem_response
from rating.callers import Caller, Scope
from rating.decoding import encode, name_the_field
from rating.history.rater import Rater
from rating.kinds import AnyKind
from rating.problems import Forbidden, InvalidRequest, TooLarge

T = TypeVar("T")
MAX_JSON_BYTES = 32 * 2**20
_MEGABYTES_DRAINED = 1_024


def reply(body: Any, status: int = 200) -> HttpResponse:
    """`body` is anything that msgspec encodes, or JSON as bytes."""
    return HttpResponse(body if isinstance(body, bytes) else encode(body), "application/json", status)


class ApiView(APIView):
    """A view names the scopes that open it: one with none is open to nobody. Problems become replies."""

    scopes: tuple[Scope, ...] = ()
    kind: AnyKind = None  # type: ignore[assignment]  # Given to as_view() for a kind's own paths.
    caller: Caller

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # There is one format and no versioning, so of DRF's steps only these two are left.
        self.perform_authentication(request)
        self.check_permissions(request)

    def check_permissions(self, request: Request) -> None:
        self.caller = request.user  # type: ignore[assignment]
        if not self.caller.has(*self.scopes):
            raise Forbidden(f"This call needs a key with the scope {' or '.join(self.scopes)}.")

    def handle_exception(self, exc: Exception) -> Any:
        response = problem_response(as_problem(exc))
        if not isinstance(exc, TooLarge) or (self.declared_length() or 0) <= MAX_JSON_BYTES:
            return response
        headers = {**response.headers, "Content-Length": len(response.content)}
        return StreamingHttpResponse(self._then_drain(response.content), status=exc.status, headers=headers)

    def _then_drain(self, content: bytes) -> Iterator[bytes]:
        """Most clients read nothing until they have sent everything, and would see a broken pipe for a refusal."""
        yield content
        with suppress(OSError, RuntimeError):
            for _ in range(_MEGABYTES_DRAINED):
                if not self.request._request.read(2**20):
                    return

    def rater(self) -> Rater:
        return Rater(self.kind, self.caller, stamp=self.request.auth)  # type: ignore[arg-type]

    def declared_length(self) -> int | None:
        declared = self.request._request.META.get("CONTENT_LENGTH") or ""
        return int(declared) if declared.isdecimal() else None

    def body(self) -> bytes:
        """The JSON as it was sent. DRF's parser would pass its numbers through floats."""
        meta, length = self.request._request.META, self.declared_length()
        if length is None:
            # A chunked body, which Django would take for empty.
            body: bytes = meta["wsgi.input"].read(MAX_JSON_BYTES + 1) if "HTTP_TRANSFER_ENCODING" in meta else b""
        else:
            body = self.request._request.read() if length <= MAX_JSON_BYTES else b""
        if (length or len(body)) > MAX_JSON_BYTES:
            raise TooLarge(f"A JSON body may be at most {MAX_JSON_BYTES // 2**20} MB.")
        return body.removeprefix(b"\xef\xbb\xbf")

    def query(self, shape: type[T]) -> T:
        """The query string as a Struct, which should forbid unknown fields."""
        given = {name: value for name, value in self.request.query_params.items() if value != ""}
        if any("\0" in name + str(value) for name, value in given.items()):
            raise InvalidRequest("The query cannot hold a NUL character.")
        try:
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise name_the_field(str(error)) from None
