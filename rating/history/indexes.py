"""Reading the history's indexes, newest first, at a cost that does not grow with the history.

The SQL is plain because neither planner can be left to choose: SQLite has no statistics, and PostgreSQL would walk all
ids for a value that it takes to be common.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

_TABLE = "rating_calculation"
_HELD = {"customer": "customer > ''", "reference": "reference IS NOT NULL"}  # The conditions of partial indexes.
_Sql = tuple[str, list[Any]]


class IdRange(NamedTuple):
    """A range of calculation ids, from `first` up to but not including `before`. None leaves that end open."""

    first: UUID | None
    before: UUID | None


class Entries(NamedTuple):
    """The entries of one index that have, in each of its columns, one of the values given for that column.

    With no columns, it stands for all calculations.
    """

    values: dict[str, Sequence[Any]]  # The wanted values by column, in the order of the index's columns.
    only_refused: bool = False

    def newest(self, span: IdRange, count: int) -> _Sql:
        bounds = {sign: pk.hex for sign, pk in zip((">=", "<"), span, strict=True) if pk is not None}
        where = [f"id {sign} %s" for sign in bounds] + [_HELD[name] for name in self.values if name in _HELD]
        where += ["total IS NULL"] if self.only_refused else []
        limit = f"ORDER BY id DESC LIMIT {count}"
        if not self.values:
            return f"SELECT id FROM {_TABLE} WHERE {' AND '.join(where or ['1 = 1'])} {limit}", [*bounds.values()]
        if not all(self.values.values()):
            return f"SELECT id FROM {_TABLE} WHERE 1 = 0", []
        first, *others = self.values
        if connection.vendor == "sqlite":
            # SQLite stops reading a value's entries as soon as they are too old to be among the newest.
            index = f"{'refusal' if self.only_refused else 'calculation'}_by_{first.removesuffix('_id')}"
            where += [f"{name} IN ({', '.join(['%s'] * len(values))})" for name, values in self.values.items()]
            listed = [value for values in self.values.values() for value in values]
            sql = f"SELECT id FROM {_TABLE} INDEXED BY {index} WHERE {' AND '.join(where)} {limit}"
            return sql, [*bounds.values(), *listed]
        # With =, the planner would drop the first column from ORDER BY and might walk the primary key. With ANY the
        # column stays, and only this index gives that order.
        where += [f"{first} = ANY(ARRAY[one_{first}])", *(f"{name} = one_{name}" for name in others)]
        each = f"SELECT id FROM {_TABLE} WHERE {' AND '.join(where)} ORDER BY {first} DESC, id DESC LIMIT {count}"
        lists = (f"unnest(%s::{'bigint' if name.endswith('_id') else 'text'}[]) one_{name}" for name in self.values)
        sql = f"SELECT id FROM {', '.join(lists)}, LATERAL ({each}) found {limit}"
        return sql, [*map(list, self.values.values()), *bounds.values()]


class NewestIds:
    """A query for the newest `count` ids in a range, taken from any of the given index entries."""

    def __init__(self, entries: Iterable[Entries], span: IdRange, count: int) -> None:
        parts = [each.newest(span, count) for each in entries]
        either = " UNION ".join(f"SELECT id FROM ({sql}) part" for sql, _ in parts)
        self._sql = f"{either} ORDER BY id DESC LIMIT {count}" if len(parts) > 1 else parts[0][0]
        self._params = [value for _, params in parts for value in params]
        self._count = count

    def last(self) -> UUID | None:
        """Returns the oldest of these ids, or None if there are fewer than `count`, so that no older ones remain."""
        with connection.cursor() as cursor:
            sql = f"SELECT id FROM ({self._sql}) stretch ORDER BY id DESC LIMIT 1 OFFSET {self._count - 1}"
            found = cursor.execute(sql, self._params).fetchone()
        return UUID(str(found[0])) if found else None

    def holds(self) -> RawSQL:
        """Returns a filter for the calculations that have these ids."""
        among = f"IN ({self._sql})" if connection.vendor == "sqlite" else f"= ANY(ARRAY({self._sql}))"
        return RawSQL(f"{_TABLE}.id {among}", self._params, BooleanField())
