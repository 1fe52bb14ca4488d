from django.db import models

from rating.db.fields import KeyField


class RowSet(models.Model):
    """The rows of one table, shared by versions until one of them edits that table."""

    kind = models.CharField(max_length=30)
    table = models.CharField(max_length=30)
    size = models.PositiveIntegerField(default=0)
    digest = models.CharField(max_length=64, blank=True)  # Set by publishing, which seals the rows.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()


class RateRow(models.Model):
    """The base of every table's model. Its Table reads, validates and writes it."""

    row_set = models.ForeignKey(RowSet, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    key = KeyField()

    class Meta:
        abstract = True
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["row_set", "key"], name="%(app_label)s_%(class)s_key")]

    def __str__(self) -> str:
        return str(self.key)


class SettingRow(RateRow):
    setting = models.TextField()
    value = models.TextField()
