"""The ledger's locks and snapshots, and plain SQL for the statements that every posting runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from typing import Any

from django.db import connections, transaction

_LOCK_SPACE = 0x4C4F59  # Keeps these advisory locks apart from any others.
_in_snapshot = ContextVar("in_snapshot", default=False)


def run(sql: str, *parameters: Any) -> list[Any]:
    """The rows, if the statement gives any."""
    connection = connections["default"]
    adapt = connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute(sql, [adapt(value) if isinstance(value, datetime) else value for value in parameters])
        return cursor.fetchall() if cursor.description else []


def run_many(sql: str, rows: Sequence[Sequence[int | date]]) -> None:
    if rows:
        with connections["default"].cursor() as cursor:
            cursor.executemany(sql, rows)


@contextmanager
def writing(book_id: int, *, alone: bool = False) -> Iterator[None]:
    """A transaction on a programme's ledger. Postings share it; closing a period, or posting many, is `alone`.

    On SQLite every transaction is alone.
    """
    with transaction.atomic():
        if connections["default"].vendor == "postgresql":
            run(f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}(%s::int, %s::int)", _LOCK_SPACE, book_id)
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """Queries that all see one moment. `atomic` would take SQLite's write lock, and on PostgreSQL not do that."""
    connection = connections["default"]
    if connection.in_atomic_block or _in_snapshot.get():
        yield
        return
    run("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    _in_snapshot.set(True)
    try:
        yield
    finally:
        _in_snapshot.set(False)
        run("COMMIT")
