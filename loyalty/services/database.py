"""The ledger's locks and snapshots, and plain SQL for the statements that every posting runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db import connections, transaction

_LOCK_SPACE = 0x4C4F59  # Keeps these advisory locks apart from any others.


def run(sql: str, *parameters: Any) -> list[Any]:
    """The rows, if the statement gives any."""
    connection = connections["default"]
    adapt = connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute(sql, [adapt(value) if isinstance(value, datetime) else value for value in parameters])
        return cursor.fetchall() if cursor.description else []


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
    if connection.in_atomic_block:
        yield
        return
    run("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    try:
        yield
    finally:
        run("COMMIT")
