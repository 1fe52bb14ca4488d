"""What an order takes from its member's account: the tier, and what is left of each promo's cap."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta

from loyalty.calculator.rates import Programme
from loyalty.calculator.standing import Standing, spend_periods, tier_of
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from loyalty.ledger.sql import last_entry_tied_with, promo_uses, standing_of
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
    is_needed = request.tier is None or programme.member_caps
    tied = _tied(request, at + timedelta.resolution, lookup) if lookup.revisiting and is_needed else ()
    if request.tier is None:
        if (asked := (member, at, time.day, programme.tier_period)) not in memo:
            memo[asked] = standing_of(programme, lookup.book_id, member, at, time.day)
        standing = _after(tied, memo[asked], programme, time.day) if tied else memo[asked]
        facts.member_tier = tier_of(programme, standing).name
    if caps := programme.member_caps:
        until = at if lookup.revisiting else None
        if (member, until) not in memo:
            memo[member, until] = _used(lookup.book_id, member, until)
        uses = Counter(memo[member, until])
        for entry in tied:
            uses.update(entry.bonuses)
        facts.caps_left = {name: max(caps[name] - used, 0) for name, used in uses.items() if used and name in caps}
    return facts


def _just_before(time: Facts, lookup: Lookup) -> datetime:
    """The entry that the request may have made."""
    if time.bare_date and _ZONE not in lookup.memo:
        lookup.memo[_ZONE] = Book.objects.get(pk=lookup.book_id).zone
    return (start_of(time.day, lookup.memo[_ZONE]) if time.bare_date else time.at) - timedelta.resolution


def _tied(request: LoyaltyRequest, at: datetime, lookup: Lookup) -> Sequence[Entry]:
    """If the request was an order: the entries of its very time that were posted before it."""
    if not request.reference:
        return ()
    if (asked := ("tied", request.reference, at)) not in lookup.memo:
        lookup.memo[asked] = last_entry_tied_with(lookup.book_id, request.reference, at)
    if not (last := lookup.memo[asked]):
        return ()
    tied = Entry.objects.filter(member__book=lookup.book_id, member__code=request.member, at=at, pk__lte=last)
    return list(tied.only("sale_day", "spend", "bonuses"))


def _after(entries: Sequence[Entry], standing: Standing, programme: Programme, day: date) -> Standing:
    def spend(after: date, through: date) -> int:
        return sum(entry.spend for entry in entries if entry.sale_day and after < entry.sale_day <= through)

    earlier_eve, eve = spend_periods(programme, day)
    return standing._replace(
        current_spend=standing.current_spend + spend(eve, day),
        last_years_spend=standing.last_years_spend + spend(earlier_eve, eve),
    )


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
