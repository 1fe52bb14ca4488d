"""All the tables of one version: stored, in memory, or some of each."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar
from weakref import WeakValueDictionary
from zoneinfo import ZoneInfo

from rating.books import pages, storage
from rating.books.memory import MEMORY, Index
from rating.books.models import Book, Version
from rating.sheets.widgets import Notation
from rating.tables.bases import code_and_number
from rating.tables.models import RowSet
from rating.tables.settings import FIXED
from rating.tables.table import Row

T = TypeVar("T")
Rows = dict[str, Row]

# An index lives for as long as a loaded version holds it.
_INDEXES: WeakValueDictionary[Any, Index] = WeakValueDictionary()
_BUILDING: WeakValueDictionary[Any, threading.Lock] = WeakValueDictionary()
_bookkeeping = threading.Lock()


class Content:
    """The tables of a version. A content never changes: `with_rows` returns a new one.

    Rows that were stored before their table's key gained a part are given today's keys, so that they can be compared
    and edited. Rating and hashing see them as they were stored.
    """

    def __init__(self, book: Book, row_sets: Mapping[str, int], unstored: Mapping[str, Rows] | None = None) -> None:
        self.book = book
        self.kind = book.get_kind()
        self.unstored = dict(unstored or {})
        self.row_sets = {table: pk for table, pk in row_sets.items() if table not in self.unstored}
        self.indexes: list[Index] = []
        self._read = dict(self.unstored)
        self._new_keys: dict[str, dict[str, str]] = {}

    @classmethod
    def of(cls, version: Version) -> "Content":
        return cls(version.book, version.row_sets)

    @classmethod
    def starting_from(cls, book: Book, version: Version | None) -> "Content":
        """Returns the version's content or, if there is no version, the content that a new book starts with."""
        if version:
            return cls(book, version.row_sets)
        tables = book.get_kind().rate_tables
        starters = {table.slug: table.starters for table in tables if table.starters}
        return cls(book, {}, starters).without_misfit_starters()

    def without_misfit_starters(self) -> "Content":
        """Empties each table that still has just its starting rows, if those do not suit the settings."""
        misfits = [
            table.slug
            for table in self.kind.rate_tables
            if table.starters and not table.has_starter_rows(self.notation) and self.rows(table.slug) == table.starters
        ]
        return self.with_rows({slug: {} for slug in misfits}) if misfits else self

    def with_rows(self, tables: Mapping[str, Rows]) -> "Content":
        return Content(self.book, self.row_sets, {**self.unstored, **tables})

    def with_table_of(self, other: "Content", table: str) -> "Content":
        if table not in other.row_sets:
            return self.with_rows({table: other.rows(table)})
        unstored = {slug: rows for slug, rows in self.unstored.items() if slug != table}
        return Content(self.book, {**self.row_sets, table: other.row_sets[table]}, unstored)

    @cached_property
    def fixed_settings(self) -> dict[str, str]:
        """The settings that the book's first version fixed for good. It is empty until that version is published."""
        fixed = {name: getattr(self.book, name) for name in FIXED if getattr(self.book, name)}
        own = {name: setting for name, setting in self.kind.settings_table.declared.items() if setting.fixed}
        first = self.book.versions.filter(number=1).first() if fixed and own and self.book.pk else None
        if first:
            rows = Content.of(first).rows("settings")
            for name, setting in own.items():
                fixed[name] = rows[name].value if name in rows else setting.default_text(self.book.notation)
        return fixed

    def with_default_settings(self) -> "Content":
        settings = self.kind.settings_table.with_defaults(self.rows("settings"), self.fixed_settings, self.notation)
        return self if settings == self.rows("settings") else self.with_rows({"settings": settings})

    def as_published(self) -> "Content":
        """Fills in the settings that were left out: first those that the rows imply, and then the defaults."""
        rows = self.rows("settings")
        table = self.kind.settings_table
        settled = self.kind.part(Loader).settled_settings(self)
        shown = {name: table.row(setting=name, value=text) for name, text in settled.items()}
        content = (self.with_rows({"settings": shown | rows}) if shown else self).with_default_settings()
        return content.without_misfit_starters()

    def store(self) -> dict[str, int]:
        """Write the tables that are only in memory, and return the set of each table."""
        tables = self.kind.tables
        written = {
            slug: storage.write(self.kind.name, tables[slug], rows.values())
            for slug, rows in self.unstored.items()
            if rows
        }
        return self.row_sets | written

    def new_keys(self, table: str) -> dict[str, str]:
        """Maps each stored key to the key that its row would get today, where the two differ."""
        if table not in self._new_keys:
            stored = self.stored.get(table)
            self._new_keys[table] = storage.new_keys(self.kind.tables[table], stored) if stored else {}
        return self._new_keys[table]

    def rows(self, table: str) -> Rows:
        """Returns the table's rows by key. They stay in memory, so prefer `scan` for a table that can be large."""
        if table not in self._read:
            new_keys = self.new_keys(table)
            rows = (
                row._replace(key=new_keys[row.key]) if row.key in new_keys else row for row in self.as_stored(table)
            )
            self._read[table] = {row.key: row for row in rows}
        return self._read[table]

    def _needs_memory(self, table: str) -> bool:
        return table in self._read or table not in self.row_sets or bool(self.new_keys(table))

    def scan(self, table: str) -> Iterator[Row]:
        """Yields the table's rows in key order, a chunk at a time where they can be read straight from the database."""
        return _in_key_order(self.rows(table)) if self._needs_memory(table) else self.as_stored(table)

    def as_stored(self, table: str) -> Iterator[Row]:
        """Yields the table's rows in key order, under the keys that they were stored with."""
        if table in self.row_sets:
            return storage.scan(self.kind.tables[table], self.row_sets[table])
        return _in_key_order(self.unstored.get(table, {}))

    def fetch(self, table: str, keys: Iterable[str]) -> Rows:
        """Returns the rows with these keys, each under the key that was asked for.

        A key may be today's or the one that the row was stored with, which is what a line's source names.
        """
        if not self._needs_memory(table):
            return {row.key: row for row in storage.fetch(self.kind.tables[table], self.row_sets[table], keys)}
        rows = self.rows(table)
        new_keys = self.new_keys(table)
        return {key: row for key in keys if (row := rows.get(key) or rows.get(new_keys.get(key, key)))}

    @cached_property
    def stored(self) -> dict[str, RowSet]:
        found = RowSet.objects.in_bulk(self.row_sets.values())
        return {table: found[pk] for table, pk in self.row_sets.items()}

    def size(self, table: str) -> int:
        return self.stored[table].size if table in self.row_sets else len(self.rows(table))

    def indexed(
        self, table: str, build: Callable[..., T], *arguments: Any, page: Callable[..., Index | None] | None = None
    ) -> T:
        """Returns `build(rows, *arguments)`, shared by every loaded version that has the same rows and arguments.

        A large sealed table is first offered to `page(sealed_rows, *arguments)`, which may return an index that reads
        rows on demand.
        """
        row_set = self.stored.get(table)
        size = self.size(table)
        digest = row_set.digest if row_set else ""
        # The digest alone would not do: it leaves out the columns that were added since.
        identity = (digest, row_set and row_set.pk, build, arguments)
        with _bookkeeping:
            building = _BUILDING.setdefault(identity, threading.Lock())
        # Books that share a base may all be asked for at once.
        with building:
            index = _INDEXES.get(identity)
            if not index and page and digest and size > pages.PAGE_ROWS:
                index = page(pages.SealedRows(self.kind.tables[table], self.row_sets[table], size), *arguments)
            if not index:
                MEMORY.make_room(size)  # This comes before the build, so that two large tables are not held at once.
                index = Index(build(self.as_stored(table), *arguments), size)
            if digest:
                _INDEXES[identity] = index
        self.indexes.append(index)
        return index.value  # type: ignore[no-any-return]

    @cached_property
    def base_versions(self) -> dict[str, Version]:
        """The published versions that its rows name as a base, by that name."""
        tables = (table for table in self.kind.tables.values() if table.base_columns)
        names = {name for table in tables for row in self.scan(table.slug) if (name := table.base_of(row))}
        return {name: version for name in names if (version := find_base(self.book.kind, name))}

    @cached_property
    def bases(self) -> dict[str, "Content"]:
        """The content of each base, by name. Indexes that are built from a base count towards this content's memory."""
        bases = {name: Content.of(version) for name, version in self.base_versions.items()}
        for base in bases.values():
            base.indexes = self.indexes
        return bases

    @cached_property
    def notation(self) -> Notation:
        table = self.kind.settings_table
        rows = self.rows("settings")
        if any(setting.fixed and name not in rows for name, setting in table.declared.items()):
            rows = {name: table.row(setting=name, value=text) for name, text in self.fixed_settings.items()} | rows
        return table.notation_of(rows, self.book.notation)

    @cached_property
    def zone(self) -> ZoneInfo:
        zone = self.rows("settings").get("time_zone")
        return ZoneInfo(zone.value if zone else "UTC")

    @cached_property
    def settings(self) -> SimpleNamespace:
        """Each setting's value as an attribute. One that is switched off, or unset, is None."""
        table = self.kind.settings_table
        rows = table.with_defaults(self.rows("settings"), {}, self.notation)
        values = {name: table.declared[name].read(row.value, self.notation) for name, row in rows.items()}
        return SimpleNamespace(**dict.fromkeys(table.declared) | values)


def find_base(kind: str, name: str) -> Version | None:
    code, number = code_and_number(name)
    return Version.objects.select_related("book").filter(book__kind=kind, book__code=code, number=number).first()


def _in_key_order(rows: Rows) -> Iterator[Row]:
    return map(rows.__getitem__, sorted(rows))


@dataclass(frozen=True)
class Loader:
    """The part of a kind that arranges a version for its calculator. Every kind has one."""

    load: Callable[[Content], Any]  # Runs at a process's first use of a version that has no faults.
    # Text for the settings that a draft leaves out and that its rows settle. Publishing writes them.
    settled_settings: Callable[[Content], Mapping[str, str]] = lambda content: {}
