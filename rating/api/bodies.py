"""Reading a request's body within the limits, and refusing one past them."""

from collections.abc import Iterator
from contextlib import suppress

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from rating.core.problems import TooLarge
from rating.sheets.cells import refuse_large_upload

MAX_JSON_BYTES = 32 * 2**20
_FORM_OVERHEAD = 2**16
_MEGABYTES_DRAINED = 1_024


def _declared_length(request: HttpRequest) -> int | None:
    declared = request.META.get("CONTENT_LENGTH") or ""
    return int(declared) if declared.isdecimal() else None


def json_body(request: HttpRequest) -> bytes:
    """The JSON as it was sent. DRF's parser would pass its numbers through floats."""
    meta, length = request.META, _declared_length(request)
    if length is None:
        # A chunked body, which Django would take for empty.
        body: bytes = meta["wsgi.input"].read(MAX_JSON_BYTES + 1) if "HTTP_TRANSFER_ENCODING" in meta else b""
    else:
        body = request.read() if length <= MAX_JSON_BYTES else b""
    if (length or len(body)) > MAX_JSON_BYTES:
        raise TooLarge(f"A JSON body may be at most {MAX_JSON_BYTES // 2**20} MB.")
    return body.removeprefix(b"\xef\xbb\xbf")


def refuse_large_form(request: HttpRequest) -> None:
    refuse_large_upload((_declared_length(request) or 0) - _FORM_OVERHEAD)


def before_draining(request: HttpRequest, refusal: HttpResponse) -> HttpResponseBase:
    """Most clients read nothing until they have sent everything, and would see a broken pipe for a refusal."""

    def answer_then_drain() -> Iterator[bytes]:
        yield refusal.content
        with suppress(OSError, RuntimeError):
            for _ in range(_MEGABYTES_DRAINED):
                if not request.read(2**20):
                    return

    if (_declared_length(request) or 0) <= MAX_JSON_BYTES:
        return refusal
    headers = {**refusal.headers, "Content-Length": len(refusal.content)}
    return StreamingHttpResponse(answer_then_drain(), status=refusal.status_code, headers=headers)
