"""Reading a stored calculation back."""

import json

from msgspec import Struct

from rating.core.codec import decode
from rating.core.problems import Problem
from rating.core.quotes import Facts, Outcome, Request
from rating.history.models import Calculation
from rating.kinds import KINDS, AnyOperation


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


def stored_problem(calculation: Calculation | Stored) -> Problem:
    body = json.loads(calculation.result)
    status = body.pop("status")
    code = body.pop("code")
    problem = Problem(**body)
    problem.status, problem.code = status, code
    return problem
