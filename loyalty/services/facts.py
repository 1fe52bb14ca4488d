"""What an order takes from its member's account: the tier, and what is left of each promo's cap.

An order never counts toward its own price. So a request for one that the ledger already has, such as its bill, finds
the account as it stood just before that entry.
"""

import json
from collections import Counter
from collections.abc import Mapping
from functools import partial

from django.db.models import Q

from loyalty.calculator.discounts import amounts_paid
from loyalty.calculator.rates import Programme, category_key
from loyalty.calculator.standing import tier_of
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from loyalty.ledger import sql
from loyalty.models import Entry
from rating.core.problems import InvalidRequest
from rating.core.quotes import Facts
from rating.kinds import Lookup


def look_up_member(programme: Programme, request: LoyaltyRequest, time: Facts, lookup: Lookup) -> LoyaltyFacts:
    member = request.member
    if member is None or (request.tier is not None and not programme.member_caps):
        return LoyaltyFacts(at=time.at, day=time.day, bare_date=time.bare_date)
    orders = _own_orders(programme, member, request, time, lookup)
    if not orders:
        return _account_facts(programme, member, request, time, lookup, None)
    first, *others = (_account_facts(programme, member, request, time, lookup, order) for order in orders)
    if any(other != first for other in others):
        raise InvalidRequest.of(
            "reference", "Several posted orders fit this request, and they earned differently. Give the order's id."
        )
    return first


def _account_facts(
    programme: Programme, member: str, request: LoyaltyRequest, time: Facts, lookup: Lookup, own: sql.PostedOrder | None
) -> LoyaltyFacts:
    facts = LoyaltyFacts(at=time.at, day=time.day, bare_date=time.bare_date)
    own_id = own.id if own else None
    at = own.at if own else lookup.posted_at or time.at
    if request.tier is None:
        key = ("standing", member, at, own_id, time.day, programme.tier_period)
        fetch = partial(sql.standing_of, programme, lookup.book_id, member, at, time.day, before_entry=own_id)
        facts.member_tier = tier_of(programme, lookup.once(key, fetch)).name
    if caps := programme.member_caps:
        uses = _promo_uses(member, _later_entries(own, time, lookup), lookup)
        facts.caps_left = {name: max(caps[name] - used, 0) for name, used in uses.items() if name in caps}
    return facts


def _own_orders(
    programme: Programme, member: str, request: LoyaltyRequest, time: Facts, lookup: Lookup
) -> list[sql.PostedOrder]:
    """Finds the posted orders that the request may be about.

    They are the member's orders of that day with the request's reference or, for a time in the past, with its lines.
    """
    is_past = _is_past(time, lookup)
    if lookup.posted_at or not lookup.is_as_made or not (request.reference or is_past):
        return []
    orders = lookup.once(("orders", member, time.day), lambda: sql.orders_of_day(lookup.book_id, member, time.day))
    if request.reference:
        with_id = [order for order in orders if order.code == request.reference]
        named = with_id or [order for order in orders if order.reference == request.reference]
        if len(named) == 1:
            return named
        orders = named or orders
    if not is_past:
        return []
    of_that_time = [order for order in orders if time.bare_date or order.at == time.at]
    return [order for order in of_that_time if _has_lines_of(order, request, programme)]


def _has_lines_of(order: sql.PostedOrder, request: LoyaltyRequest, programme: Programme) -> bool:
    posted = [(category_key(category), paid) for _, category, paid in json.loads(order.parts)]
    categories = [category_key(line.category) for line in request.lines]
    asked = zip(categories, amounts_paid(programme, request), strict=True)
    return sorted(posted) == sorted(asked)


def _later_entries(own: sql.PostedOrder | None, time: Facts, lookup: Lookup) -> Q | None:
    """Returns a filter for the entries that the request cannot have known of.

    It is None for a new order, which counts entries of any date because a cap holds for ever.
    """
    if own:
        return Q(pk__gte=own.id)
    return Q(at__gt=time.at) if _is_past(time, lookup) else None


def _promo_uses(member: str, leave_out: Q | None, lookup: Lookup) -> Mapping[str, int]:
    uses = Counter(lookup.once(("uses", member), lambda: sql.promo_uses(lookup.book_id, member)))
    if uses and leave_out:
        entries = Entry.objects.filter(leave_out, member__book=lookup.book_id, member__code=member)
        for bonuses in entries.filter(bonuses__isnull=False).values_list("bonuses", flat=True):
            uses.subtract(bonuses)
    return +uses


def _is_past(time: Facts, lookup: Lookup) -> bool:
    return lookup.is_as_made and not lookup.posted_at and time.at < lookup.now
