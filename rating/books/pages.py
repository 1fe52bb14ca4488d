"""Reads a sealed set a few rows at a time, so that memory grows with what is quoted and not with the table."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from django.db import connection

from rating.books import storage
from rating.tables.table import Row, Table

PAGE_ROWS = 64  # Few enough to read for one quote, and enough that reading them outweighs the query.
PAGE_WEIGHT = 3  # Each page counts as this many extra rows towards the memory limit.

_BETWEEN = '"key" >= %s AND "key" < %s'
# A key's head is its first part. This query hops along the index from one head to the next. "0" is the character after
# the slash, so a head followed by "0" sorts after all the keys with that head.
_HEADS = """
WITH RECURSIVE firsts ("key") AS (
    SELECT min("key") FROM {table} WHERE row_set_id = %(set)s
    UNION ALL
    SELECT (SELECT min("key") FROM {table} WHERE row_set_id = %(set)s AND "key" >= {head} || '0')
    FROM firsts WHERE "key" IS NOT NULL
)
SELECT {head},
    (SELECT "{column}" FROM {table} WHERE row_set_id = %(set)s AND "key" = firsts."key"),
    (SELECT count(*) FROM (
        SELECT 1 FROM {table} WHERE row_set_id = %(set)s AND "key" >= firsts."key" AND "key" < {head} || '0'
        ORDER BY "key" LIMIT {most}
    ) AS own)
FROM firsts WHERE "key" IS NOT NULL
"""


class KeyRange(NamedTuple):
    """The rows whose keys are from `low` and below `high`."""

    low: str
    high: str
    size: int  # The number of rows. Counting stops once it is more than a page.
    heads: list[str]  # The distinct values that the rows have in the key's first column.


class SealedRows:
    def __init__(self, table: Table, row_set: int, size: int) -> None:
        self._table, self._row_set, self.size = table, row_set, size

    def runs(self) -> Iterator[KeyRange]:
        """Cuts the table into ranges of keys. Every key must have two parts or more, of which the first is its head.

        Neighbouring heads share a range, as long as their rows fit in one page.
        """
        run = None
        for part, head, size in sorted(self._heads(), key=lambda found: f"{found[0]}/"):
            if run and run.size + size <= PAGE_ROWS:
                run = KeyRange(run.low, f"{part}0", run.size + size, [*run.heads, head])
                continue
            if run:
                yield run
            run = KeyRange(f"{part}/", f"{part}0", size, [head])
        if run:
            yield run

    def _heads(self) -> list[tuple[str, str, int]]:
        find = "instr" if connection.vendor == "sqlite" else "strpos"
        sql = _HEADS.format(
            table=self._table.model._meta.db_table,
            most=PAGE_ROWS + 1,
            column=self._table.key_columns[0],
            head=f"""substr(firsts."key", 1, {find}(firsts."key", '/') - 1)""",
        )
        with connection.cursor() as cursor:
            cursor.execute(sql, {"set": self._row_set})
            return list(cursor.fetchall())

    def extent(self, low: str, high: str) -> tuple[int, str | None, str | None]:
        """How many keys are from `low` and below `high`, and the first and last of them."""
        rows = f"FROM {self._table.model._meta.db_table} WHERE row_set_id = %s AND {_BETWEEN}"
        sql = ", ".join(f"(SELECT {what} {rows})" for what in ("count(*)", 'min("key")', 'max("key")'))
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {sql}", [self._row_set, low, high] * 3)
            count, first, last = cursor.fetchone()
        return count, first, last

    def between(self, low: str, high: str, condition: str = "TRUE") -> list[Row]:
        """`condition` is SQL about the table's columns."""
        return storage.rows_where(self._table, self._row_set, f"{_BETWEEN} AND {condition}", low, high)

    def distinct(self, column: str) -> set[str]:
        rows = self._table.model._default_manager.filter(row_set_id=self._row_set)
        return set(rows.values_list(column, flat=True).distinct())

    def holding(self, **texts: Sequence[str]) -> list[Row]:
        """Returns, in key order, the rows that have one of the given texts in each column. These need an index."""
        condition = " AND ".join(f'"{column}" IN ({", ".join(["%s"] * len(each))})' for column, each in texts.items())
        parameters = [text for each in texts.values() for text in each]
        rows = storage.rows_where(self._table, self._row_set, condition, *parameters)
        return sorted(rows, key=attrgetter("key"))
