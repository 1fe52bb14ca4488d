"""Writing the change log."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from rating.audit.actions import LoggedAction
from rating.audit.models import Change, ChangedRows
from rating.core.callers import Caller


class OfBook(Protocol):
    """Stands for a Version, which cannot be imported here because its module imports this one."""

    pk: Any
    book: Any


def log_change(
    by: Caller,
    action: LoggedAction,
    *,
    book: Any = None,
    version: OfBook | None = None,
    subject: str = "",
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    note: str = "",
    keys: Mapping[str, Sequence[str]] = {},
) -> None:
    """Call it in the transaction that makes the change. `before` and `after` map labels to text or numbers.

    `keys` are those of every row that a bulk change touched, by table.
    """
    change = Change.objects.create(
        actor=by.name,
        action=action,
        book=version.book if version else book,
        version_id=version.pk if version else None,
        subject=subject,
        before=before,
        after=after,
        note=note,
    )
    for table, touched in keys.items():
        ChangedRows.objects.create(change=change, table=table, keys="\n".join(["", *touched, ""]))
