"""Daily totals for charts: added up by the worker, with the latest calculations read on top."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from uuid import UUID

from django.db import connection, transaction

from rating.core.ids import day_of, first_id
from rating.db.plans import in_index_order
from rating.history.models import Calculation, DailyTotal

# An id is made before its commit, so a calculation can appear after others that have later ids.
_SETTLED_AFTER = timedelta(minutes=5)
_CHUNK = 30_000


@dataclass
class Total:
    rated: int = 0
    refused: int = 0
    value: int = 0


Totals = defaultdict[tuple[int, date], Total]  # By book id and day.


def _last_added() -> UUID:
    latest = DailyTotal.objects.order_by("-last_calculation").values_list("last_calculation", flat=True).first()
    return latest or UUID(int=0)


def _add_up(totals: Totals, after: UUID, before: UUID) -> tuple[int, UUID]:
    """Add one chunk. Returns its size and its last id."""
    quotes = Calculation.objects.filter(id__gt=after, id__lt=before, follow_up=None)
    chunk = quotes.order_by("id").values_list("id", "book", "total")
    with in_index_order(), connection.cursor() as cursor:
        cursor.execute(*chunk[:_CHUNK].query.sql_with_params())
        rows = cursor.fetchall()
    for pk, book, amount in rows:
        total = totals[book, day_of(pk if isinstance(pk, str) else pk.hex)]
        if amount is None:
            total.refused += 1
        else:
            total.rated += 1
            total.value += amount
    return len(rows), UUID(str(rows[-1][0])) if rows else after


def add_up_history(now: datetime) -> None:
    while True:
        totals: Totals = defaultdict(Total)
        after = _last_added()
        count, last = _add_up(totals, after, first_id(now - _SETTLED_AFTER))
        if not count:
            return
        with transaction.atomic():
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute("LOCK TABLE rating_dailytotal IN EXCLUSIVE MODE")
            if _last_added() != after:
                return  # Another worker has added this chunk.
            for (book, day), total in totals.items():
                row, _ = DailyTotal.objects.get_or_create(book_id=book, day=day, defaults={"last_calculation": last})
                row.rated += total.rated
                row.refused += total.refused
                row.value = str(int(row.value) + total.value)
                row.last_calculation = last
                row.save()


def daily_totals(since: date) -> tuple[Totals, bool]:
    """The totals, and whether they reach the latest calculation."""
    totals: Totals = defaultdict(Total)
    rows = list(DailyTotal.objects.filter(day__gte=since))
    for row in rows:
        totals[row.book_id, row.day] = Total(row.rated, row.refused, int(row.value))
    start = first_id(datetime.fromisoformat(f"{since}T00:00Z"))
    count, _ = _add_up(totals, max([start, *(row.last_calculation for row in rows)]), UUID(int=2**128 - 1))
    return totals, count < _CHUNK
