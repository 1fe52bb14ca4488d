"""All of the ledger's plain SQL: its locks, and the statements of every posting or quote.

The ORM takes ten times as long to build one of these as SQLite takes to run it, which would triple a posting's time.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from django.db import connections, transaction

from loyalty.calculator.rates import Programme
from loyalty.calculator.standing import Standing, spend_periods
from loyalty.ledger.calls import LoyaltyExpiry
from loyalty.models import NEVER, Entry, Lot, Member, Term
from rating.core.times import end_of, start_of
from rating.db.bulk import column_list

_LOCK_SPACE = 0x4C4F59  # Keeps these advisory locks apart from any others.
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)
_NOT_REDATED = "NOT EXISTS (SELECT 1 FROM loyalty_redating WHERE entry_id = e.id)"
_in_snapshot = ContextVar("in_snapshot", default=False)


class LastEntry(NamedTuple):
    posted_at: datetime
    day: date
    available: int
    pending: int


class PostedOrder(NamedTuple):
    id: int
    at: datetime
    code: str
    reference: str | None
    parts: str  # As JSON.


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


def _places(values: Sized) -> str:
    return ", ".join(["%s"] * len(values))


@contextmanager
def writing(book_id: int, *, alone: bool = False) -> Iterator[None]:
    """Opens a transaction on a programme's ledger.

    Postings share the ledger's lock. Closing a period, or posting many entries, takes it `alone`. On SQLite every
    transaction is alone.
    """
    with transaction.atomic():
        if connections["default"].vendor == "postgresql":
            _run(f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}(%s::int, %s::int)", _LOCK_SPACE, book_id)
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """Makes the queries inside see the database at one moment.

    `atomic` would not do: on SQLite it takes the write lock, and on PostgreSQL each query sees newer commits.
    """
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


def last_settled_entry(book_id: int) -> int:
    """The id up to which all of a programme's entries are committed.

    On PostgreSQL a posting can commit after one with a higher id, so this waits for those under way.
    """
    with writing(book_id, alone=True) if connections["default"].vendor == "postgresql" else nullcontext():
        return Entry.objects.filter(book=book_id).order_by("id").values_list("id", flat=True).last() or 0


def lock_member(member: Member) -> None:
    if connections["default"].features.has_select_for_update:
        _run("SELECT 1 FROM loyalty_member WHERE id = %s FOR NO KEY UPDATE", member.pk)


def member_id(book_id: int, code: str) -> int | None:
    rows = _run("SELECT id FROM loyalty_member WHERE book_id = %s AND code = %s", book_id, code)
    return rows[0][0] if rows else None


def add_member(book_id: int, code: str) -> None:
    """If another call is making the same member, this waits for it."""
    _run("INSERT INTO loyalty_member (book_id, code) VALUES (%s, %s) ON CONFLICT DO NOTHING", book_id, code)


def insert(row: Entry | Lot) -> None:
    """Inserts a new row as `save` would, without the ORM's cost of building the statement."""
    connection, meta = connections["default"], row._meta
    fields = [field for field in meta.fields if not field.primary_key]
    columns = column_list(str(field.column) for field in fields)
    values = ((field, getattr(row, field.attname)) for field in fields)
    prepared = (None if value is None else field.get_db_prep_save(value, connection) for field, value in values)
    [(row.pk,)] = _run(f"INSERT INTO {meta.db_table} ({columns}) VALUES ({_places(fields)}) RETURNING id", *prepared)
    row._state.adding, row._state.db = False, connection.alias


def has_entry(book_id: int, kind: str, code: str) -> bool:
    return bool(_run("SELECT 1 FROM loyalty_entry WHERE book_id = %s AND kind = %s AND code = %s", book_id, kind, code))


def closed_through(book_id: int) -> date | None:
    rows = _run("SELECT through FROM loyalty_closing WHERE book_id = %s ORDER BY through DESC LIMIT 1", book_id)
    return rows[0][0] if rows else None


def last_entry(member: Member, at: datetime = _END_OF_TIME) -> LastEntry | None:
    return last_entries([member], at).get(member.pk)


def last_entries(members: Sequence[Member], at: datetime = _END_OF_TIME) -> dict[int, LastEntry]:
    """Returns each member's last entry at that time, by the member's primary key."""
    sql = f"""SELECT m.id, posted_at, day, available, pending FROM loyalty_member m JOIN loyalty_entry l ON l.id =
          (SELECT id FROM loyalty_entry e WHERE member_id = m.id AND posted_at <= %s AND {_NOT_REDATED}
           ORDER BY posted_at DESC, id DESC LIMIT 1)
        WHERE m.id IN ({_places(members)})"""
    rows = _run(sql, at, *(member.pk for member in members))
    return {pk: LastEntry(posted_at.replace(tzinfo=UTC), *rest) for pk, posted_at, *rest in rows}


def expiry_before_next_entry(member: Member, at: datetime) -> tuple[date, date | None, int | None] | None:
    """The day of the first entry after that time, and the next expiry's last day and points just before it."""
    sql = f"""SELECT day, prior_expiry_day, prior_expiry_points FROM loyalty_entry e
        WHERE member_id = %s AND posted_at > %s AND {_NOT_REDATED} ORDER BY posted_at, id LIMIT 1"""
    return next(iter(_run(sql, member.pk, at)), None)


def matured_and_expired(member: Member, after: date, through: date) -> DayChange:
    sql = """SELECT coalesce(sum(matured), 0), coalesce(sum(expired), 0) FROM loyalty_memberday
        WHERE member_id = %s AND day > %s AND day <= %s"""
    [(matured, expired)] = _run(sql, member.pk, after, through)
    return DayChange(matured=int(matured), expired=int(expired))


def expiries(member: Member, after: date, through: date = NEVER, limit: int = 1) -> list[LoyaltyExpiry]:
    sql = """SELECT day, expired FROM loyalty_memberday
        WHERE member_id = %s AND expired > 0 AND day > %s AND day <= %s ORDER BY day LIMIT %s"""
    return [LoyaltyExpiry(day - timedelta(1), points) for day, points in _run(sql, member.pk, after, through, limit)]


def days_with_expiry(member: Member, after: date, before: date) -> dict[date, DayChange]:
    sql = """SELECT day, matured, expired FROM loyalty_memberday
        WHERE member_id = %s AND expired > 0 AND day > %s AND day < %s"""
    rows = _run(sql, member.pk, after, before)
    return {day: DayChange(matured=matured, expired=expired) for day, matured, expired in rows}


def standing_of(
    programme: Programme, book_id: int, member: str, at: datetime, day: date, *, before_entry: int | None = None
) -> Standing:
    """Returns one member's standing. Someone who is not a member yet has a standing with no spend."""
    return standings(programme, book_id, [member], at, day, before_entry).get(member, Standing())


def standings(
    programme: Programme, book_id: int, members: Sequence[str], at: datetime, day: date, before_entry: int | None = None
) -> dict[str, Standing]:
    """Returns each member's standing, by the member's code.

    The spend is the sum of the member's days, less the entries dated after `at` and those from `before_entry` on.
    """
    later, bounds = ("(at > %s OR id >= %s)", [at, before_entry]) if before_entry else ("at > %s", [at])
    spend = f"""(SELECT coalesce(sum(spend), 0) FROM loyalty_memberday
           WHERE member_id = m.id AND day > %s AND day <= %s)
        - (SELECT coalesce(sum(spend), 0) FROM loyalty_entry e
           WHERE member_id = m.id AND {later} AND sale_day > %s AND sale_day <= %s AND {_NOT_REDATED})"""
    earlier_eve, eve = spend_periods(programme, day)
    periods = [(eve, day), (earlier_eve, eve)] if earlier_eve < eve else [(eve, day)]
    sql = f"""SELECT m.code, a.tier, a.last_day, a.at_least, {", ".join([spend] * len(periods))}
        FROM loyalty_member m LEFT JOIN loyalty_assignment a ON a.id =
          (SELECT id FROM loyalty_assignment WHERE member_id = m.id AND day <= %s ORDER BY day DESC, id DESC LIMIT 1)
        WHERE m.book_id = %s AND m.code IN ({_places(members)})"""
    rows = _run(sql, *(value for days in periods for value in (*days, *bounds, *days)), day, book_id, *members)
    found = {}
    for code, tier, last_day, at_least, current, *last_year in rows:
        assigned = tier if tier and day <= (last_day or day) else None
        found[code] = Standing(int(current), int(sum(last_year)), assigned, bool(at_least), last_day)
    return found


def spend_by_day(member: Member, through: date) -> Iterator[tuple[date, int]]:
    """Yields each day's spend, latest first. The query runs only when the first value is needed."""
    sql = "SELECT day, spend FROM loyalty_memberday WHERE member_id = %s AND day <= %s AND spend > 0 ORDER BY day DESC"
    yield from _run(sql, member.pk, through)


def orders_of_day(book_id: int, member: str, day: date) -> list[PostedOrder]:
    """Returns the member's orders of that day, in the order in which they were posted."""
    sql = """SELECT e.id, e.at, e.code, c.reference, e.parts
        FROM loyalty_member m JOIN loyalty_entry e ON e.member_id = m.id
        LEFT JOIN rating_calculation c ON c.id = e.calculation_id
        WHERE m.book_id = %s AND m.code = %s AND e.at BETWEEN %s AND %s AND e.sale_day = %s AND e.kind = 'order'"""
    # The index is by time and not by day. These bounds cover that day in any zone.
    earliest = start_of(day - timedelta(days=1), UTC)
    latest = end_of(day + timedelta(days=1), UTC)
    rows = _run(sql, book_id, member, earliest, latest, day)
    return sorted(PostedOrder(pk, at.replace(tzinfo=UTC), *rest) for pk, at, *rest in rows)


def promo_uses(book_id: int, member: str) -> dict[str, int]:
    sql = """SELECT promo, points FROM loyalty_promouse u JOIN loyalty_member m ON m.id = u.member_id
        WHERE book_id = %s AND code = %s AND points > 0"""
    return dict(_run(sql, book_id, member))


def add_to_promo_uses(member: Member, bonuses: Mapping[str, int]) -> None:
    sql = """INSERT INTO loyalty_promouse AS old (member_id, promo, points) VALUES (%s, %s, %s)
        ON CONFLICT (member_id, promo) DO UPDATE SET points = old.points + excluded.points"""
    with connections["default"].cursor() as cursor:
        cursor.executemany(sql, [(member.pk, promo, points) for promo, points in bonuses.items()])


def live_terms(member: Member, day: date) -> list[tuple[int, date]]:
    """Returns each unexpired term's id and expiry. There are several only if a version shortened the life of points."""
    return _run("SELECT id, expires FROM loyalty_term WHERE member_id = %s AND expires > %s", member.pk, day)


def renew_lots(member: Member, day: date, expires: date) -> None:
    """Extends the member's unexpired lots to `expires`. A lot joins a term once, and from then on moves with it."""
    terms = {term: until for term, until in live_terms(member, day) if until <= expires}
    for term in (term for term, until in terms.items() if until < expires):
        _run("UPDATE loyalty_term SET expires = %s WHERE id = %s", expires, term)
    without_term = "member_id = %s AND term_id IS NULL AND expires > %s AND expires < %s"
    if _run(f"SELECT 1 FROM loyalty_lot WHERE {without_term} LIMIT 1", member.pk, day, expires):
        term = min(terms) if terms else Term.objects.create(member=member, expires=expires).pk
        _run(f"UPDATE loyalty_lot SET term_id = %s WHERE {without_term}", term, member.pk, day, expires)


def spendable_lots(member: Member, day: date, limit: int) -> list[Lot]:
    """Returns spendable lots that have no term. The columns are selected in the order of the model's fields."""
    sql = """SELECT id, member_id, matures, expires, term_id, unspent, pledged FROM loyalty_lot WHERE member_id = %s
        AND unspent > 0 AND term_id IS NULL AND expires > %s AND matures <= %s ORDER BY term_id, expires, id LIMIT %s"""
    return [Lot(*row) for row in _run(sql, member.pk, day, day, limit)]


def spendable_lots_of_term(term: int, expires: date, day: date, limit: int) -> list[Lot]:
    sql = """SELECT id, member_id, matures, expires, term_id, unspent, pledged FROM loyalty_lot
        WHERE term_id = %s AND unspent > 0 AND matures <= %s ORDER BY id LIMIT %s"""
    lots = [Lot(*row) for row in _run(sql, term, day, limit)]
    for lot in lots:
        lot.expires = expires
    return lots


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
