"""The tables that operations edit, and the ledger.

Entries are the record. Lots, terms, member days and promo uses are what the entries have led to, kept so that
nothing has to read a member's whole history, and `ratebook verify` checks them against the entries.
"""

from datetime import date

from django.db import models
from django.db.models import F, Q

from loyalty.widgets import CategoryWidget, MultiplierWidget
from rating.audit.actions import LoggedAction
from rating.books.models import Book, Version
from rating.db.fields import KeyField
from rating.db.guards import UNCHECKED, Record
from rating.history.models import Calculation
from rating.sheets.widgets import IntegerWidget, ListWidget, PercentWidget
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
        null=True, help_text="The eligible spend that reaches it. Blank: it is only assigned by hand."
    )
    expires = fields.BooleanField(default=True, help_text="With no, points earned in this tier never expire.")


class Promo(RateRow):
    name = fields.TextField(key=True, help_text="The promo's name.")
    category = fields.TextField(
        CategoryWidget(), key=True, help_text="The category that it is for, or * for every earning one."
    )
    multiplier = fields.NumberField(MultiplierWidget(), rate=True, help_text="2 doubles the category's base points.")
    first_day = fields.DateField(null=True, help_text="Its first day. Blank: from the start.")
    last_day = fields.DateField(null=True, ends=True, help_text="Its last day. Blank: no end.")
    tiers = fields.TextField(ListWidget(), default="", help_text="The tiers that it is for. Blank: all.")
    tags = fields.TextField(ListWidget(), default="", help_text="An order needs one of these. Blank: any order.")
    member_cap = fields.IntegerField(
        null=True, help_text="The most bonus points that one member ever gets from all rows of this name."
    )


class Reward(RateRow):
    reward = fields.TextField(key=True, help_text="What a redemption calls it.")
    name = fields.TextField(default="", help_text="What members call it.")
    points = fields.IntegerField(IntegerWidget(zero="A reward must cost something."), help_text="What it costs.")
    value = fields.MoneyField(null=True, rate=True, help_text="What it is worth. Blank: its points at the point_value.")
    tiers = fields.TextField(ListWidget(), default="", help_text="The tiers that it is for. Blank: all.")
    first_day = fields.DateField(null=True, help_text="Its first day. Blank: from the start.")
    last_day = fields.DateField(null=True, ends=True, help_text="Its last day. Blank: no end.")


class Member(Record):
    """A member of one programme. A posting locks this row."""

    book = models.ForeignKey(Book, models.PROTECT, **UNCHECKED)
    code = KeyField()  # The caller's own id.

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["book", "code"], name="member_once_per_book")]

    def __str__(self) -> str:
        return str(self.code)


class Entry(Record):
    """A movement of a member's points. Ordering by `posted_at` and by id agree, except for entries with a Redating."""

    class Kind(models.TextChoices):
        ORDER = "order"
        REFUND = "refund"
        REDEMPTION = "redemption"
        CANCELLATION = "cancellation"
        ADJUSTMENT = "adjustment"
        OPENING = "opening", "Opening balance"
        CORRECTION = "correction"  # Follows entries that a wrong clock had dated far ahead.

    book = models.ForeignKey(Book, models.PROTECT, **UNCHECKED)
    member = models.ForeignKey(Member, models.PROTECT, **UNCHECKED)
    kind = models.CharField(max_length=12, choices=Kind.choices)
    code = KeyField()  # The caller's own id.
    fingerprint = models.CharField(max_length=32)  # A hash of the call, to tell a repeat from another use of the id.
    caller = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    at = models.DateTimeField()  # Its own time, by which it is rated.
    posted_at = models.DateTimeField()
    day = models.DateField()  # The day of `posted_at`, in the book's zone.
    note = models.TextField(blank=True)

    points = models.BigIntegerField()
    lapsed = models.BigIntegerField(default=0)  # How many of `points` arrived after their last day.
    waived = models.BigIntegerField(default=0)  # What a refund did not take, because it had expired.
    debt_change = models.BigIntegerField(default=0)
    # What counts toward tiers. A refund's spend is negative, and counts on the day of its sale.
    spend = models.BigIntegerField(default=0)
    sale_day = models.DateField(null=True)

    # The order that it refunds, or the redemption or adjustment that it cancels.
    origin = models.ForeignKey("self", models.PROTECT, null=True, **UNCHECKED)
    lot = models.ForeignKey("Lot", models.PROTECT, null=True, **UNCHECKED)
    version = models.ForeignKey(Version, models.PROTECT, null=True, **UNCHECKED)
    # An order that earned its points in another system has no calculation.
    calculation = models.ForeignKey(Calculation, models.PROTECT, null=True, **UNCHECKED)
    rated_tier = models.TextField(blank=True)
    # For an order, each line's [id, category, amount paid]. For a refund, each line's [id, amount returned]. For other
    # kinds, [lot, points] for each lot that it took from or gave to.
    parts = models.JSONField(default=list)
    bonuses = models.JSONField(null=True)  # What an order or refund adds to the member's use of each promo.
    # These four are a redemption's. A cancellation repeats them, with its share of the numbers made negative.
    reward = models.TextField(null=True)  # noqa: DJ001
    quantity = models.BigIntegerField(null=True)
    value = models.BigIntegerField(null=True)
    paid_order = models.TextField(null=True)  # noqa: DJ001

    # The member's state just after this entry.
    tier = models.TextField()
    available = models.BigIntegerField()
    pending = models.BigIntegerField()
    next_expiry_day = models.DateField(null=True)
    next_expiry_points = models.BigIntegerField(null=True)
    tier_spend = models.BigIntegerField(null=True)  # None in the entries of 0.1.0.
    next_tier = models.TextField(null=True)  # noqa: DJ001
    next_tier_missing = models.BigIntegerField(null=True)
    # The next expiry just before this entry, which the member's days no longer show.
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
            models.Index(fields=["book", "id"], name="entry_feed"),
            models.Index(fields=["book", "day"], name="entry_with_reward", condition=Q(reward__isnull=False)),
            # These two hold every column that their sums read, so the table itself is not read.
            models.Index(fields=["member", "at", "sale_day", "spend"], name="entry_spend"),
            models.Index(fields=["book", "day", "kind", "points", "lapsed", "debt_change"], name="entry_liability"),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.code}"


class Redating(Record):
    """When an entry counts as posted, because the server's clock was far ahead when it was made."""

    entry = models.OneToOneField(Entry, models.PROTECT, primary_key=True, related_name="redating")
    posted_at = models.DateTimeField()
    day = models.DateField()

    class Meta:
        default_permissions = ()


class Term(models.Model):
    """The expiry that activity has given to a member's lots. They share it, so that one write moves them all."""

    member = models.ForeignKey(Member, models.PROTECT, **UNCHECKED)
    expires = models.DateField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["member", "expires"], name="term_by_member")]


class Lot(models.Model):
    """The points that one entry credited."""

    member = models.ForeignKey(Member, models.PROTECT, **UNCHECKED)
    matures = models.DateField()  # The first day on which they can be spent.
    expires = models.DateField()  # The first day on which they cannot, or NEVER. A term's expiry overrides it.
    term = models.ForeignKey(Term, models.PROTECT, null=True, **UNCHECKED)
    # Once the lot has expired, this is the expired points that no refund has been set against yet.
    unspent = models.BigIntegerField()
    # The points that will repay debt when the lot matures, or have repaid it. They are not part of `unspent`.
    pledged = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=Q(unspent__gte=0, pledged__gte=0), name="lot_not_overdrawn")]
        indexes = [
            # With `term` in it, a planner prefers it to lot_without_term, which holds the spent lots too.
            models.Index(
                fields=["member", "term", "expires", "id"], name="lot_to_spend", condition=Q(unspent__gt=0, term=None)
            ),
            models.Index(fields=["term", "id"], name="lot_in_term", condition=Q(unspent__gt=0, term__isnull=False)),
            models.Index(fields=["member", "matures", "expires", "id"], name="lot_to_mature"),
            models.Index(fields=["member", "expires"], name="lot_without_term", condition=Q(term=None)),
        ]


class PromoUse(models.Model):
    """The bonus points that a member has had from a promo, net of refunds.

    They are counted for every promo, because one may be given a cap at any time.
    """

    member = models.ForeignKey(Member, models.PROTECT, **UNCHECKED)
    promo = models.TextField()  # Its folded name.
    points = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["member", "promo"], name="promo_once_per_member")]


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
    """A tier that is given, from the start of a day until the next assignment. Blank returns to the earned one."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="assignments")
    day = models.DateField()
    last_day = models.DateField(null=True)
    tier = models.TextField(blank=True)
    at_least = models.BooleanField(default=False)  # If true, spend can earn a better tier. Opening balances set it.
    reason = models.TextField()
    caller = models.CharField(max_length=200)
    # These four are set only by an API call, so that a repeat of the call gets the same reply.
    book = models.ForeignKey(Book, models.PROTECT, null=True, **UNCHECKED)
    code = KeyField(null=True)
    fingerprint = models.CharField(max_length=32, default="")
    reply = models.TextField(default="")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["book", "code"], name="assignment_id_once_per_book")]


class Closing(Record):
    """Nothing more is posted on or before `through`."""

    book = models.ForeignKey(Book, models.PROTECT, **UNCHECKED)
    through = models.DateField()
    # The latest version at closing. A later one cannot revalue the closed days, even if it is backdated.
    last_version = models.PositiveIntegerField()
    caller = models.CharField(max_length=200)
    created_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["book", "through"], name="day_closed_once_per_book")]


class LedgerAction(LoggedAction):
    POINTS_ADJUSTED = "adjusted points", "Adjusted the points of"
    ADJUSTMENT_UNDONE = "undid an adjustment", "Undid an adjustment of"
    TIER_ASSIGNED = "assigned a tier", "Assigned a tier to"
    PERIOD_CLOSED = "closed a period", "Closed the ledger through"
    ORDERS_POSTED = "posted orders", "Posted the orders in"
    BALANCES_IMPORTED = "imported balances", "Imported the balances in"
