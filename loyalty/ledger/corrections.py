"""What staff do to one member. Both go into the change log."""

from datetime import datetime

from django.utils import timezone

from loyalty.actions import LedgerAction
from loyalty.ledger.balances import programme_at
from loyalty.ledger.calls import LoyaltyAdjustment
from loyalty.ledger.periods import day_in
from loyalty.ledger.service import Ledger, Posted
from loyalty.ledger.sql import standing_of, writing
from loyalty.models import Assignment, Member
from rating.audit.log import log_change
from rating.books.timeline import Timeline
from rating.core.callers import Caller

_EARNED = "as earned"


def adjust(member: Member, points: int, reason: str, *, token: str, by: Caller) -> Posted:
    """`token` comes with the form, so that sending the form twice adjusts once."""
    book = member.book
    call = LoyaltyAdjustment(book=book.code, adjustment=token, member=member.code, points=points, reason=reason)
    programme_at(Timeline.of(book), timezone.now())  # Loaded before the lock is taken.
    with writing(book.pk):
        posted = Ledger(by).post(call)
        if not posted.repeated:
            available = posted.entry.available
            before, after = {"available": available - points}, {"available": available}
            log_change(
                by,
                LedgerAction.POINTS_ADJUSTED,
                book=book,
                subject=member.code,
                before=before,
                after=after,
                note=reason,
            )
    return posted


def assign_tier(member: Member, tier: str, reason: str, *, by: Caller, now: datetime) -> None:
    """From today. No tier returns the member to the earned one."""
    book = member.book
    name, day = programme_at(Timeline.of(book), now).tier_named(tier).name if tier else "", day_in(book, now)
    with writing(book.pk, alone=True):
        before = {"tier": standing_of(book.pk, member.code, now, day).assigned or _EARNED}
        Assignment.objects.create(member=member, day=day, tier=name, reason=reason, caller=by.name)
        after = {"tier": name or _EARNED}
        log_change(
            by, LedgerAction.TIER_ASSIGNED, book=book, subject=member.code, before=before, after=after, note=reason
        )
