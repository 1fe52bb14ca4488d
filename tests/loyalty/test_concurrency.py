"""Races between real server processes."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from threading import Barrier

import pytest

from tests.loyalty.shop import TIERS, lines
from tests.servers import POSTGRES_URL, copy_of, wait_until

CALLERS = 32
PROMOS = "name,category,multiplier,member_cap\nReaders,books,2,105\n"


@pytest.fixture(scope="module")
def server(migrated, tmp_path_factory):
    with copy_of(migrated, tmp_path_factory.mktemp("ledger")) as site:
        site.start("serve", "--workers", "3")
        for code in ("shop", "closing"):
            assert site.import_book("loyalty", code, {"tiers": TIERS, "promos": PROMOS})[0] == 200
        yield site


def post(server, call, **fields):
    return server.call("POST", f"loyalty/{call}s/", {"book": "shop", **fields})


def at_once(send):
    """Each caller's status and JSON."""
    ready = Barrier(CALLERS)

    def when_ready(number):
        ready.wait()
        return send(number)

    with ThreadPoolExecutor(CALLERS) as pool:
        return list(pool.map(when_ready, range(CALLERS)))


def outcomes(replies):
    return Counter(body.get("code", status) for status, body in replies)


def available(server, member):
    return server.call("GET", f"loyalty/books/shop/members/{member}/")[1].get("available")


def test_32_redemptions_at_once_never_overspend(server):
    post(server, "adjustment", adjustment="a", member="ann", points=105, reason="Start")
    replies = at_once(lambda n: post(server, "redemption", redemption=f"x{n}", member="ann", points=10))
    assert outcomes(replies) == {201: 10, "insufficient_points": 22}
    assert sorted(body["member"]["available"] for status, body in replies if status == 201) == list(range(5, 100, 10))
    assert available(server, "ann") == 5


def test_first_orders_at_once_make_one_member(server):
    replies = at_once(lambda n: post(server, "order", order=f"b{n}", member="bob", lines=lines(1_000)))
    assert (outcomes(replies), available(server, "bob")) == ({201: CALLERS}, 10 * CALLERS)


def test_32_orders_at_once_never_pass_a_members_cap(server):
    replies = at_once(lambda n: post(server, "order", order=f"cap{n}", member="cap", lines=lines(books=1_000)))
    assert Counter(body["points"] for _, body in replies) == {20: 10, 15: 1, 10: 21}


def test_partial_cancellations_at_once_return_no_more_than_was_spent(server):
    post(server, "adjustment", adjustment="f", member="fay", points=100, reason="Start")
    post(server, "redemption", redemption="f", member="fay", points=100)
    replies = at_once(lambda n: post(server, "cancellation", cancellation=f"f{n}", redemption="f", points=30))
    assert (outcomes(replies), available(server, "fay")) == ({201: 3, "over_refund": CALLERS - 3}, 90)


def test_one_assignment_sent_many_times_at_once_counts_once(server):
    replies = at_once(lambda n: post(server, "assignment", assignment="g", member="gil", tier="gold"))
    assert outcomes(replies) == {201: 1, 200: CALLERS - 1}


def test_one_call_sent_many_times_at_once_counts_once(server):
    for call, fields in (("order", {"lines": lines(1_000)}), ("redemption", {"points": 10})):
        replies = at_once(lambda n, call=call, fields=fields: post(server, call, member="cy", **{call: "c"}, **fields))
        assert outcomes(replies) == {201: 1, 200: CALLERS - 1}
        assert all(body == replies[0][1] for _, body in replies)
    assert len(server.call("GET", "calculations/?reference=c")[1]["results"]) == 1


def test_one_id_for_many_members_at_once_goes_to_one(server):
    replies = at_once(lambda n: post(server, "order", order="d", member=f"d{n}", lines=lines(1_000)))
    assert outcomes(replies) == {201: 1, "duplicate": CALLERS - 1}
    assert Counter(available(server, f"d{n}") for n in range(CALLERS)) == {10: 1, None: CALLERS - 1}


def test_refunds_and_cancellations_at_once_undo_no_more_than_was_done(server):
    post(server, "order", order="e", member="eve", lines=lines(10_000))
    post(server, "redemption", redemption="e", member="eve", points=40)
    cancelled = at_once(lambda n: post(server, "cancellation", cancellation=f"e{n}", redemption="e"))
    refunded = at_once(
        lambda n: post(server, "refund", refund=f"e{n}", order="e", lines=[{"id": "1", "amount": 2_500}])
    )
    assert outcomes(cancelled) == {201: 1, "duplicate": CALLERS - 1}
    assert (outcomes(refunded), available(server, "eve")) == ({201: 4, "over_refund": CALLERS - 4}, 0)


class Tills:
    """Post orders of 10 points without a pause, and note those that were acknowledged."""

    def __init__(self, server, book):
        self.server, self.book, self.acknowledged, self.open, self.ids = server, book, [], True, count()

    def __enter__(self):
        self.pool = ThreadPoolExecutor(6)
        self.running = [self.pool.submit(self.ring_up, f"till{number}") for number in range(6)]
        self.wait_for_more()
        return self

    def __exit__(self, *error):
        self.open = False
        for till in self.running:
            till.result()

    def wait_for_more(self):
        enough = len(self.acknowledged) + 20
        wait_until(lambda: len(self.acknowledged) > enough)

    def ring_up(self, member):
        while self.open:
            order = {"order": f"t{next(self.ids)}", "member": member, "at": "2020-01-15", "tier": "base"}
            with suppress(OSError, HTTPException):
                if post(self.server, "order", book=self.book, lines=lines(1_000), **order)[0] == 201:
                    self.acknowledged.append(order["order"])


def test_nothing_lands_in_a_period_once_closing_it_has_returned(server):
    close_and_report = """
from datetime import date
from django.utils import timezone
from loyalty.models import Entry
from loyalty.ledger.periods import close_period
from rating.books.models import Book
from rating.core.callers import COMMAND_LINE
book = Book.objects.get(code="closing")
close_period(book, date(2020, 1, 31), by=COMMAND_LINE, now=timezone.now())
print(Entry.objects.filter(book=book, day__lte="2020-01-31").count())
"""
    with Tills(server, "closing") as tills:
        reported = int(server.python(close_and_report))
        tills.wait_for_more()
    assert server.call("GET", "loyalty/books/closing/liability/?to=2020-01-31")[1]["closing"] == 10 * reported
    assert server.call("GET", "loyalty/books/closing/liability/")[1]["closing"] == 10 * len(tills.acknowledged)


@pytest.mark.skipif(not POSTGRES_URL, reason="SQLite commits in the order of the ids.")
def test_the_feed_waits_for_a_posting_that_commits_after_a_later_one(server):
    slow_posting = """
import time
from django.db import transaction
from loyalty.ledger.calls import LoyaltyAdjustment
from loyalty.ledger.service import Ledger
from rating.core.callers import COMMAND_LINE
from pathlib import Path
with transaction.atomic():
    Ledger(COMMAND_LINE).post(LoyaltyAdjustment(book="feed", adjustment="slow", member="a", points=1, reason="x"))
    Path({flag!r}).touch()
    time.sleep(2)
"""
    assert server.import_book("loyalty", "feed", {"tiers": TIERS})[0] == 200
    flag = server.home / "posted"
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(server.python, slow_posting.format(flag=str(flag)))
        wait_until(lambda: flag.exists() or slow.done())
        post(server, "adjustment", book="feed", adjustment="quick", member="b", points=1, reason="x")
        page = server.call("GET", "loyalty/books/feed/entries/")[1]
    assert [entry["id"] for entry in page["results"]] == ["slow", "quick"]


def test_every_acknowledged_entry_survives_a_kill_and_the_ledger_verifies(server):
    with Tills(server, "shop") as tills:
        server.stop(signal.SIGKILL)
    server.start()
    statements = [server.call("GET", f"loyalty/books/shop/members/till{n}/statement/")[1] for n in range(6)]
    assert set(tills.acknowledged) <= {entry["id"] for one in statements for entry in one.get("entries", [])}
    assert server.run("verify").returncode == 0
