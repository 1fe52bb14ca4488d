"""The rows that a new book starts with, which follow its settings until it is first published."""

from django.db import transaction

from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Version
from rating.core.callers import Caller
from rating.tables.table import RowChange


def edit_settings(draft: Version, by: Caller, changes: list[RowChange]) -> None:
    """Starting rows that nobody has touched go if they no longer suit the settings, and come back if they do again."""
    kind, before = draft.book.get_kind(), Content.of(draft).notation
    with transaction.atomic():
        drafts.edit_rows(draft, by, kind.settings_table, changes)
        content = Content.of(draft)
        for table in kind.rate_tables:
            old, new = (table.starters if table.has_starter_rows(each) else {} for each in (before, content.notation))
            if old != new and content.rows(table.slug) == old:
                drafts.edit_rows(draft, by, table, [RowChange(key, old.get(key), new.get(key)) for key in old | new])
