"""What is sealed, and how it is read so that SQLite and PostgreSQL give the same digests."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from hashlib import sha256
from typing import Any, NamedTuple

from django.apps import apps
from django.db import connection, models
from msgspec.msgpack import Encoder, Ext

from rating.audit.models import Change, ChangedRows
from rating.books.models import Book, Version
from rating.core.ids import hyphenated
from rating.db.guards import Record
from rating.db.plans import in_index_order
from rating.history.models import Calculation
from rating.seals.models import Checkpoint
from rating.tables.models import RowSet

RecordValues = Sequence[Any]  # One record's values, with its primary key first.
_KEY_DIGITS = 19
_encode = Encoder(order="deterministic").encode
# By the type of a field: SQL for SQLite and for PostgreSQL that gives the same value. Text and integers need none.
_READ_ALIKE = {
    "DateTimeField": (
        "replace({}, '.000000', '')",
        "replace(to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US'), '.000000', '')",
    ),
    "DateField": ("CAST({} AS text)", "to_char({}, 'YYYY-MM-DD')"),
    "BooleanField": ("+{}", "{}::integer"),
    "UUIDField": ("{}", "encode(uuid_send({}), 'hex')"),
}


class RecordRange(NamedTuple):
    """The keys above `after`, up to and including `through`. None leaves that end open."""

    after: str | None = None
    through: str | None = None

    def holds(self, key: str) -> bool:
        return (self.after is None or key > self.after) and (self.through is None or key <= self.through)


@dataclass(frozen=True)
class Series:
    """Rows of one table that never change once they meet a condition. A row's key is its id, as text that sorts."""

    name: str  # Stored in checkpoints, so it never changes.
    model: type[models.Model]
    noun: str
    condition: str = "1 = 1"
    only: tuple[str, ...] = ()
    without: tuple[str, ...] = ()

    @cached_property
    def _fields(self) -> dict[str, Any]:
        fields = sorted(self.model._meta.fields, key=lambda field: not field.primary_key)
        return {str(field.column): getattr(field, "target_field", field) for field in fields}

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.only or self._fields if name not in self.without]

    @cached_property
    def _is_numbered(self) -> bool:
        return isinstance(self._fields[self.columns[0]], models.IntegerField)

    def key_of(self, pk: Any) -> str:
        return f"{pk:0{_KEY_DIGITS}}" if self._is_numbered else str(pk)

    def name_of(self, key: str) -> str:
        if isinstance(self._fields[self.columns[0]], models.UUIDField):
            key = hyphenated(key)
        elif self._is_numbered:
            key = key.lstrip("0")
        return f"{self.noun} {key}"

    def count(self, span: RecordRange) -> int:
        where, values = self._within(span)
        return int(self._run(f"SELECT count(*) {where}", values)[0][0])

    def keys(self, span: RecordRange, limit: int, *, skip: int = 0, descending: bool = False) -> list[str]:
        return [self.key_of(row[0]) for row in self._in_order(self.columns[:1], span, limit, skip, descending)]

    def rows(self, span: RecordRange, limit: int) -> list[RecordValues]:
        return self._in_order(self.columns, span, limit)

    def rows_of(self, keys: Sequence[str], columns: Sequence[str]) -> list[RecordValues]:
        where, _ = self._within(RecordRange())
        listed = f"{self._id} IN ({', '.join(['%s'] * len(keys))})"
        return self._read(columns, f"{where} AND {listed} ORDER BY {self._id}", list(map(self._id_of, keys)))

    def digests(self, rows: Sequence[RecordValues]) -> dict[str, str]:
        """Returns each row's digest by its key. 128 bits are enough that no other content can be found to match one."""
        return {self.key_of(row[0]): sha256(_encode(row)).hexdigest()[:32] for row in rows}

    @property
    def _id(self) -> str:
        is_text = isinstance(self._fields[self.columns[0]], models.TextField | models.CharField)
        return f'record."{self.columns[0]}"' + (' COLLATE "C"' if is_text and connection.vendor != "sqlite" else "")

    def _id_of(self, key: str) -> int | str:
        return int(key) if self._is_numbered else key

    def _within(self, span: RecordRange) -> tuple[str, list[Any]]:
        bounds = {sign: key for sign, key in zip((">", "<="), span, strict=True) if key is not None}
        conditions = " AND ".join([self.condition, *(f"{self._id} {sign} %s" for sign in bounds)])
        return f'FROM "{self.model._meta.db_table}" record WHERE {conditions}', list(map(self._id_of, bounds.values()))

    def _in_order(
        self, columns: Sequence[str], span: RecordRange, limit: int, skip: int = 0, descending: bool = False
    ) -> list[RecordValues]:
        where, values = self._within(span)
        order = f"ORDER BY {self._id} {'DESC' if descending else 'ASC'} LIMIT {limit} OFFSET {skip}"
        with in_index_order():
            return self._read(columns, f"{where} {order}", values)

    def _read(self, columns: Sequence[str], clauses: str, values: list[Any]) -> list[RecordValues]:
        types = [self._fields[name].get_internal_type() for name in columns]
        selected = []
        for name, kind in zip(columns, types, strict=True):
            for_sqlite, for_postgresql = _READ_ALIKE.get(kind, ("{}", "{}"))
            template = for_sqlite if connection.vendor == "sqlite" else for_postgresql
            selected.append(template.format(f'"{name}"'))
        rows = self._run(f"SELECT {', '.join(selected)} {clauses}", values)
        if places := [place for place, kind in enumerate(types) if kind == "JSONField"]:
            rows = [list(row) for row in rows]
            for row in rows:
                for place in places:
                    row[place] = row[place] and json.loads(row[place], parse_int=_number, parse_float=_number)
        return rows

    def _run(self, sql: str, values: list[Any]) -> list[Any]:
        with connection.cursor() as cursor:
            cursor.execute(sql, values)
            return cursor.fetchall()  # type: ignore[no-any-return]


def _number(text: str) -> Ext:
    """Gives a JSON number one exact form, since PostgreSQL respells numbers and they can outgrow 64 bits."""
    return Ext(0, str(Fraction(text)).encode())


_WITHDRAWAL = ("withdrawn_at", "withdrawn_by")
_NOUNS: dict[Any, str] = {Calculation: "calculation", Change: "change log entry", ChangedRows: "list of changed rows"}


@cache
def all_series() -> dict[str, Series]:
    """Returns all that is sealed, by name: every app's Records, and whatever publishing makes final.

    Withdrawals are a series of their own, because they happen after the version is sealed.
    """
    records = (
        Series(model._meta.db_table, model, _NOUNS.get(model) or f"{model._meta.app_label} {model._meta.verbose_name}")
        for model in apps.get_models()
        if issubclass(model, Record) and model is not Checkpoint and not model._meta.proxy
    )
    fixed_by_publishing = ("id", "kind", "code", "currency", "decimals", "time_zone")
    others = (
        Series("books", Book, "book", "currency <> ''", only=fixed_by_publishing),
        Series("row sets", RowSet, "row set", "digest <> ''"),
        Series("publications", Version, "publication", "number IS NOT NULL", without=_WITHDRAWAL),
        Series("withdrawals", Version, "withdrawal", "withdrawn_at IS NOT NULL", only=("id", *_WITHDRAWAL)),
    )
    return {series.name: series for series in (*others, *records)}
