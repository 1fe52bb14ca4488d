"""The present as a member's account has it, and the way back from a clock that was far ahead.

No call may be dated more than a day ahead, so an entry that lies further ahead was made by a wrong clock. Left alone,
it would draw all of the member's later entries after it. It gets a Redating, and a correction restates the account.
That happens at the member's next posting, or for all members by the command `repair_clock`. Reading never writes.
"""

from datetime import date, datetime, timedelta

from django.db.models import QuerySet

from loyalty.ledger import sql
from loyalty.ledger.account import Account, as_they_are, lots_where
from loyalty.ledger.balances import Balance, carried_forward, programme_at
from loyalty.ledger.entries import begin_entry, save_entry
from loyalty.ledger.periods import day_in
from loyalty.models import Entry, Lot, Member, MemberDay, Redating
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.names import counted
from rating.core.problems import Refusal
from rating.core.times import format_day

FAR_AHEAD = timedelta(days=2)
_CLEAR_GAP = timedelta(days=7)
_FIRST_RELEASE = 2026  # A clock that was reset shows an earlier year.


def present_of(member: Member, now: datetime) -> datetime:
    """Returns now or, if it is later, the time of the member's last entry, so that a balance includes every entry."""
    last = sql.last_entry(member)
    if last and last.posted_at > now + FAR_AHEAD:
        refuse_wrong_clock(member.book, now)
    return max(now, last.posted_at) if last else now


def refuse_wrong_clock(book: Book, now: datetime) -> None:
    """Refuses to go on while entries are dated by a wrong clock, as balances would be those of a day far ahead."""
    if _members_dated_ahead(book, now).exists():
        raise Refusal(
            "wrong_clock",
            f"The server's clock was far ahead, and dated some entries so. Run 'ratebook repair_clock {book.code}'.",
        )


def repair_programme(book: Book, now: datetime) -> int:
    """Returns how many members it corrected."""
    timeline = Timeline.of(book)
    members = list(_members_dated_ahead(book, now))
    for member in members:
        with sql.writing(book.pk):
            sql.lock_member(member)
            last_entry_of(timeline, member, now)
    return len(members)


def _members_dated_ahead(book: Book, now: datetime) -> QuerySet[Member]:
    if not _clock_was_ahead(book, now):
        return Member.objects.none()
    ahead = Entry.objects.filter(book=book, day__gt=day_in(book, now), posted_at__gt=now + FAR_AHEAD, redating=None)
    return Member.objects.filter(pk__in=ahead.values("member"))


def last_entry_of(timeline: Timeline, member: Member, now: datetime) -> sql.LastEntry | None:
    """Returns the member's last entry, after correcting any that a wrong clock dated. The caller holds the lock."""
    last = sql.last_entry(member)
    if last and last.posted_at > now + FAR_AHEAD and _clock_was_ahead(timeline.book, now):
        _correct(timeline, member, now)
        return sql.last_entry(member)
    return last


def _clock_was_ahead(book: Book, now: datetime) -> bool:
    """Whether the entries that are dated far ahead came from a fast clock, rather than the clock being slow now.

    A fast clock leaves them close together, after a clear gap. If the clock is slow now, they follow on from today.
    """
    today = day_in(book, now)
    days = Entry.objects.filter(book=book, day__gt=today + FAR_AHEAD).order_by("day").values_list("day", flat=True)
    first = days.first()
    last = days.last()
    if not first or not last or today.year < _FIRST_RELEASE:
        return False
    return first - today >= max(last - first, _CLEAR_GAP) and (sql.closed_through(book.pk) or date.min) < today


def _correct(timeline: Timeline, member: Member, now: datetime) -> None:
    ahead = list(Entry.objects.filter(member=member, posted_at__gt=now + FAR_AHEAD, redating=None).order_by("id"))
    entry = Entry(book=timeline.book, member=member, kind=Entry.Kind.CORRECTION, code=f"clock-{ahead[-1].pk}")
    entry.caller, entry.created_at, entry.at = "ratebook", now, now
    entry.note = f"The server's clock had dated {counted(len(ahead), 'call')} {format_day(ahead[-1].day)}"
    last = sql.last_entry(member, now + FAR_AHEAD)
    begin_entry(entry, last)
    before = carried_forward(member, last, entry.day)
    Redating.objects.bulk_create(Redating(entry=one, posted_at=entry.posted_at, day=entry.day) for one in ahead)
    account = _restated(member, ahead, entry.day)
    account.settle(entry)
    # Whatever the lots hold beyond the sum of the entries had expired by the wrong clock only.
    entry.points = sum(account.balance) - sum(before) - sum(one.points - one.lapsed for one in ahead)
    entry.debt_change -= max(-before.available, 0) + sum(one.debt_change for one in ahead)
    save_entry(entry, programme_at(timeline, entry.posted_at))


def _restated(member: Member, ahead: list[Entry], day: date) -> Account:
    """Rebuilds the account from its lots for the true day. Points credited by the wrong clock keep their last day."""
    account = Account(member, day, Balance())
    latest = ahead[-1]
    still_pledged = set(Lot.objects.filter(member=member, matures__gt=latest.day).values_list("id", flat=True))
    for entry in ahead:
        error = day_in(member.book, entry.at) - day
        if error > FAR_AHEAD:
            credited = [lot for lot, _ in entry.parts] if entry.kind == Entry.Kind.OPENING else []
            for lot in Lot.objects.filter(pk__in=[entry.lot_id, *credited]):
                lot.matures -= error
                lot.save(update_fields=["matures"])
        if entry.sale_day and entry.sale_day > day:
            account.count_spend(entry.sale_day, -entry.spend)
            account.count_spend(day, entry.spend)
    MemberDay.objects.filter(member=member, day__gt=day).update(matured=0, repaid=0, expired=0)
    lots = as_they_are(lots_where(member=member, ends__gt=day))
    account.debit(max(-latest.available, 0))
    for lot in (lot for lot in lots if lot.matures > day):
        account.debit(0 if lot.pk in still_pledged else lot.pledged)
        lot.unspent = lot.unspent + lot.pledged
        lot.pledged = 0
    account.restate(lots)
    return account
