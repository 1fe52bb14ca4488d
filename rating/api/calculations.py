from datetime import datetime
from types import GenericAlias
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import HttpResponse
from msgspec import Meta, Raw, Struct, defstruct
from rest_framework.request import Request

from rating.access.keys import KeyLimits
from rating.api.base import ApiView, reply
from rating.api.schema import ProblemDetails, any_of, documented
from rating.core.callers import Caller, Scope
from rating.core.codec import decode, encode
from rating.core.problems import InvalidRequest, NotFound, Problem
from rating.core.quotes import Facts
from rating.core.times import parse_when
from rating.history.models import Calculation
from rating.history.search import Search
from rating.kinds import KINDS
from rating.pricing.replay import replay

_Period = Annotated[str, Meta(description="A date or timestamp, included. Read in the book's zone, else in UTC.")]


class Filters(Struct, forbid_unknown_fields=True):
    kind: str = ""
    book: str = ""
    version: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    reference: str | None = None
    since: _Period = ""
    until: _Period = ""
    outcome: Literal["rated", "refused"] | None = None
    cursor: UUID | None = None
    page_size: Annotated[int, Meta(ge=1, le=1000)] = 100


class StoredCalculation(Struct, kw_only=True):
    """It has a `result` or, if it was refused, an `error`."""

    id: UUID
    kind: str
    book: str
    version: int | None
    currency: str | None
    created_at: datetime
    reference: str | None
    result: Any
    error: Any
    request: Any
    facts: Any
    caller: str
    release: str
    follow_up: Annotated[str | None, Meta(description="Null for a quote, else such as refund or change.")]

    @classmethod
    def of(cls, calculation: Calculation, reader: Caller) -> "StoredCalculation":
        outcome = Raw(calculation.result)
        refused = calculation.total is None
        return cls(
            id=calculation.pk,
            kind=calculation.kind,
            book=calculation.book.code,
            version=calculation.version.number if calculation.version else None,
            currency=calculation.book.currency or None,
            created_at=calculation.created_at,
            reference=calculation.reference,
            result=None if refused else outcome,
            error=outcome if refused else None,
            request=Raw(calculation.request),
            facts=_readable_facts(calculation, reader),
            caller=calculation.caller,
            release=calculation.release,
            follow_up=calculation.follow_up,
        )


def _readable_facts(calculation: Calculation, reader: Caller) -> Raw:
    private = KINDS[calculation.kind].part(KeyLimits).private_facts
    if not private or reader.has(Scope.HISTORY, Scope.LEDGER):
        return Raw(calculation.facts)
    facts = decode(calculation.facts, dict[str, Raw])
    return Raw(encode({name: fact for name, fact in facts.items() if name not in private}))


class CalculationPage(Struct):
    results: list[StoredCalculation]
    next: str | None


class Replayed(Struct):
    matches: bool
    result: Any
    error: Any


def _stored_shape(_: None) -> Any:
    """For the schema: `kind` and `follow_up` tell which types the request, its facts and its result have."""
    return any_of(
        *(
            defstruct(
                f"Stored{kind.label}{'' if operation is kind else operation.label}Calculation",
                [
                    ("kind", Literal[kind.name]),
                    ("follow_up", None if operation is kind else Literal[operation.name]),
                    ("request", operation.sent_type),
                    # A refusal may come before anything is looked up.
                    ("facts", any_of(operation.facts_type, Facts)),
                    ("result", operation.result_type | None),
                    ("error", ProblemDetails | None),
                ],
                bases=(StoredCalculation,),
                kw_only=True,
            )
            for kind in KINDS.values()
            for operation in (kind, *kind.follow_ups)
        )
    )


def _page_shape(_: None) -> Any:
    return defstruct(
        "CalculationPage", [("results", GenericAlias(list, _stored_shape(None)))], bases=(CalculationPage,)
    )


def _replayed_shape(_: None) -> Any:
    results = [operation.result_type for kind in KINDS.values() for operation in (kind, *kind.follow_ups)]
    fields = [("result", any_of(*results, None)), ("error", ProblemDetails | None)]
    return defstruct("Replayed", fields, bases=(Replayed,))


class _HistoryView(ApiView):
    scopes = (Scope.QUOTE, Scope.HISTORY)

    def calculation(self, pk: UUID) -> Calculation:
        for calculation in Search(viewer=self.caller).results().select_related("book", "version__book").filter(pk=pk):
            return calculation
        raise NotFound(f"This key sees no calculation {pk}.")


class CalculationsView(_HistoryView):
    @documented("List calculations, newest first", {200: _page_shape}, query=Filters)
    def get(self, request: Request) -> HttpResponse:
        """Lists calculations. A key without the history scope sees only its own."""
        filters = self.query(Filters)
        if filters.kind and filters.kind not in KINDS:
            raise InvalidRequest.of("kind", f"The kinds are {', '.join(KINDS)}.")
        search = Search(
            viewer=self.caller,
            kind=filters.kind,
            book=filters.book,
            version=filters.version,
            reference=filters.reference,
            since=parse_when(filters.since, "since") if filters.since else None,
            until=parse_when(filters.until, "until") if filters.until else None,
            outcome=filters.outcome,
        )
        found, cursor = search.page(filters.page_size, filters.cursor)
        following = self.page_at(cursor) if cursor else None
        return reply(CalculationPage([StoredCalculation.of(one, self.caller) for one in found], following))


class CalculationView(_HistoryView):
    @documented("Read one calculation", {200: _stored_shape})
    def get(self, request: Request, pk: UUID) -> HttpResponse:
        return reply(StoredCalculation.of(self.calculation(pk), self.caller))


class ReplayView(_HistoryView):
    @documented("Compute a calculation again", {200: _replayed_shape})
    def post(self, request: Request, pk: UUID) -> HttpResponse:
        """Calculates it again with its own version and facts, and stores nothing."""
        calculation = self.calculation(pk)
        again = replay(calculation, calculation.version)
        if isinstance(again.outcome, Problem):
            return reply(Replayed(again.matches, None, again.outcome.as_json()))
        return reply(Replayed(again.matches, again.outcome, None))
