"""Django's SQLite backend, with writers queued on a lock in place of SQLite's sleep and retry."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.core.files import locks
from django.db import OperationalError
from django.db.backends.sqlite3 import base, features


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


class DatabaseFeatures(features.DatabaseFeatures):
    minimum_database_version = (3, 35)  # For RETURNING.


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures
    _held: WriteLock | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        path = self.settings_dict["NAME"]
        if not os.access(path, os.F_OK):
            # SQLite gives its -wal and -shm files the mode of this one.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        return super().get_new_connection(conn_params)

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        """Holds the write lock for one statement that commits by itself, or for one transaction."""
        self._acquire()
        try:
            yield
        finally:
            self._release()

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Holds the write lock while autocommit is off, which is from the start of an `atomic` block to its end."""
        if autocommit:
            self._release()
            super().set_autocommit(autocommit, *args, **kwargs)
            return
        self._acquire()
        try:
            super().set_autocommit(autocommit, *args, **kwargs)
        except BaseException:
            self._release()
            raise

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._release()

    def _acquire(self) -> None:
        if not self._held:
            lock = lock_for(str(self.settings_dict["NAME"]))
            lock.acquire(self.settings_dict["OPTIONS"]["timeout"])
            self._held = lock

    def _release(self) -> None:
        held, self._held = self._held, None
        if held:
            held.release()
