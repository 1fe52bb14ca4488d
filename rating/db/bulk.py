"""Writing many rows without building a model instance for each."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TypeVar

from django.db import connections, models

T = TypeVar("T")

_VALUES_IN_A_STATEMENT = 6_000
_COPY_FROM_ROWS = 8  # Below this, prepared INSERTs beat the round trips of a COPY.


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    source = iter(items)
    while chunk := list(islice(source, size)):
        yield chunk


def column_list(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


@lru_cache(maxsize=1024)
def _insert(table: str, columns: tuple[str, ...], rows: int) -> str:
    values = f"({', '.join(['%s'] * len(columns))})"
    return f'INSERT INTO "{table}" ({column_list(columns)}) VALUES {", ".join([values] * rows)}'


def rows_in_a_statement(columns: Sequence[str]) -> int:
    return _VALUES_IN_A_STATEMENT // len(columns)


def insert_rows(model: type[models.Model], columns: tuple[str, ...], rows: Sequence[Sequence[Any]]) -> None:
    """Inserts rows whose values are already in the form that the database takes."""
    connection, table = connections["default"], model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql" and len(rows) >= _COPY_FROM_ROWS:
            with (
                connection.wrap_database_errors,
                cursor.copy(f'COPY "{table}" ({column_list(columns)}) FROM STDIN') as copy,
            ):
                for row in rows:
                    copy.write_row(row)
            return
        # executemany would hand over the GIL after every row, while this thread holds the write lock.
        size = rows_in_a_statement(columns)
        for start in range(0, len(rows), size):
            chunk = rows[start : start + size]
            cursor.execute(_insert(table, columns, len(chunk)), list(chain.from_iterable(chunk)))
