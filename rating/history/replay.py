"""Computing a stored calculation again, and telling whether it came out the same."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import Struct

from rating.books.cache import loaded_rates
from rating.books.models import Version
from rating.core.codec import decode, encode
from rating.core.problems import Problem
from rating.core.quotes import Facts, Request, Result
from rating.history.models import Calculation
from rating.kinds import KINDS, AnyKind, AnyOperation, Lookup

Outcome = Result | Problem


@dataclass(frozen=True)
class Replay:
    matches: bool
    outcome: Outcome
    request: Request | None = None  # If it was computed again.


class Stored(Struct, gc=False):
    """What a replay needs of a calculation. It is much quicker to make than the model."""

    kind: str
    follow_up: str | None
    book_id: int
    version_id: int | None
    reference: str | None
    request: str
    facts: str
    result: str
    total: int | None

    @property
    def operation(self) -> AnyOperation:
        return KINDS[self.kind].operations[self.follow_up]


def attempt(kind: AnyKind, rates: Any, request: Request, time: Facts, lookup: Lookup) -> Outcome:
    """A quote with its facts looked up afresh, which is not stored."""
    try:
        return kind.calculate(rates, request, kind.look_up(rates, request, time, lookup))
    except Problem as problem:
        return problem.with_traceback(None)


def stored_request(calculation: Calculation | Stored) -> tuple[Request, Facts]:
    operation = calculation.operation
    request = decode(calculation.request, operation.sent_type)
    if not calculation.version_id:
        return request, decode(calculation.facts, Facts)
    return request, operation.complete_facts(request, decode(calculation.facts, operation.facts_type))


def stored_outcome(calculation: Calculation) -> Outcome:
    if calculation.total is None:
        return stored_problem(calculation)
    return decode(calculation.result, calculation.operation.result_type)


def replay(calculation: Calculation | Stored, version: Version | None) -> Replay:
    """`version` is the calculation's own, which the caller may have at hand."""
    if version is None:
        # No version was in force, so there is nothing to compute again.
        return Replay(True, stored_problem(calculation))
    rates, (request, facts) = loaded_rates(version), stored_request(calculation)
    try:
        outcome: Outcome = calculation.operation.calculate(rates, request, facts)
    except Problem as problem:
        outcome = problem.with_traceback(None)
    total, body = (None, outcome.as_json()) if isinstance(outcome, Problem) else (outcome.total, outcome)
    text = encode(body).decode()
    wording = KINDS[calculation.kind].wording
    same = text == calculation.result or _agrees(json.loads(calculation.result), json.loads(text), wording)
    return Replay(same and total == calculation.total, outcome, request)


def _agrees(stored: Any, again: Any, wording: Collection[str]) -> bool:
    """Over the fields that were stored, but for those that are only words: a later release may add or reword."""
    if isinstance(stored, dict) and isinstance(again, dict):
        compared = (name for name in stored if name not in wording)
        return all(name in again and _agrees(stored[name], again[name], wording) for name in compared)
    if isinstance(stored, list) and isinstance(again, list):
        return len(stored) == len(again) and all(map(partial(_agrees, wording=wording), stored, again))
    return bool(stored == again)


def stored_problem(calculation: Calculation | Stored) -> Problem:
    body = json.loads(calculation.result)
    status, code = body.pop("status"), body.pop("code")
    problem = Problem(**body)
    problem.status, problem.code = status, code
    return problem
