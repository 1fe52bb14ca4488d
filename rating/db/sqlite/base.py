"""Django's SQLite backend, with writers queued on a lock in place of SQLite's sleep and retry."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.sqlite3 import base, features

from rating.db.sqlite.lock import WriteLock, lock_for


class DatabaseFeatures(features.DatabaseFeatures):
    minimum_database_version = (3, 35)  # For RETURNING.


class Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")  # Django's regular expression takes a sixth of the time of a bulk insert.
        return super().convert_query(query, param_names=param_names)  # type: ignore[misc, no-any-return]


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures
    _held: WriteLock | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        path = self.settings_dict["NAME"]
        if not os.access(path, os.F_OK):
            # SQLite gives its -wal and -shm files the mode of this one.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=Cursor)

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        """For one statement that commits by itself, or one transaction."""
        self._acquire()
        try:
            yield
        finally:
            self._release()

    def _acquire(self) -> None:
        if not self._held:
            lock = lock_for(str(self.settings_dict["NAME"]))
            lock.acquire(self.settings_dict["OPTIONS"]["timeout"])
            self._held = lock

    def _start_transaction_under_autocommit(self) -> None:
        self._acquire()
        try:
            with self.wrap_database_errors:
                self.connection.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._release()
            raise

    def _commit(self) -> None:
        # If this fails, Django rolls back, which releases.
        super()._commit()  # type: ignore[misc]
        self._release()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._release()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._release()

    def _release(self) -> None:
        held, self._held = self._held, None
        if held:
            held.release()
