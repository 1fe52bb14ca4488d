"""The way of every quote: bytes, typed request, version in force, calculator, history."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any

import msgspec
from django.utils import timezone

from rating.books.cache import loaded_rates
from rating.books.models import Version
from rating.books.timeline import Timeline, cache_timelines, cached_timeline, current_cache_token
from rating.core.bills import Status, Tolerance
from rating.core.callers import Caller, Scope
from rating.core.codec import Json, decode, encode
from rating.core.problems import Forbidden, InvalidRequest, NotFound, Problem, Refusal
from rating.core.quotes import Facts, FollowUpRequest, Request, time_facts
from rating.history.models import Calculation
from rating.history.recorder import Recorder
from rating.history.replay import stored_request
from rating.history.search import Search
from rating.kinds import AnyFollowUp, AnyKind, Lookup, Original, Rated
from rating.quotes.bills.causes import Inquiry, explain

_NEAR_NOW = timedelta(days=1)
_MOST_MOMENTS = 4_000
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


class _Moment(msgspec.Struct, gc=False):
    """What all requests with one `book` and `at` have in common."""

    timeline: Timeline
    time: Facts
    lookup: Lookup
    version: Version | None


class Rater:
    """Rates requests for one caller at one moment. Nothing may be sent on before `store` has committed it."""

    tolerance = Tolerance()  # For a bill that names none.

    def __init__(
        self, kind: AnyKind, caller: Caller, *, cache_token: str | None = _UNREAD, now: datetime | None = None
    ) -> None:
        self.kind, self.caller, self.now = kind, caller, now or timezone.now()
        self._stamp = current_cache_token() if cache_token is _UNREAD else cache_token
        self._history = Recorder(caller.name, self.now)
        self._books: dict[str, tuple[Timeline, Lookup]] = {}
        self._moments: dict[tuple[str, str | None], _Moment] = {}
        self._rates: dict[int, Any] = {}
        self._only_near_now = kind.guards_other_dates and not caller.has(Scope.HISTORY, Scope.RATES)

    def timeline(self, code: str) -> Timeline:
        return self._book(code)[0]

    def _book(self, code: str) -> tuple[Timeline, Lookup]:
        if (known := self._books.get(code)) is None:
            self.caller.require_book(self.kind.name, code.strip().lower())
            timeline = cached_timeline(self.kind, code, self._stamp)
            known = self._books[code] = timeline, Lookup(timeline.book.pk, self.now)
        return known

    def resolve(self, request: Request) -> tuple[Timeline, Facts, Lookup]:
        """The request's book and time, if the caller may ask about them."""
        moment = self._moment_of(request)
        return moment.timeline, moment.time, moment.lookup

    def _moment_of(self, request: Request) -> _Moment:
        moment = self._moments.get((request.book, request.at)) or self._new_moment(request.book, request.at)
        if customers := self.caller.customers:
            if self.kind.customer_of(request) not in ("", *customers):
                raise Forbidden(f"This key is limited to these customers: {', '.join(sorted(customers))}.")
            if barred := self.kind.fields_barred_to_customers(request):
                raise Forbidden(f"A key that is limited to customers cannot send {' or '.join(barred)}.")
        return moment

    def _new_moment(self, code: str, at: str | None) -> _Moment:
        timeline, lookup = self._book(code)
        time = time_facts(at, timeline.book.zone, self.now)
        if self._only_near_now and abs(time.at - self.now) > _NEAR_NOW:
            raise Forbidden("A quote for more than a day from now needs a key with the history or rates scope.")
        if len(self._moments) >= _MOST_MOMENTS:
            self._moments.clear()
        moment = self._moments[code, at] = _Moment(timeline, time, lookup, timeline.in_force(time.at))
        return moment

    def rates(self, version: Version) -> Any:
        if (rates := self._rates.get(version.id)) is None:
            rates = self._rates[version.id] = loaded_rates(version)
        return rates

    def quote(self, body: Json, as_json: bool = False) -> Quote:
        """Raises a Problem. A Refusal is kept for `store` like a result, and names its `calculation`.

        For a quote that is only sent on, `as_json` gives the result as it is stored, so that it is encoded once.
        """
        request: Any = decode(body, self.kind.sent_type)
        if request.billed is None:
            return self.rate(request, body, as_json=as_json)
        tolerance = self.tolerance if request.tolerance is None else Tolerance.sent(request.tolerance)
        return self.rate(request, body, bill=(request.billed, tolerance), as_json=as_json)

    def rate(
        self,
        request: Request,
        body: Json,
        *,
        asked_for: str = "",
        bill: tuple[int, Tolerance] | None = None,
        as_json: bool = False,
    ) -> Quote:
        """For a request that is already decoded from `body`. One at general rates may be `asked_for` a customer."""
        moment = self._moment_of(request)
        timeline, facts, lookup, version = moment.timeline, moment.time, moment.lookup, moment.version
        kind, book = self.kind, timeline.book
        customer = asked_for or kind.customer_of(request)
        try:
            version = version or timeline.require(facts.at)
            rates = self.rates(version)
            facts = kind.look_up(rates, request, facts, lookup)
            result = kind.calculate(rates, request, facts)
        except Refusal as refusal:
            refusal.extra["calculation"] = self._history.add(
                book, version, customer, request, body, facts, encode(refusal.as_json()), None
            )
            raise
        pk = self._history.add(book, version, customer, request, body, facts, encoded := encode(result), result.total)
        given = msgspec.Raw(encoded) if as_json else result
        quote = Quote(pk, kind.name, book.code, version.number, book.currency, self.now, request.reference, given)
        if bill is None:
            return quote
        # Whoever may not ask about other dates may not learn their prices by trying bills either.
        right = Rated(rates, request, facts, result)
        inquiry = Inquiry(timeline, version, right, lookup, self.rates, not self._only_near_now)
        return _checked(quote, result.total, *bill, inquiry)

    def follow_up(self, operation: AnyFollowUp, body: Json) -> Quote:
        """As `quote`, for a request about a stored calculation."""
        request = decode(body, operation.request_type)
        timeline = self.timeline(request.book)
        if request.at is not None and not self.caller.has(Scope.HISTORY, Scope.RATES):
            raise Forbidden(f"A {operation.name} with `at` needs a key with the history or rates scope.")
        book, facts = timeline.book, time_facts(request.at, timeline.book.zone, self.now)
        original = self.original(stored := self._named_in(request, timeline))
        record, customer = partial(self._history.add, follow_up=operation.name), stored.customer
        version = None if operation.is_priced_anew(request, original) else stored.version
        try:
            version = version or timeline.require(facts.at)
            rates = self.rates(version)
            facts = operation.look_up(rates, request, facts, original)
            result = operation.calculate(rates, request, facts)
        except Refusal as refusal:
            refusal.extra["calculation"] = record(
                book, version, customer, request, body, facts, encode(refusal.as_json()), None
            )
            raise
        pk = record(book, version, customer, request, body, facts, encode(result), result.total)
        return Quote(pk, book.kind, book.code, version.number, book.currency, self.now, request.reference, result)

    def _named_in(self, request: FollowUpRequest, timeline: Timeline) -> Calculation:
        visible = Search(viewer=self.caller).results().select_related("version__book")
        if not (stored := visible.filter(pk=request.calculation, book=timeline.book).first()):
            raise NotFound(f"This key sees no calculation {request.calculation} in the book '{timeline.book.code}'.")
        return stored

    def expect(self, codes: Iterable[str]) -> None:
        """Spares a caller who will ask about many books the queries for each."""
        cache_timelines(self.kind, codes, self._stamp)

    def original(self, stored: Calculation) -> Original:
        if stored.version is None or stored.total is None:
            raise InvalidRequest.of("calculation", "That request was refused, so nothing was sold.")
        result = decode(stored.result, stored.operation.result_type)
        return Original(*stored_request(stored), result, self.rates(stored.version))

    def quote_each(self, bodies: Iterable[Json], *, as_json: bool = False) -> list[Quote | Problem]:
        outcomes: list[Quote | Problem] = []
        for body in bodies:
            try:
                outcomes.append(self.quote(body, as_json))
            except Problem as problem:
                outcomes.append(problem.with_traceback(None))
        return outcomes

    def store(self) -> None:
        """Commit what was rated so far, or add it to the caller's transaction."""
        self._history.commit()


def _checked(quote: Quote, total: int, billed: int, tolerance: Tolerance, inquiry: Inquiry) -> CheckedQuote:
    checked = CheckedQuote(*msgspec.structs.astuple(quote), tolerance.judge(billed, total), billed - total)  # type: ignore[call-arg]
    if checked.status is not Status.RIGHT and (causes := inquiry.causes(billed)):
        checked.cause, checked.explanation = causes[0].mistake.code, explain(causes)
    return checked


def outcome_json(outcome: Quote | Problem) -> Any:
    return {"error": outcome.as_json()} if isinstance(outcome, Problem) else outcome
