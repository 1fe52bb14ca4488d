"""A member's points at any time: the last entry before it, and what the days since have done."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from loyalty.calculator.rates import Programme, TierRule
from loyalty.ledger.calls import LoyaltyExpiry, LoyaltyMember
from loyalty.ledger.locks import run, snapshot
from loyalty.models import NEVER, Entry, Member
from loyalty.services.facts import standing_of
from rating.books.cache import loaded_rates
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.problems import NotFound

DAY = timedelta(days=1)
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)
_MEMBER = "SELECT id FROM loyalty_member WHERE book_id = %s AND code = %s"
_NEW_MEMBER = "INSERT INTO loyalty_member (book_id, code) VALUES (%s, %s) ON CONFLICT DO NOTHING"
_LAST_ENTRY = """
SELECT posted_at, day, available, pending FROM loyalty_entry
WHERE member_id = %s AND posted_at <= %s ORDER BY posted_at DESC, id DESC LIMIT 1
"""
_SINCE = """
SELECT coalesce(sum(matured), 0), coalesce(sum(expired), 0) FROM loyalty_memberday
WHERE member_id = %s AND day > %s AND day <= %s
"""
_EXPIRIES = """
SELECT day, expired FROM loyalty_memberday
WHERE member_id = %s AND expired > 0 AND day > %s AND day <= %s ORDER BY day LIMIT %s
"""


@dataclass(frozen=True)
class Balance:
    available: int = 0
    pending: int = 0

    @property
    def total(self) -> int:
        return self.available + self.pending


@dataclass(frozen=True)
class LastEntry:
    posted_at: datetime
    day: date
    balance: Balance


def find_member(book: Book, code: str, *, create: bool = False) -> Member:
    for (pk,) in () if "\0" in code else run(_MEMBER, book.pk, code):
        return Member(pk=pk, book=book, code=code)
    if not create:
        raise NotFound(f"The programme '{book.code}' has no member '{code[:200]}'.")
    # If another call is making the same member, this waits for it.
    run(_NEW_MEMBER, book.pk, code)
    return find_member(book, code)


def governing_version(timeline: Timeline, at: datetime) -> Version:
    """Members keep their tiers and points before the first version, and after the programme is retired."""
    return timeline.base_for(at) or timeline.require(at)


def programme_at(timeline: Timeline, at: datetime) -> Programme:
    programme: Programme = loaded_rates(governing_version(timeline, at))
    return programme


def last_entry(member: Member, at: datetime = _END_OF_TIME) -> LastEntry | None:
    for posted_at, day, available, pending in run(_LAST_ENTRY, member.pk, at):
        return LastEntry(posted_at.replace(tzinfo=UTC), day, Balance(available, pending))
    return None


def carried_forward(member: Member, last: LastEntry | None, day: date) -> Balance:
    """The balance that an entry left, as it is on a day before the next entry."""
    if last is None:
        return Balance()
    matured, expired = map(int, run(_SINCE, member.pk, last.day, day)[0]) if day > last.day else (0, 0)
    return Balance(last.balance.available + matured - expired, last.balance.pending - matured)


def balance_at(member: Member, at: datetime, day: date) -> Balance:
    return carried_forward(member, last_entry(member, at), day)


def expiries(member: Member, after: date, through: date = NEVER, limit: int = 1) -> list[LoyaltyExpiry]:
    return [LoyaltyExpiry(day - DAY, points) for day, points in run(_EXPIRIES, member.pk, after, through, limit)]


def as_expiry(day: date | None, points: int | None) -> LoyaltyExpiry | None:
    return LoyaltyExpiry(day, points) if day and points else None


def next_expiry_at(member: Member, at: datetime, day: date) -> LoyaltyExpiry | None:
    """As it stood then. The days after the next entry have changed since, so that entry kept what they showed."""
    later = Entry.objects.filter(member=member, posted_at__gt=at).order_by("posted_at", "id")
    following = later.values_list("day", "prior_expiry_day", "prior_expiry_points").first()
    through, last_day, points = following or (NEVER, None, None)
    return next(iter(expiries(member, day, through)), None) or as_expiry(last_day, points)


def tier_at(programme: Programme, member: Member, at: datetime, day: date) -> TierRule:
    return programme.tier_of_member(*standing_of(member.book_id, member.code, at, day))


def member_at(timeline: Timeline, member: Member, at: datetime) -> LoyaltyMember:
    programme, day = programme_at(timeline, at), at.astimezone(timeline.book.zone).date()
    with snapshot():
        balance = balance_at(member, at, day)
        return LoyaltyMember(
            member=member.code,
            tier=tier_at(programme, member, at, day).name,
            available=balance.available,
            pending=balance.pending,
            next_expiry=next_expiry_at(member, at, day),
        )


def member_after(entry: Entry) -> LoyaltyMember:
    return LoyaltyMember(
        member=entry.member.code,
        tier=entry.tier,
        available=entry.available,
        pending=entry.pending,
        next_expiry=as_expiry(entry.next_expiry_day, entry.next_expiry_points),
    )
