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


@dataclass
class Batch:
    first_day: date
    last_day: date
    left: int
    expired: int = 0


@dataclass
class Wallet:
    today: date
    batches: dict = field(default_factory=dict)
    spent: dict = field(default_factory=dict)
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

    def tidy(self):
        for batch in self.batches.values():
            if batch.left and batch.last_day < self.today:
                self.moved["expired"] += batch.left
                batch.left, batch.expired = 0, batch.expired + batch.left
        if self.debt:
            self.debt -= sum(points for _, points in self.take(self.debt))

    def take(self, points):
        taken = []
        for batch in self.usable():
            share = min(batch.left, points)
            batch.left, points = batch.left - share, points - share
            taken.append((batch, share))
        return taken

    def enter(self, event):
        change = event.points
        if event.kind == "redemption":
            self.spent[event.id], change = self.take(event.points), -event.points
            self.moved["redeemed"] -= change
        elif event.kind == "cancellation":
            for batch, points in self.spent[event.origin]:
                batch.left, change = batch.left + points, change + points
            self.moved["redeemed"] -= change
        elif event.kind == "refund":
            batch = self.batches[event.origin]
            own = min(batch.left, event.points)
            let_off = min(batch.expired, event.points - own)
            batch.left, batch.expired, change = batch.left - own, batch.expired - let_off, let_off - event.points
            self.debt += event.points - own - let_off
            self.moved["reversed"] -= change
        else:
            self.batches[event.id] = Batch(event.first_day, event.last_day, max(change, 0))
            self.debt += max(-change, 0)
            self.moved["earned" if event.kind == "order" else "adjusted"] += change
        self.last_change = change
        self.tidy()
