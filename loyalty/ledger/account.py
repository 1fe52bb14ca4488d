"""One entry's work on a member's lots and days. The caller holds the member's lock."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from loyalty.ledger.balances import Balance
from loyalty.ledger.locks import run, run_many
from loyalty.models import NEVER, Member
from rating.db.bulk import chunked

_LOTS = "SELECT id, matures, expires, unspent, pledged FROM loyalty_lot WHERE"
_SPENDABLE = f"{_LOTS} member_id = %s AND unspent > 0 AND expires > %s AND matures <= %s ORDER BY expires, id LIMIT %s"
_TO_MATURE = f"""{_LOTS} member_id = %s AND matures > %s AND matures < expires AND unspent > 0
ORDER BY matures, expires, id LIMIT %s"""
_PLEDGED = f"{_LOTS} member_id = %s AND matures > %s AND pledged > 0"
_NEW_LOT = """INSERT INTO loyalty_lot (member_id, matures, expires, unspent, pledged) VALUES (%s, %s, %s, %s, 0)
RETURNING id"""
_CHANGE_LOT = "UPDATE loyalty_lot SET unspent = unspent + %s, pledged = pledged + %s WHERE id = %s"
_DAY_COLUMNS = ("matured", "repaid", "expired", "spend")
_CHANGE_DAY = f"""
INSERT INTO loyalty_memberday AS old (book_id, member_id, day, {", ".join(_DAY_COLUMNS)})
VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT (member_id, day)
DO UPDATE SET {", ".join(f"{name} = old.{name} + excluded.{name}" for name in _DAY_COLUMNS)}
"""


class _Lot(NamedTuple):
    id: int
    matures: date
    expires: date
    unspent: int
    pledged: int


class Account:
    """Open it, make one change, and `settle`.

    Debt is repaid by pending points on the day that they mature. They are pledged to it in advance, so that the
    member's days are right with no later entry. Each entry frees the pledges and makes them afresh.
    """

    def __init__(self, member: Member, day: date, balance: Balance) -> None:
        self._member, self._day = member, day
        self._usable, self._pending = max(balance.available, 0), balance.pending
        self._debt = self._debt_before = max(-balance.available, 0)
        self._days: defaultdict[date, Counter[str]] = defaultdict(Counter)
        self.lapsed = 0
        if self._debt and self._pending:
            self._pledge([(lot, -lot.pledged) for lot in map(_Lot._make, run(_PLEDGED, member.pk, day))])

    @property
    def balance(self) -> Balance:
        return Balance(self._usable - self._debt, self._pending)

    @property
    def debt_change(self) -> int:
        return self._debt - self._debt_before

    def credit(self, points: int, matures: date, expires: date) -> int:
        """Returns the new lot's id."""
        matures = min(matures, expires)
        [(pk,)] = run(_NEW_LOT, self._member.pk, matures, expires, points)
        self._arrive(_Lot(pk, matures, expires, 0, 0), points)
        return int(pk)

    def debit(self, points: int) -> None:
        """`settle` takes what it can from the available points."""
        self._debt += points

    def spend(self, points: int) -> list[tuple[int, int]]:
        """Takes available points, soonest to expire first. Returns how many came from each lot."""
        taken = self._cover(points, _SPENDABLE, self._day, self._day)
        for lot, count in taken:
            self._count(lot, -count)
        run_many(_CHANGE_LOT, [(-count, 0, lot.id) for lot, count in taken])
        return [(lot.id, count) for lot, count in taken]

    def give_back(self, spent: Iterable[tuple[int, int]]) -> None:
        """Undoes `spend`."""
        counts = dict(spent)
        for lot in _fetch(counts):
            self._arrive(lot, counts[lot.id])
        run_many(_CHANGE_LOT, [(count, 0, pk) for pk, count in counts.items()])

    def take_back(self, lot_id: int, points: int) -> int:
        """Takes an order's points from its own lot first. Returns how many were let off because they had expired."""
        [lot] = _fetch([lot_id])
        own = min(lot.unspent, points)
        run(_CHANGE_LOT, -own, 0, lot.id)
        self.debit(points - own)
        if lot.expires <= self._day:
            return own
        self._count(lot, -own)
        return 0

    def count_spend(self, sale_day: date, amount: int) -> None:
        self._days[sale_day]["spend"] += amount

    def settle(self) -> None:
        if repaid := min(self._usable, self._debt):
            self.spend(repaid)
            self._debt -= repaid
        if self._debt and self._pending:
            self._pledge(self._cover(self._debt, _TO_MATURE, self._day))
        member = self._member
        run_many(
            _CHANGE_DAY,
            [
                (member.book_id, member.pk, day, *(changes[name] for name in _DAY_COLUMNS))
                for day, changes in self._days.items()
                if day != NEVER and any(changes.values())
            ],
        )

    def _arrive(self, lot: _Lot, points: int) -> None:
        if lot.expires <= self._day:
            self.lapsed += points
        else:
            self._count(lot, points)

    def _count(self, lot: _Lot, points: int) -> None:
        """Points join or leave a lot that has not expired."""
        self._days[lot.expires]["expired"] += points
        if lot.matures > self._day:
            self._pending += points
            self._days[lot.matures]["matured"] += points
        else:
            self._usable += points

    def _pledge(self, pledges: list[tuple[_Lot, int]]) -> None:
        for lot, points in pledges:
            self._days[lot.matures]["repaid"] += points
            self._days[lot.expires]["expired"] -= points
        run_many(_CHANGE_LOT, [(-points, points, lot.id) for lot, points in pledges])

    def _cover(self, points: int, sql: str, *days: date) -> list[tuple[_Lot, int]]:
        """The query's first lots, with what each gives toward the points. It reads few more than it needs."""
        limit = 8
        while True:
            lots, wanted, shares = run(sql, self._member.pk, *days, limit), points, []
            for lot in map(_Lot._make, lots):
                shares.append((lot, min(lot.unspent, wanted)))
                if (wanted := wanted - lot.unspent) <= 0:
                    return shares
            if len(lots) < limit:
                return shares
            limit *= 8


def _fetch(ids: Iterable[int]) -> Iterator[_Lot]:
    for chunk in chunked(ids, 500):
        yield from map(_Lot._make, run(f"{_LOTS} id IN ({', '.join(['%s'] * len(chunk))})", *chunk))
