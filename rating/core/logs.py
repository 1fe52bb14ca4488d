"""One JSON object a line, each with the id of its request. Headers and query strings are never logged."""

import logging
import re
import time
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from random import getrandbits

from django.http import HttpRequest, HttpResponseBase
from msgspec.json import Encoder

_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_KEY = re.compile(r"\b([A-Za-z0-9]{8})\.[A-Za-z0-9]{32}\b")
_encode = Encoder().encode
_requests = logging.getLogger("ratebook.requests")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname,
            "logger": record.name,
            "request_id": _request_id.get(),
            "message": _printable(record.getMessage()),
            **record.__dict__.get("fields", {}),
        }
        if record.exc_info:
            entry["exception"] = _printable(self.formatException(record.exc_info))
        return _encode(entry).decode()


def _printable(text: str) -> str:
    # A caller may have pasted its key into a path.
    return (_KEY.sub(r"\1.[hidden]", text) if "." in text else text).encode(errors="replace").decode()


def log_requests(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        given = request.META.get("HTTP_X_REQUEST_ID")
        request_id = given if given and _PLAIN_ID.fullmatch(given) else f"{getrandbits(64):016x}"
        _request_id.set(request_id)
        started = time.perf_counter()
        response = get_response(request)
        response["X-Request-ID"] = request_id
        if _requests.isEnabledFor(logging.INFO):
            fields = {"status": response.status_code, "ms": round((time.perf_counter() - started) * 1000, 1)}
            _requests.info("%s %s", request.method, request.path, extra={"fields": fields})
        return response

    return middleware
