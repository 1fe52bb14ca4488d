"""Versions that use another version's tables as their base: who may name one, which are valid, and who uses one."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q

from rating.books.content import find_base
from rating.books.difference import Difference
from rating.books.models import Book, Version
from rating.core.callers import NOTHING, BookSet, Caller
from rating.core.findings import Finding, fault
from rating.core.names import counted
from rating.tables.bases import base_name, code_and_number
from rating.tables.models import SettingRow
from rating.tables.table import RowChange, Table

_MOST_NAMED = 10


def bases_set_by(difference: Difference) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each base that a row newly names, with the row's place for a finding."""
    for slug, table in difference.new.kind.tables.items():
        if not table.base_columns:
            continue
        for change in difference.of(slug).values():
            if name := _newly_named(table, change):
                yield name, {"table": slug, "key": change.key, "column": table.base_columns[0]}


def _newly_named(table: Table, change: RowChange) -> str | None:
    name = table.base_of(change.after) if change.after else None
    return None if change.before and table.base_of(change.before) == name else name


def require_readable_bases(difference: Difference, by: Caller) -> None:
    """Refuses a new base from a book that the caller may not read, since its rates would show in every quote."""
    for slug, table in difference.new.kind.tables.items():
        if table.base_columns and not by.books.covers(difference.new.kind.name):
            require_readable_in(difference.new.book, table, difference.of(slug).values(), by)


def require_readable_in(book: Book, table: Table, changes: Iterable[RowChange], by: Caller) -> None:
    if not table.base_columns:
        return
    for change in changes:
        if name := _newly_named(table, change):
            by.require_book(book.kind, code_and_number(name)[0])


def base_faults(difference: Difference) -> Iterator[Finding]:
    content = difference.new
    for name, place in bases_set_by(difference):
        code, number = code_and_number(name)
        version = content.base_versions.get(name)
        if version is None:
            yield fault(f"The base {name} does not exist: no book '{code}' has a published version {number}.", **place)
        elif version.withdrawn_at:
            yield fault(f"The base {name} was withdrawn. Name a version that stands.", **place)
        elif version.book.currency != content.notation.currency:
            currencies = f"{version.book.currency}, and this book in {content.notation.currency}"
            yield fault(f"The base {name} is in {currencies}.", **place)


def standing_on(base: Version) -> list[str]:
    """The names of the published versions that have this one as a base and are not withdrawn."""
    kind = base.book.get_kind()
    name = base_name(base.book.code, base.number)
    row_sets: set[int] = set()
    for table in kind.tables.values():
        for column in table.base_columns:
            naming = Q(**{column: name}) & (Q(row_set__kind=kind.name) if table.model is SettingRow else Q())
            row_sets.update(table.model._default_manager.filter(naming).values_list("row_set", flat=True))
    if not row_sets:
        return []
    standing = Version.objects.filter(book__kind=kind.name, number__isnull=False, withdrawn_at=None)
    return [
        base_name(code, number)
        for code, number, sets in standing.order_by("pk").values_list("book__code", "number", "row_sets")
        if not row_sets.isdisjoint(sets.values())
    ]


def readable(book: Book, names: Iterable[str], allowed: BookSet) -> list[str]:
    """Keeps those names from `standing_on` that belong to this book or to an allowed one."""
    return [
        name for name in names if (code := code_and_number(name)[0]) == book.code or allowed.covers(book.kind, code)
    ]


def in_words(book: Book, names: list[str], allowed: BookSet = NOTHING) -> str:
    """Lists the versions for a message. Those of books that are not allowed are counted but not named.

    By default no other book is allowed, which suits a message that is logged and so read by other people.
    """
    named = readable(book, names, allowed)[:_MOST_NAMED]
    rest = len(names) - len(named)
    return ", ".join([*named, counted(rest, "other version")] if rest else named)


def version_behind(own: Version, base: str | None) -> Version:
    """Returns the version whose row a result's line names: the line's base, or else the result's own version."""
    found = find_base(own.book.kind, base) if base else None
    return found or own
