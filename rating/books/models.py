from datetime import datetime
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.db.models import Q

from rating.core.callers import BookSet
from rating.db.guards import Guard, any_changed
from rating.kinds import KINDS, AnyKind
from rating.sheets.widgets import Notation


class BookQuerySet(models.QuerySet["Book"]):
    def within(self, allowed: BookSet) -> "BookQuerySet":
        if allowed.is_everything:
            return self
        books = Book.objects.values_list("pk", "kind", "code")
        return self.filter(pk__in=[pk for pk, kind, code in books if allowed.covers(kind, code)])


class Book(models.Model):
    kind = models.CharField(max_length=30)
    code = models.SlugField(max_length=60, db_index=False)
    name = models.CharField(max_length=100, blank=True)
    # These three are fixed by the first published version, and blank until then.
    currency = models.CharField(max_length=3, blank=True)
    decimals = models.PositiveSmallIntegerField(null=True, blank=True)  # How many decimals the currency has.
    time_zone = models.CharField(max_length=64, blank=True)
    first_settings = models.JSONField(default=dict, blank=True)  # The currency and zone that its drafts start with.
    needs_approval = models.BooleanField(default=False)
    retired_from = models.DateTimeField(null=True, blank=True)
    is_example = models.BooleanField(default=False)
    revision = models.PositiveIntegerField(default=0)  # Raised whenever the timeline changes.

    objects = BookQuerySet.as_manager()

    class Meta:
        ordering = ["kind", "code"]
        constraints = [models.UniqueConstraint(fields=["kind", "code"], name="book_code_once_per_kind")]
        default_permissions = ()
        permissions = [
            ("view_book", "Can see, try and export rates"),
            ("change_book", "Can edit and import rates"),
            ("publish_book", "Can approve, publish, withdraw and retire"),
            ("govern_book", "Can change whether a book needs approval"),
        ]

    def __str__(self) -> str:
        return f"{self.kind}/{self.code}"

    def get_kind(self) -> AnyKind:
        return KINDS[self.kind]

    @property
    def as_set(self) -> BookSet:
        """This book alone."""
        return BookSet.of([str(self)])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone or "UTC")

    @property
    def notation(self) -> Notation:
        return Notation(self.currency or "USD", self.decimals)

    @property
    def unit(self) -> str:
        """The unit of the book's totals: its currency, unless the kind has its own, such as points."""
        return self.get_kind().unit or self.currency

    @property
    def total_digits(self) -> int:
        return 0 if self.get_kind().unit else self.notation.digits

    @classmethod
    def guards(cls) -> list[Guard]:
        identity = any_changed(["kind", "code", "currency", "decimals", "time_zone"])
        return [Guard("UPDATE", f"OLD.currency <> '' AND ({identity})")]

    def is_retired(self, at: datetime) -> bool:
        return self.retired_from is not None and self.retired_from <= at


class Version(models.Model):
    """A draft until it has a number."""

    book = models.ForeignKey(Book, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField(null=True)
    base = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    # The scheduled version that this one reschedules. Publishing this one withdraws it.
    moves = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    row_sets = models.JSONField(default=dict)  # The id of each table's RowSet. A table left out is empty.
    revision = models.PositiveIntegerField(default=0)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField()
    created_by = models.CharField(max_length=200)
    # The identities of the callers who edited or submitted it. None of them may approve it.
    editors = models.JSONField(default=list)
    # Warnings about an imported file, which cannot be worked out again from the stored rows.
    import_warnings = models.JSONField(default=list)
    # Maps a later version's id to the choices for merging this one into it, or to null to leave it as it is.
    carry = models.JSONField(default=dict)
    # In a draft this is the planned time, and None means "as soon as it is published".
    effective_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    submitted_by = models.CharField(max_length=200, blank=True)
    approved_by = models.CharField(max_length=200, blank=True)
    sent_back_by = models.CharField(max_length=200, blank=True)
    sent_back_note = models.TextField(blank=True)
    published_at = models.DateTimeField(null=True)
    published_by = models.CharField(max_length=200, blank=True)
    content_hash = models.CharField(max_length=80, blank=True)
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.CharField(max_length=200, blank=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["book", "number"], name="version_number_once_per_book"),
            models.CheckConstraint(
                condition=Q(number=None) | (Q(effective_at__isnull=False) & ~Q(content_hash="")),
                name="published_version_has_time_and_hash",
            ),
        ]

    def __str__(self) -> str:
        return f"draft {self.pk}" if self.is_draft else f"version {self.number}"

    @property
    def is_draft(self) -> bool:
        return self.number is None

    def is_scheduled(self, now: datetime) -> bool:
        return not self.is_draft and not self.withdrawn_at and bool(self.effective_at and self.effective_at > now)

    @classmethod
    def guards(cls) -> list[Guard]:
        fixed = [str(field.column) for field in cls._meta.fields if not field.name.startswith("withdrawn")]
        not_withdrawable = "OLD.withdrawn_at IS NOT NULL OR NEW.withdrawn_at >= OLD.effective_at"
        altered = f"OLD.number IS NOT NULL AND ({not_withdrawable} OR {any_changed(fixed)})"
        return [Guard("UPDATE", altered), Guard("DELETE", "OLD.number IS NOT NULL")]


class CacheToken(models.Model):
    """One row, renewed with every change to a timeline. It tells a process whether its cached ones still hold."""

    token = models.CharField(max_length=32)

    class Meta:
        default_permissions = ()
        db_table = "rating_stamp"
