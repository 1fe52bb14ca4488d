"""Periods of days, and closing them."""

from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Max

from loyalty.ledger.sql import closed_through, writing
from loyalty.models import Closing, LedgerAction
from rating.audit.log import log_change
from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.problems import InvalidRequest
from rating.core.times import FIRST_YEAR, LAST_YEAR, format_day

# Earlier than any entry's day, in any zone.
BEGINNING = date(FIRST_YEAR - 1, 1, 1)


@dataclass(frozen=True)
class Period:
    """The days from `first` through `last`, both included."""

    first: date
    last: date
    to_date: bool = False  # It ends with the present, and so holds the entries that were dated ahead.

    @classmethod
    def of(cls, first: date | None, last: date | None, today: date) -> "Period":
        """By default, from the beginning to today."""
        for field, day in (("from", first), ("to", last)):
            if day and not FIRST_YEAR <= day.year <= LAST_YEAR:
                raise InvalidRequest.of(field, f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")
        if first and last and last < first:
            raise InvalidRequest.of("to", f"{format_day(last)} is before the first day, {format_day(first)}.")
        return cls(first or BEGINNING, last or max(today, first or today), not last and (first or today) <= today)


def day_in(book: Book, at: datetime) -> date:
    return at.astimezone(book.zone).date()


def close_period(book: Book, through: date, *, by: Caller, now: datetime) -> None:
    """Closes the ledger through that day, for good. It waits for postings under way, so none lands there later."""
    if not through.year >= FIRST_YEAR or through >= day_in(book, now):
        raise InvalidRequest.of("through", f"Only a day that is over in {book.zone}, from {FIRST_YEAR}, can be closed.")
    with writing(book.pk, alone=True):
        before = closed_through(book.pk)
        if before and through <= before:
            raise InvalidRequest.of("through", f"The programme is already closed through {format_day(before)}.")
        last_version = book.versions.aggregate(last=Max("number"))["last"]
        if last_version is None:
            raise InvalidRequest("The programme has no published version, so it has nothing to close.")
        Closing.objects.create(book=book, through=through, last_version=last_version, caller=by.name, created_at=now)
        log_change(
            by,
            LedgerAction.PERIOD_CLOSED,
            book=book,
            subject=format_day(through),
            before={"closed through": str(before or "nothing")},
            after={"closed through": str(through)},
        )
