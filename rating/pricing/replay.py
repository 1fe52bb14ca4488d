"""Pricing a stored calculation again with its own version and facts, and telling whether it came out the same."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from rating.books.cache import loaded_rates
from rating.books.models import Version
from rating.core.codec import encode
from rating.core.problems import Problem, attempt
from rating.core.quotes import Outcome, Request
from rating.history.models import Calculation
from rating.history.stored import Stored, stored_problem, stored_request
from rating.kinds import KINDS


@dataclass(frozen=True)
class Replay:
    matches: bool
    outcome: Outcome
    request: Request | None = None  # If it was computed again.


def replay(calculation: Calculation | Stored, version: Version | None) -> Replay:
    """Calculates it again. `version` is the calculation's own, which the caller may already have loaded."""
    if version is None:
        # No version was in force, so there is nothing to compute again.
        return Replay(True, stored_problem(calculation))
    rates = loaded_rates(version)
    request, facts = stored_request(calculation)
    outcome = attempt(calculation.operation.calculate, rates, request, facts)
    total, body = (None, outcome.as_json()) if isinstance(outcome, Problem) else (outcome.total, outcome)
    text = encode(body).decode()
    wording = KINDS[calculation.kind].wording
    same = text == calculation.result or _agrees(json.loads(calculation.result), json.loads(text), wording)
    return Replay(same and total == calculation.total, outcome, request)


def _agrees(stored: Any, again: Any, wording: Collection[str]) -> bool:
    """Compares the stored fields, except for wording, since a later release may add fields or reword them."""
    if isinstance(stored, dict) and isinstance(again, dict):
        compared = (name for name in stored if name not in wording)
        return all(name in again and _agrees(stored[name], again[name], wording) for name in compared)
    if isinstance(stored, list) and isinstance(again, list):
        return len(stored) == len(again) and all(map(partial(_agrees, wording=wording), stored, again))
    return bool(stored == again)
