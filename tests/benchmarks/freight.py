"""Freight at scale: `python -m tests.benchmarks.freight [LANES]`, and the tariffs that other benchmarks use."""

import csv
import http.client
import io
import json
import statistics
import sys
import time
from datetime import date, timedelta
from math import isqrt
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.servers import new_site

BREAKS = (0, 500, 1000, 2000, 5000, 10000)
CLASS_FACTORS = {"70": 1.0, "100": 1.35, "150": 2.0}
ZONES = 50
_SHARES = (1.0, 0.86, 0.71, 0.6, 0.5, 0.43)


def _csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _prices(random, factor):
    base = random.uniform(30, 120) * factor
    return [f"{random.randrange(80, 200) * factor:.2f}", *(f"{base * share:.2f}" for share in _SHARES)]


def plain_lane(number, lanes):
    """The origin and destination prefixes of a lane of `plain_tariff`."""
    side = isqrt(lanes - 1) + 1
    return tuple(f"{prefix + min(100, 1000 - side):03}" for prefix in divmod(number, side))


def plain_tariff(lanes, factor=1.0):
    """Up to 1,000,000 lanes between prefixes, as CSV. A `factor` of 1.05 gives the same lanes, all 5% dearer."""
    random = Random(1)
    rows = ([*plain_lane(number, lanes), *_prices(random, factor)] for number in range(lanes))
    return _csv([["origin", "destination", "minimum", *BREAKS]]) + _csv(rows)


def plain_requests(lanes, count):
    """One item each, spread over all of `plain_tariff(lanes)`, and without a `book`."""
    random = Random(2)
    ends = (plain_lane(random.randrange(lanes), lanes) for _ in range(count))
    return [
        {"origin": f"{start}06", "destination": f"{end}06", "items": [{"weight": round(12_000 ** random.random())}]}
        for start, end in ends
    ]


def _rich_routes(lanes):
    """Every pair of zones, and then equal shares of ZIP codes, ZIP ranges, prefixes and prefix ranges."""
    yield from ((f"Zone {start}", f"Zone {end}") for start in range(ZONES) for end in range(ZONES))
    for number in range(max(lanes - ZONES**2, 0)):
        position, shape = divmod(number, 4)
        start, end = divmod(position, 333)
        # Each origin cuts its ranges elsewhere, so the tariff's ranges overlap without any two lanes tying.
        low = end * 300 + start % 100
        yield [
            (f"{start:03}06", f"{end * 3:03}06"),
            (f"{start:03}00-{start:03}49", f"{low:05}-{low + 150:05}"),
            (f"{start:03}", f"{end * 3:03}"),
            (f"{start:03}", f"{end * 3:03}-{end * 3 + 2:03}"),
        ][shape]


def rich_tariff(lanes):
    """The CSV of each table of a book with that many lanes, each with a row for three classes."""
    random = Random(3)
    rows = (
        [*route, name, *_prices(random, factor)]
        for route in _rich_routes(lanes)
        for name, factor in CLASS_FACTORS.items()
    )
    width = 1000 // ZONES
    zones = ([f"Zone {zone}", f"{zone * width:03}-{(zone + 1) * width - 1:03}"] for zone in range(ZONES))
    contracts = (
        [f"Customer {number}", f"Zone {number % ZONES}" if weight else "", weight, 50 + number % 20, 95]
        for number in range(1000)
        for weight in (0, 1000, 5000)
    )
    return {
        "lanes": _csv([["origin", "destination", "class", "minimum", *BREAKS]]) + _csv(rows),
        "zones": _csv([["zone", "places"], *zones]),
        "discounts": _csv([["customer", "origin", "from_weight", "percent", "absolute_minimum"], *contracts]),
        "fuel": _csv([["from_price", "percent"], *([f"{2 + step / 20:.2f}", 15 + step / 4] for step in range(80))]),
        "accessorials": "code,basis,rate,minimum,fuel,places\nliftgate,per_cwt,7.5,85,no,\n"
        "guarantee,percent,25,60,yes,\nremote,flat,45,,no,Zone 49\n",
    }


def rich_requests(count):
    """Three classes, a contract, the weekly diesel price and two accessorials each."""
    random = Random(4)
    return [
        {
            "origin": f"{random.randrange(100):03}{random.choice(('06', '31', '77'))}",
            "destination": f"{random.randrange(1000):03}06",
            "customer": f"Customer {random.randrange(1000)}",
            "items": [{"weight": random.randrange(50, 3000), "class": name} for name in CLASS_FACTORS],
            "accessorials": ["liftgate", "guarantee"],
        }
        for _ in range(count)
    ]


def measure_worker(code, requests_path):
    """Runs in a fresh process of the site's."""
    from django.utils import timezone

    from rating.books.cache import loaded_rates
    from rating.books.timeline import Timeline, find_book
    from rating.core.codec import decode, encode
    from rating.core.quotes import time_facts
    from rating.kinds import KINDS, Lookup

    kind, now = KINDS["freight"], timezone.now()
    book = find_book(kind, code)
    version, started = Timeline.of(book).require(now), time.perf_counter()
    tables = loaded_rates(version)
    print(f"  load: {time.perf_counter() - started:.2f} s")
    bodies, lookup = json.loads(Path(requests_path).read_text()), Lookup(book.pk, now, is_as_made=True)
    requests = [decode(encode({"book": code, **body}), kind.request_type) for body in bodies]
    facts = kind.look_up(tables, requests[0], time_facts(None, book.zone, now), lookup)
    rounds = []
    for _ in range(5):
        started = time.process_time()
        for request in requests:
            kind.calculate(tables, request, facts)
        rounds.append((time.process_time() - started) / len(requests) * 1e6)
    print(f"  calculate: {min(rounds):.1f} µs at best, {rounds[0]:.1f} µs in the first round")
    # Not ru_maxrss, which a process inherits from the one that started it.
    if (status := Path("/proc/self/status")).exists():
        print(f"  peak memory: {int(status.read_text().split('VmHWM:')[1].split()[0]) / 1024:.0f} MB")


def publish_tables(site, code, files, what):
    folder = site.home / code
    folder.mkdir(exist_ok=True)
    for table, text in files.items():
        (folder / f"{table}.csv").write_text(text)
    started = time.perf_counter()
    site.run("import_book", "freight", code, folder, "--publish", "--accept-warnings", "--effective", "2000-01-01")
    print(f"  import and publish, {what}, with the command's start: {time.perf_counter() - started:.1f} s")


def _measure_worker(site, code, requests):
    (path := site.home / "requests.json").write_text(json.dumps(requests))
    print(site.python(f"from tests.benchmarks.freight import *; measure_worker({code!r}, {str(path)!r})"), end="")


def time_api(site, code, requests):
    connection, times = http.client.HTTPConnection("127.0.0.1", site.port), []
    headers = {"Authorization": f"Bearer {site.key}", "Content-Type": "application/json"}
    for request in requests:
        body, started = json.dumps({"book": code, **request}).encode(), time.perf_counter()
        connection.request("POST", "/api/v1/freight/quotes/", body, headers)
        response = connection.getresponse()
        reply = response.read()
        times.append((time.perf_counter() - started) * 1000)
        assert response.status == 201, reply
    cuts = statistics.quantiles(times[1:], n=100)
    print(f"  through the API, one at a time and each stored: median {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms")


def main(lanes=100_000):
    with TemporaryDirectory() as home, new_site(home) as site:
        site.set_up()
        (prices := site.home / "diesel.csv").write_text(f"date,price\n{date.today() - timedelta(days=5)},3.867\n")
        site.run("import_diesel", prices)
        print(f"{lanes:,} lanes between prefixes; one item")
        publish_tables(site, "plain", {"lanes": plain_tariff(lanes)}, "new")
        publish_tables(site, "plain", {"lanes": plain_tariff(lanes, 1.05)}, "all changed")
        _measure_worker(site, "plain", plain_requests(lanes, 20_000))
        site.start("serve", "--workers", "1")
        time_api(site, "plain", plain_requests(lanes, 1_000))
        # Ten times the lanes should take ten times as long to publish, and no longer to quote.
        for size in (min(lanes, 100_000) // 10, min(lanes, 100_000)):
            print(f"{size:,} lanes with ranges and zones, three rows each; three classes, discount, fuel, accessorials")
            publish_tables(site, f"rich{size}", rich_tariff(size), "new")
            _measure_worker(site, f"rich{size}", rich_requests(5_000))
            time_api(site, f"rich{size}", rich_requests(1_000))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
