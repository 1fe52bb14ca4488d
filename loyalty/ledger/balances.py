"""A member's points at any time: the last entry before it, and what the days since have done."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from loyalty.calculator.rates import Programme, TierRule
from loyalty.calculator.standing import next_tier, tier_of
from loyalty.ledger import sql
from loyalty.ledger.calls import LoyaltyExpiry, LoyaltyMember, LoyaltyNextTier
from loyalty.models import NEVER, Assignment, Entry, Member
from rating.books.cache import loaded_rates
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.problems import NotFound

DAY = timedelta(days=1)


class Balance(NamedTuple):
    available: int = 0
    pending: int = 0


def find_member(book: Book, code: str, *, create: bool = False) -> Member:
    pk = None if "\0" in code else sql.member_id(book.pk, code)
    if pk:
        return Member(pk=pk, book=book, code=code)
    if not create:
        raise NotFound(f"The programme '{book.code}' has no member '{code[:200]}'.")
    sql.add_member(book.pk, code)
    return find_member(book, code)


def governing_version(timeline: Timeline, at: datetime) -> Version:
    """Returns the version whose rules apply then. One does even before the first version, and after retirement."""
    return timeline.base_for(at) or timeline.require(at)


def programme_at(timeline: Timeline, at: datetime) -> Programme:
    programme: Programme = loaded_rates(governing_version(timeline, at))
    return programme


def carried_forward(member: Member, last: sql.LastEntry | None, day: date) -> Balance:
    """Returns the balance on `day`: what the last entry left, with what has matured and expired since."""
    if last is None:
        return Balance()
    since = sql.matured_and_expired(member, last.day, day) if day > last.day else sql.DayChange()
    return Balance(last.available + since.matured - since.expired, last.pending - since.matured)


def balance_at(member: Member, at: datetime, day: date) -> Balance:
    return carried_forward(member, sql.last_entry(member, at), day)


def as_expiry(day: date | None, points: int | None) -> LoyaltyExpiry | None:
    return LoyaltyExpiry(day, points) if day and points else None


def next_expiry_at(member: Member, at: datetime, day: date) -> LoyaltyExpiry | None:
    """Returns the member's next expiry as it stood at that time.

    A later entry may have changed the days that follow it, so each entry records the next expiry that it found.
    """
    through, last_day, points = sql.expiry_before_next_entry(member, at) or (NEVER, None, None)
    return next(iter(sql.expiries(member, day, through)), None) or as_expiry(last_day, points)


def tier_at(programme: Programme, member: Member, at: datetime, day: date) -> TierRule:
    return tier_of(programme, sql.standing_of(programme, member.book_id, member.code, at, day))


def tier_fields(
    programme: Programme, member: Member, at: datetime, day: date, given: Assignment | None = None
) -> tuple[str, int, LoyaltyNextTier | None]:
    """The tier, the spend and the next tier. `given` is an assignment that is about to be saved."""
    standing = sql.standing_of(programme, member.book_id, member.code, at, day)
    if given:
        standing = standing._replace(assigned=given.tier if day <= (given.last_day or day) else None, at_least=False)
    following = next_tier(programme, standing)
    named = LoyaltyNextTier(following[0].name, following[1]) if following else None
    return tier_of(programme, standing).name, standing.spend, named


def member_at(timeline: Timeline, member: Member, at: datetime, given: Assignment | None = None) -> LoyaltyMember:
    programme = programme_at(timeline, at)
    day = at.astimezone(timeline.book.zone).date()
    with sql.snapshot():
        balance = balance_at(member, at, day)
        tier, spend, following = tier_fields(programme, member, at, day, given)
        return LoyaltyMember(
            member=member.code,
            tier=tier,
            available=balance.available,
            pending=balance.pending,
            next_expiry=next_expiry_at(member, at, day),
            spend=spend,
            next_tier=following,
        )


def member_after(entry: Entry) -> LoyaltyMember:
    spend = entry.tier_spend
    following = LoyaltyNextTier(entry.next_tier, entry.next_tier_missing or 0) if entry.next_tier else None
    if spend is None:
        programme = programme_at(Timeline.of(entry.book), entry.posted_at)
        _, spend, following = tier_fields(programme, entry.member, entry.posted_at, entry.day)
    return LoyaltyMember(
        member=entry.member.code,
        tier=entry.tier,
        available=entry.available,
        pending=entry.pending,
        next_expiry=as_expiry(entry.next_expiry_day, entry.next_expiry_points),
        spend=spend,
        next_tier=following,
    )
