"""The front of a web worker. It receives each request whole, under a time limit, and only then gives it a thread.

So a client that stalls costs a socket and never a thread. Django runs behind it as WSGI, in a few small pools, and
each kind of request has its own so that heavy ones never keep a quote waiting.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from importlib import import_module
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.utils.http import parse_header_parameters

from config.processes import die_with_parent
from config.wsgi import application as django_application
from rating.api.errors import API_ROOT, as_problem, refusal_for
from rating.core.codec import refuse_large_json
from rating.core.logs import log_requests
from rating.core.problems import InvalidRequest, Problem, TooSlow, Unavailable
from rating.sheets.cells import refuse_large_upload

Message = dict[str, Any]
Environ = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_MULTIPART = "multipart/form-data"
_READING_AT_LENGTH = re.compile(rf"{API_ROOT}(calculations|schema|\w+/books/[^/]+/(versions|drafts))/")
_SMALL_BYTES = 2**16
_HELD_IN_MEMORY = 2**20
_WAITS_FOR_A_LARGE_BODY = 30
_DRAINING_PAUSE_SECONDS = 0.5
_CUT_OFF = "The request was cut off before its end, so nothing was done. Send it again."


class Turns:
    """Lets a fixed number of requests work at once. The others wait for a turn, and are refused after a time."""

    def __init__(self, name: str, size: int, wait_seconds: float) -> None:
        self._name, self._wait_seconds = name, wait_seconds
        self._turns = asyncio.Semaphore(size)
        self.threads = ThreadPoolExecutor(size)  # Each keeps its own database connection.

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        try:
            await asyncio.wait_for(self._turns.acquire(), self._wait_seconds if self._turns.locked() else None)
        except TimeoutError:
            raise Unavailable(f"The server is busy with other {self._name}. Try again shortly.") from None
        try:
            yield
        finally:
            self._turns.release()


_QUOTES = Turns("requests", settings.RATEBOOK_THREADS, wait_seconds=15)
_PAGES = Turns("pages and searches", settings.RATEBOOK_THREADS, wait_seconds=15)
_BATCHES = Turns("batches", max(settings.RATEBOOK_THREADS // 2, 1), wait_seconds=15)
_UPLOADS = Turns("uploads", max(settings.RATEBOOK_THREADS // 2, 1), wait_seconds=4)
_ARRIVING = Turns("large requests", 16, wait_seconds=1)  # Bounds the disk that they take.


class HttpReply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes | IO[bytes]


async def application(scope: Message, receive: Receive, send: Send) -> None:
    environ = _environ_of(scope)
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as body:
        environ["wsgi.input"] = body
        try:
            await _receive_whole(environ, receive, body)
        except (Problem, OSError) as error:
            refusal = _refusal(environ, as_problem(error))
            refusal.headers.append(("Connection", "close"))
            await _drain(receive)
            await _send(refusal, send)
            return
        share = _share_of(environ)
        try:
            async with share.turn():
                answer = await asyncio.get_running_loop().run_in_executor(share.threads, _ask_django, environ)
        except (Unavailable, OSError) as error:
            answer = _refusal(environ, as_problem(error))
    await _send(answer, send)


def _environ_of(scope: Message) -> Environ:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
    }
    for raw_name, raw_value in scope["headers"]:
        name = raw_name.decode("latin-1").upper()
        value = raw_value.decode("latin-1")
        if "_" in name:
            continue  # It could pass for a header that the proxy vouches for.
        name = name.replace("-", "_")
        key = name if name in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{name}"
        environ[key] = f"{environ[key]},{value}" if key in environ else value
    return environ


def _declared_length(environ: Environ) -> int:
    declared = environ.get("CONTENT_LENGTH", "")
    return int(declared) if declared.isdecimal() else 0


def _is_upload(environ: Environ) -> bool:
    return str(environ.get("CONTENT_TYPE", "")).lower().startswith(_MULTIPART)


def _share_of(environ: Environ) -> Turns:
    path = environ["PATH_INFO"]
    if _is_upload(environ):
        return _UPLOADS
    if path == "/healthz":
        return _QUOTES
    if not path.startswith(API_ROOT) or _READING_AT_LENGTH.match(path):
        return _PAGES
    return _BATCHES if path.endswith("/batch/") or _declared_length(environ) > _SMALL_BYTES else _QUOTES


async def _receive_whole(environ: Environ, receive: Receive, body: IO[bytes]) -> None:
    declared = _declared_length(environ)
    is_chunked = "HTTP_TRANSFER_ENCODING" in environ
    _refuse_large(environ, declared)
    if is_chunked and not _is_upload(environ) and not environ["PATH_INFO"].startswith(API_ROOT):
        raise InvalidRequest("Send a form with its Content-Length, without which its end cannot be told.")
    if is_chunked or declared > _SMALL_BYTES:
        async with _ARRIVING.turn():
            await _spool(environ, receive, body, settings.RATEBOOK_CLIENT_WAIT * _WAITS_FOR_A_LARGE_BODY)
    elif declared:
        await _spool(environ, receive, body, settings.RATEBOOK_CLIENT_WAIT)
    size = body.tell()
    if size < declared or (_is_upload(environ) and not _has_last_boundary(environ, body)):
        raise InvalidRequest(_CUT_OFF)
    environ["CONTENT_LENGTH"] = str(size)  # Otherwise Django would take a chunked body for an empty one.
    body.seek(0)


async def _spool(environ: Environ, receive: Receive, body: IO[bytes], seconds: float) -> None:
    """Writes the body to the file. It must arrive within `seconds`, with no pause above RATEBOOK_CLIENT_WAIT."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            async with asyncio.timeout(min(settings.RATEBOOK_CLIENT_WAIT, deadline - time.monotonic())):
                message = await receive()
        except TimeoutError:
            raise TooSlow("The request arrived too slowly, so nothing was done. Send it again.") from None
        if message["type"] == "http.disconnect":
            raise InvalidRequest(_CUT_OFF)
        body.write(message["body"])
        _refuse_large(environ, body.tell())
        if not message["more_body"]:
            return


def _refuse_large(environ: Environ, size: int) -> None:
    if environ["PATH_INFO"].startswith(API_ROOT) and not _is_upload(environ):
        refuse_large_json(size)
    refuse_large_upload(size - _SMALL_BYTES)  # A form has a little more than its file.


def _has_last_boundary(environ: Environ, body: IO[bytes]) -> bool:
    """Tells whether an upload is complete. Django would accept the finished parts of one that was cut off."""
    boundary = parse_header_parameters(environ["CONTENT_TYPE"])[1].get("boundary", "")
    body.seek(max(body.tell() - _SMALL_BYTES, 0))
    return f"--{boundary}--".encode() in body.read()


def _ask_django(environ: Environ) -> HttpReply:
    """Runs Django in a pool's thread. A download is copied, so that a slow client does not keep the thread."""
    headers: list[tuple[str, str]] = []
    response: Any = django_application(environ, lambda status, given: headers.extend(given))  # type: ignore[arg-type]
    with closing(response):
        if not response.streaming:
            return HttpReply(response.status_code, headers, response.content)
        copy = SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115 - `_send` closes it.
        for piece in response:
            copy.write(piece)
        copy.seek(0)
        return HttpReply(response.status_code, headers, copy)


def _refusal(environ: Environ, problem: Problem) -> HttpReply:
    response: Any = log_requests(lambda request: refusal_for(request, problem))(WSGIRequest(environ))
    return HttpReply(response.status_code, [*response.items()], response.content)


async def _drain(receive: Receive) -> None:
    """Reads the rest of a refused body. Most clients would otherwise see a broken pipe and never the refusal."""
    with suppress(TimeoutError):
        async with asyncio.timeout(settings.RATEBOOK_CLIENT_WAIT):
            while (await asyncio.wait_for(receive(), _DRAINING_PAUSE_SECONDS)).get("more_body"):
                pass


async def _send(answer: HttpReply, send: Send) -> None:
    headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in answer.headers]
    await send({"type": "http.response.start", "status": answer.status, "headers": headers})
    if isinstance(answer.body, bytes):
        await send({"type": "http.response.body", "body": answer.body})
        return
    with answer.body as file:
        while piece := file.read(_HELD_IN_MEMORY):
            await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body", "body": b""})


import_module("config.urls")  # So that the first request does not wait for it.
die_with_parent()
