"""Calls of the API on a small input and on one ten times its size: `python -m tests.benchmarks.calls [AREA ...]`.

They run in this process. TEST_DATABASE_URL switches to PostgreSQL. An area yields each call's name and its work.
"""

import statistics
import sys
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import count
from time import perf_counter

from django.db import connection

from tests.benchmarks.freight import plain_requests, plain_tariff
from tests.benchmarks.loyalty import PROMOS, post_history
from tests.benchmarks.tools import django_here

REPEATS = 5


def post(api, path, body):
    reply = api.post(path, body)
    assert reply.status_code in (200, 201), reply.content
    return reply


def get(api, path, **query):
    reply = api.get(path, **query)
    assert reply.status_code == 200, reply.content


def shipments(api, code, size):
    """20 and 200 items; 5 and 50 carriers"""
    books = [f"{code}-{number}" for number in range(5 * size)]
    for number, book in enumerate(books):
        api.publish("freight", book, {"lanes": plain_tariff(100, 1 + number / 100)})
    plain = plain_requests(100, 1)[0]
    request = plain | {"book": books[0], "items": [{"weight": 10 + number} for number in range(20 * size)]}
    yield "quote", partial(post, api, "freight/quotes/", request)
    yield "quote with a wrong bill", partial(post, api, "freight/quotes/", request | {"billed": 1})
    yield "shop", partial(post, api, "freight/shop/", plain | {"books": books})


def tickets(api, code, size):
    """20 and 200 fares in a market, each with its rule; the lower half cannot be sold"""
    fares = range(20 * size)
    rules = (f"r{n},{300 if n < 10 * size else 0},75,yes,20\n" for n in fares)
    tables = {
        "rules": "rule,advance_days,child_percent,refundable,change_fee\n" + "".join(rules),
        "fares": "fare_basis,origin,destination,amount,both_ways,rule\n"
        + "".join(f"F{n},MIA,LGA,{100 + n},yes,r{n}\n" for n in fares),
        "surcharges": "name,days,amount\nWeekend,567,20",
    }
    api.publish("fares", code, tables)
    there, back, later = (str(date.today() + timedelta(days)) for days in (40, 50, 53))
    trip = {"book": code, "passengers": {"adult": 2, "child": 1}, "inbound": {"departs": back}}
    trip["outbound"] = {"origin": "MIA", "destination": "LGA", "departs": there}
    sold = {"book": code, "calculation": post(api, "fares/quotes/", trip).json()["id"]}
    yield "quote", partial(post, api, "fares/quotes/", trip)
    yield "quote with a wrong bill", partial(post, api, "fares/quotes/", trip | {"billed": 1})
    yield "widest calendar", partial(post, api, "fares/calendar/", trip | {"days": 15})
    yield "refund", partial(post, api, "fares/refunds/", sold)
    yield "change", partial(post, api, "fares/changes/", sold | {"inbound": {"departs": later}})


def orders(api, code, size):
    """100 and 1,000 lines in an order; a member with 100 and 1,000 entries"""
    from tests.loyalty.shop import Shop

    promos = PROMOS + "".join(f"Promo {n},sort {n},2\n" for n in range(10 * size))
    shop = Shop(api, code).publish(promos=promos, expiry_months=12, rewards="reward,points\nmug,40")
    post_history(shop, "ann", 100 * size, datetime.now(UTC))
    lines = [{"id": str(n), "category": f"sort {n % (20 * size)}", "amount": 500 + n} for n in range(100 * size)]
    basket = {"book": code, "member": "ann", "lines": lines, "discount": 999}

    def poster(call, fields):
        ids = map(str, count())
        return lambda: post(api, f"loyalty/{call}s/", {"book": code, call: (own := next(ids)), **fields(own)})

    yield "quote", partial(post, api, "loyalty/quotes/", basket)
    yield "quote with a wrong bill", partial(post, api, "loyalty/quotes/", basket | {"billed": 1})
    yield "order", poster("order", lambda own: basket)
    returned = [{"id": line["id"], "amount": 100} for line in lines[::2]]
    yield "refund of half its lines", poster("refund", lambda own: {"order": own, "lines": returned})
    yield "redemption", poster("redemption", lambda own: {"member": "ann", "points": 150 * size})
    yield "its cancellation", poster("cancellation", lambda own: {"redemption": own})
    yield "adjustment", poster("adjustment", lambda own: {"member": "ann", "points": 5, "reason": "Goodwill"})
    for name, path in {"member": "", "rewards": "rewards/", "statement": "statement/"}.items():
        yield name, partial(get, api, f"loyalty/books/{code}/members/ann/{path}")
    yield "100 of the entries feed", partial(get, api, f"loyalty/books/{code}/entries/", page_size=100)


def history(api, code, size):
    """100 of 20,000 and 200,000 more calculations"""
    from rating.core.callers import Scope
    from tests.support import Api

    tables = {"lanes": plain_tariff(100), "discounts": "customer,percent\nRare,10\nBusy,20"}
    busy, quiet = f"{code}-busy", f"{code}-quiet"
    for book in (busy, quiet):
        api.publish("freight", book, tables)
    till, rare, limited = Api([Scope.QUOTE]), Api(customers=["Rare"]), Api(books=[f"freight/{quiet}"])
    requests = plain_requests(100, 1_000)

    def quote(key, requests, **fields):
        post(key, "freight/quotes/batch/", {"requests": [request | fields for request in requests]})

    quote(till, requests[:100], book=quiet, customer="Rare", reference=code)
    quote(till, requests[:100], book=quiet, origin="999")
    for _ in range(10 * size):
        quote(till, requests, book=busy, customer="Busy")
        quote(api, requests[:800], book=quiet)
        quote(api, requests[:200], book=quiet, origin="999")
    lists = {
        "the latest": (api, {}),
        "a customer key's": (rare, {}),
        "a key's own, in a book that it seldom uses": (till, {"book": quiet}),
        "a key's own refusals": (till, {"outcome": "refused"}),
        "of a key for one book": (limited, {}),
        "of a version": (api, {"book": busy, "version": 1}),
        "with a reference": (api, {"reference": code}),
    }
    for name, (key, query) in lists.items():
        yield name, partial(get, key, "calculations/", **query)


AREAS = {area.__name__: area for area in (shipments, tickets, orders, history)}


def measure(work):
    times, queries = [], []
    with connection.execute_wrapper(lambda run, *query: queries.append(None) or run(*query)):
        for _ in range(REPEATS):
            queries.clear()
            started = perf_counter()
            work()
            times.append(perf_counter() - started)
    return f"{statistics.median(times) * 1000:9,.1f} ms {len(queries):5,}"


def main(names):
    with django_here():
        from tests.support import Api

        api = Api()
        print(f"Database: {connection.vendor}. Each median of {REPEATS}, with its number of queries.")
        for name in names or AREAS:
            print(f"{name}: {AREAS[name].__doc__}")
            small = {call: measure(work) for call, work in AREAS[name](api, f"{name}1", 1)}
            for call, work in AREAS[name](api, f"{name}10", 10):
                print(f"  {call:45}{small[call]}{measure(work)}")


if __name__ == "__main__":
    main(sys.argv[1:])
