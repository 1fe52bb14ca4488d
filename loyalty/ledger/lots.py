"""Reading a member's lots with the days that they have now, which activity may have moved."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from loyalty.ledger import sql
from loyalty.models import Lot, Member


def lots_where(**conditions: Any) -> QuerySet[Any]:
    """Conditions and orders can use `ends`, the expiry that holds now."""
    return Lot.objects.annotate(ends=Coalesce("term__expires", "expires")).filter(**conditions)


def as_they_are(lots: QuerySet[Any]) -> list[Lot]:
    """With `ends` as their expiry. Points that expire while pending mature as they do. Save with `sql.save_lots`."""
    rows = lots.values_list("id", "member_id", "matures", "ends", "term_id", "unspent", "pledged")
    return [Lot(pk, member, min(matures, ends), ends, *rest) for pk, member, matures, ends, *rest in rows]


def spendable(member: Member, day: date, limit: int) -> list[Lot]:
    """The first to expire."""
    lots = sql.spendable_lots(member, day, limit)
    for term, expires in sql.live_terms(member, day):
        lots += sql.spendable_lots_of_term(term, expires, day, limit)
    return sorted(lots, key=lambda lot: (lot.expires, lot.pk))[:limit]


def cover(points: int, first_lots: Callable[[int], Iterable[Lot]]) -> dict[Lot, int]:
    """What each of the first lots gives toward the points. It reads few more lots than it needs."""
    limit = 8
    while True:
        shares = shares_of(points, {lot: lot.unspent for lot in first_lots(limit)})
        if len(shares) < limit or sum(shares.values()) == points:
            return shares
        limit *= 8


def shares_of(points: int, offered: dict[Lot, int]) -> dict[Lot, int]:
    """As much as each lot offers, in their order, until the points are reached."""
    shares = {}
    for lot, most in offered.items():
        if not points:
            break
        shares[lot] = min(most, points)
        points -= shares[lot]
    return shares
