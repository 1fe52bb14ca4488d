"""One entry's work on a member's lots and days. The caller holds the member's lock."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce

from loyalty.ledger import sql
from loyalty.ledger.balances import DAY, Balance
from loyalty.models import NEVER, Entry, Lot, Member
from rating.db.bulk import chunked

_IDS_AT_ONCE = 500


def lots_where(**conditions: Any) -> QuerySet[Any]:
    """Filters lots. Conditions and orderings can use `ends`, which is the term's expiry or else the lot's own."""
    return Lot.objects.annotate(ends=Coalesce("term__expires", "expires")).filter(**conditions)


def as_they_are(lots: QuerySet[Any]) -> list[Lot]:
    """Loads lots with `ends` as their expiry. A lot that expires while it is pending matures on that same day.

    Save them with `sql.save_lots`, which does not write these two adjusted days.
    """
    rows = lots.values_list("id", "member_id", "matures", "ends", "term_id", "unspent", "pledged")
    return [Lot(pk, member, min(matures, ends), ends, *rest) for pk, member, matures, ends, *rest in rows]


def spendable(member: Member, day: date, limit: int) -> list[Lot]:
    """Returns up to `limit` lots that can be spent on that day, soonest to expire first."""
    lots = sql.spendable_lots(member, day, limit)
    for term, expires in sql.live_terms(member, day):
        lots += sql.spendable_lots_of_term(term, expires, day, limit)
    return sorted(lots, key=lambda lot: (lot.expires, lot.pk))[:limit]


def cover(points: int, first_lots: Callable[[int], Iterable[Lot]]) -> dict[Lot, int]:
    """Returns how many of the points each lot gives. Lots are fetched in growing batches until there are enough."""
    limit = 8
    while True:
        shares = shares_of(points, {lot: lot.unspent for lot in first_lots(limit)})
        if len(shares) < limit or sum(shares.values()) == points:
            return shares
        limit *= 8


def shares_of(points: int, offered: dict[Lot, int]) -> dict[Lot, int]:
    """Takes what each lot offers, in order, until the points are reached. Returns how many came from each."""
    shares = {}
    for lot, most in offered.items():
        if not points:
            break
        shares[lot] = min(most, points)
        points -= shares[lot]
    return shares


class Account:
    """A member's points during one entry. Create it, make one change, and call `settle`.

    Debt is repaid by pending points on the day that they mature. They are pledged to it in advance, so that the
    member's days are right with no later entry. Each entry frees the pledges and makes them afresh.
    """

    def __init__(self, member: Member, day: date, balance: Balance) -> None:
        self._member, self._day = member, day
        self._usable = max(balance.available, 0)
        self._pending = balance.pending
        self._debt = self._debt_before = max(-balance.available, 0)
        self._days: defaultdict[date, sql.DayChange] = defaultdict(sql.DayChange)
        self._lapsed = 0
        if self._debt and self._pending:
            pledged = as_they_are(lots_where(member=member, matures__gt=day, pledged__gt=0))
            self._pledge({lot: -lot.pledged for lot in pledged})

    @property
    def balance(self) -> Balance:
        return Balance(self._usable - self._debt, self._pending)

    def credit(self, points: int, matures: date, last_day: date | None) -> int:
        """Returns the new lot's id."""
        lot = Lot(member=self._member, matures=matures, expires=_day_after(last_day), unspent=points, pledged=0)
        sql.insert(lot)
        lot.matures = min(lot.matures, lot.expires)
        self._arrive(lot, points)
        return lot.pk

    def debit(self, points: int) -> None:
        """Adds the points to the debt. `settle` then repays what it can from the available points."""
        self._debt += points

    def spend(self, points: int) -> dict[int, int]:
        """Takes available points, soonest to expire first. Returns how many came from each lot, by its id."""
        return {lot.pk: count for lot, count in self._spend(points).items()}

    def take(self, points: int) -> dict[int, int]:
        """Spends as many of the points as are available, and adds the rest to the debt."""
        at_hand = min(points, self._usable)
        self.debit(points - at_hand)
        return self.spend(at_hand) if at_hand else {}

    def give_back(self, spent: Mapping[int, int], points: int) -> dict[int, int]:
        """Returns points to the lots that `spend` took them from, latest expiry first. Returns how many each got."""
        lots = [lot for pks in chunked(spent, _IDS_AT_ONCE) for lot in as_they_are(lots_where(pk__in=pks))]
        lots.sort(key=lambda lot: (lot.expires, lot.pk), reverse=True)
        shares = shares_of(points, {lot: spent[lot.pk] for lot in lots})
        self._refill(shares)
        return {lot.pk: count for lot, count in shares.items()}

    def forgive(self, points: int, *, since: date) -> int:
        """Cancels a debt that was made on the day `since`, and returns the points that it could not place.

        It first cancels what is still owed, and then refills the lots that repaid debt, latest first.
        """
        owed = min(points, self._debt)
        self._debt -= owed
        repaying = lots_where(member=self._member, pledged__gt=0, matures__range=(since, self._day))
        lots = as_they_are(repaying.order_by("-matures", "-id")) if points > owed else []
        shares = shares_of(points - owed, {lot: lot.pledged for lot in lots})
        for lot, count in shares.items():
            lot.pledged -= count
        self._refill(shares)
        return points - owed - sum(shares.values())

    def take_back(self, lot_id: int, points: int) -> int:
        """Takes back an entry's points: what its own lot still has, and the rest as a debit.

        Returns how many are waived, because they had already expired in that lot.
        """
        [lot] = as_they_are(lots_where(pk=lot_id))
        own = min(lot.unspent, points)
        lot.unspent -= own
        sql.save_lots([lot])
        self.debit(points - own)
        if lot.expires <= self._day:
            return own
        self._count(lot, -own)
        return 0

    def renew(self, last_day: date | None) -> None:
        """Extends to `last_day` every unexpired lot that ends sooner, even a spent one, as points may return to it."""
        expires = _day_after(last_day)
        if expires <= self._day:
            return
        due = sql.days_with_expiry(self._member, self._day, expires)
        for day in {*due, *(day for day in self._days if self._day < day < expires)}:
            points = self._days[day].expired + (due[day].expired if day in due else 0)
            self._days[day].expired -= points
            self._days[expires].expired += points
        if any(change.matured for change in due.values()):
            self._keep_pending(expires)
        sql.renew_lots(self._member, self._day, expires)

    def restate(self, lots: list[Lot]) -> None:
        """Counts these lots into an account that was opened with no balance, and saves them."""
        for lot in lots:
            self._count(lot, lot.unspent)
        sql.save_lots(lots)

    def count_spend(self, day: date, amount: int) -> None:
        self._days[day].spend += amount

    def settle(self, entry: Entry) -> None:
        """Counts the entry's spend and bonuses, repays what debt it can, and writes the outcome on the entry."""
        if entry.sale_day:
            self.count_spend(entry.sale_day, entry.spend)
        if entry.bonuses:
            sql.add_to_promo_uses(self._member, entry.bonuses)
        if repaid := min(self._usable, self._debt):
            self._spend(repaid, repaying=bool(self._debt_before))
            self._debt -= repaid
        if self._debt and self._pending:
            lots = lots_where(member=self._member, unspent__gt=0, matures__gt=self._day, matures__lt=F("ends"))
            to_mature = lots.order_by("matures", "ends", "id")
            self._pledge(cover(self._debt, lambda limit: as_they_are(to_mature[:limit])))
        sql.add_to_days(self._member, self._days)
        entry.lapsed = self._lapsed
        entry.debt_change = self._debt - self._debt_before
        entry.available, entry.pending = self.balance.available, self.balance.pending

    def _spend(self, points: int, *, repaying: bool = False) -> dict[Lot, int]:
        taken = cover(points, lambda limit: spendable(self._member, self._day, limit))
        for lot, count in taken.items():
            lot.unspent -= count
            lot.pledged += count if repaying else 0
            self._count(lot, -count)
        sql.save_lots(taken)
        return taken

    def _refill(self, shares: dict[Lot, int]) -> None:
        for lot, count in shares.items():
            lot.unspent += count
            self._arrive(lot, count)
        sql.save_lots(shares)

    def _keep_pending(self, expires: date) -> None:
        """Points that would have expired before they matured now wait for their proper day."""
        pending = lots_where(member=self._member, matures__gt=self._day, ends__gt=self._day, ends__lt=expires)
        for matures, ends, points in pending.filter(matures__gt=F("ends")).values_list("matures", "ends", "unspent"):
            self._days[ends].matured -= points
            self._days[min(matures, expires)].matured += points

    def _arrive(self, lot: Lot, points: int) -> None:
        if lot.expires <= self._day:
            self._lapsed += points
        else:
            self._count(lot, points)

    def _count(self, lot: Lot, points: int) -> None:
        """Adds points of an unexpired lot to the balance and to the member's days. Negative points are taken off."""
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


def _day_after(last_day: date | None) -> date:
    return last_day + DAY if last_day and last_day < NEVER else NEVER
