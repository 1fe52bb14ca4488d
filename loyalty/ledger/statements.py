"""A member's entries and expiries over a period."""

from collections.abc import Iterator
from datetime import date, datetime
from heapq import merge
from operator import attrgetter

from loyalty.ledger.balances import DAY, balance_at
from loyalty.ledger.calls import LoyaltyStatement, LoyaltyStatementEntry
from loyalty.ledger.periods import Period
from loyalty.ledger.sql import snapshot
from loyalty.models import Entry, Member, MemberDay
from rating.books.models import Book
from rating.core.times import end_of, format_day, start_of
from rating.sheets.writer import Output

EXPIRY = "expiry"


def statement(book: Book, member: Member, period: Period) -> LoyaltyStatement:
    eve = period.first - DAY
    start = start_of(period.first, book.zone)
    end = end_of(period.last, book.zone)
    with snapshot():
        before = balance_at(member, end_of(eve, book.zone), eve)
        opening = balance = before.available + before.pending
        # Points expire as a day begins, so before any entry at that moment.
        lines = list(merge(_expiries(book, member, period), _entries(member, start, end), key=attrgetter("posted_at")))
    for line in lines:
        line.balance = balance = balance + line.points
    return LoyaltyStatement(member=member.code, opening=opening, entries=lines, closing=balance)


def _expiries(book: Book, member: Member, period: Period) -> Iterator[LoyaltyStatementEntry]:
    days = MemberDay.objects.filter(member=member, day__range=(period.first, period.last), expired__gt=0)
    for day, points in days.order_by("day").values_list("day", "expired"):
        yield _expiry(start_of(day, book.zone), points, f"Not spent by {format_day(day - DAY)}")


def _entries(member: Member, start: datetime, end: datetime) -> Iterator[LoyaltyStatementEntry]:
    entries = Entry.objects.filter(member=member)
    fields = "id", "kind", "code", "at", "points", "lapsed", "note", "calculation_id"
    rows = [
        *entries.filter(posted_at__range=(start, end), redating=None).values_list("posted_at", *fields),
        *entries.filter(posted_at__gt=start, redating__posted_at__range=(start, end)).values_list(
            "redating__posted_at", *fields
        ),
    ]
    for posted_at, _, kind, code, at, points, lapsed, note, calculation in sorted(rows):
        yield LoyaltyStatementEntry(
            kind=kind,
            id=code,
            at=at,
            posted_at=posted_at,
            points=points,
            note=note,
            calculation=str(calculation) if calculation else None,
        )
        if lapsed:
            yield _expiry(posted_at, lapsed, f"Already past their last day when {kind} {code} was posted")


def _expiry(at: datetime, points: int, note: str) -> LoyaltyStatementEntry:
    return LoyaltyStatementEntry(kind=EXPIRY, at=at, posted_at=at, points=-points, note=note)


def statement_sheet(book: Book, shown: LoyaltyStatement) -> Output:
    def local(at: datetime) -> date:
        return at.astimezone(book.zone).replace(tzinfo=None, microsecond=0)

    headers = ["member", "posted", "dated", "entry", "id", "points", "balance", "note", "calculation"]
    member = shown.member
    rows = [
        [
            member,
            local(entry.posted_at),
            local(entry.at),
            entry.kind,
            entry.id,
            entry.points,
            entry.balance,
            entry.note,
            entry.calculation,
        ]
        for entry in shown.entries
    ]
    first, last = (
        [member, None, None, name, None, None, balance, None, None]
        for name, balance in (("brought forward", shown.opening), ("carried forward", shown.closing))
    )
    return Output("statement", headers, [first, *rows, last])
