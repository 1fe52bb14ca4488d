"""The ledger's endpoints. Quotes, books and history are the shared ones."""

from django.urls import path, register_converter
from django.urls.converters import PathConverter

from loyalty.api import members, postings, reports
from loyalty.api.postings import LoyaltyOrderReceipt, LoyaltyRedemptionReceipt, posting_view
from loyalty.ledger import calls


class _MemberConverter(PathConverter):
    """An id can hold any character: a shop's may well be a URL."""

    regex = r"[\s\S]+"


register_converter(_MemberConverter, "member")

urlpatterns = [
    path("orders/", posting_view("Rate an order and credit its points", calls.LoyaltyOrder, LoyaltyOrderReceipt)),
    path("refunds/", posting_view("Take back what the refunded part of an order earned", calls.LoyaltyRefund)),
    path("redemptions/", posting_view("Spend points", calls.LoyaltyRedemption, LoyaltyRedemptionReceipt)),
    path("cancellations/", posting_view("Undo a redemption or an adjustment", calls.LoyaltyCancellation)),
    path("adjustments/", posting_view("Add or take points, with a reason", calls.LoyaltyAdjustment)),
    path("assignments/", postings.AssignmentView.as_view()),
    path("books/<slug:code>/members/", reports.MembersView.as_view()),
    path("books/<slug:code>/members/<member:member>/statement/", members.StatementView.as_view()),
    path("books/<slug:code>/members/<member:member>/rewards/", members.RewardsView.as_view()),
    path("books/<slug:code>/members/<member:member>/", members.MemberView.as_view()),
    path("books/<slug:code>/entries/", reports.EntriesView.as_view()),
    path("books/<slug:code>/liability/", reports.LiabilityView.as_view()),
]
