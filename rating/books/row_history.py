"""Every value that one row has had in its book's published versions, and the entries of the log that gave it."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q

from rating.audit.actions import Action
from rating.audit.models import Change, ChangedRows
from rating.books.content import Content
from rating.books.difference import ROWS_LOGGED
from rating.books.models import Book, Version
from rating.books.timeline import fix_carried_into
from rating.tables.table import Row, Table


@dataclass(frozen=True)
class RowValue:
    version: Version
    before: Row | None
    after: Row | None
    entries: list[Change]


def row_history(book: Book, table: Table, key: str) -> list[RowValue]:
    """Lists the row's values, latest first. A withdrawn version is compared with what was in force before it."""
    by_row_set: dict[int | None, Row | None] = {}
    history, standing = [], None
    for version in book.versions.exclude(number=None).order_by("effective_at", "number"):
        row_set = version.row_sets.get(table.slug)
        if row_set not in by_row_set:
            by_row_set[row_set] = Content.of(version).fetch(table.slug, [key]).get(key)
        row = by_row_set[row_set]
        if row != standing:
            history.append(RowValue(version, standing, row, _entries(version, table, key)))
            standing = standing if version.withdrawn_at else row
    return history[::-1]


def _sources(version: Version) -> Iterator[Version]:
    """Yields the versions whose log entries explain this one: itself, a fix carried into it, and its originals."""
    yield version
    if fix := fix_carried_into(version):
        yield fix
    if original := version.moves or (fix and version.base):
        yield from _sources(original)


def _entries(version: Version, table: Table, key: str) -> list[Change]:
    name = f"{table.slug}:{key}"
    listed = ChangedRows.objects.filter(change=OuterRef("pk"))
    entries = Change.objects.filter(version_id__in=[source.pk for source in _sources(version)]).order_by("pk")
    certain = Q(subject=name) | Q(action__in=(Action.RESTORED, Action.USED_AGAIN))
    found = list(entries.filter(certain | Exists(listed.filter(table=table.slug, keys__contains=f"\n{key}\n"))))
    # Release 0.1.0 logged only the first rows of a bulk change, so one that was cut short may have touched any.
    for entry in entries.filter(~Exists(listed), action__in=(Action.IMPORTED, Action.ADJUSTED)):
        names = [each for each in (entry.before or {}) | (entry.after or {}) if each.startswith(f"{table.slug}:")]
        if name in names or len(names) >= ROWS_LOGGED:
            found.append(entry)
    return sorted(found, key=lambda entry: entry.pk)
