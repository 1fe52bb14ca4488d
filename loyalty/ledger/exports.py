"""Every member's points as a sheet that another programme can take as its opening balances."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime

from loyalty.calculator.standing import earned_through, tier_of
from loyalty.ledger import sql
from loyalty.ledger.assignments import assignment_on
from loyalty.ledger.balances import DAY, carried_forward, programme_at
from loyalty.ledger.clock import correct_programme
from loyalty.ledger.lots import lots_where
from loyalty.ledger.periods import day_in
from loyalty.models import NEVER, Member
from loyalty.widgets import NO_LAST_DAY, MemberWidget
from rating.books.timeline import Timeline
from rating.core.names import fold
from rating.sheets.writer import Output, Value

_MEMBER = MemberWidget()
HEADERS = ("member", "points", "last_day", "tier", "first_day", "tier_last_day")
_MEMBERS_AT_ONCE = 500
Held = tuple[date, date, int, int]  # A lot's `matures`, expiry, `unspent` and `pledged`.


def balances_sheet(
    timeline: Timeline, now: datetime, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> Output:
    """The rows are made as they are written, for a few members at a time."""
    correct_programme(timeline, now)
    return Output("balances", HEADERS, _rows(timeline, now, on_progress), text_columns=[0])


def _rows(timeline: Timeline, now: datetime, on_progress: Callable[[int, int], None]) -> Iterator[list[Value]]:
    members = Member.objects.filter(book=timeline.book).order_by("code")
    total, done, after = members.count(), 0, ""
    while chunk := list(members.filter(code__gt=after)[:_MEMBERS_AT_ONCE]):
        with sql.snapshot():
            held = defaultdict(list)
            live = lots_where(member__in=chunk, ends__gt=day_in(timeline.book, now)).exclude(unspent=0, pledged=0)
            for member_id, *lot in live.values_list("member", "matures", "ends", "unspent", "pledged"):
                held[member_id].append(tuple(lot))
            rows = [row for member in chunk for row in _rows_of(timeline, member, held[member.pk], now)]
        yield from rows
        done, after = done + len(chunk), chunk[-1].code
        on_progress(done, total)


def _rows_of(timeline: Timeline, member: Member, lots: list[Held], now: datetime) -> Iterator[list[Value]]:
    last = sql.last_entry(member)
    at = max(now, last.posted_at) if last else now
    programme, day = programme_at(timeline, at), day_in(timeline.book, at)
    points: Counter[tuple[date, date]] = Counter()
    for matures, expires, unspent, pledged in lots:
        if expires > day:
            points[expires, max(matures, day)] += unspent + (pledged if matures > day else 0)
    standing = sql.standing_of(programme, member.book_id, member.code, at, day)
    assignment = assignment_on(member, day) if standing.assigned else None
    tier = tier_of(programme, standing)
    if assignment and fold(assignment.tier) == tier.folded_name:
        tier_last_day = assignment.last_day
    else:
        tier_last_day = earned_through(programme, tier, sql.spend_by_day(member, day))
    # An import reads a blank as the usual expiry.
    never = NO_LAST_DAY if programme.expiry_months else None
    debt = min(carried_forward(member, last, day).available, 0) if last and last.available < 0 else 0
    code = _MEMBER.text(member.code, timeline.book.notation)
    if debt or not +points:
        yield [code, debt, None, tier.name, None, tier_last_day]
    for (expires, matures), count in sorted((+points).items()):
        last_day = never if expires == NEVER else expires - DAY
        yield [code, count, last_day, tier.name, matures if matures > day else None, tier_last_day]
