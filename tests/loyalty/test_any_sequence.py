"""Any sequence of calls, against the model. Three versions give lots that mature and expire out of order."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from loyalty.ledger.periods import close_period
from loyalty.ledger.verify import verify_ledger
from loyalty.models import Entry
from rating.core.callers import COMMAND_LINE
from rating.core.times import add_months
from tests.loyalty.model import DAY, Event, Wallet
from tests.loyalty.shop import lines

START = datetime(2021, 1, 20)
# From when, pending days, expiry months, and the multiplier on books.
VERSIONS = [(datetime(2000, 1, 1), 10, 2, 3), (datetime(2021, 3, 1), 0, None, 2), (datetime(2021, 4, 1), 30, 1, 5)]
TIERS = [(100_000, "gold", 150), (50_000, "silver", 125), (0, "base", 100)]
MOVEMENTS = ("earned", "reversed", "redeemed", "adjusted", "expired")

members = st.sampled_from(["ann", "ann", "ann", "bob"])
hours_on = st.sampled_from([0, 12, 24, 72, 240, 252, 720, -12, -300, -2_000])
picks = st.integers(0, 50)


def rules_at(at):
    return next(rules for start, *rules in reversed(VERSIONS) if start <= at)


@dataclass
class Sale:
    id: str
    member: str
    at: datetime
    percent: int
    kept: list  # Toys, books.
    spend: list = field(default_factory=list)  # When, and how much.
    earned: int = 0
    given_back: int = 0

    def worth(self):
        if sum(self.kept) < 500:
            return 0
        bonus = self.kept[1] // 100 * (rules_at(self.at)[2] - 1)
        return sum(self.kept) // 100 * self.percent // 100 + min(bonus, 1_000)


class Ledger(RuleBasedStateMachine):
    def __init__(self, shop):
        super().__init__()
        self.shop, self.clock, self.first_open = shop, START, datetime.min
        self.events, self.sales, self.redemptions, self.sent, self.closed = {}, [], [], [], []
        self.savepoint = transaction.savepoint()

    def tick(self, hours):
        """A negative step is a late entry, and leaves the clock be."""
        at = self.clock + timedelta(hours=hours)
        self.clock = max(at, self.clock)
        return at

    def posting_time(self, member, at):
        return max(at, self.first_open, *(event.posted for event in self.events.get(member, [])))

    def tier(self, member, at):
        since = add_months(at.date(), -12)
        sales = [sale for sale in self.sales if sale.member == member and sale.at.date() > since]
        spend = sum(amount for sale in sales for when, amount in sale.spend if when <= at)
        return next(tier for threshold, *tier in TIERS if spend >= threshold)

    def expected(self, member, at):
        wallet = Wallet.at(self.events[member], at)
        state = {"member": member, "tier": self.tier(member, at)[0]}
        return state | {"available": wallet.available, "pending": wallet.pending, "next_expiry": wallet.next_expiry()}

    def post(self, member, kind, at, fields, **event):
        code, posted = f"id{len(self.sent)}", self.posting_time(member, at)
        self.events.setdefault(member, []).append(Event(kind, code, posted, **event))
        call = (kind, at.isoformat()), {kind: code, **fields}
        reply = self.shop.send(*call[0], **call[1])
        assert reply["status"] == 201, reply
        assert reply["points"] == Wallet.at(self.events[member], posted).last_change
        assert reply["member"] == self.expected(member, posted)
        self.sent.append((call, reply))
        return code

    def life(self, at, *, pending):
        days, months, _ = rules_at(at)
        last_day = add_months(at.date(), months) if months else date.max
        return {"first_day": at.date() + timedelta(days if pending else 0), "last_day": last_day}

    @initialize()
    def first_order(self):
        self.order("ann", 0, 20_000, 3_000)

    @rule(member=members, hours=hours_on, toys=st.integers(0, 400).map(lambda n: n * 101), books=st.integers(0, 30_000))
    def order(self, member, hours, toys, books):
        at = self.tick(hours)
        sale = Sale(f"id{len(self.sent)}", member, at, self.tier(member, at)[1], [toys, books], [(at, toys + books)])
        sale.earned = sale.worth()
        self.sales.append(sale)
        fields = {"member": member, "lines": lines(toys, books=books, giftcard=900)}
        self.post(member, "order", at, fields, points=sale.earned, **self.life(at, pending=True))

    @rule(pick=picks, hours=hours_on, line=st.sampled_from([0, 1, None]), percent=st.sampled_from([1, 40, 70, 100]))
    def refund(self, pick, hours, line, percent):
        self.refund_of(self.sales[pick % len(self.sales)], self.tick(hours), line, percent)

    def refund_of(self, sale, at, line=None, percent=100):
        worth, paid, fields = sale.worth(), sum(sale.kept), {"order": sale.id}
        if line is None:
            sale.kept = [0, 0]
        else:
            amount = sale.kept[line] * percent // 100
            sale.kept[line] -= amount
            fields["lines"] = [{"id": str(line + 1), "amount": amount}]
        sale.spend.append((max(at, sale.at), sum(sale.kept) - paid))
        self.post(sale.member, "refund", at, fields, points=worth - sale.worth(), origin=sale.id)
        sale.given_back -= self.sent[-1][1]["points"]

    @rule(pick=picks, hours=hours_on, percent=st.sampled_from([30, 80, 100, 101]))
    def redeem(self, pick, hours, percent):
        member, at = self.sales[pick % len(self.sales)].member, self.tick(hours)
        available = Wallet.at(self.events[member], self.posting_time(member, at)).available
        points = max(-(-available * percent // 100), 1)
        if points > available:
            assert self.shop.redeem(at.isoformat(), points, member)["code"] == "insufficient_points"
        else:
            code = self.post(member, "redemption", at, {"member": member, "points": points}, points=points)
            self.redemptions.append((member, code))

    @precondition(lambda self: self.redemptions)
    @rule(pick=picks, hours=hours_on)
    def cancel(self, pick, hours):
        member, code = self.redemptions.pop(pick % len(self.redemptions))
        self.post(member, "cancellation", self.tick(hours), {"redemption": code}, origin=code)

    @rule(member=members, hours=hours_on, points=st.sampled_from([-700, -150, -20, 35, 400]))
    def adjust(self, member, hours, points):
        at, fields = self.tick(hours), {"member": member, "points": points, "reason": "Why not"}
        self.post(member, "adjustment", at, fields, points=points, **self.life(at, pending=False))

    @rule(pick=picks)
    def send_again(self, pick):
        (arguments, fields), first = self.sent[pick % len(self.sent)]
        assert self.shop.send(*arguments, **fields) == first | {"status": 200}

    @rule(days=st.integers(-20, 3))
    def close(self, days):
        through = self.clock.date() + timedelta(days)
        if through >= self.first_open.date():
            close_period(self.shop.book, through, by=COMMAND_LINE, now=timezone.now())
            self.first_open = datetime.combine(through + DAY, time.min)
            self.closed.append((str(through), self.shop.liability(None, str(through))))

    @rule(pick=picks, days=st.integers(-70, 400))
    def read_a_balance(self, pick, days):
        member, at = self.sales[pick % len(self.sales)].member, self.clock + timedelta(days=days)
        assert self.shop.member(at.isoformat(), member) == self.expected(member, at)

    def check_period(self, first, last):
        report, sums = self.shop.liability(str(first), str(last)), Counter()
        for member, events in self.events.items():
            before, after = (Wallet.at(events, datetime.combine(day, time.max)) for day in (first - DAY, last))
            statement, state = self.shop.statement(str(first), str(last), member), self.shop.member(str(last), member)
            assert state == self.expected(member, datetime.combine(last, time.max))
            added_up = statement["opening"] + sum(entry["points"] for entry in statement["entries"])
            assert added_up == statement["closing"] == state["available"] + state["pending"]
            sums.update(opening=statement["opening"], closing=statement["closing"], debt=after.debt)
            sums.update({name: after.moved[name] - before.moved[name] for name in MOVEMENTS})
        assert {name: report[name] for name in sums} == sums
        earned, reversed_, redeemed, adjusted, expired = (report[name] for name in MOVEMENTS)
        assert report["opening"] + earned - reversed_ - redeemed + adjusted - expired == report["closing"]

    def check_the_end(self):
        today = self.clock.date()
        middle = START.date() + (today - START.date()) // 2
        for first, last in ((START.date(), middle), (middle, today + 12 * DAY), (today, today + 99 * DAY)):
            self.check_period(first, last)
        for sale in self.sales[:3]:
            self.refund_of(sale, self.clock)
            waived = sum(sale_refund.waived for sale_refund in Entry.objects.filter(origin__code=sale.id))
            assert sale.given_back + waived == sale.earned
        for through, report in self.closed:
            assert self.shop.liability(None, through) == report
        assert list(verify_ledger()) == []

    def teardown(self):
        try:
            self.check_the_end()
        finally:
            transaction.savepoint_rollback(self.savepoint)


def test_any_sequence_of_calls_agrees_with_the_model_and_adds_up(shop):
    for start, days, months, multiplier in VERSIONS:
        shop.publish(
            promos=f"name,category,multiplier\nReaders,books,{multiplier}\n",
            effective=start.isoformat(),
            time_zone="Europe/Berlin",
            pending_days=days,
            expiry_months=months or "none",
        )
    run_state_machine_as_test(lambda: Ledger(shop), settings=settings(max_examples=30, stateful_step_count=40))
