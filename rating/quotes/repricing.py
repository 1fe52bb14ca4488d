"""A stored request as if it were made on another day."""

from datetime import date, datetime, timedelta
from typing import Any

from rating.books.cache import loaded_rates
from rating.books.models import Version
from rating.books.timeline import Timeline
from rating.core.quotes import Request, time_facts
from rating.history.models import Calculation
from rating.history.replay import Outcome, attempt, stored_request
from rating.kinds import KINDS, AnyKind, Lookup


def move(kind: AnyKind, rates: Any, request: Request, made_on: date, to: date) -> Request:
    """The request as if made on another day. Its other dates move by whole weeks, and so keep their weekdays."""
    # Rounded up, so that no trip comes to depart before it is sold.
    moved: Request = kind.shift(rates, request, timedelta(weeks=-((made_on - to).days // 7)))
    return moved


def price_today(calculation: Calculation, now: datetime) -> tuple[Version, Request, Outcome]:
    book, kind = calculation.book, KINDS[calculation.kind]
    version, today = Timeline.of(book).require(now), time_facts(None, book.zone, now)
    request, facts = stored_request(calculation)
    rates = loaded_rates(version)
    request = move(kind, rates, request, facts.day, today.day)
    return version, request, attempt(kind, rates, request, today, Lookup(book.pk, now))
