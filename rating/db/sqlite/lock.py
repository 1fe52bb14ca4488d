import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from django.core.files import locks
from django.db import OperationalError


class WriteLock:
    """One writer at a time among the threads and processes that use a database file, with a bounded wait."""

    def __init__(self, database: str) -> None:
        self._threads = threading.Lock()
        self._file = os.open(f"{database}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        # A file lock has no timeout, so a helper thread does the blocking.
        self._waiter = ThreadPoolExecutor(1, "write-lock")

    def acquire(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        if self._threads.acquire(timeout=seconds):
            if locks.lock(self._file, locks.LOCK_EX | locks.LOCK_NB):
                return
            waiting = self._waiter.submit(locks.lock, self._file, locks.LOCK_EX)
            try:
                waiting.result(deadline - time.monotonic())
            except BaseException as interruption:
                waiting.add_done_callback(lambda _: self.release())
                if not isinstance(interruption, TimeoutError):
                    raise
            else:
                return
        raise OperationalError("database is locked")

    def release(self) -> None:
        locks.unlock(self._file)
        self._threads.release()


lock_for = cache(WriteLock)
if hasattr(os, "register_at_fork"):
    # A forked child would share its parent's descriptor, and so its lock.
    os.register_at_fork(after_in_child=lock_for.cache_clear)
