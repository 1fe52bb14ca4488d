"""Row sets in the database. Large ones are written in short transactions, so that quotes can write in between."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Any

from django.db import connection, transaction

from rating.books.models import Version
from rating.core.breaks import Breaks
from rating.db.bulk import chunked, column_list, insert_rows
from rating.kinds import KINDS
from rating.tables.fields import BreaksField
from rating.tables.models import RowSet
from rating.tables.table import Row, Table

WRITE_CHUNK = 5_000
READ_CHUNK = 20_000
_VALUES_KEPT = 2**15  # How many distinct values of each column are cached.
ABANDONED_AFTER = timedelta(days=2)


def _fields(table: Table) -> list[Any]:
    return [table.model._meta.get_field(name) for name in table.row_type._fields]


def _column_names(table: Table) -> tuple[str, ...]:
    return tuple(field.column for field in _fields(table))


def _reader(field: Any) -> Callable[[Any], Any] | None:
    """Turns what the database gives into a value, once for each distinct one, so that rows share their objects."""
    if field.name == "key":
        return None
    if isinstance(field, BreaksField):
        return Breaks  # These are not cached, since nearly every row has different breaks.
    convert = getattr(field, "from_db_value", field.to_python)
    return lru_cache(_VALUES_KEPT)(lambda raw: None if raw is None else convert(raw))


class _Query:
    def __init__(self, table: Table) -> None:
        self._row_type = table.row_type
        self._readers = [_reader(field) for field in _fields(table)]
        columns = column_list(_column_names(table))
        self._select = f'SELECT {columns} FROM "{table.model._meta.db_table}" WHERE row_set_id = %s'

    def __call__(self, condition: str, parameters: Sequence[Any]) -> list[Row]:
        with connection.cursor() as cursor:
            cursor.execute(f"{self._select} AND {condition}", parameters)
            raw = cursor.fetchall()
        columns = (
            map(read, map(itemgetter(index), raw)) if read else map(itemgetter(index), raw)
            for index, read in enumerate(self._readers)
        )
        return list(map(tuple.__new__, repeat(self._row_type), zip(*columns, strict=True)))


_query_of = cache(_Query)


def rows_where(table: Table, row_set: int, condition: str, *parameters: Any) -> list[Row]:
    return _query_of(table)(condition, [row_set, *parameters])


def scan(table: Table, row_set: int) -> Iterator[Row]:
    """Yields the set's rows in key order, holding one chunk in memory at a time."""
    after = ""
    while rows := rows_where(table, row_set, f'"key" > %s ORDER BY "key" LIMIT {READ_CHUNK}', after):
        yield from rows
        if len(rows) < READ_CHUNK:
            return
        after = rows[-1].key


def fetch(table: Table, row_set: int, keys: Iterable[str]) -> Iterator[Row]:
    for chunk in chunked((key for key in keys if "\0" not in key), 500):
        yield from rows_where(table, row_set, f'"key" IN ({", ".join(["%s"] * len(chunk))})', *chunk)


def new_keys(table: Table, row_set: RowSet) -> dict[str, str]:
    """Maps stored keys to today's keys where they differ, as in a set stored before the table's key changed."""
    if row_set.key_columns == table.key_columns:
        return {}
    rows = table.model._default_manager.filter(row_set=row_set)
    kept = len(row_set.key_columns)
    if table.key_columns[:kept] == row_set.key_columns:
        # A part that was added at the end changes a key only if it is filled in.
        blanks = {name: None if table.defaults[name] is None else "" for name in table.key_columns[kept:]}
        if all(table.defaults[name] == blank for name, blank in blanks.items()):
            rows = rows.exclude(**blanks)
    found = list(rows.values_list("key", *table.key_columns))
    values = {name: [row[place] for row in found] for place, name in enumerate(table.key_columns, 1)}
    rekeyed = table.build_rows(values, len(found))
    return {old[0]: new.key for old, new in zip(found, rekeyed, strict=True) if old[0] != new.key}


def rows_missing_from(table: Table, row_set: int, other: int) -> list[Row]:
    """The rows of one set that the other lacks or has with other values."""
    name = f'"{table.model._meta.db_table}"'
    same = "IS" if connection.vendor == "sqlite" else "IS NOT DISTINCT FROM"
    equal = " AND ".join(
        f'other."{field.column}" {same if field.null else "="} {name}."{field.column}"' for field in _fields(table)
    )
    absent = f"NOT EXISTS (SELECT 1 FROM {name} other WHERE other.row_set_id = %s AND {equal})"
    return rows_where(table, row_set, absent, other)


def _prepared(table: Table, row_set: int, rows: Sequence[Row]) -> list[tuple[Any, ...]]:
    columns: list[Iterable[Any]] = [[row_set] * len(rows)]
    for index, field in enumerate(_fields(table)):
        values: Iterable[Any] = map(itemgetter(index), rows)
        if field.get_internal_type() not in ("KeyField", "TextField", "CharField"):
            values = map(cache(lambda value, field=field: field.get_db_prep_save(value, connection)), values)
        columns.append(values)
    return list(zip(*columns, strict=True))


def write(kind: str, table: Table, rows: Collection[Row]) -> int:
    """Stores the rows as a new set, which no version uses yet, and returns its id."""
    with transaction.atomic():
        row_set = RowSet.objects.create(kind=kind, table=table.slug, size=len(rows), key_columns=table.key_columns).pk
    for chunk in chunked(sorted(rows, key=itemgetter(0)), WRITE_CHUNK):
        prepared = _prepared(table, row_set, chunk)
        with transaction.atomic():
            insert_rows(table.model, ("row_set_id", *_column_names(table)), prepared)
    _refresh_statistics(table, len(rows))
    return row_set


def _key_ranges(table: Table, row_set: int) -> Iterator[tuple[str, str]]:
    """Bounds, the first excluded and the second included, that cut a set into chunks."""
    keys = table.model._default_manager.filter(row_set_id=row_set).order_by("key").values_list("key", flat=True)
    after = ""
    while last := keys.filter(key__gt=after)[WRITE_CHUNK - 1 :].first():
        yield after, last
        after = last
    yield after, "\U0010ffff"


def copy(table: Table, source: RowSet) -> int:
    """Copies a set and returns the copy's id. The source must already have today's keys."""
    with transaction.atomic():
        row_set = RowSet.objects.create(
            kind=source.kind, table=source.table, size=source.size, key_columns=table.key_columns
        ).pk
    name = f'"{table.model._meta.db_table}"'
    columns = column_list(_column_names(table))
    for after, last in _key_ranges(table, source.pk):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {name} (row_set_id, {columns}) SELECT %s, {columns} FROM {name} "
                f'WHERE row_set_id = %s AND "key" > %s AND "key" <= %s ORDER BY "key"',
                [row_set, source.pk, after, last],
            )
    _refresh_statistics(table, source.size)
    return row_set


def _refresh_statistics(table: Table, added: int) -> None:
    # Until autovacuum comes round, PostgreSQL would plan for a large new set as if it were empty.
    if connection.vendor == "postgresql" and added >= WRITE_CHUNK:
        with connection.cursor() as cursor:
            cursor.execute(f'ANALYZE "{table.model._meta.db_table}" (row_set_id)')


def amend(table: Table, row_set: int, *, remove: Collection[str], add: Sequence[Row]) -> None:
    """Change a few rows of a draft's own set, inside the caller's transaction."""
    removed, _ = table.model._default_manager.filter(row_set_id=row_set, key__in=remove).delete()
    if add:
        insert_rows(table.model, ("row_set_id", *_column_names(table)), _prepared(table, row_set, add))
    stored = RowSet.objects.get(pk=row_set)
    stored.size += len(add) - removed
    stored.key_columns = table.key_columns
    stored.save(update_fields=["size", "key_columns"])


def sweep(now: datetime) -> int:
    """Delete the sets that discarded drafts, unconfirmed previews and interrupted imports left behind."""
    in_use = {
        pk for sets in Version.objects.filter(number=None).values_list("row_sets", flat=True) for pk in sets.values()
    }
    abandoned = list(RowSet.objects.filter(digest="", created_at__lt=now - ABANDONED_AFTER).exclude(pk__in=in_use))
    for row_set in abandoned:
        table = KINDS[row_set.kind].tables[row_set.table]
        for after, last in _key_ranges(table, row_set.pk):
            with transaction.atomic():
                table.model._default_manager.filter(row_set=row_set, key__gt=after, key__lte=last).delete()
        row_set.delete()
    return len(abandoned)
