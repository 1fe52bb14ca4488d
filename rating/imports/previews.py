"""A change to many rows, looked at first and then applied exactly as it was shown."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from msgspec import Struct
from msgspec.structs import asdict

from rating.audit.actions import Action
from rating.audit.log import log_change
from rating.books import drafts
from rating.books.bases import require_readable_bases
from rating.books.content import Content
from rating.books.difference import Described, Difference, describe_difference
from rating.books.models import Version
from rating.books.storage import ABANDONED_AFTER
from rating.core.callers import Caller
from rating.core.problems import VersionConflict

# Stored rows that nothing points to are swept, so a preview must lapse well before that.
GOOD_FOR = ABANDONED_AFTER - timedelta(days=1)


class LogEntry(Struct):
    action: Action
    subject: str
    rows: Described

    def write(self, draft: Version, by: Caller) -> None:
        log_change(by, self.action, version=draft, subject=self.subject, **asdict(self.rows))


@dataclass(frozen=True)
class BulkChange:
    difference: Difference
    action: Action
    subject: str
    # Warnings about the file, which cannot be worked out again from the stored rows.
    warnings: list[dict[str, Any]] = field(default_factory=list)
    # The tables that were replaced whole, so that warnings from their earlier imports no longer hold.
    replaced: list[str] = field(default_factory=list)

    def log_entry(self) -> LogEntry:
        return LogEntry(self.action, self.subject, describe_difference(self.difference))

    def store(self, version: Version) -> "StoredChange":
        """Stores the new rows.

        Load `version` before its content, so that an edit in between makes the preview stale.
        """
        return StoredChange(
            made_at=timezone.now(),
            revision=version.revision,
            of_draft=version.is_draft,
            row_sets=self.difference.new.store(),
            entry=self.log_entry(),
            warnings=self.warnings,
            replaced=self.replaced,
        )


class StoredChange(Struct, kw_only=True):
    """A previewed change whose rows are stored, but are not part of any draft yet."""

    made_at: datetime
    revision: int
    of_draft: bool
    row_sets: dict[str, int]
    entry: LogEntry
    warnings: list[dict[str, Any]]
    replaced: list[str]

    def difference_from(self, version: Version) -> Difference:
        self._refuse_lapsed(version)
        return Difference(Content.of(version), Content(version.book, self.row_sets))

    def apply(self, version: Version, by: Caller) -> Version:
        """Returns the draft, which is a new one if the preview was made on a published version."""
        require_readable_bases(self.difference_from(version), by)
        if not version.is_draft and drafts.own_draft(version, by):
            raise VersionConflict(
                "You have begun a draft since this preview was made. Nothing was applied; preview it again."
            )
        draft = version if version.is_draft else drafts.draft_of(version, by)
        earlier = [warning for warning in draft.import_warnings if warning["table"] not in self.replaced]
        with transaction.atomic():
            drafts.revise(draft, by, row_sets=self.row_sets, import_warnings=earlier + self.warnings)
            self.entry.write(draft, by)
        return draft

    def _refuse_lapsed(self, version: Version) -> None:
        if (version.revision, version.is_draft) != (self.revision, self.of_draft):
            raise VersionConflict(
                "The draft has changed since this preview was made. Nothing was applied; preview it again."
            )
        if timezone.now() - self.made_at > GOOD_FOR:
            raise VersionConflict("This preview is more than a day old. Preview it again.")
