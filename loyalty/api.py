"""The ledger's endpoints. Quotes, books and history are the shared ones."""

from datetime import date, datetime
from typing import Any

import msgspec
from django.http import HttpResponse
from django.urls import path, register_converter
from django.urls.converters import PathConverter
from django.utils import timezone
from rest_framework.request import Request

from loyalty.ledger import calls
from loyalty.ledger.balances import find_member, member_after, member_at
from loyalty.ledger.liability import roll_forward
from loyalty.ledger.periods import Period, day_in
from loyalty.ledger.service import Ledger
from loyalty.ledger.statements import statement
from loyalty.models import Entry
from rating.api.base import ApiView, reply
from rating.api.quotes import quote_shape
from rating.api.schema import documented
from rating.books.timeline import Timeline
from rating.core.callers import Scope
from rating.core.codec import decode
from rating.core.quotes import When
from rating.core.times import end_of, parse_when
from rating.kinds import KINDS
from rating.quotes.service import Quote

LOYALTY = KINDS["loyalty"]


class LoyaltyReceipt(msgspec.Struct, kw_only=True):
    """`points` is the signed change, and `member` is as it stood just after the entry."""

    points: int
    member: calls.LoyaltyMember
    posted_at: datetime


class LoyaltyOrderReceipt(LoyaltyReceipt, kw_only=True):
    calculation: quote_shape(LOYALTY)  # type: ignore[valid-type]


class MemberQuery(msgspec.Struct, forbid_unknown_fields=True):
    at: When | None = None


class PeriodQuery(msgspec.Struct, forbid_unknown_fields=True):
    first: date | None = msgspec.field(default=None, name="from")
    last: date | None = msgspec.field(default=None, name="to")


class LedgerView(ApiView):
    scopes = (Scope.LEDGER,)
    kind = LOYALTY

    def timeline(self, code: str) -> Timeline:
        return self.rater().timeline(code)

    def period(self, timeline: Timeline) -> Period:
        query = self.query(PeriodQuery)
        return Period.of(query.first, query.last, day_in(timeline.book, timezone.now()))


def posting_view(summary: str, call_type: type[calls.Call], receipt_type: type[LoyaltyReceipt] = LoyaltyReceipt) -> Any:
    class PostingView(LedgerView):
        @documented(summary, {201: receipt_type, 200: receipt_type}, body=call_type)
        def post(self, request: Request) -> HttpResponse:
            """Sent again with the same id and content, it answers 200 with the first reply and changes nothing."""
            call = decode(self.body(), call_type)
            posted = Ledger(self.caller, cache_token=request.auth).post(call)
            return reply(_receipt(posted.entry), 200 if posted.repeated else 201)

    return PostingView.as_view()


def _receipt(entry: Entry) -> LoyaltyReceipt:
    """Made from what is on record, so that a repeat gets the same."""
    fields: dict[str, Any] = {"points": entry.points, "member": member_after(entry), "posted_at": entry.posted_at}
    if entry.kind != Entry.Kind.ORDER:
        return LoyaltyReceipt(**fields)
    stored, book = entry.calculation, entry.book
    assert stored
    assert entry.version
    result = msgspec.Raw(stored.result)
    number = entry.version.number
    quote = Quote(
        str(stored.pk), book.kind, book.code, number, book.currency, stored.created_at, stored.reference, result
    )
    return LoyaltyOrderReceipt(**fields, calculation=quote)


class MemberView(LedgerView):
    @documented("A member's tier and balance", {200: calls.LoyaltyMember}, query=MemberQuery)
    def get(self, request: Request, code: str, member: str) -> HttpResponse:
        """At any time, by default now. A bare date is the end of that day."""
        timeline, when = self.timeline(code), self.query(MemberQuery).at
        at = end_of(parse_when(when, "at"), timeline.book.zone) if when else timezone.now()
        return reply(member_at(timeline, find_member(timeline.book, member), at))


class StatementView(LedgerView):
    @documented("A member's statement", {200: calls.LoyaltyStatement}, query=PeriodQuery)
    def get(self, request: Request, code: str, member: str) -> HttpResponse:
        """By the day of posting, by default from the beginning to today."""
        timeline = self.timeline(code)
        return reply(statement(timeline.book, find_member(timeline.book, member), self.period(timeline)))


class LiabilityView(LedgerView):
    @documented("The programme's liability", {200: calls.LoyaltyLiability}, query=PeriodQuery)
    def get(self, request: Request, code: str) -> HttpResponse:
        """Pending points are included, and `redeemed` is net of cancellations."""
        timeline = self.timeline(code)
        return reply(roll_forward(timeline, [self.period(timeline)])[0])


class _MemberConverter(PathConverter):
    """An id can hold any character: a shop's may well be a URL."""

    regex = r"[\s\S]+"


register_converter(_MemberConverter, "member")

urlpatterns = [
    path("orders/", posting_view("Rate an order and credit its points", calls.LoyaltyOrder, LoyaltyOrderReceipt)),
    path("refunds/", posting_view("Take back what the refunded part of an order earned", calls.LoyaltyRefund)),
    path("redemptions/", posting_view("Spend points", calls.LoyaltyRedemption)),
    path("cancellations/", posting_view("Give a redemption's points back", calls.LoyaltyCancellation)),
    path("adjustments/", posting_view("Add or take points, with a reason", calls.LoyaltyAdjustment)),
    path("books/<slug:code>/members/<member:member>/statement/", StatementView.as_view()),
    path("books/<slug:code>/members/<member:member>/", MemberView.as_view()),
    path("books/<slug:code>/liability/", LiabilityView.as_view()),
]
