"""What each call does to a member's account."""

from typing import Any

from loyalty.ledger import calls
from loyalty.ledger.postings.adjustments import Adjustment, Opening
from loyalty.ledger.postings.base import Posting
from loyalty.ledger.postings.orders import OrderPosting, RefundPosting, SpendOnlyPosting
from loyalty.ledger.postings.redemptions import Cancellation, Redemption

POSTINGS: dict[type[calls.Call], type[Posting[Any]]] = {
    calls.LoyaltyOrder: OrderPosting,
    calls.SpendOnlyOrder: SpendOnlyPosting,
    calls.LoyaltyRefund: RefundPosting,
    calls.LoyaltyRedemption: Redemption,
    calls.LoyaltyCancellation: Cancellation,
    calls.LoyaltyAdjustment: Adjustment,
    calls.OpeningBalance: Opening,
}
