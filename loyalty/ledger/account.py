"""One entry's work on a member's lots and days. The caller holds the member's lock."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date

from django.db.models import F

from loyalty.ledger import sql
from loyalty.ledger.balances import Balance
from loyalty.models import Entry, Lot, Member


class Account:
    """Open it, make one change, and `settle`.

    Debt is repaid by pending points on the day that they mature. They are pledged to it in advance, so that the
    member's days are right with no later entry. Each entry frees the pledges and makes them afresh.
    """

    def __init__(self, member: Member, day: date, balance: Balance) -> None:
        self._member, self._day = member, day
        self._usable, self._pending = max(balance.available, 0), balance.pending
        self._debt = self._debt_before = max(-balance.available, 0)
        self._days: defaultdict[date, sql.DayChange] = defaultdict(sql.DayChange)
        self._lapsed = 0
        if self._debt and self._pending:
            pledged = Lot.objects.filter(member=member, matures__gt=day, pledged__gt=0)
            self._pledge({lot: -lot.pledged for lot in pledged})

    @property
    def balance(self) -> Balance:
        return Balance(self._usable - self._debt, self._pending)

    def credit(self, points: int, matures: date, expires: date) -> int:
        """Returns the new lot's id."""
        lot = Lot(member=self._member, matures=min(matures, expires), expires=expires, unspent=points, pledged=0)
        lot.save()
        self._arrive(lot, points)
        return lot.pk

    def debit(self, points: int) -> None:
        """`settle` takes what it can from the available points."""
        self._debt += points

    def spend(self, points: int) -> dict[int, int]:
        """Takes available points, soonest to expire first. Returns how many came from each lot, by its id."""
        taken = _cover(points, lambda limit: sql.spendable_lots(self._member, self._day, limit))
        for lot, count in taken.items():
            lot.unspent -= count
            self._count(lot, -count)
        sql.save_lots(taken)
        return {lot.pk: count for lot, count in taken.items()}

    def give_back(self, spent: dict[int, int]) -> None:
        """Undoes `spend`."""
        lots = Lot.objects.in_bulk(spent).values()
        for lot in lots:
            lot.unspent += spent[lot.pk]
            self._arrive(lot, spent[lot.pk])
        sql.save_lots(lots)

    def take_back(self, lot_id: int, points: int) -> int:
        """Takes an order's points from its own lot first. Returns how many were let off because they had expired."""
        lot = Lot.objects.get(pk=lot_id)
        own = min(lot.unspent, points)
        lot.unspent -= own
        sql.save_lots([lot])
        self.debit(points - own)
        if lot.expires <= self._day:
            return own
        self._count(lot, -own)
        return 0

    def settle(self, entry: Entry) -> None:
        """Counts the entry's spend, repays what debt it can, and writes the outcome on the entry."""
        if entry.sale_day:
            self._days[entry.sale_day].spend += entry.spend
        if repaid := min(self._usable, self._debt):
            self.spend(repaid)
            self._debt -= repaid
        if self._debt and self._pending:
            lots = Lot.objects.filter(member=self._member, unspent__gt=0).order_by("matures", "expires", "id")
            to_mature = lots.filter(matures__gt=self._day, matures__lt=F("expires"))
            self._pledge(_cover(self._debt, lambda limit: to_mature[:limit]))
        sql.add_to_days(self._member, self._days)
        entry.lapsed, entry.debt_change = self._lapsed, self._debt - self._debt_before
        entry.available, entry.pending = self.balance.available, self.balance.pending

    def _arrive(self, lot: Lot, points: int) -> None:
        if lot.expires <= self._day:
            self._lapsed += points
        else:
            self._count(lot, points)

    def _count(self, lot: Lot, points: int) -> None:
        """Points join or leave a lot that has not expired."""
        self._days[lot.expires].expired += points
        if lot.matures > self._day:
            self._pending += points
            self._days[lot.matures].matured += points
        else:
            self._usable += points

    def _pledge(self, pledges: dict[Lot, int]) -> None:
        for lot, points in pledges.items():
            lot.unspent -= points
            lot.pledged += points
            self._days[lot.matures].repaid += points
            self._days[lot.expires].expired -= points
        sql.save_lots(pledges)


def _cover(points: int, first_lots: Callable[[int], Iterable[Lot]]) -> dict[Lot, int]:
    """What each of the first lots gives toward the points. It reads few more lots than it needs."""
    limit = 8
    while True:
        wanted, shares = points, {}
        for lot in first_lots(limit):
            shares[lot] = min(lot.unspent, wanted)
            wanted -= shares[lot]
            if not wanted:
                return shares
        if len(shares) < limit:
            return shares
        limit *= 8
