"""Each kind of request has its own share of a web worker, so that heavy ones never keep a quote waiting."""

import re
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.db import connections
from django.http import HttpRequest, HttpResponseBase

from config.processes import is_supervised
from rating.api.bodies import MULTIPART, PIECE_BYTES, declared_length
from rating.api.errors import API_ROOT, refusal_for
from rating.core.problems import Unavailable

_READING_AT_LENGTH = re.compile(rf"{API_ROOT}(calculations|schema|\w+/books/[^/]+/(versions|drafts))/")


class Share:
    def __init__(self, name: str, size: int, wait_seconds: float) -> None:
        self.name, self.wait_seconds = name, wait_seconds
        self.turns = SimpleQueue[None]()  # A semaphore, at a tenth of the cost of threading's.
        for _ in range(size):
            self.turns.put(None)


class Shares:
    """The server has a thread for each open request. A turn lets it work, and lends it a database connection."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        if not is_supervised():
            raise MiddlewareNotUsed
        self._get_response, self._idle_connections = get_response, list[Any]()
        threads = settings.RATEBOOK_THREADS
        self._quotes = Share("requests", threads, wait_seconds=15)
        self._pages = Share("pages and searches", threads, wait_seconds=15)
        self._batches = Share("batches", max(threads // 2, 1), wait_seconds=15)
        self._uploads = Share("uploads", max(threads // 2, 1), wait_seconds=4)

    def _share_of(self, request: HttpRequest) -> Share:
        path = request.path_info
        if request.content_type == MULTIPART:
            return self._uploads
        if not path.startswith(API_ROOT) or _READING_AT_LENGTH.match(path):
            return self._quotes if path == "/healthz" else self._pages
        return self._batches if path.endswith("/batch/") or declared_length(request) > PIECE_BYTES else self._quotes

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        share = self._share_of(request)
        try:
            share.turns.get(timeout=share.wait_seconds)
        except Empty:
            return refusal_for(request, Unavailable(f"The server is busy with other {share.name}. Try again shortly."))
        try:
            return self._with_connection(request)
        finally:
            share.turns.put(None)

    def _with_connection(self, request: HttpRequest) -> HttpResponseBase:
        try:
            connection = self._idle_connections.pop()
        except IndexError:
            connection = connections.create_connection("default")
            connection.inc_thread_sharing()
        connections["default"] = connection
        try:
            return self._get_response(request)
        finally:
            del connections["default"]
            connection.close_if_unusable_or_obsolete()
            self._idle_connections.append(connection)
