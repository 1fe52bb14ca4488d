"""A request's body is received whole, in time and within the limits before any view sees it, or it is refused."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from rating.api.errors import API_ROOT, as_problem, refusal_for
from rating.core.problems import InvalidRequest, Problem, TooLarge, TooSlow, Unavailable
from rating.sheets.cells import refuse_large_upload

MAX_JSON_BYTES = 32 * 2**20
PIECE_BYTES = 2**16
MULTIPART = "multipart/form-data"
_FORM_OVERHEAD = 2**16
_HELD_IN_MEMORY = 2**20
_PIECES_DRAINED = 2**30 // PIECE_BYTES
_ARRIVING_AT_ONCE = 16
_WAITS_FOR_A_WHOLE_BODY = 30
_CUT_OFF = "The request was cut off before its end, so nothing was done. Send it again."


def declared_length(request: HttpRequest) -> int:
    declared = request.META.get("CONTENT_LENGTH") or ""
    return int(declared) if declared.isdecimal() else 0


def json_body(request: HttpRequest) -> bytes:
    """The JSON as it was sent. DRF's parser would pass its numbers through floats."""
    _refuse_large_json(declared_length(request))
    return request.read().removeprefix(b"\xef\xbb\xbf")


def _refuse_large_json(size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise TooLarge(f"A JSON body may be at most {MAX_JSON_BYTES // 2**20} MB.")


def _refuse_large(request: HttpRequest, size: int) -> None:
    if request.content_type != MULTIPART and request.path_info.startswith(API_ROOT):
        _refuse_large_json(size)
    refuse_large_upload(size - _FORM_OVERHEAD)


class _Arrival:
    """A body on its way. The server's read has no timeout, so a helper thread does the blocking."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._helper = stream, ThreadPoolExecutor(1, "body")

    def __iter__(self) -> Iterator[bytes]:
        wait = settings.RATEBOOK_CLIENT_WAIT
        deadline = time.monotonic() + wait * _WAITS_FOR_A_WHOLE_BODY
        with suppress(TimeoutError):
            while time.monotonic() < deadline:
                if not (piece := self._helper.submit(self._stream.read, PIECE_BYTES).result(wait)):
                    self._helper.shutdown()
                    return
                yield piece
        raise TooSlow("The request arrived too slowly, so nothing was done. Send it again.")

    def refused(self, refusal: HttpResponse) -> HttpResponseBase:
        """Most clients read nothing until they have sent everything, and would see a broken pipe for a refusal."""

        def answer_then_drain() -> Iterator[bytes]:
            try:
                yield refusal.content
            finally:
                # granian freezes the whole process if a request ends while a read of its body is pending.
                self._helper.shutdown()
            with suppress(OSError, RuntimeError):
                for _ in range(_PIECES_DRAINED):
                    if not self._stream.read(PIECE_BYTES):
                        return

        headers = {**refusal.headers, "Content-Length": len(refusal.content), "Connection": "close"}
        return StreamingHttpResponse(answer_then_drain(), status=refusal.status_code, headers=headers)


def _spool(request: HttpRequest, arrival: _Arrival, file: IO[bytes]) -> None:
    for piece in arrival:
        file.write(piece)
        _refuse_large(request, file.tell())
    size = file.tell()
    # The server ends a broken stream without a word, and Django would keep the parts that were finished.
    if size < declared_length(request):
        raise InvalidRequest(_CUT_OFF)
    if request.content_type == MULTIPART:
        file.seek(-min(size, PIECE_BYTES), SEEK_END)
        if f"--{(request.content_params or {}).get('boundary', '')}--".encode() not in file.read():
            raise InvalidRequest(_CUT_OFF)
    elif not declared_length(request) and not request.path_info.startswith(API_ROOT):
        raise InvalidRequest("Send a form with its Content-Length, without which its end cannot be told.")
    file.seek(0)
    request.META["CONTENT_LENGTH"], request._stream = str(size), cast(BinaryIO, file)


def whole_bodies(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    room = threading.Semaphore(_ARRIVING_AT_ONCE)

    def receive(request: HttpRequest, arrival: _Arrival, file: IO[bytes]) -> None:
        _refuse_large(request, declared_length(request))
        if not room.acquire(timeout=1):
            raise Unavailable("The server is receiving too many large requests. Try again shortly.")
        try:
            _spool(request, arrival, file)
        finally:
            room.release()

    def middleware(request: HttpRequest) -> HttpResponseBase:
        length, is_chunked = declared_length(request), "HTTP_TRANSFER_ENCODING" in request.META
        if length <= PIECE_BYTES and not is_chunked and request.content_type != MULTIPART:
            # Read on the spot, as a helper thread would slow every quote.
            if length and len(request.body) < length:
                return refusal_for(request, InvalidRequest(_CUT_OFF))
            return get_response(request)
        # Django would take a chunked body for empty.
        arrival = _Arrival(request.META["wsgi.input"] if is_chunked else request._stream)
        file = SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115 - closing fails too on a full disk.
        try:
            try:
                receive(request, arrival, file)
            except (Problem, OSError) as error:
                return arrival.refused(refusal_for(request, as_problem(error)))
            return get_response(request)
        finally:
            with suppress(OSError):
                file.close()

    return middleware
