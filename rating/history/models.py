from django.db import models
from django.db.models import Q

from rating.books.models import Book, Version
from rating.db.guards import UNCHECKED, Record
from rating.kinds import KINDS, AnyOperation


def _indexes(*fields: str, **condition: str) -> list[models.Index]:
    """Returns the two indexes that indexes.py reads for these fields: one of all calculations and one of refusals."""
    return [
        models.Index(fields=[*fields, "id"], name=f"calculation_by_{fields[0]}", condition=Q(**condition) or None),
        models.Index(fields=[*fields, "id"], name=f"refusal_by_{fields[0]}", condition=Q(total=None, **condition)),
    ]


class Calculation(Record):
    """A request that was rated or refused. JSON is kept as text, so that it reads back exactly as it was sent."""

    id = models.UUIDField(primary_key=True)  # Sorts by created_at (see ids.py).
    created_at = models.DateTimeField()
    kind = models.CharField(max_length=30)
    book = models.ForeignKey(Book, models.PROTECT, related_name="calculations", db_constraint=False, db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, null=True, **UNCHECKED)
    caller = models.CharField(max_length=200)
    customer = models.TextField(blank=True)
    reference = models.TextField(null=True)  # noqa: DJ001
    release = models.CharField(max_length=30)
    request = models.TextField()
    facts = models.TextField()
    result = models.TextField()  # The problem, if it was refused.
    total = models.BigIntegerField(null=True)  # None if it was refused.
    follow_up = models.CharField(max_length=30, null=True)  # noqa: DJ001 - its name, or None for a quote.

    class Meta:
        default_permissions = ("view",)
        indexes = [
            *_indexes("book"),
            *_indexes("version"),
            *_indexes("caller", "book"),
            *_indexes("customer", "book", customer__gt=""),
            models.Index(
                fields=["reference", "id"], name="calculation_by_reference", condition=Q(reference__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return f"Calculation {self.reference or self.pk}"

    @property
    def operation(self) -> AnyOperation:
        return KINDS[self.kind].operations[self.follow_up]


class DailyTotal(models.Model):
    """Calculations added up by book and day in UTC, so that charts need not read the history."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="+")
    day = models.DateField()
    rated = models.BigIntegerField(default=0)
    refused = models.BigIntegerField(default=0)
    value = models.TextField(default="0")  # An integer that can outgrow 64 bits.
    last_calculation = models.UUIDField(db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["day", "book"], name="one_total_per_book_and_day")]
