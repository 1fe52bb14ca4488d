"""Any sequence of calls, against the model. Each programme changes its rules twice along the way."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from loyalty.ledger.periods import close_period
from loyalty.ledger.verify import verify_ledger
from loyalty.models import Entry
from rating.core.callers import COMMAND_LINE
from tests.loyalty.model import DAY, Event, Wallet
from tests.loyalty.rules import REWARDS, TIERS, Rules
from tests.loyalty.shop import lines

START = datetime(2020, 11, 20)
STARTS = [datetime(2000, 1, 1), datetime(2021, 1, 5), datetime(2021, 2, 5)]
ACTIVITY = {"expiry_from": "activity"}
PROGRAMMES = {
    "lots that mature and expire out of order": [
        Rules(pending_days=10, expiry_months=2),
        Rules(readers=2),
        Rules(pending_days=30, expiry_months=1, readers=5),
    ],
    "activity, calendar years and stacked promos": [
        Rules(**ACTIVITY, expiry_months=2, pending_days=10, tier_period="calendar_year", stacking="add", cap=700),
        Rules(**ACTIVITY, expiry_months=1, pending_days=40, tier_period="calendar_year", stacking="add", bonus_cap=300),
        Rules(**ACTIVITY, expiry_months=1, expiry_rounding="month", tier_period="calendar_year", cap=1_500),
    ],
    "rounding, rewards and a tier that keeps its points": [
        Rules(points_per_spend=3, rounding="nearest", expiry_months=1, expiry_rounding="quarter", silver_expires=False),
        Rules(**ACTIVITY, expiry_months=1, redeem="rewards", tier_period="lifetime", cap=900, silver_expires=False),
        Rules(expiry_months=1, expiry_rounding="year", rounding="nearest", tier_period="lifetime", cap=400),
    ],
    "activity that begins late and then ends expiry": [
        Rules(expiry_months=1, pending_days=35),
        Rules(**ACTIVITY, expiry_months=3, redeem="rewards"),
        Rules(**ACTIVITY),
    ],
}
MOVEMENTS = ("earned", "reversed", "redeemed", "adjusted", "expired")

members = st.sampled_from(["ann", "ann", "ann", "bob"])
hours_on = st.sampled_from([0, 12, 24, 72, 240, 252, 720, -12, -300, -2_000])
picks = st.integers(0, 50)


@dataclass
class Sale:
    id: str
    member: str
    at: datetime
    rules: Rules
    tier: str
    tags: list
    used_before: int
    kept: dict
    spend: list = field(default_factory=list)  # When, and how much.
    earned: int = 0
    worth: int = 0
    from_app: int = 0
    given_back: int = 0

    def rate(self):
        return self.rules.earn(self.kept, self.tier, self.tags, self.used_before)


class Ledger(RuleBasedStateMachine):
    def __init__(self, shop, versions):
        super().__init__()
        self.shop, self.versions, self.clock, self.first_open = shop, versions, START, datetime.min
        self.events, self.sales, self.sent, self.closed, self.assignments = {}, [], [], [], []
        self.redemptions, self.adjustments = [], []
        self.savepoint = transaction.savepoint()

    def rules_at(self, at):
        return self.versions[sum(start <= at for start in STARTS) - 1]

    def tick(self, hours):
        """A negative step is a late entry, and leaves the clock be."""
        at = self.clock + timedelta(hours=hours)
        self.clock = max(at, self.clock)
        return at

    def posting_time(self, member, at):
        return max(at, self.first_open, *(event.posted for event in self.events.get(member, [])))

    def standing(self, member, at):
        sales = [sale for sale in self.sales if sale.member == member]
        by_day = [(sale.at.date(), amount) for sale in sales for when, amount in sale.spend if when <= at]
        spend, growing = self.rules_at(at).spend(by_day, at.date())
        given = [assignment for who, *assignment in self.assignments if who == member and assignment[0] <= at.date()]
        _, assigned, last_day = max(reversed(given), key=lambda one: one[0], default=(None, None, None))
        if assigned and at.date() <= last_day:
            return {"tier": assigned, "spend": spend, "next_tier": None}
        ladder = [(tier, threshold) for tier, (_, threshold) in TIERS.items() if threshold is not None]
        above = [{"tier": tier, "missing": threshold - growing} for tier, threshold in ladder if threshold > spend]
        return {"tier": ladder[-len(above) - 1][0], "spend": spend, "next_tier": above[0] if above else None}

    def expected(self, member, at):
        wallet, state = Wallet.at(self.events[member], at), {"member": member, **self.standing(member, at)}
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

    def life(self, at):
        return {"first_day": at.date(), "last_day": self.rules_at(at).last_day(at.date())}

    def activity(self, at):
        rules = self.rules_at(at)
        return {"renews_to": rules.last_day(at.date())} if rules.expiry_from == "activity" else {}

    @initialize()
    def first_order(self):
        self.order("ann", 0, 20_000, 3_000, [])

    @rule(
        member=members,
        hours=hours_on,
        toys=st.integers(0, 400).map(lambda n: n * 101),
        books=st.integers(0, 30_000),
        tags=st.sampled_from([[], ["app"], ["app"]]),
    )
    def order(self, member, hours, toys, books, tags):
        at, used = self.tick(hours), sum(sale.from_app for sale in self.sales if sale.member == member)
        rules, tier, kept = self.rules_at(at), self.standing(member, at)["tier"], {"toys": toys, "books": books}
        sale = Sale(f"id{len(self.sent)}", member, at, rules, tier, tags, used, kept, [(at, toys + books)])
        sale.earned, bonuses = sale.rate()
        sale.worth, sale.from_app = sale.earned, bonuses["app"]
        self.sales.append(sale)
        basket = lines(toys + 250, books=books, giftcard=900)
        basket[0]["discount"] = 250
        life = self.life(at) | {"first_day": at.date() + timedelta(rules.pending_days)} | self.activity(at)
        if tier == "silver" and not rules.silver_expires:
            del life["last_day"]
        self.post(member, "order", at, {"member": member, "lines": basket, "tags": tags}, points=sale.earned, **life)

    @rule(pick=picks, hours=hours_on, line=st.sampled_from([0, 1, None]), percent=st.sampled_from([1, 40, 70, 100]))
    def refund(self, pick, hours, line, percent):
        self.refund_of(self.sales[pick % len(self.sales)], self.tick(hours), line, percent)

    def refund_of(self, sale, at, line=None, percent=100):
        was_worth, paid, fields = sale.worth, sum(sale.kept.values()), {"order": sale.id}
        if line is None:
            sale.kept = dict.fromkeys(sale.kept, 0)
        else:
            category = list(sale.kept)[line]
            amount = sale.kept[category] * percent // 100
            sale.kept[category] -= amount
            fields["lines"] = [{"id": str(line + 1), "amount": amount}]
        sale.spend.append((max(at, sale.at), sum(sale.kept.values()) - paid))
        worth, bonuses = sale.rate()
        if worth <= was_worth:
            sale.worth, sale.from_app = worth, bonuses["app"]
        self.post(sale.member, "refund", at, fields, points=was_worth - sale.worth, origin=sale.id)
        sale.given_back -= self.sent[-1][1]["points"]

    @rule(
        pick=picks,
        hours=hours_on,
        percent=st.sampled_from([30, 80, 100, 101]),
        reward=st.sampled_from([None, None, "mug", "lounge"]),
    )
    def redeem(self, pick, hours, percent, reward):
        member, at = self.sales[pick % len(self.sales)].member, self.tick(hours)
        available = Wallet.at(self.events[member], self.posting_time(member, at)).available
        cost, value, only_for = REWARDS.get(reward, (1, 1, None))
        count = max(-(-available * percent // 100) // cost, 1)
        fields = {"member": member, **({"reward": reward, "quantity": count} if reward else {"points": count})}
        refusals = {
            "reward_required": not reward and self.rules_at(at).redeem == "rewards",
            "reward_unavailable": only_for not in (None, self.standing(member, at)["tier"]),
            "insufficient_points": count * cost > available,
        }
        if any(refusals.values()):
            assert self.shop.send("redemption", at.isoformat(), **fields)["code"] == max(refusals, key=refusals.get)
        else:
            code = self.post(member, "redemption", at, fields, points=count * cost, **self.activity(at))
            assert self.sent[-1][1]["value"] == count * value
            self.redemptions.append((member, code, count * cost))

    @precondition(lambda self: self.redemptions)
    @rule(pick=picks, hours=hours_on, percent=st.sampled_from([None, 25, 60]))
    def cancel(self, pick, hours, percent):
        member, code, left = self.redemptions.pop(pick % len(self.redemptions))
        points = max(left * percent // 100, 1) if percent else left
        fields = {"redemption": code, "points": percent and points}
        self.post(member, "cancellation", self.tick(hours), fields, points=points, origin=code)
        self.redemptions += [(member, code, left - points)] if points < left else []

    @rule(member=members, hours=hours_on, points=st.sampled_from([-2_500, -700, -150, -20, 35, 400]))
    def adjust(self, member, hours, points):
        at, fields = self.tick(hours), {"member": member, "points": points, "reason": "Why not"}
        self.adjustments.append((member, self.post(member, "adjustment", at, fields, points=points, **self.life(at))))

    @precondition(lambda self: self.adjustments)
    @rule(pick=picks, hours=hours_on)
    def undo(self, pick, hours):
        (member, code), at = self.adjustments.pop(pick % len(self.adjustments)), self.tick(hours)
        self.post(member, "cancellation", at, {"adjustment": code}, origin=code, **self.life(at))

    @rule(pick=picks, hours=hours_on, tier=st.sampled_from(["silver", "staff"]), days=st.sampled_from([0, 20, 900]))
    def assign(self, pick, hours, tier, days):
        member, at = self.sales[pick % len(self.sales)].member, self.tick(hours)
        last_day = at.date() + timedelta(days)
        assert self.shop.assign(at.isoformat(), tier, member, last_day=str(last_day))["status"] == 201
        self.assignments.append((member, max(at, self.first_open).date(), tier, last_day))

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


@pytest.mark.parametrize("versions", PROGRAMMES.values(), ids=PROGRAMMES)
def test_any_sequence_of_calls_agrees_with_the_model_and_adds_up(shop, versions):
    for start, rules in zip(STARTS, versions, strict=True):
        rules.publish(shop, start)
    run_state_machine_as_test(
        lambda: Ledger(shop, versions), settings=settings(max_examples=12, stateful_step_count=50)
    )
