"""The loyalty calculator and ledger: python -m tests.benchmarks.loyalty [--entries N] [--member-entries N]

Calls go through the whole API in this process, and each is committed. TEST_DATABASE_URL switches to PostgreSQL.
"""

import argparse
import os
from datetime import UTC, date, datetime, timedelta
from random import Random
from statistics import median
from time import perf_counter, process_time
from timeit import timeit

from django.db import connection, transaction

from tests.benchmarks.tools import django_here, megabytes

SEED_MEMBERS, SEED_ENTRIES, ORDERS_TIMED = 200, 1_000, 200
START = datetime(2023, 1, 1, tzinfo=UTC)
PROMOS = "name,category,multiplier\nTech,electronics,3\nAll,*,1.5\n"


def timed(work):
    start = perf_counter()
    outcome = work()
    return perf_counter() - start, outcome


def time_calculator(shop):
    from loyalty.calculator import calculate
    from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
    from rating.books.cache import loaded_rates
    from rating.core.codec import decode, encode
    from tests.loyalty.shop import lines

    programme, facts = loaded_rates(shop.book.versions.get()), LoyaltyFacts(at=START, day=START.date())
    body = {"book": "shop", "tier": "gold", "lines": lines(851, electronics=15_099, giftcard=2_500)}
    request, count = decode(encode(body), LoyaltyRequest), 20_000
    seconds = timeit(lambda: calculate(programme, request, facts), number=count)
    print(f"Calculator, three lines with their explanation: {count / seconds:,.0f} a second")


def fill_programme(shop, entries):
    """Posts three years of a few members through the API, then copies them in SQL. Returns the report of the few."""
    from loyalty.models import Entry, Lot, Member, MemberDay

    random, posted, orders = Random(0), 0, []
    while posted < SEED_ENTRIES:
        at, member = (START + timedelta(days=1.09 * posted)).isoformat(), f"m{posted % SEED_MEMBERS}"
        if (luck := random.random()) < 0.2 and posted > SEED_MEMBERS:
            reply = shop.redeem(at, 100, member)
        elif luck < 0.3 and orders and posted > SEED_MEMBERS:
            reply = shop.refund(at, orders.pop())
        else:
            orders.append(f"o{posted}")
            reply = shop.order(at, random.randrange(500, 20_000), member, order=orders[-1])
        posted += reply["status"] == 201
    seed, last = shop.liability(), Member.objects.latest("id").pk
    first = Member.objects.filter(book=shop.book).earliest("id").pk
    with transaction.atomic(), connection.cursor() as cursor:
        for copy in range(1, entries // SEED_ENTRIES):
            moved = {"member_id": f"member_id + {copy * last}", "code": f"code || '/{copy}'"}
            copied = {Member: moved | {"id": f"id + {copy * last}"}, Entry: moved, MemberDay: moved, Lot: moved}
            for model, changed in copied.items():
                columns = [field.column for field in model._meta.fields if field.column != "id" or "id" in changed]
                table, values = model._meta.db_table, ", ".join(changed.get(name, name) for name in columns)
                seeds = f"{'id' if model is Member else 'member_id'} BETWEEN {first} AND {last}"
                cursor.execute(f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM {table} WHERE {seeds}")
        if connection.vendor == "postgresql":
            cursor.execute("SELECT setval('loyalty_member_id_seq', max(id)) FROM loyalty_member")
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have, over the years.
    return seed


def time_liability(shop, entries):
    seed, copies = fill_programme(shop, entries), entries // SEED_ENTRIES
    seconds, report = timed(shop.liability)
    assert all(report[name] == seed[name] * copies for name in ("earned", "redeemed", "expired", "closing"))
    print(f"Liability over {copies * SEED_ENTRIES:,} entries of {copies * SEED_MEMBERS:,} members: {seconds:.2f} s")


def post_history(shop, member, entries, end=None):
    """Orders over the last year, none of them spent, so that every one is still live and counts toward the tier."""
    from loyalty.calculator.types import LoyaltyLine
    from loyalty.ledger.calls import LoyaltyOrder
    from loyalty.ledger.service import Ledger, Posted
    from rating.core.callers import COMMAND_LINE

    now, step = end or datetime.now(UTC), timedelta(days=360) / entries
    orders = (
        LoyaltyOrder(
            book=shop.code,
            order=f"{member}{number}",
            member=member,
            at=(now - step * (entries - number)).isoformat(),
            lines=[LoyaltyLine(category="toys", amount=2_000)],
        )
        for number in range(entries)
    )
    assert all(isinstance(outcome, Posted) for outcome in Ledger(COMMAND_LINE).post_each(orders))


def time_member(shop, member, title):
    past = str(date.today() - timedelta(days=180))
    calls = {
        "order": lambda: shop.order(None, 2_000, member)["points"],
        "redemption": lambda: shop.redeem(None, 1, member)["points"],
        "balance": lambda: shop.member(None, member)["available"],
        "past balance": lambda: shop.member(past, member)["available"],
    }
    figures = (f"{name} {median(timed(call)[0] for _ in range(40)) * 1000:.1f} ms" for name, call in calls.items())
    print(f"{title}: {', '.join(figures)}")


def time_rules(shop, entries):
    """The programme takes each set of rules in turn. Each order is on a new day, so activity has days to move."""
    capped = "name,category,multiplier,member_cap\nTech,electronics,3,\nAll,*,1.5,100000000\n"
    settings = {"expiry_months": 12, "pending_days": 14}
    variants = {
        "plain rules": {"promos": PROMOS},
        "activity expiry": {"promos": PROMOS, "expiry_from": "activity"},
        "a member cap": {"promos": capped},
        "both": {"promos": capped, "expiry_from": "activity"},
    }
    end = datetime.now(UTC) - timedelta(days=ORDERS_TIMED)
    for title, rules in variants.items():
        shop.publish(**rules, **settings)
        figures = []
        for count in (10, entries):
            post_history(shop, member := f"{title}/{count}/", count, end)
            started = process_time()
            for day in range(ORDERS_TIMED):
                assert shop.order((end + timedelta(days=day)).isoformat(), 2_000, member)["status"] == 201
            figures.append(f"{(process_time() - started) / ORDERS_TIMED * 1000:.2f} ms after {count:,} entries")
        print(f"An order under {title}, in this process's CPU time: {', '.join(figures)}")


def time_export(shop):
    from loyalty.ledger.exports import balances_sheet
    from rating.books.timeline import Timeline
    from rating.sheets.writer import write_sheet

    def note_memory(done, total):
        peaks[done] = megabytes(os.getpid(), "VmRSS")

    peaks = {}
    with open(os.devnull, "wb") as file:  # noqa: PTH123
        sheet = balances_sheet(Timeline.of(shop.book), START + timedelta(days=1_090), note_memory)
        seconds, _ = timed(lambda: write_sheet(file, sheet, "csv"))
    early, most = peaks[sorted(peaks)[len(peaks) // 10]], max(peaks.values())
    print(f"Exporting {max(peaks):,} members: {seconds:.1f} s; {early} MB resident after a tenth, {most} MB at most")


def run(options):
    from tests.loyalty.shop import Shop
    from tests.support import Api

    print(f"Database: {connection.vendor}. Times for a member are medians of 40 calls.")
    shop = Shop(Api()).publish(promos=PROMOS, expiry_months=12, pending_days=14)
    time_calculator(shop)
    small = Shop(shop.api, "small").publish(promos=PROMOS, expiry_months=12, pending_days=14)
    post_history(small, "light", 10)
    time_member(small, "light", "A member with 10 entries, alone")
    time_liability(shop, options.entries)
    time_export(shop)
    post_history(shop, "light", 10)
    time_member(shop, "light", "A member with 10 entries, in that programme")
    seconds, _ = timed(lambda: post_history(shop, "heavy", options.member_entries))
    time_member(shop, "heavy", f"A member with {options.member_entries:,} entries, in that programme")
    print(f"Posting those in bulk: {options.member_entries / seconds:,.0f} a second")
    time_rules(shop, options.member_entries // 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--member-entries", type=int, default=10_000)
    options = parser.parse_args()
    with django_here():
        run(options)


if __name__ == "__main__":
    main()
