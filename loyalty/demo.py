"""Made-up shoppers for the book `demo`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from random import Random
from typing import Any

from django.db import transaction

from loyalty.calculator.types import LoyaltyLine
from loyalty.ledger import calls
from loyalty.ledger.assignments import assign_tier
from loyalty.ledger.periods import close_period, day_in
from loyalty.ledger.service import Ledger
from loyalty.models import Member
from rating.books.content import Content
from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.problems import NotFound, Refusal
from rating.core.times import add_months
from rating.imports.examples import DEMO_CODE

_TILL = Caller("till")
_OFFICE = Caller("publisher")
_LEDGER_AGE = timedelta(days=450)
# Each member's usual days between orders.
_SHOPPERS = {
    "amara": 9,
    "ben": 45,
    "chen": 18,
    "dana": 70,
    "emeka": 30,
    "farah": 14,
    "gus": 110,
    "hana": 35,
    "ivan": 60,
    "jo": 24,
    "kemal": 90,
    "lucia": 40,
}
# The lowest and highest price of a line, in cents.
_PRICES = {
    "grocery": (300, 9_000),
    "home": (900, 16_000),
    "clothing": (1_500, 14_000),
    "electronics": (2_000, 65_000),
    "books": (600, 4_500),
    "toys": (700, 8_000),
    "beauty": (500, 7_000),
    "garden": (800, 22_000),
    "Gift Card": (2_500, 10_000),
}


def _basket(random: Random) -> dict[str, Any]:
    categories = random.sample(list(_PRICES), random.choice([1, 1, 2, 2, 3, 4]))
    amounts = [random.randint(*_PRICES[category]) for category in categories]
    return {
        "lines": [{"category": name, "amount": amount} for name, amount in zip(categories, amounts, strict=True)],
        "tax": sum(amounts) * 7 // 100,
        "shipping": random.choice([0, 0, 599]),
        "discount": random.choice([0, 0, 0, 500, 1_000]),
    }


def example_quote(random: Random) -> dict[str, Any]:
    luck = random.random()
    if luck < 0.05:
        who = {"tier": "platinum"}  # Refused, so that the history shows what that looks like.
    elif 0.2 < luck < 0.5:
        who = {"member": random.choice(list(_SHOPPERS))}
    else:
        who = {"tier": random.choice(["base", "base", "silver", "gold"])}
    return who | _basket(random)


def sample_orders(content: Content, day: date) -> Iterable[dict[str, Any]]:
    lines = [{"category": "general", "amount": 100 * 10**content.notation.digits}]
    return ({"tier": row.tier, "lines": lines} for row in content.scan("tiers"))


def fill_ledger(now: datetime) -> None:
    """Makes the demo's members and entries. If there are members already, it leaves them as they are."""
    book = Book.objects.get(kind="loyalty", code=DEMO_CODE)
    if Member.objects.filter(book=book).exists():
        return
    random = Random(0)
    events = [event for member, gap in _SHOPPERS.items() for event in _life(member, gap, now, random)]
    events += _debtor("max", now)
    with transaction.atomic():
        for at, call in sorted((event for event in events if event[0] < now), key=lambda event: event[0]):
            with suppress(Refusal, NotFound):  # Too few points to redeem, and so nothing to cancel.
                Ledger(_TILL, now=at).post(call)
        assign_tier(
            Member.objects.get(book=book, code="gus"), "gold", "Matched to his tier elsewhere.", by=_OFFICE, now=now
        )
        close_period(book, add_months(day_in(book, now).replace(day=1), -1) - timedelta(days=1), by=_OFFICE, now=now)


def _debtor(member: str, now: datetime) -> list[tuple[datetime, calls.Call]]:
    """Spends the points of a television, and then returns it."""
    book = DEMO_CODE
    lines = [LoyaltyLine(category="electronics", amount=49_900)]
    steps: dict[int, calls.Call] = {
        60: calls.LoyaltyOrder(book=book, order="W1001", member=member, lines=lines),
        40: calls.LoyaltyRedemption(book=book, redemption="V1001", member=member, points=1_000),
        35: calls.LoyaltyRefund(book=book, refund="R1001", order="W1001"),
    }
    return [(now - timedelta(days=days_ago), call) for days_ago, call in steps.items()]


def _life(member: str, gap: int, now: datetime, random: Random) -> Iterator[tuple[datetime, calls.Call]]:
    at = now - _LEDGER_AGE
    book = DEMO_CODE
    yield at, calls.OpeningBalance(book=book, member=member, points=random.randrange(50, 900))
    while (at := at + timedelta(days=random.uniform(0.3, 1.7) * gap)) < now:
        number = random.randrange(10**6, 10**7)
        luck = random.random()
        order = f"W{number}"
        later = at + timedelta(days=random.uniform(2, 25))
        body = {"book": book, "order": order, "member": member, **_basket(random)}
        yield at, decode(encode(body), calls.LoyaltyOrder)
        if luck < 0.12:
            lines = [calls.LoyaltyRefundLine(id="1")] if luck < 0.08 else None
            yield later, calls.LoyaltyRefund(book=book, refund=f"R{number}", order=order, lines=lines)
        elif luck < 0.32:
            voucher = f"V{number}"
            points, reward = random.choice([(250, None), (None, "five"), (None, "delivery")])
            redemption = calls.LoyaltyRedemption(
                book=book, redemption=voucher, member=member, points=points, reward=reward
            )
            yield later, redemption
            if luck < 0.15:
                cancellation = calls.LoyaltyCancellation(book=book, cancellation=f"C{number}", redemption=voucher)
                yield later + timedelta(days=1), cancellation
        elif luck < 0.37:
            reason = "Goodwill for a late delivery."
            yield (
                later,
                calls.LoyaltyAdjustment(book=book, adjustment=f"A{number}", member=member, points=100, reason=reason),
            )
