"""A programme's members, a page at a time, and the rewards open to a member."""

from datetime import date, datetime

from django.db.models import Exists, OuterRef
from msgspec import Struct

from loyalty.ledger import sql
from loyalty.ledger.balances import DAY, balance_at, member_at, programme_at, tier_at
from loyalty.ledger.calls import LoyaltyMember
from loyalty.ledger.clock import present_of
from loyalty.ledger.periods import day_in
from loyalty.models import Member, MemberDay
from rating.books.timeline import Timeline
from rating.core.problems import InvalidRequest


class LoyaltyReward(Struct, kw_only=True):
    """`value` is in minor units."""

    reward: str
    name: str
    points: int
    value: int
    last_day: date | None
    affordable: bool


def members_page(
    timeline: Timeline, now: datetime, *, after: int | None, size: int, expiring_by: date | None = None
) -> tuple[list[LoyaltyMember], int | None]:
    """Returns a page of members in the order of their ids, and the cursor of the next page."""
    book = timeline.book
    members = Member.objects.filter(book=book).order_by("code")
    if after:
        previous = members.filter(pk=after).first()
        if previous is None:
            raise InvalidRequest.of("cursor", "This cursor is not from this list. Follow `next`.")
        members = members.filter(code__gt=previous.code)
    if expiring_by:
        # Points leave the balance on the day after their last day.
        days = day_in(book, now) + DAY, min(expiring_by, date.max - DAY) + DAY
        due = MemberDay.objects.filter(member=OuterRef("pk"), expired__gt=0, day__range=days)
        members = members.filter(Exists(due))
    found = list(members[: size + 1])
    states = [member_at(timeline, member, present_of(member, now)) for member in found[:size]]
    if expiring_by:
        # For a member with an entry dated tomorrow, tonight's expiry is past.
        states = [state for state in states if state.next_expiry and state.next_expiry.date <= expiring_by]
    return states, found[size - 1].pk if len(found) > size else None


def rewards_for(timeline: Timeline, member: Member, now: datetime) -> list[LoyaltyReward]:
    """Lists the rewards that a redemption without a date could choose from, cheapest first."""
    programme = programme_at(timeline, now)
    today = day_in(timeline.book, now)
    present = present_of(member, now)
    with sql.snapshot():
        tier = tier_at(programme, member, now, today)
        available = balance_at(member, present, day_in(timeline.book, present)).available
    return [
        LoyaltyReward(
            reward=reward.code,
            name=reward.name,
            points=reward.points,
            value=programme.value_of(reward.points, reward),
            last_day=reward.last_day if reward.last_day < date.max else None,
            affordable=reward.points <= available,
        )
        for reward in programme.rewards.values()
        if reward.is_open(today, tier)
    ]
