"""Writing the change log."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from rating.books.diff import Difference
from rating.books.models import Book, Version
from rating.books.tables import Row, Table
from rating.callers import Caller
from rating.history.models import Change
from rating.sheets.widgets import Context

ROWS_LOGGED = 50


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


def row_texts(table: Table, row: Row | None, context: Context) -> dict[str, str] | None:
    if row is None:
        return None
    slots = table.slots([row])
    return {slot.header: text for slot, text in zip(slots, table.texts(row, slots, context), strict=True) if text}


def describe_difference(difference: Difference) -> dict[str, Any]:
    """A change to many rows as one entry: the counts, and the first rows of each table before and after."""
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    context = difference.new.context
    for slug, table in difference.new.kind.tables.items():
        for change in islice(difference.of(slug).values(), ROWS_LOGGED):
            old, new = (row_texts(table, row, context) or {} for row in (change.before, change.after))
            for side, texts, other in ((before, old, new), (after, new, old)):
                if texts:
                    differing = (f"{header} {text}" for header, text in texts.items() if other.get(header) != text)
                    side[f"{slug}:{change.key}"] = ", ".join(differing)
    note = ", ".join(f"{count:,} {outcome}" for outcome, count in difference.counts().items())
    return {"before": before, "after": after, "note": note}
