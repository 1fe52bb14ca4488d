"""A member's points at any time: the last entry before it, and what the days since have done."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from loyalty.calculator import Programme, TierRule
from loyalty.calls import LoyaltyExpiry, LoyaltyMember
from loyalty.models import NEVER, Entry, Member
from loyalty.services.database import run, snapshot
from loyalty.services.tiers import standing_of
from rating.books.loading import tables_of
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.problems import NotFound

DAY = timedelta(days=1)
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


def find_member(book: Book, code: str) -> Member:
    member = None if "\0" in code else Member.objects.filter(book=book, code=code).first()
    if member is None:
        raise NotFound(f"The programme '{book.code}' has no member '{code[:200]}'.")
    return member


def governing_version(timeline: Timeline, at: datetime) -> Version:
    """Members keep their tiers and points before the first version, and after the programme is retired."""
    return timeline.base_for(at) or timeline.require(at)


def programme_at(timeline: Timeline, at: datetime) -> Programme:
    programme: Programme = tables_of(governing_version(timeline, at))
    return programme


def balance_after(member: Member, entry_day: date, then: Balance, day: date) -> Balance:
    """The balance that an entry left, carried forward to a day before the next entry."""
    if day <= entry_day:
        return then
    matured, expired = map(int, run(_SINCE, member.pk, entry_day, day)[0])
    return Balance(then.available + matured - expired, then.pending - matured)


def balance_at(member: Member, at: datetime, day: date) -> Balance:
    earlier = Entry.objects.filter(member=member, posted_at__lte=at).order_by("-posted_at", "-id")
    for entry_day, available, pending in earlier.values_list("day", "available", "pending")[:1]:
        return balance_after(member, entry_day, Balance(available, pending), day)
    return Balance()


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
