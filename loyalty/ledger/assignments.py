"""Giving a member a tier, whatever they have spent. It moves no points, so it is no entry."""

from datetime import date, datetime

from django.db import IntegrityError

from loyalty.ledger import sql
from loyalty.ledger.balances import DAY, find_member, member_at, programme_at
from loyalty.ledger.calls import LoyaltyAssignment, LoyaltyReceipt
from loyalty.ledger.clock import present_of
from loyalty.ledger.periods import day_in
from loyalty.ledger.postings.base import fingerprint, time_of
from loyalty.models import Assignment, LedgerAction, Member
from rating.audit.log import log_change
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.codec import encode
from rating.core.problems import Duplicate, InvalidRequest
from rating.core.times import format_day, start_of

_EARNED = "as earned"


def assign_tier(
    member: Member, tier: str, reason: str, *, by: Caller, now: datetime, last_day: date | None = None
) -> None:
    """Assigns the tier from today. A blank tier returns the member to the earned one."""
    assignment = _checked(Timeline.of(member.book), tier, reason, last_day, by, now)
    with sql.writing(member.book_id):
        _give(assignment, member, by)
        assignment.save()


def post_assignment(timeline: Timeline, call: LoyaltyAssignment, by: Caller, now: datetime) -> tuple[str, bool]:
    """Assigns a tier for an API call. Returns the reply as JSON, and whether this very call was made before."""
    book = timeline.book
    at = time_of(call, timeline.book, now)
    mark = fingerprint(call, at if call.at else None)
    if first := _earlier(timeline, call, mark):
        return first.reply, True
    assignment = _checked(timeline, call.tier or "", call.reason, call.last_day, by, at)
    assignment.book, assignment.code, assignment.fingerprint = book, call.assignment, mark
    try:
        with sql.writing(book.pk):
            member = find_member(book, call.member, create=True)
            _give(assignment, member, by)
            at = max(at, start_of(assignment.day, book.zone))
            state = member_at(timeline, member, at if call.at else present_of(member, at), given=assignment)
            assignment.reply = encode(LoyaltyReceipt(points=0, member=state, posted_at=at)).decode()
            assignment.save()
    except IntegrityError:
        if first := _earlier(timeline, call, mark):
            return first.reply, True
        raise
    return assignment.reply, False


def _earlier(timeline: Timeline, call: LoyaltyAssignment, mark: str) -> Assignment | None:
    first = Assignment.objects.filter(book=timeline.book, code=call.assignment).first()
    if first and first.fingerprint != mark:
        raise Duplicate(f"The assignment '{first.code}' was already posted with other content. Nothing was changed.")
    return first


def _checked(timeline: Timeline, tier: str, reason: str, last_day: date | None, by: Caller, at: datetime) -> Assignment:
    programme = programme_at(timeline, at)
    day = day_in(timeline.book, at)
    if last_day and last_day < day:
        raise InvalidRequest.of("last_day", f"{format_day(last_day)} is before the first day, {format_day(day)}.")
    name = programme.tier_named(tier).name if tier else ""
    return Assignment(day=day, last_day=last_day if name else None, tier=name, reason=reason, caller=by.name)


def _give(assignment: Assignment, member: Member, by: Caller) -> None:
    """Locks the member, moves the assignment out of any closed period, and logs it. The caller saves it."""
    sql.lock_member(member)
    assignment.member = member
    if closed := sql.closed_through(member.book_id):
        assignment.day = max(assignment.day, closed + DAY)
    replaced = assignment_on(member, assignment.day)
    until = {"last day": str(assignment.last_day)} if assignment.last_day else {}
    log_change(
        by,
        LedgerAction.TIER_ASSIGNED,
        book=member.book,
        subject=member.code,
        before={"tier": replaced.tier if replaced else _EARNED},
        after={"tier": assignment.tier or _EARNED, **until},
        note=assignment.reason,
    )


def assignment_on(member: Member, day: date) -> Assignment | None:
    """Returns the assignment that gives the member a tier on that day, if there is one."""
    latest = Assignment.objects.filter(member=member, day__lte=day).order_by("day", "id").last()
    return latest if latest and latest.tier and day <= (latest.last_day or day) else None
