"""The ledger's rules at their plainest: replay a member's entries from the start, one day at a time."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

DAY = timedelta(days=1)


@dataclass
class Event:
    kind: str
    id: str
    posted: datetime
    points: int = 0  # A refund's is what the order is now worth less.
    first_day: date = date.min
    last_day: date = date.max
    origin: str = ""
    renews_to: date = date.min


@dataclass(eq=False)
class Batch:
    first_day: date
    last_day: date
    left: int
    expired: int = 0
    repaid: int = 0


@dataclass
class Wallet:
    today: date
    batches: dict = field(default_factory=dict)
    spent: dict = field(default_factory=dict)
    entered: dict = field(default_factory=dict)
    debt: int = 0
    moved: Counter = field(default_factory=Counter)
    last_change: int = 0

    @classmethod
    def at(cls, events, time):
        events = [event for event in events if event.posted <= time]
        wallet = cls((events[0].posted if events else time).date())
        for event in events:
            wallet.wait_until(event.posted.date())
            wallet.enter(event)
        wallet.wait_until(time.date())
        return wallet

    def usable(self):
        usable = [batch for batch in self.batches.values() if batch.left and batch.first_day <= self.today]
        return sorted(usable, key=lambda batch: batch.last_day)

    @property
    def available(self):
        return sum(batch.left for batch in self.usable()) - self.debt

    @property
    def pending(self):
        return sum(batch.left for batch in self.batches.values() if batch.first_day > self.today)

    def wait_until(self, day):
        while self.today < day:
            self.today += DAY
            self.tidy()

    def next_expiry(self):
        """Uses the wallet up."""
        before = self.moved["expired"]
        while any(batch.left and batch.last_day != date.max for batch in self.batches.values()):
            self.wait_until(self.today + DAY)
            if points := self.moved["expired"] - before:
                return {"date": str(self.today - DAY), "points": points}
        return None

    def tidy(self, old_debt=True):
        for batch in self.batches.values():
            if batch.left and batch.last_day < self.today:
                self.moved["expired"] += batch.left
                batch.left, batch.expired = 0, batch.expired + batch.left
        for batch, points in self.take(self.debt).items():
            self.debt, batch.repaid = self.debt - points, batch.repaid + points * old_debt

    def take(self, points):
        taken = {}
        for batch in self.usable():
            share = min(batch.left, points)
            batch.left, points = batch.left - share, points - share
            taken[batch] = share
        return taken

    def enter(self, event):
        self.entered[event.id], old_debt = event, bool(self.debt)
        self.last_change, movement = getattr(self, event.kind)(event)
        self.moved[movement] += self.last_change * (-1 if movement in ("redeemed", "reversed") else 1)
        self.tidy(old_debt)

    def renew(self, event):
        for batch in self.batches.values():
            if batch.last_day >= self.today:
                batch.last_day = max(batch.last_day, event.renews_to)

    def order(self, event):
        self.renew(event)
        self.batches[event.id] = Batch(event.first_day, event.last_day, event.points)
        return event.points, "earned"

    def refund(self, event):
        return self.take_back(event.origin, event.points), "reversed"

    def take_back(self, origin, points):
        batch = self.batches[origin]
        own = min(batch.left, points)
        let_off = min(batch.expired, points - own)
        batch.left, batch.expired = batch.left - own, batch.expired - let_off
        self.debt += points - own - let_off
        return let_off - points

    def redemption(self, event):
        self.spent[event.id] = self.take(event.points)
        self.renew(event)
        return -event.points, "redeemed"

    def adjustment(self, event):
        if event.points > 0:
            self.batches[event.id] = Batch(event.first_day, event.last_day, event.points)
        else:
            self.spent[event.id] = self.take(-event.points)
            self.debt += -event.points - sum(self.spent[event.id].values())
        return event.points, "adjusted"

    def cancellation(self, event):
        undone = self.entered[event.origin]
        if undone.kind == "redemption":
            self.give_back(undone, event.points)
            return event.points, "redeemed"
        if undone.points > 0:
            return self.take_back(undone.id, undone.points), "adjusted"
        owed = self.give_back(undone, -undone.points)
        self.debt, owed = max(self.debt - owed, 0), max(owed - self.debt, 0)
        for batch in reversed(sorted(self.batches.values(), key=lambda batch: batch.first_day)):  # noqa: C413
            share = min(owed, batch.repaid) if batch.first_day >= undone.posted.date() else 0
            batch.left, batch.repaid, owed = batch.left + share, batch.repaid - share, owed - share
        self.batches[event.id] = Batch(event.first_day, event.last_day, owed)
        return -undone.points, "adjusted"

    def give_back(self, undone, points):
        """Returns how many had come from no batch."""
        spent = self.spent[undone.id]
        for batch in reversed(sorted(self.batches.values(), key=lambda batch: batch.last_day)):  # noqa: C413
            share = min(points, spent.get(batch, 0))
            batch.left, spent[batch], points = batch.left + share, spent.get(batch, 0) - share, points - share
        return points
