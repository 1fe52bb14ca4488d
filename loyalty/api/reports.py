"""Reading a whole programme: its members, its entries and its liability."""

from datetime import date
from typing import Annotated

from django.http import HttpResponse
from django.utils import timezone
from msgspec import Meta, Struct, field
from rest_framework.request import Request

from loyalty.api.base import LedgerView
from loyalty.ledger.calls import LoyaltyLiability, LoyaltyMember
from loyalty.ledger.feed import LoyaltyEntry, entries_page
from loyalty.ledger.liability import redeemed_by_reward, roll_forward
from loyalty.ledger.listings import members_page
from loyalty.ledger.periods import Period, day_in
from rating.api.base import reply
from rating.api.schema import documented


class PageQuery(Struct, forbid_unknown_fields=True):
    cursor: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    page_size: Annotated[int, Meta(ge=1, le=1000)] = 100


class MembersQuery(PageQuery):
    expiring_by: date | None = None


class PeriodQuery(Struct, forbid_unknown_fields=True):
    first: date | None = field(default=None, name="from")
    last: date | None = field(default=None, name="to")


class LoyaltyMembers(Struct):
    results: list[LoyaltyMember]
    next: str | None


class LoyaltyEntries(Struct):
    """`next` is null once the reader has caught up. Keep `cursor`, and send it to get what is posted later."""

    results: list[LoyaltyEntry]
    next: str | None
    cursor: str


class MembersView(LedgerView):
    @documented("List the members", {200: LoyaltyMembers}, query=MembersQuery)
    def get(self, request: Request, code: str) -> HttpResponse:
        """In the order of their ids. `expiring_by` keeps those with points whose last day is no later."""
        timeline = self.timeline(code)
        query = self.query(MembersQuery)
        members, cursor = members_page(
            timeline, timezone.now(), after=query.cursor, size=query.page_size, expiring_by=query.expiring_by
        )
        return reply(LoyaltyMembers(members, self.page_at(cursor) if cursor else None))


class EntriesView(LedgerView):
    @documented("Follow the ledger", {200: LoyaltyEntries}, query=PageQuery)
    def get(self, request: Request, code: str) -> HttpResponse:
        """Oldest first. No entry ever appears behind a cursor that was given out."""
        book = self.timeline(code).book
        query = self.query(PageQuery)
        entries, cursor, more = entries_page(book, after=query.cursor, size=query.page_size)
        return reply(LoyaltyEntries(entries, self.page_at(cursor) if more else None, str(cursor)))


class LiabilityView(LedgerView):
    @documented("The programme's liability", {200: LoyaltyLiability}, query=PeriodQuery)
    def get(self, request: Request, code: str) -> HttpResponse:
        """Pending points are included, and `redeemed` is net of cancellations. Without `to`, it has every entry."""
        timeline = self.timeline(code)
        query = self.query(PeriodQuery)
        period = Period.of(query.first, query.last, day_in(timeline.book, timezone.now()))
        [report] = roll_forward(timeline, [period])
        report.rewards = redeemed_by_reward(timeline.book, period)
        return reply(report)
