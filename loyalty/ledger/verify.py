"""Checking that a ledger's entries, lots and days still agree with each other and with the calculations."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import TypeVar

from django.db.models import Exists, F, OuterRef

from loyalty.ledger.account import as_they_are, lots_where
from loyalty.ledger.sql import snapshot
from loyalty.models import NEVER, Assignment, Entry, Lot, Member, MemberDay, PromoUse
from rating.history.models import Calculation

_MEMBERS_AT_ONCE = 500
_ENTRY_FIELDS = "member kind code day points lapsed debt_change spend sale_day available pending bonuses"
MemberRow = TypeVar("MemberRow", Entry, MemberDay, Lot, PromoUse, Assignment)


def verify_ledger() -> Iterator[str]:
    matching = Calculation.objects.filter(pk=OuterRef("calculation_id"), total=OuterRef("points"))
    rated = Entry.objects.filter(kind=Entry.Kind.ORDER).exclude(calculation=None, points=0)
    for order in rated.filter(~Exists(matching)).select_related("book"):
        yield f"In {order.book}, order {order.code!r} does not have the points of its calculation."
    members = Member.objects.select_related("book").order_by("id")
    last = 0
    while chunk := list(members.filter(id__gt=last)[:_MEMBERS_AT_ONCE]):
        with snapshot():
            rows = Entry.objects.filter(member__in=chunk).only(*_ENTRY_FIELDS.split())
            entries = _by_member(rows.annotate(true_day=F("redating__day")).order_by("id"))
            days = _by_member(MemberDay.objects.filter(member__in=chunk).order_by("day"))
            lots = _by_member(as_they_are(lots_where(member__in=chunk)))
            uses = _by_member(PromoUse.objects.filter(member__in=chunk))
            assigned = _by_member(Assignment.objects.filter(member__in=chunk).exclude(code=None))
        for member in chunk:
            pk = member.pk
            if pk in assigned and not (entries[pk] or days[pk] or lots[pk]):
                continue
            if difference := _difference(entries[pk], days[pk], lots[pk]) or _uses_difference(entries[pk], uses[pk]):
                yield f"In {member.book}, member {member.code!r}: {difference}."
        last = chunk[-1].pk


def _by_member(rows: Iterable[MemberRow]) -> dict[int, list[MemberRow]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.member_id].append(row)
    return grouped


def _uses_difference(entries: Sequence[Entry], uses: Sequence[PromoUse]) -> str | None:
    given: Counter[str] = Counter()
    for entry in entries:
        given.update(entry.bonuses)
    same = given == Counter({use.promo: use.points for use in uses})
    return None if same else "the use of promos is not that of the orders and refunds"


def _difference(entries: Sequence[Entry], days: Sequence[MemberDay], lots: Sequence[Lot]) -> str | None:
    if not entries:
        return "the entries are missing"
    to_come = deque(days)
    total = 0
    debt = 0
    spend: Counter[date | None] = Counter()
    for entry in entries:
        # A redated entry holds the balance of a day that had not come. The correction after it is checked instead.
        redated: date | None = entry.true_day  # type: ignore[attr-defined]
        while to_come and to_come[0].day <= (redated or entry.day):
            passed = to_come.popleft()
            total = total - passed.expired
            debt = debt - passed.repaid
        total += entry.points - entry.lapsed
        debt += entry.debt_change
        if not redated and (total, debt) != (entry.available + entry.pending, max(-entry.available, 0)):
            return f"the balance after {entry.kind} {entry.code!r} is not the sum of what came before"
        spend[entry.sale_day and min(entry.sale_day, redated or NEVER)] += entry.spend
    if spend != Counter({day.day: day.spend for day in days}):
        return "the spend toward tiers is not that of the orders and refunds"
    return _lots_difference(entries[-1], to_come, lots)


def _lots_difference(latest: Entry, to_come: Sequence[MemberDay], lots: Sequence[Lot]) -> str | None:
    usable = pending = 0
    foreseen: Counter[tuple[date, str]] = Counter()
    for lot in (lot for lot in lots if lot.expires > latest.day):
        foreseen[lot.expires, "expired"] += 0 if lot.expires == NEVER else lot.unspent
        if lot.matures > latest.day:
            pending += lot.unspent + lot.pledged
            foreseen.update({(lot.matures, "matured"): lot.unspent + lot.pledged, (lot.matures, "repaid"): lot.pledged})
        else:
            usable += lot.unspent
    if (usable, pending) != (max(latest.available, 0), latest.pending):
        return "the unspent points do not add up to the balance"
    kept = {(day.day, name): getattr(day, name) for day in to_come for name in ("matured", "repaid", "expired")}
    return None if foreseen == Counter(kept) else "what is due to mature and expire is not the unspent points"
