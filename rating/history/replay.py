"""Rating without storing: a stored calculation again, or any request on a chosen version."""

import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from rating.books.loading import tables_of
from rating.books.models import Version
from rating.books.timeline import Timeline
from rating.decoding import decode, encode
from rating.history.models import Calculation
from rating.kinds import KINDS, AnyKind, Lookup
from rating.problems import Problem
from rating.quotes import Facts, Request, Result

Outcome = Result | Problem


@dataclass(frozen=True)
class Replay:
    matches: bool
    outcome: Outcome


def attempt(kind: AnyKind, tables: Any, request: Request, facts: Facts, lookup: Lookup | None = None) -> Outcome:
    """With a lookup, `facts` is only the time and the rest is looked up afresh."""
    try:
        return kind.calculate(tables, request, kind.look_up(tables, request, facts, lookup) if lookup else facts)
    except Problem as problem:
        return problem.with_traceback(None)


def stored_request(calculation: Calculation) -> tuple[Request, Facts]:
    kind = KINDS[calculation.kind]
    facts_type = kind.facts_type if calculation.version_id else Facts
    return decode(calculation.request, kind.request_type), decode(calculation.facts, facts_type)


def replay(calculation: Calculation, version: Version | None) -> Replay:
    """`version` is the calculation's own, which the caller may have at hand."""
    if version is None:
        # No version was in force, so there is nothing to compute again.
        return Replay(True, stored_problem(calculation))
    outcome = attempt(KINDS[calculation.kind], tables_of(version), *stored_request(calculation))
    total, body = (None, outcome.as_json()) if isinstance(outcome, Problem) else (outcome.total, outcome)
    text = encode(body).decode()
    same = text == calculation.result or json.loads(text) == json.loads(calculation.result)
    return Replay(same and total == calculation.total, outcome)


def stored_problem(calculation: Calculation) -> Problem:
    body = json.loads(calculation.result)
    status, code = body.pop("status"), body.pop("code")
    problem = Problem(**body)
    problem.status, problem.code = status, code
    return problem


def move(kind: AnyKind, request: Request, time: Facts, to: date, zone: ZoneInfo) -> tuple[Request, Facts]:
    """The request as if made on another day. Its other dates move by whole weeks, and so keep their weekdays."""
    days = (to - time.day).days
    at = datetime.combine(to, time.at.astimezone(zone).time(), zone)
    # Rounded up, so that no trip comes to depart before it is sold.
    return kind.shift(request, timedelta(weeks=-(-days // 7))), Facts(at=at, day=to, bare_date=True)


def price_today(calculation: Calculation, now: datetime) -> tuple[Version, Request, Outcome]:
    book, kind = calculation.book, KINDS[calculation.kind]
    version = Timeline.of(book).require(now)
    request, time = move(kind, *stored_request(calculation), now.astimezone(book.zone).date(), book.zone)
    return version, request, attempt(kind, tables_of(version), request, time, Lookup(book.pk, now))
