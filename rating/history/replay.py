"""Rating without storing: a stored calculation again, or any request on a chosen version."""

import json
from dataclasses import dataclass
from typing import Any

from rating.books.cache import loaded_rates
from rating.books.models import Version
from rating.core.codec import decode, encode
from rating.core.problems import Problem
from rating.core.quotes import Facts, Request, Result
from rating.history.models import Calculation
from rating.kinds import KINDS, AnyKind, Lookup

Outcome = Result | Problem


@dataclass(frozen=True)
class Replay:
    matches: bool
    outcome: Outcome


def attempt(kind: AnyKind, rates: Any, request: Request, facts: Facts, lookup: Lookup | None = None) -> Outcome:
    """With a lookup, `facts` is only the time and the rest is looked up afresh."""
    try:
        return kind.calculate(rates, request, kind.look_up(rates, request, facts, lookup) if lookup else facts)
    except Problem as problem:
        return problem.with_traceback(None)


def stored_request(calculation: Calculation) -> tuple[Request, Facts]:
    kind = KINDS[calculation.kind]
    request = decode(calculation.request, kind.request_type)
    if not calculation.version_id:
        return request, decode(calculation.facts, Facts)
    return request, kind.complete_facts(request, decode(calculation.facts, kind.facts_type))


def replay(calculation: Calculation, version: Version | None) -> Replay:
    """`version` is the calculation's own, which the caller may have at hand."""
    if version is None:
        # No version was in force, so there is nothing to compute again.
        return Replay(True, stored_problem(calculation))
    outcome = attempt(KINDS[calculation.kind], loaded_rates(version), *stored_request(calculation))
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
