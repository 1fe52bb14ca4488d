"""All the tables of one version: stored, in memory, or some of each."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar
from weakref import WeakValueDictionary
from zoneinfo import ZoneInfo

from rating.books import storage
from rating.books.models import Book, Version
from rating.kinds import AnyKind
from rating.sheets.widgets import Notation
from rating.tables.models import RowSet
from rating.tables.settings import FIXED
from rating.tables.table import Row

T = TypeVar("T")
Rows = dict[str, Row]


@dataclass(eq=False)
class Index:
    """A table as its calculator wants it. It lives for as long as a loaded version holds it."""

    value: Any
    size: int
    digest: str


_INDEXES: WeakValueDictionary[Any, Index] = WeakValueDictionary()


class Content:
    """Never changed: `with_rows` gives another one."""

    def __init__(self, kind: AnyKind, row_sets: Mapping[str, int], unstored: Mapping[str, Rows] | None = None) -> None:
        self.kind = kind
        self.unstored = dict(unstored or {})
        self.row_sets = {table: pk for table, pk in row_sets.items() if table not in self.unstored}
        self.indexes: list[Index] = []
        self._read = dict(self.unstored)

    @classmethod
    def of(cls, version: Version) -> "Content":
        return cls(version.book.get_kind(), version.row_sets)

    @classmethod
    def starting_from(cls, kind: AnyKind, version: Version | None) -> "Content":
        """That version's content, or a new book's."""
        if version:
            return cls(kind, version.row_sets)
        starters = {table: [table.row(**values) for values in table.starter_rows] for table in kind.rate_tables}
        return cls(kind, {}, {table.slug: {row.key: row for row in rows} for table, rows in starters.items() if rows})

    def with_rows(self, tables: Mapping[str, Rows]) -> "Content":
        return Content(self.kind, self.row_sets, {**self.unstored, **tables})

    def with_table_of(self, other: "Content", table: str) -> "Content":
        if table not in other.row_sets:
            return self.with_rows({table: other.rows(table)})
        unstored = {slug: rows for slug, rows in self.unstored.items() if slug != table}
        return Content(self.kind, {**self.row_sets, table: other.row_sets[table]}, unstored)

    def with_default_settings(self, book: Book) -> "Content":
        fixed = {name: getattr(book, name) for name in FIXED if getattr(book, name)}
        settings = self.kind.settings_table.with_defaults(self.rows("settings"), fixed)
        return self if settings == self.rows("settings") else self.with_rows({"settings": settings})

    def store(self) -> dict[str, int]:
        """Write the tables that are only in memory, and return the set of each table."""
        tables = self.kind.tables
        written = {
            slug: storage.write(self.kind.name, tables[slug], rows.values())
            for slug, rows in self.unstored.items()
            if rows
        }
        return self.row_sets | written

    def in_memory(self, table: str) -> bool:
        return table in self._read or table not in self.row_sets

    def rows(self, table: str) -> Rows:
        """By key. They stay in memory, so prefer `scan` for a table that can be large."""
        if table not in self._read:
            self._read[table] = {row.key: row for row in self.scan(table)}
        return self._read[table]

    def scan(self, table: str) -> Iterator[Row]:
        """In key order."""
        if self.in_memory(table):
            rows = self._read.get(table, {})
            return map(rows.__getitem__, sorted(rows))
        return storage.scan(self.kind.tables[table], self.row_sets[table])

    def fetch(self, table: str, keys: Iterable[str]) -> Rows:
        if self.in_memory(table):
            rows = self._read.get(table, {})
            return {key: rows[key] for key in keys if key in rows}
        return {row.key: row for row in storage.fetch(self.kind.tables[table], self.row_sets[table], keys)}

    @cached_property
    def stored(self) -> dict[str, RowSet]:
        found = RowSet.objects.in_bulk(self.row_sets.values())
        return {table: found[pk] for table, pk in self.row_sets.items()}

    def size(self, table: str) -> int:
        return self.stored[table].size if table in self.row_sets else len(self.rows(table))

    def indexed(self, table: str, build: Callable[..., T], *arguments: Any) -> T:
        """`build(rows, *arguments)`, shared with every loaded version that has the same rows and arguments."""
        digest = self.stored[table].digest if table in self.row_sets else ""
        identity = (digest, build, arguments)
        index = _INDEXES.get(identity) or Index(build(self.scan(table), *arguments), self.size(table), digest)
        if digest:
            _INDEXES[identity] = index
        self.indexes.append(index)
        return index.value  # type: ignore[no-any-return]

    @cached_property
    def notation(self) -> Notation:
        currency = self.rows("settings").get("currency")
        return Notation(currency.value) if currency else Notation()

    @cached_property
    def zone(self) -> ZoneInfo:
        zone = self.rows("settings").get("time_zone")
        return ZoneInfo(zone.value if zone else "UTC")

    @cached_property
    def settings(self) -> SimpleNamespace:
        """Each setting's value as an attribute. One that is switched off is None."""
        table = self.kind.settings_table
        rows = table.with_defaults(self.rows("settings"), {})
        return SimpleNamespace(**{name: s.read(rows[name].value, self.notation) for name, s in table.declared.items()})
