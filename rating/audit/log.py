"""Writing the change log."""

from collections.abc import Mapping
from typing import Any

from rating.audit.models import Change
from rating.books.models import Book, Version
from rating.core.callers import Caller
from rating.sheets.widgets import Notation
from rating.tables.table import Row, Table


def log_change(
    by: Caller,
    action: str,
    *,
    book: Book | None = None,
    version: Version | None = None,
    subject: str = "",
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    note: str = "",
) -> None:
    """Call it in the transaction that makes the change. `before` and `after` map labels to text or numbers."""
    Change.objects.create(
        actor=by.name,
        action=action,
        book=version.book if version else book,
        version_id=version.pk if version else None,
        subject=subject,
        before=before,
        after=after,
        note=note,
    )


def row_texts(table: Table, row: Row | None, notation: Notation) -> dict[str, str] | None:
    if row is None:
        return None
    columns = table.shown_columns([row])
    return {
        shown.header: text for shown, text in zip(columns, table.texts(row, columns, notation), strict=True) if text
    }
