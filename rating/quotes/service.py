"""Quotes: what a Pricer gives, within the limits of the caller and recorded in the history."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated, Any

import msgspec
from django.utils import timezone
from msgspec.structs import asdict

from rating.access.keys import KeyLimits
from rating.bills.causes import Inquiry, explain
from rating.books.models import Book
from rating.books.timeline import cache_timelines, cached_timeline, current_cache_token
from rating.core.callers import Caller, Scope
from rating.core.codec import Json, decode, encode
from rating.core.problems import Forbidden, NotFound, Problem, Refusal, attempt
from rating.core.quotes import Request, Result, Status, Tolerance
from rating.history.recorder import Recorder
from rating.history.search import Search
from rating.kinds import AnyFollowUp, AnyKind
from rating.pricing.pricer import Priced, Pricer, When

_NEAR_NOW = timedelta(days=1)
_UNREAD: Any = object()


class Quote(msgspec.Struct, gc=False):
    """A rated request, as the API sends it."""

    id: str
    kind: str
    book: str
    version: int | None
    currency: str
    created_at: datetime
    reference: str | None
    result: Any


class CheckedQuote(Quote, gc=False):
    """The reply to a request that carries `billed`."""

    status: Annotated[Status, msgspec.Meta(description="With `billed`: right, over or under.")]
    difference: Annotated[int, msgspec.Meta(description="With `billed`: that less the total.")]
    cause: Annotated[str | None, msgspec.Meta(description="The code of a mistake that gives `billed` exactly.")] = None
    explanation: Annotated[str | None, msgspec.Meta(description="The cause, in words.")] = None


class Rater:
    """Rates requests for one caller at one moment. Nothing may be sent on before `store` has committed it."""

    tolerance = Tolerance()  # For a bill that names none.

    def __init__(
        self, kind: AnyKind, caller: Caller, *, cache_token: str | None = _UNREAD, now: datetime | None = None
    ) -> None:
        self.kind = kind
        self.caller = caller
        self.now = now or timezone.now()
        self.history = Recorder(caller.name, self.now)
        self._cache_token = current_cache_token() if cache_token is _UNREAD else cache_token
        self._limits = kind.part(KeyLimits)
        self._only_near_now = self._limits.guards_other_dates and not caller.has(Scope.HISTORY, Scope.RATES)
        self._pricers: dict[str, Pricer] = {}

    def pricer_of(self, code: str) -> Pricer:
        """Refuses a book that the caller may not use."""
        if code not in self._pricers:
            self.caller.require_book(self.kind.name, code.strip().lower())
            timeline = cached_timeline(self.kind, code, self._cache_token)
            self._pricers[code] = Pricer(timeline, When.AS_MADE, self.now)
        return self._pricers[code]

    def pricer_for(self, request: Request) -> Pricer:
        """Returns the Pricer for a request's book. Refuses a book, date or customer that the caller may not use."""
        pricer = self.pricer_of(request.book)
        if self._only_near_now and abs(pricer.time_of(request.at).at - self.now) > _NEAR_NOW:
            raise Forbidden("A quote for more than a day from now needs a key with the history or rates scope.")
        if customers := self.caller.customers:
            if self._limits.customer_of(request) not in ("", *customers):
                raise Forbidden(f"This key is limited to these customers: {', '.join(sorted(customers))}.")
            if barred := self._limits.barred_fields(request):
                raise Forbidden(f"A key that is limited to customers cannot send {' or '.join(barred)}.")
        return pricer

    def expect(self, codes: Iterable[str]) -> None:
        """Loads the timelines of many books together, which saves queries for each of them."""
        cache_timelines(self.kind, codes, self._cache_token)

    def quote(self, body: Json, as_json: bool = False) -> Quote:
        """Raises a Problem. A Refusal is kept for `store` like a result, and names its `calculation`.

        For a quote that is only sent on, `as_json` gives the result as it is stored, so that it is encoded once.
        """
        request: Any = decode(body, self.kind.sent_type)
        if request.billed is None:
            return self.rate(request, body, as_json=as_json)
        tolerance = self.tolerance if request.tolerance is None else Tolerance.sent(request.tolerance)
        return self.rate(request, body, bill=(request.billed, tolerance), as_json=as_json)

    def quote_each(self, bodies: Iterable[Json], *, as_json: bool = False) -> list[Quote | Problem]:
        return [attempt(self.quote, body, as_json) for body in bodies]

    def rate(
        self,
        request: Request,
        body: Json,
        *,
        asked_for: str = "",
        bill: tuple[int, Tolerance] | None = None,
        as_json: bool = False,
    ) -> Quote:
        """Rates a request that is already decoded. `asked_for` names a customer who is quoted general rates."""
        pricer = self.pricer_for(request)
        priced = pricer.price(request)
        customer = asked_for or self._limits.customer_of(request)
        quote = self._record(pricer.book, priced, body, customer, as_json=as_json)
        return quote if bill is None else self._check_bill(quote, pricer, priced, *bill)

    def follow_up(self, operation: AnyFollowUp, body: Json) -> Quote:
        """Rates a request about a stored calculation, such as its refund."""
        request = decode(body, operation.request_type)
        pricer = self.pricer_of(request.book)
        if request.at is not None and not self.caller.has(Scope.HISTORY, Scope.RATES):
            raise Forbidden(f"A {operation.name} with `at` needs a key with the history or rates scope.")
        visible = Search(viewer=self.caller).results().select_related("version__book")
        stored = visible.filter(pk=request.calculation, book=pricer.book).first()
        if stored is None:
            raise NotFound(f"This key sees no calculation {request.calculation} in the book '{pricer.book.code}'.")
        priced = pricer.follow_up(operation, request, stored)
        return self._record(pricer.book, priced, body, stored.customer, operation.name)

    def store(self) -> None:
        """Commit what was rated so far, or add it to the caller's transaction."""
        self.history.commit()

    def _record(
        self,
        book: Book,
        priced: Priced[Result],
        body: Json,
        customer: str,
        follow_up: str | None = None,
        as_json: bool = False,
    ) -> Quote:
        """A result and a Refusal go into the history. Any other Problem is a fault of the request, and does not."""
        version = priced.version
        request = priced.request
        facts = priced.facts
        outcome = priced.outcome
        if isinstance(outcome, Refusal):
            refusal = encode(outcome.as_json())
            pk = self.history.add(book, version, customer, request, body, facts, refusal, None, follow_up)
            outcome.extra["calculation"] = pk
        if isinstance(outcome, Problem):
            raise outcome
        assert version
        result = encode(outcome)
        pk = self.history.add(book, version, customer, request, body, facts, result, outcome.total, follow_up)
        given = msgspec.Raw(result) if as_json else outcome
        return Quote(pk, book.kind, book.code, version.number, book.currency, self.now, request.reference, given)

    def _check_bill(
        self, quote: Quote, pricer: Pricer, priced: Priced[Result], billed: int, tolerance: Tolerance
    ) -> CheckedQuote:
        assert priced.version
        right = priced.rated()
        status = tolerance.judge(billed, right.result.total)
        checked = CheckedQuote(**asdict(quote), status=status, difference=billed - right.result.total)
        if status is not Status.RIGHT:
            # Whoever may not ask about other dates may not learn their prices by trying bills either.
            causes = Inquiry(pricer, priced.version, right, tries_versions=not self._only_near_now).causes(billed)
            checked.cause = causes[0].mistake.code if causes else None
            checked.explanation = explain(causes)
        return checked


def outcome_json(outcome: Quote | Problem) -> Any:
    return {"error": outcome.as_json()} if isinstance(outcome, Problem) else outcome
