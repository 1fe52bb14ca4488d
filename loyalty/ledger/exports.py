"""Every member's points as a sheet that another programme can take as its opening balances."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime

from loyalty.calculator.rates import Programme
from loyalty.calculator.standing import Standing, earned_through, tier_of
from loyalty.ledger import sql
from loyalty.ledger.account import lots_where
from loyalty.ledger.balances import DAY, carried_forward, programme_at
from loyalty.ledger.clock import refuse_wrong_clock
from loyalty.ledger.periods import day_in
from loyalty.models import NEVER, Member
from loyalty.widgets import NO_LAST_DAY, MemberWidget
from rating.books.timeline import Timeline
from rating.core.names import fold
from rating.sheets.writer import Output, Value

_MEMBER = MemberWidget()
HEADERS = ("member", "points", "last_day", "tier", "first_day", "tier_last_day")
_MEMBERS_AT_ONCE = 500
LotPoints = tuple[date, date, int, int]  # A lot's `matures`, expiry, `unspent` and `pledged`.


def balances_sheet(
    timeline: Timeline, now: datetime, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> Output:
    """The rows are made as they are written, for a few members at a time."""
    refuse_wrong_clock(timeline.book, now)
    return Output("balances", HEADERS, _rows(timeline, now, on_progress), text_columns=[0])


def _rows(timeline: Timeline, now: datetime, on_progress: Callable[[int, int], None]) -> Iterator[list[Value]]:
    members = Member.objects.filter(book=timeline.book).order_by("code")
    total = members.count()
    done = 0
    after = ""
    while chunk := list(members.filter(code__gt=after)[:_MEMBERS_AT_ONCE]):
        with sql.snapshot():
            rows = list(_rows_of_members(timeline, chunk, now))
        yield from rows
        done += len(chunk)
        after = chunk[-1].code
        on_progress(done, total)


def _rows_of_members(timeline: Timeline, members: list[Member], now: datetime) -> Iterator[list[Value]]:
    book = timeline.book
    lots_by_member = defaultdict(list)
    last_entries = sql.last_entries(members)
    live = lots_where(member__in=[member.pk for member in members], ends__gt=day_in(book, now))
    for pk, *lot in live.exclude(unspent=0, pledged=0).values_list("member", "matures", "ends", "unspent", "pledged"):
        lots_by_member[pk].append(tuple(lot))
    # A member whose last entry is dated ahead is exported as of that entry's time.
    by_present = defaultdict(list)
    rows: dict[int, list[list[Value]]] = {}
    notation = book.notation
    for member in members:
        last = last_entries.get(member.pk)
        by_present[max(now, last.posted_at) if last else now].append(member)
    for at, together in by_present.items():
        programme = programme_at(timeline, at)
        day = day_in(book, at)
        standings = sql.standings(programme, book.pk, [member.code for member in together], at, day)
        never = NO_LAST_DAY if programme.expiry_months else None  # An import reads a blank as the usual expiry.
        for member in together:
            code = _MEMBER.text(member.code, notation)
            tier, tier_last_day = _tier(programme, member, standings[member.code], day)
            rows[member.pk] = [
                [code, points, never if last_day == NEVER else last_day, tier, first_day, tier_last_day]
                for points, last_day, first_day in _parts(
                    member, last_entries.get(member.pk), lots_by_member[member.pk], day
                )
            ]
    return (row for member in members for row in rows[member.pk])


def _tier(programme: Programme, member: Member, standing: Standing, day: date) -> tuple[str, date | None]:
    """Returns the name of the member's tier, and the last day on which it holds."""
    tier = tier_of(programme, standing)
    if standing.assigned and fold(standing.assigned) == tier.folded_name:
        return tier.name, standing.assigned_through
    return tier.name, earned_through(programme, tier, sql.spend_by_day(member, day))


def _parts(
    member: Member, last: sql.LastEntry | None, lots: list[LotPoints], day: date
) -> Iterator[tuple[int, date | None, date | None]]:
    """Yields the member's points in groups, each with its last day and, if the points are pending, its first."""
    points: defaultdict[tuple[date, date], int] = defaultdict(int)
    for matures, expires, unspent, pledged in lots:
        count = unspent + (pledged if matures > day else 0)
        if count and expires > day:
            points[expires, max(matures, day)] += count
    debt = min(carried_forward(member, last, day).available, 0) if last and last.available < 0 else 0
    if debt or not points:
        yield debt, None, None
    for (expires, matures), count in sorted(points.items()):
        yield count, NEVER if expires == NEVER else expires - DAY, matures if matures > day else None
