"""A programme's entries for other systems: a page at a time, or each as it is posted."""

from datetime import datetime

from msgspec import Struct

from loyalty.ledger import sql
from loyalty.models import Entry
from rating.books.models import Book
from rating.news.events import Event, announce


class LedgerEvent(Event):
    ENTRY_POSTED = "loyalty.entry_posted", "An entry is posted to a member's points"


class LoyaltyEntry(Struct, kw_only=True, gc=False):
    """`balance` is the member's points after it, pending ones included. `expired` of its points had no day left.

    `order`, `redemption` and `adjustment` are what it refunds, pays for or cancels.
    """

    kind: str
    id: str
    member: str
    at: datetime
    posted_at: datetime
    points: int
    expired: int
    balance: int
    tier: str
    note: str
    calculation: str | None
    order: str | None
    redemption: str | None
    adjustment: str | None
    reward: str | None
    quantity: int | None
    value: int | None


def announce_entry(entry: Entry) -> None:
    announce(LedgerEvent.ENTRY_POSTED, lambda: {"book": entry.book.code, "entry": _listed(entry)})


def entries_page(book: Book, *, after: int, size: int) -> tuple[list[LoyaltyEntry], int, bool]:
    """The entries after a cursor, the cursor after them, and whether there are more already."""
    entries = Entry.objects.filter(book=book, id__gt=after).order_by("id")
    rows = entries.filter(id__lte=sql.last_settled_entry(book.pk)).select_related("member", "origin", "redating")
    found = list(rows.defer("parts", "origin__parts")[: size + 1])
    page = found[:size]
    return list(map(_listed, page)), page[-1].pk if page else after, len(found) > size


def _listed(entry: Entry) -> LoyaltyEntry:
    origin = {entry.origin.kind: entry.origin.code} if entry.origin else {}
    return LoyaltyEntry(
        kind=entry.kind,
        id=entry.code,
        member=entry.member.code,
        at=entry.at,
        posted_at=getattr(entry, "redating", entry).posted_at,
        points=entry.points,
        expired=entry.lapsed,
        balance=entry.available + entry.pending,
        tier=entry.tier,
        note=entry.note,
        calculation=str(entry.calculation_id) if entry.calculation_id else None,
        order=origin.get(Entry.Kind.ORDER, entry.paid_order),
        redemption=origin.get(Entry.Kind.REDEMPTION),
        adjustment=origin.get(Entry.Kind.ADJUSTMENT),
        reward=entry.reward,
        quantity=entry.quantity,
        value=entry.value,
    )
