"""What decides a member's tier: the spend of the last 12 months, and an assignment by hand."""

from datetime import datetime

from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from loyalty.ledger.sql import standing_of
from rating.core.quotes import Facts
from rating.kinds import Lookup


def look_up_member(programme: Programme, request: LoyaltyRequest, time: Facts, lookup: Lookup) -> LoyaltyFacts:
    facts = LoyaltyFacts(at=time.at, day=time.day, bare_date=time.bare_date)
    if request.tier is None and request.member is not None:
        if (asked := (request.member, time.at)) not in lookup.memo:
            lookup.memo[asked] = standing_of(lookup.book_id, request.member, time.at, time.day)
        facts.member_tier = programme.tier_of_member(*lookup.memo[asked]).name
    return facts


def remember_standing(request: LoyaltyRequest, time: Facts, lookup: Lookup, at: datetime) -> None:
    """Have an order rated by the spend at `at`. For an entry a bare date is the start of the day, not its end."""
    if request.tier is None and request.member is not None:
        lookup.memo[request.member, time.at] = standing_of(lookup.book_id, request.member, at, time.day)
