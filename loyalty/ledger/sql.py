"""All of the ledger's plain SQL: its locks, and the statements of every posting or quote.

The ORM takes ten times as long to build one of these as SQLite takes to run it, which would triple a posting's time.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from django.db import connections, transaction

from loyalty.ledger.calls import LoyaltyExpiry
from loyalty.models import NEVER, Lot, Member
from rating.core.times import add_months

_QUALIFYING_MONTHS = 12
_LOCK_SPACE = 0x4C4F59  # Keeps these advisory locks apart from any others.
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)
_in_snapshot = ContextVar("in_snapshot", default=False)


class LastEntry(NamedTuple):
    posted_at: datetime
    day: date
    available: int
    pending: int


class Standing(NamedTuple):
    spend: int
    assigned: str | None


@dataclass
class DayChange:
    matured: int = 0
    repaid: int = 0
    expired: int = 0
    spend: int = 0


def _run(sql: str, *parameters: Any) -> list[Any]:
    connection = connections["default"]
    adapt = connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute(sql, [adapt(value) if isinstance(value, datetime) else value for value in parameters])
        return cursor.fetchall() if cursor.description else []


@contextmanager
def writing(book_id: int, *, alone: bool = False) -> Iterator[None]:
    """A transaction on a programme's ledger. Postings share it; closing a period, or posting many, is `alone`.

    On SQLite every transaction is alone.
    """
    with transaction.atomic():
        if connections["default"].vendor == "postgresql":
            _run(f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}(%s::int, %s::int)", _LOCK_SPACE, book_id)
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """Queries that all see one moment. `atomic` would take SQLite's write lock, and on PostgreSQL not do that."""
    connection = connections["default"]
    if connection.in_atomic_block or _in_snapshot.get():
        yield
        return
    _run("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    _in_snapshot.set(True)
    try:
        yield
    finally:
        _in_snapshot.set(False)
        _run("COMMIT")


def lock_member(member: Member) -> None:
    if connections["default"].features.has_select_for_update:
        _run("SELECT 1 FROM loyalty_member WHERE id = %s FOR NO KEY UPDATE", member.pk)


def member_id(book_id: int, code: str) -> int | None:
    rows = _run("SELECT id FROM loyalty_member WHERE book_id = %s AND code = %s", book_id, code)
    return rows[0][0] if rows else None


def has_entry(book_id: int, kind: str, code: str) -> bool:
    return bool(_run("SELECT 1 FROM loyalty_entry WHERE book_id = %s AND kind = %s AND code = %s", book_id, kind, code))


def closed_through(book_id: int) -> date | None:
    rows = _run("SELECT through FROM loyalty_closing WHERE book_id = %s ORDER BY through DESC LIMIT 1", book_id)
    return rows[0][0] if rows else None


def last_entry(member: Member, at: datetime = _END_OF_TIME) -> LastEntry | None:
    sql = """SELECT posted_at, day, available, pending FROM loyalty_entry
        WHERE member_id = %s AND posted_at <= %s ORDER BY posted_at DESC, id DESC LIMIT 1"""
    if not (rows := _run(sql, member.pk, at)):
        return None
    posted_at, day, available, pending = rows[0]
    return LastEntry(posted_at.replace(tzinfo=UTC), day, available, pending)


def matured_and_expired(member: Member, after: date, through: date) -> DayChange:
    sql = """SELECT coalesce(sum(matured), 0), coalesce(sum(expired), 0) FROM loyalty_memberday
        WHERE member_id = %s AND day > %s AND day <= %s"""
    [(matured, expired)] = _run(sql, member.pk, after, through)
    return DayChange(matured=int(matured), expired=int(expired))


def expiries(member: Member, after: date, through: date = NEVER, limit: int = 1) -> list[LoyaltyExpiry]:
    sql = """SELECT day, expired FROM loyalty_memberday
        WHERE member_id = %s AND expired > 0 AND day > %s AND day <= %s ORDER BY day LIMIT %s"""
    return [LoyaltyExpiry(day - timedelta(1), points) for day, points in _run(sql, member.pk, after, through, limit)]


def standing_of(book_id: int, member: str, at: datetime, day: date) -> Standing:
    """The spend of 12 months, which is 0 before a first order. Days are added up already, less entries after `at`."""
    before = add_months(day, -_QUALIFYING_MONTHS)
    sql = """SELECT
          (SELECT coalesce(sum(spend), 0) FROM loyalty_memberday WHERE member_id = m.id AND day > %s AND day <= %s)
          - (SELECT coalesce(sum(spend), 0) FROM loyalty_entry
             WHERE member_id = m.id AND at > %s AND sale_day > %s AND sale_day <= %s),
          (SELECT tier FROM loyalty_assignment WHERE member_id = m.id AND day <= %s ORDER BY id DESC LIMIT 1)
        FROM loyalty_member m WHERE book_id = %s AND code = %s"""
    rows = _run(sql, before, day, at, before, day, day, book_id, member)
    spend, assigned = rows[0] if rows else (0, None)
    return Standing(int(spend), assigned or None)


def spendable_lots(member: Member, day: date, limit: int) -> list[Lot]:
    """The columns are in the order of the model's fields."""
    sql = """SELECT id, member_id, matures, expires, unspent, pledged FROM loyalty_lot
        WHERE member_id = %s AND unspent > 0 AND expires > %s AND matures <= %s ORDER BY expires, id LIMIT %s"""
    return [Lot(*row) for row in _run(sql, member.pk, day, day, limit)]


def save_lots(lots: Iterable[Lot]) -> None:
    sql = "UPDATE loyalty_lot SET unspent = %s, pledged = %s WHERE id = %s"
    with connections["default"].cursor() as cursor:
        cursor.executemany(sql, [(lot.unspent, lot.pledged, lot.pk) for lot in lots])


def add_to_days(member: Member, changes: Mapping[date, DayChange]) -> None:
    sql = """INSERT INTO loyalty_memberday AS old (book_id, member_id, day, matured, repaid, expired, spend)
        VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT (member_id, day) DO UPDATE SET
          matured = old.matured + excluded.matured, repaid = old.repaid + excluded.repaid,
          expired = old.expired + excluded.expired, spend = old.spend + excluded.spend"""
    rows = [
        (member.book_id, member.pk, day, change.matured, change.repaid, change.expired, change.spend)
        for day, change in changes.items()
        if day != NEVER and change != DayChange()
    ]
    with connections["default"].cursor() as cursor:
        cursor.executemany(sql, rows)
