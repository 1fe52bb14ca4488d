"""What staff do to a member's points. It goes into the change log."""

from django.utils import timezone

from loyalty.ledger.balances import programme_at
from loyalty.ledger.calls import Call, LoyaltyAdjustment, LoyaltyCancellation
from loyalty.ledger.service import Ledger, Posted
from loyalty.ledger.sql import writing
from loyalty.models import Entry, LedgerAction, Member
from rating.audit.log import log_change
from rating.books.timeline import Timeline
from rating.core.callers import Caller


def adjust(member: Member, points: int, reason: str, *, token: str, by: Caller) -> Posted:
    """`token` comes with the form, so that sending the form twice adjusts once."""
    book = member.book.code
    call = LoyaltyAdjustment(book=book, adjustment=token, member=member.code, points=points, reason=reason)
    return _post_and_log(member, call, LedgerAction.POINTS_ADJUSTED, reason, by)


def undo(adjustment: Entry, reason: str, *, by: Caller) -> Posted:
    code = f"admin-undo-{adjustment.pk}"
    call = LoyaltyCancellation(book=adjustment.book.code, cancellation=code, adjustment=adjustment.code)
    return _post_and_log(adjustment.member, call, LedgerAction.ADJUSTMENT_UNDONE, reason, by)


def _post_and_log(member: Member, call: Call, action: LedgerAction, reason: str, by: Caller) -> Posted:
    book = member.book
    programme_at(Timeline.of(book), timezone.now())  # Loaded before the lock is taken.
    with writing(book.pk):
        posted = Ledger(by).post(call)
        if not posted.repeated:
            entry = posted.entry
            before = {"available": entry.available - entry.points + entry.lapsed}
            after = {"available": entry.available}
            log_change(by, action, book=book, subject=member.code, before=before, after=after, note=reason)
    return posted
