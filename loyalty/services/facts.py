"""What decides a member's tier: the spend of the last 12 months, and an assignment by hand."""

from datetime import date, datetime
from typing import NamedTuple

from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from loyalty.ledger.locks import run
from rating.core.quotes import Facts
from rating.core.times import add_months
from rating.kinds import Lookup

_QUALIFYING_MONTHS = 12
# Whole days are added up already, so only the entries dated after the time asked for are read.
_STANDING = """
SELECT
  (SELECT coalesce(sum(spend), 0) FROM loyalty_memberday WHERE member_id = m.id AND day > %s AND day <= %s)
  - (SELECT coalesce(sum(spend), 0) FROM loyalty_entry
     WHERE member_id = m.id AND at > %s AND sale_day > %s AND sale_day <= %s),
  (SELECT tier FROM loyalty_assignment WHERE member_id = m.id AND day <= %s ORDER BY id DESC LIMIT 1)
FROM loyalty_member m WHERE book_id = %s AND code = %s
"""


class Standing(NamedTuple):
    spend: int = 0
    assigned: str | None = None


def standing_of(book_id: int, member: str, at: datetime, day: date) -> Standing:
    """Someone who is not yet a member has spent nothing, so a quote shows what their first order will earn."""
    before = add_months(day, -_QUALIFYING_MONTHS)
    for spend, assigned in run(_STANDING, before, day, at, before, day, day, book_id, member):
        return Standing(int(spend), assigned or None)
    return Standing()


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
