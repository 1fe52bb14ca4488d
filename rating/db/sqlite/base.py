"""Django's SQLite backend, with writers queued on a lock in place of SQLite's sleep and retry."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.sqlite3 import base, features

from rating.db.sqlite.lock import WriteLock, lock_for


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
        """For one statement that commits by itself, or one transaction."""
        self._acquire()
        try:
            yield
        finally:
            self._release()

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """`atomic` switches it off to begin a transaction, and on again once that has ended."""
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
