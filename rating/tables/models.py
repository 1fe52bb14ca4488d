from django.db import models

from rating.db.fields import KeyField
from rating.db.guards import Guard
from rating.tables import fields


class RowSet(models.Model):
    """The rows of one table, shared by versions until one of them edits that table."""

    kind = models.CharField(max_length=30)
    table = models.CharField(max_length=30)
    size = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    key_columns = models.JSONField(default=list)  # The columns that its rows' keys were made from.
    # Both are set by publishing, which seals the rows.
    digest = models.CharField(max_length=64, blank=True)
    hashed_columns = models.JSONField(default=dict)  # Maps each hashed column to the default that it had at publishing.

    class Meta:
        default_permissions = ()

    @classmethod
    def guards(cls) -> list[Guard]:
        return [Guard(event, "OLD.digest <> ''") for event in ("UPDATE", "DELETE")]


class RateRow(models.Model):
    """The base of every table's model, whose own fields come from `rating.tables.fields`."""

    row_set = models.ForeignKey(RowSet, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    key = KeyField()

    class Meta:
        abstract = True
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["row_set", "key"], name="%(app_label)s_%(class)s_key")]

    def __str__(self) -> str:
        return self.key

    @classmethod
    def guards(cls) -> list[Guard]:
        sides = ("INSERT", "NEW"), ("UPDATE", "NEW"), ("UPDATE", "OLD"), ("DELETE", "OLD")
        return [Guard(event, sealed=side) for event, side in sides]


class SettingRow(RateRow):
    # Each kind's SettingsTable gives these two fields their widgets.
    setting = fields.TextField(key=True, help_text="The setting's name.")
    value = fields.TextField(help_text="Its value. 'none' switches an optional setting off.")
