"""The calls that change a member's points or tier."""

from typing import Any

import msgspec
from django.http import HttpResponse
from django.utils import timezone
from rest_framework.request import Request

from loyalty.api.base import LOYALTY, LedgerView
from loyalty.ledger import calls
from loyalty.ledger.assignments import post_assignment
from loyalty.ledger.balances import member_after, programme_at
from loyalty.ledger.calls import LoyaltyReceipt
from loyalty.ledger.service import Ledger
from loyalty.models import Entry
from rating.api.base import reply
from rating.api.quotes import quote_shape
from rating.api.schema import documented
from rating.books.timeline import Timeline
from rating.core.codec import decode
from rating.quotes.service import Quote


class LoyaltyOrderReceipt(LoyaltyReceipt, kw_only=True):
    calculation: quote_shape(LOYALTY)  # type: ignore[valid-type]


class LoyaltyRedemptionReceipt(LoyaltyReceipt, kw_only=True):
    """`value` is what the points bought, in minor units."""

    value: int


def posting_view(summary: str, call_type: type[calls.Call], receipt_type: type[LoyaltyReceipt] = LoyaltyReceipt) -> Any:
    class PostingView(LedgerView):
        @documented(summary, {201: receipt_type, 200: receipt_type}, body=call_type)
        def post(self, request: Request) -> HttpResponse:
            """Sent again with the same id and content, it answers 200 with the first reply and changes nothing."""
            call = decode(self.body(), call_type)
            posted = Ledger(self.caller, cache_token=request.auth).post(call)
            return reply(_receipt(posted.entry), 200 if posted.repeated else 201)

    return PostingView.as_view()


class AssignmentView(LedgerView):
    @documented("Give a member a tier", {201: LoyaltyReceipt, 200: LoyaltyReceipt}, body=calls.LoyaltyAssignment)
    def post(self, request: Request) -> HttpResponse:
        """Sent again with the same id and content, it answers 200 with the first reply and changes nothing."""
        call = decode(self.body(), calls.LoyaltyAssignment)
        receipt, repeated = post_assignment(self.timeline(call.book), call, self.caller, timezone.now())
        return reply(receipt.encode(), 200 if repeated else 201)


def _receipt(entry: Entry) -> LoyaltyReceipt:
    """Builds the reply from stored records only, so that a repeated call gets the same reply."""
    fields: dict[str, Any] = {"points": entry.points, "member": member_after(entry), "posted_at": entry.posted_at}
    if entry.kind == Entry.Kind.REDEMPTION:
        value = entry.value
        if value is None:  # 0.1.0 did not store it.
            value = programme_at(Timeline.of(entry.book), entry.at).value_of(-entry.points)
        return LoyaltyRedemptionReceipt(**fields, value=value)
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
