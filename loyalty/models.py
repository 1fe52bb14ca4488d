"""The tables that operations edit, and the ledger.

Entries are the record. Lots and member days are what the entries have led to, kept so that nothing has to read a
member's whole history, and `ratebook verify` checks them against the entries.
"""

from datetime import date

from django.db import models
from django.db.models import F, Q

from loyalty.widgets import CategoryWidget, MultiplierWidget
from rating.books.models import Book, Version
from rating.db.fields import KeyField
from rating.db.records import UNCHECKED, Record
from rating.history.models import Calculation
from rating.sheets.widgets import (
    ListWidget,
    PercentWidget,
)
from rating.tables import fields
from rating.tables.models import RateRow

NEVER = date.max


class Tier(RateRow):
    tier = fields.TextField(key=True, help_text="The tier's name.")
    percent = fields.PercentField(
        PercentWidget(maximum=10_000),
        rate=True,
        help_text="What it earns, as a percentage of the base points: 125 is a quarter more.",
    )
    qualifying_spend = fields.MoneyField(
        null=True, help_text="The eligible spend in 12 months that reaches it. Blank: it is only assigned by hand."
    )


class Promo(RateRow):
    name = fields.TextField(key=True, help_text="The promo's name.")
    category = fields.TextField(
        CategoryWidget(), key=True, help_text="The category that it is for, or * for every earning one."
    )
    multiplier = fields.NumberField(MultiplierWidget(), rate=True, help_text="2 doubles the category's base points.")
    first_day = fields.DateField(null=True, help_text="Its first day. Blank: from the start.")
    last_day = fields.DateField(null=True, ends=True, help_text="Its last day. Blank: no end.")
    tiers = fields.TextField(ListWidget(), default="", help_text="The tiers that it is for. Blank: all.")


class Member(Record):
    """Its row is what a posting locks."""

    book = models.ForeignKey(Book, models.PROTECT, **UNCHECKED)
    code = KeyField()  # The caller's own id.

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["book", "code"], name="member_once_per_book")]

    def __str__(self) -> str:
        return str(self.code)


class Entry(Record):
    """A member's entries are in the same order by `posted_at` as by id."""

    class Kind(models.TextChoices):
        ORDER = "order"
        REFUND = "refund"
        REDEMPTION = "redemption"
        CANCELLATION = "cancellation"
        ADJUSTMENT = "adjustment"
        OPENING = "opening", "Opening balance"

    book = models.ForeignKey(Book, models.PROTECT, **UNCHECKED)
    member = models.ForeignKey(Member, models.PROTECT, **UNCHECKED)
    kind = models.CharField(max_length=12, choices=Kind.choices)
    code = KeyField()  # The caller's own id.
    fingerprint = models.CharField(max_length=32)  # Of the call, to tell a repeat from another use of the id.
    caller = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    at = models.DateTimeField()  # Its own time, by which it is rated.
    posted_at = models.DateTimeField()
    day = models.DateField()  # Of `posted_at`, in the book's zone.
    note = models.TextField(blank=True)

    points = models.BigIntegerField()
    lapsed = models.BigIntegerField(default=0)  # Of `points`, those that arrived after their last day.
    waived = models.BigIntegerField(default=0)  # What a refund did not take, because it had expired.
    debt_change = models.BigIntegerField(default=0)
    spend = models.BigIntegerField(default=0)  # Toward tiers. A refund's is negative, and counts on its sale's day.
    sale_day = models.DateField(null=True)

    origin = models.ForeignKey(
        "self", models.PROTECT, null=True, **UNCHECKED
    )  # The order refunded, or the redemption cancelled.
    lot = models.ForeignKey("Lot", models.PROTECT, null=True, **UNCHECKED)
    version = models.ForeignKey(Version, models.PROTECT, null=True, **UNCHECKED)
    calculation = models.ForeignKey(
        Calculation, models.PROTECT, null=True, **UNCHECKED
    )  # None for an order that earned elsewhere.
    rated_tier = models.TextField(blank=True)
    # An order's [id, category, amount paid]; a refund's [id, amount returned]; a redemption's [lot, points].
    parts = models.JSONField(default=list)

    # The member just after it.
    tier = models.TextField()
    available = models.BigIntegerField()
    pending = models.BigIntegerField()
    next_expiry_day = models.DateField(null=True)
    next_expiry_points = models.BigIntegerField(null=True)
    # And just before it, which the member's days no longer show.
    prior_expiry_day = models.DateField(null=True)
    prior_expiry_points = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ()
        verbose_name_plural = "entries"
        constraints = [
            models.UniqueConstraint(fields=["book", "kind", "code"], name="entry_id_once_per_book_and_call"),
            models.CheckConstraint(condition=Q(pending__gte=0), name="entry_pending_not_negative"),
            models.CheckConstraint(condition=Q(posted_at__gte=F("at")), name="entry_never_posted_early"),
            models.CheckConstraint(
                condition=~Q(kind="redemption") | Q(available__gte=0), name="redemption_never_overspends"
            ),
        ]
        indexes = [
            models.Index(fields=["member", "posted_at", "id"], name="entry_by_member"),
            models.Index(fields=["origin"], name="entry_by_origin", condition=Q(origin__isnull=False)),
            # These two hold all that their sums read.
            models.Index(fields=["member", "at", "sale_day", "spend"], name="entry_spend"),
            models.Index(fields=["book", "day", "kind", "points", "lapsed", "debt_change"], name="entry_liability"),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.code}"


class Lot(models.Model):
    """The points that one entry credited."""

    member = models.ForeignKey(Member, models.PROTECT, **UNCHECKED)
    matures = models.DateField()  # The first day on which they can be spent.
    expires = models.DateField()  # The first day on which they cannot, or NEVER.
    unspent = models.BigIntegerField()  # From `expires` on: expired, and not yet set against a refund.
    pledged = models.BigIntegerField()  # Repays debt on `matures`, and is not part of `unspent`.

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=Q(unspent__gte=0, pledged__gte=0), name="lot_not_overdrawn")]
        indexes = [
            models.Index(fields=["member", "expires", "id"], name="lot_to_spend", condition=Q(unspent__gt=0)),
            models.Index(fields=["member", "matures", "expires", "id"], name="lot_to_mature"),
        ]


class MemberDay(models.Model):
    """What the start of a day does to a member's points if no entry comes first, and the day's spend.

    An entry changes the points of later days only. So the past stays as it was, and the future needs no job.
    """

    book = models.ForeignKey(Book, models.PROTECT, **UNCHECKED)
    member = models.ForeignKey(Member, models.PROTECT, **UNCHECKED)
    day = models.DateField()
    matured = models.BigIntegerField()
    repaid = models.BigIntegerField()
    expired = models.BigIntegerField()
    spend = models.BigIntegerField()  # Eligible spend on the orders dated this day, less all their refunds.

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["member", "day"], name="day_once_per_member")]
        indexes = [
            models.Index(fields=["member", "day", "expired"], name="day_with_expiry", condition=Q(expired__gt=0)),
            models.Index(fields=["book", "day", "expired", "repaid"], name="day_liability"),
        ]


class Assignment(Record):
    """A tier given by hand, from the start of a day until the next assignment. Blank returns to the earned one."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="assignments")
    day = models.DateField()
    tier = models.TextField(blank=True)
    reason = models.TextField()
    caller = models.CharField(max_length=200)

    class Meta:
        default_permissions = ()


class Closing(Record):
    """Nothing more is posted on or before `through`."""

    book = models.ForeignKey(Book, models.PROTECT, **UNCHECKED)
    through = models.DateField()
    last_version = models.PositiveIntegerField()  # A later one cannot revalue the closed days, even if backdated.
    caller = models.CharField(max_length=200)
    created_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["book", "through"], name="day_closed_once_per_book")]
