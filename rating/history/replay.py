"""Rating without storing: a stored calculation again, or any request on a chosen version."""

import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from rating.books.loading import tables_of
from rating.books.models import Version
from rating.books.timeline import Timeline
from rating.decoding import decode, encode
from rating.history.models import Calculation
from rating.kinds import KINDS, AnyKind, Lookup
from rating.problems import Problem
from rating.quotes import Facts, Request, Result, time_facts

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


def move(kind: AnyKind, request: Request, made_on: date, to: date) -> Request:
    """The request as if made on another day. Its other dates move by whole weeks, and so keep their weekdays."""
    # Rounded up, so that no trip comes to depart before it is sold.
    moved: Request = kind.shift(request, timedelta(weeks=-((made_on - to).days // 7)))
    return moved


def price_today(calculation: Calculation, now: datetime) -> tuple[Version, Request, Outcome]:
    book, kind = calculation.book, KINDS[calculation.kind]
    version, today = Timeline.of(book).require(now), time_facts(None, book.zone, now)
    request, facts = stored_request(calculation)
    request = move(kind, request, facts.day, today.day)
    return version, request, attempt(kind, tables_of(version), request, today, Lookup(book.pk, now))
