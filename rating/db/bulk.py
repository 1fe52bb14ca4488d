"""Writing many rows without building a model instance for each."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from django.db import connections, models

T = TypeVar("T")

_COPY_FROM_ROWS = 8  # Below this, prepared INSERTs beat the round trips of a COPY.


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    source = iter(items)
    while chunk := list(islice(source, size)):
        yield chunk


def column_list(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


@cache
def _statements(table: str, columns: tuple[str, ...]) -> tuple[str, str]:
    target = f'"{table}" ({column_list(columns)})'
    return f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", f"COPY {target} FROM STDIN"


def insert_rows(model: type[models.Model], columns: tuple[str, ...], rows: Sequence[Sequence[Any]]) -> None:
    """The values are already as the database takes them."""
    insert, copy = _statements(model._meta.db_table, columns)
    connection = connections["default"]
    with connection.cursor() as cursor:
        if len(rows) == 1:
            cursor.execute(insert, rows[0])
        elif connection.vendor == "sqlite" or len(rows) < _COPY_FROM_ROWS:
            cursor.executemany(insert, rows)
        else:
            with connection.wrap_database_errors, cursor.copy(copy) as stream:
                for row in rows:
                    stream.write_row(row)
