"""Holding PostgreSQL's planner to an index."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import connection, transaction

T = TypeVar("T")


@contextmanager
def in_index_order() -> Iterator[None]:
    """Makes PostgreSQL read the first rows of a range in the order of an index, without sorting.

    The statistics do not know the newest ids, so the planner expects few, and would read and sort them all each time.
    """
    if connection.vendor != "postgresql":
        yield
        return
    is_nested = connection.in_atomic_block
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        yield
        if is_nested:
            cursor.execute("SET LOCAL enable_sort TO DEFAULT")


def read_in_order(query: Iterable[T]) -> list[T]:
    with in_index_order():
        return list(query)
