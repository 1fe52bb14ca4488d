from django.db import models
from django.utils import timezone

from rating.audit.actions import ROW_ACTIONS
from rating.db.guards import Record


class Change(Record):
    """One entry of the change log."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=40)  # The key of a LoggedAction.
    book = models.ForeignKey("rating.Book", models.PROTECT, null=True, related_name="+")
    version_id = models.BigIntegerField(null=True, db_index=True)  # No foreign key: a draft can be discarded.
    subject = models.TextField(blank=True)
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    note = models.TextField(blank=True)

    class Meta:
        default_permissions = ("view",)
        verbose_name_plural = "change log entries"

    @property
    def row_name(self) -> tuple[str, str] | None:
        """The table and the key, if the entry is about one row."""
        table, _, key = self.subject.partition(":")
        return (table, key) if self.action in ROW_ACTIONS.values() else None


class ChangedRows(Record):
    """Every row of one table that an import or a bulk change touched. The entry itself describes only the first."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="rows")
    table = models.CharField(max_length=30)
    keys = models.TextField()  # Each between two line ends, which no key holds, so that the database can search them.

    class Meta:
        default_permissions = ()
