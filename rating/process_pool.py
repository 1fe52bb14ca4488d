"""Bulk work on every core. This process does parts of it, and so do the extra ones that it starts."""

import logging
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import django
from django.conf import settings
from django.db import connection

P = TypeVar("P")
R = TypeVar("R")

REQUESTS_WORTH_A_PROCESS = 10_000  # Starting one takes as long as rating about half of these.
_QUEUED_FOR_EACH = 3
_MOST_WAITING = 40  # So many finished parts may wait behind an unfinished one.
logger = logging.getLogger("ratebook")


class ProcessPool(ExitStack):
    """Split work among processes. Enter it early, so that they start while the caller reads its input."""

    def __init__(self, requests: int) -> None:
        super().__init__()
        self._extra = 0
        self._pool: Any = None
        # No other process could see what a transaction holds.
        if requests >= REQUESTS_WORTH_A_PROCESS and not connection.in_atomic_block:
            with self._alone_on_failure():
                self._start(requests // REQUESTS_WORTH_A_PROCESS)

    def _start(self, wanted: int) -> None:
        import loky  # Here, so that small runs start sooner.

        if extra := min(wanted, min(loky.cpu_count(), settings.RATEBOOK_CORES) - 1):
            os.environ["PYTHONSAFEPATH"] = (
                "1"  # Otherwise they would import from the folder that holds the user's files.
            )
            self._pool = pool = loky.ProcessPoolExecutor(extra, initializer=_set_up, initargs=(os.getpid(),))
            self.callback(pool.shutdown, wait=False)
            with _ignoring_ctrl_c():
                pool.submit(int)
            self._extra = extra

    def map(self, work: Callable[[P], R], parts: Iterable[P]) -> Generator[R, None, None]:
        """Yields the results in order. `work` must pickle and be safe to repeat, as a failed part is redone here."""
        return self.enter_context(closing(self._map(work, parts)))

    def _map(self, work: Callable[[P], R], parts: Iterable[P]) -> Generator[R, None, None]:
        packed = b""
        with self._alone_on_failure():
            packed = pickle.dumps(work) if self._extra else b""
        waiting: deque[tuple[P, Future[R]]] = deque()

        def take_first() -> R:
            part, future = waiting[0]
            if error := future.exception():
                self._go_on_alone(error)
            result = work(part) if error else future.result()
            waiting.popleft()
            return result

        try:
            for part in parts:
                has_room = sum(not future.done() for _, future in waiting) < self._extra * _QUEUED_FOR_EACH
                waiting.append((part, (has_room and self._hand_over(packed, part)) or _finished(work(part))))
                while waiting and (waiting[0][1].done() or len(waiting) > _MOST_WAITING):
                    yield take_first()
            while waiting:
                yield take_first()
        finally:
            # A caller that stops early can then count what was stored.
            wait([future for _, future in waiting if not future.cancel()])

    def _hand_over(self, packed: bytes, part: Any) -> "Future[Any] | None":
        with self._alone_on_failure():
            future: Future[Any] = self._pool.submit(_do, packed, part)
            return future
        return None

    @contextmanager
    def _alone_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._go_on_alone(error)

    def _go_on_alone(self, error: BaseException) -> None:
        logger.warning("An extra process failed, so this one does its work: %r", error)
        self._extra = 0


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes that start inside this block ignore Ctrl+C, so that the main process alone ends the work."""
    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def _finished(result: R) -> "Future[R]":
    future: Future[R] = Future()
    future.set_result(result)
    return future


def _set_up(parent: int) -> None:
    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()
    django.setup()


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def _do(packed: bytes, part: Any) -> Any:
    return _unpacked(packed)(part)
