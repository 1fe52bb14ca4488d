"""Reading one member: the balance, the statement and the rewards."""

from datetime import date

import msgspec
from django.http import HttpResponse
from django.utils import timezone
from rest_framework.request import Request

from loyalty.api.base import LedgerView
from loyalty.ledger import calls, sql
from loyalty.ledger.balances import find_member, member_at
from loyalty.ledger.clock import present_of
from loyalty.ledger.listings import LoyaltyReward, rewards_for
from loyalty.ledger.periods import Period, day_in
from loyalty.ledger.statements import statement
from loyalty.models import Member
from rating.api.base import reply
from rating.api.schema import documented
from rating.books.timeline import Timeline
from rating.core.quotes import DateOrTime
from rating.core.times import end_of, parse_when

# A path with this in place of the member's id takes the id from the query string.
_IN_QUERY = "-"


class _OfMember(msgspec.Struct, forbid_unknown_fields=True):
    id: str = ""


class MemberQuery(_OfMember):
    at: DateOrTime | None = None


class StatementQuery(_OfMember):
    first: date | None = msgspec.field(default=None, name="from")
    last: date | None = msgspec.field(default=None, name="to")


class LoyaltyRewards(msgspec.Struct):
    results: list[LoyaltyReward]
    next: None = None


class _MemberView(LedgerView):
    def member(self, timeline: Timeline, in_path: str) -> Member:
        in_query = self.request.query_params.get("id")
        return find_member(timeline.book, in_query if in_query and in_path == _IN_QUERY else in_path)

    def balance(self, timeline: Timeline, member: Member) -> HttpResponse:
        when = self.query(MemberQuery).at
        present = present_of(member, timezone.now())
        at = end_of(parse_when(when, "at"), timeline.book.zone) if when else present
        return reply(member_at(timeline, member, at))

    def whole_path_member(self, timeline: Timeline, member: str, ending: str) -> Member | None:
        """Returns the member whose id is the whole path, such as 'a/statement', if there is one.

        The server decodes %2F before it matches a path, so that id looks like the statement of the member 'a'.
        """
        code = f"{member}/{ending}"
        book = timeline.book
        if self.request.query_params.keys() <= {"at"} and "\0" not in code and sql.member_id(book.pk, code):
            return find_member(book, code)
        return None


class MemberView(_MemberView):
    @documented("A member's tier and balance", {200: calls.LoyaltyMember}, query=MemberQuery)
    def get(self, request: Request, code: str, member: str) -> HttpResponse:
        """At any time, where a bare date is the end of that day. By default now, with every entry."""
        timeline = self.timeline(code)
        return self.balance(timeline, self.member(timeline, member))


class StatementView(_MemberView):
    @documented("A member's statement", {200: calls.LoyaltyStatement}, query=StatementQuery)
    def get(self, request: Request, code: str, member: str) -> HttpResponse:
        """By the day of posting, by default with every entry."""
        timeline = self.timeline(code)
        if other := self.whole_path_member(timeline, member, "statement"):
            return self.balance(timeline, other)
        query = self.query(StatementQuery)
        found = self.member(timeline, member)
        book = timeline.book
        today = day_in(book, present_of(found, timezone.now()))
        return reply(statement(book, found, Period.of(query.first, query.last, today)))


class RewardsView(_MemberView):
    @documented("The rewards open to a member today", {200: LoyaltyRewards}, query=_OfMember)
    def get(self, request: Request, code: str, member: str) -> HttpResponse:
        """Cheapest first, and all on one page."""
        timeline = self.timeline(code)
        if other := self.whole_path_member(timeline, member, "rewards"):
            return self.balance(timeline, other)
        self.query(_OfMember)  # Refuses unknown parameters.
        return reply(LoyaltyRewards(rewards_for(timeline, self.member(timeline, member), timezone.now())))
