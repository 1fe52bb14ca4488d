"""What an order takes from its member's account: the tier, and what is left of each promo's cap."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta

from loyalty.calculator.rates import Programme
from loyalty.calculator.standing import tier_of
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from loyalty.ledger.sql import promo_uses, standing_of
from loyalty.models import Entry
from rating.books.models import Book
from rating.core.quotes import Facts
from rating.core.times import start_of
from rating.kinds import Lookup

_SPEND_UNTIL, _ZONE = "spend until", "zone"


def look_up_member(programme: Programme, request: LoyaltyRequest, time: Facts, lookup: Lookup) -> LoyaltyFacts:
    facts, member, memo = LoyaltyFacts(at=time.at, day=time.day, bare_date=time.bare_date), request.member, lookup.memo
    if member is None:
        return facts
    at = _just_before(time, lookup) if lookup.revisiting else memo.get(_SPEND_UNTIL, time.at)
    if request.tier is None:
        if (asked := (member, at, time.day, programme.tier_period)) not in memo:
            memo[asked] = standing_of(programme, lookup.book_id, member, at, time.day)
        facts.member_tier = tier_of(programme, memo[asked]).name
    if caps := programme.member_caps:
        until = at if lookup.revisiting else None
        if (member, until) not in memo:
            memo[member, until] = _used(lookup.book_id, member, until)
        facts.caps_left = {
            name: max(caps[name] - used, 0) for name, used in memo[member, until].items() if name in caps
        }
    return facts


def _just_before(time: Facts, lookup: Lookup) -> datetime:
    """The entry that the request may have made."""
    if time.bare_date and _ZONE not in lookup.memo:
        lookup.memo[_ZONE] = Book.objects.get(pk=lookup.book_id).zone
    return (start_of(time.day, lookup.memo[_ZONE]) if time.bare_date else time.at) - timedelta.resolution


def _used(book_id: int, member: str, until: datetime | None) -> Mapping[str, int]:
    """A cap is for ever, so a new order counts every other one, whatever their dates."""
    used = promo_uses(book_id, member)
    if not (until and used):
        return used
    later = Entry.objects.filter(member__book=book_id, member__code=member, at__gt=until, bonuses__isnull=False)
    before = Counter(used)
    for bonuses in later.values_list("bonuses", flat=True):
        before.subtract(bonuses)
    return +before


def look_up_afresh(lookup: Lookup, at: datetime) -> None:
    """For an entry, under its member's lock, by the spend at `at`: its bare date is the start of the day."""
    lookup.memo.clear()
    lookup.memo[_SPEND_UNTIL] = at
