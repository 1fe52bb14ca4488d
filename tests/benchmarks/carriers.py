"""Many carriers, many versions and many customers: `python -m tests.benchmarks.carriers [PART ...]`."""

import http.client
import json
import resource
import statistics
import sys
import time
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from itertools import islice, permutations
from random import Random
from tempfile import TemporaryDirectory

from tests.benchmarks.freight import BREAKS, plain_lane, plain_requests, plain_tariff, rich_requests, rich_tariff
from tests.benchmarks.tools import largest_server_process, peak_megabytes
from tests.servers import new_site

FIRST_DAY, WEEKS = date(2000, 1, 1), 26
LANES_HEADER = f"origin,destination,minimum,{','.join(map(str, BREAKS))}"


@contextmanager
def empty_site():
    with TemporaryDirectory() as home, new_site(home) as site:
        yield site.set_up()


def publish(site, code, files):
    """Through the server. Gives the seconds."""
    started = time.perf_counter()
    status, reply = site.import_book("freight", code, files)
    assert status == 200, reply
    return time.perf_counter() - started


def import_book(site, code, files, kind="freight"):
    """By the command, so that the server knows nothing of it."""
    (folder := site.home / code).mkdir()
    for table, text in files.items():
        (folder / f"{table}.csv").write_text(text)
    site.run("import_book", kind, code, folder, "--publish", "--accept-warnings", "--effective", FIRST_DAY)


def copy_version(source, copies):
    """Runs in a process of the site's. Each copy is a book's code and a week, and has its own stored rows.

    A process shares nothing between such versions, and copying is ten times as quick as importing.
    """
    from django.db import transaction

    from rating.books import storage
    from rating.books.models import Book, Version
    from rating.books.timeline import renew_cache_token
    from rating.tables.models import RowSet

    version = Version.objects.get(book__code=source, number=1)
    book, sets = version.book, RowSet.objects.in_bulk(version.row_sets.values()).values()
    fixed = {name: getattr(book, name) for name in ("currency", "decimals", "time_zone")}
    for code, week in copies:
        with transaction.atomic():
            version.row_sets = {each.table: storage.copy(book.get_kind().tables[each.table], each) for each in sets}
            for each in sets:
                copy = RowSet.objects.filter(pk=version.row_sets[each.table])
                copy.update(digest=each.digest, hashed_columns=each.hashed_columns)
            version.book = Book.objects.get_or_create(kind=book.kind, code=code, defaults=fixed)[0]
            version.pk, version.number = None, week + 1
            version.effective_at = datetime(*FIRST_DAY.timetuple()[:3], tzinfo=UTC) + timedelta(weeks=week)
            version.save(force_insert=True)
            renew_cache_token()


def copy(site, source, copies):
    site.python(f"from tests.benchmarks.carriers import copy_version; copy_version({source!r}, {copies!r})")


def times_of(site, path, bodies):
    """In ms, one request at a time."""
    headers, times = {"Authorization": f"Bearer {site.key}", "Content-Type": "application/json"}, []
    with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as connection:
        for body in map(json.dumps, bodies):
            started = time.perf_counter()
            connection.request("POST", f"/api/v1/freight/{path}/", body.encode(), headers)
            response = connection.getresponse()
            reply = response.read()
            times.append((time.perf_counter() - started) * 1000)
            assert response.status in (200, 201), reply
            assert b'"reason"' not in reply, reply
    return times


def shop(lanes, counts, calls):
    print(f"shop, on carriers of {lanes:,} lanes each; one worker; {calls:,} shipments spread over all the lanes")
    codes = [f"carrier{number}" for number in range(max(counts))]
    with empty_site() as site:
        import_book(site, codes[0], {"lanes": plain_tariff(lanes)})
        copy(site, codes[0], [(code, 0) for code in codes[1:]])
        for count in counts:
            site.start("serve", "--workers", "1")
            bodies = [{"books": codes[:count], **each} for each in plain_requests(lanes, calls)]
            times, again = times_of(site, "shop", bodies), times_of(site, "shop", bodies[-10:] * 5)
            late, known = statistics.mean(times[-calls // 4 :]), statistics.median(again)
            print(
                f"  {count} carriers: the first call {times[0]:.0f} ms; the last quarter's mean {late:.1f} ms "
                f"({late / count:.2f} a carrier); a lane just asked for {known:.1f} ms ({known / count:.2f}); "
                f"{largest_server_process(site)} MB"
            )
            site.stop()


def large_carriers():
    shop(100_000, (11, 12, 25, 50), 1_500)


def small_carriers():
    shop(2_000, (50, 500), 200)


def first_quote():
    print("A worker's first quote on a version of 300,000 rows that was just published")
    prices = ",90,42,36,30,25,21,18"
    zips = [f"{code:05}" for code in range(1_000, 99_000, 4)][:20_000]
    hubs = [f"{code}06" for code in range(276, 291)]
    shipment = {"items": [{"weight": 900}]}
    shapes = {
        "between prefixes": ({"lanes": plain_tariff(300_000)}, plain_requests(300_000, 1)[0]),
        "ranges, zones, classes and 1,000 customers": (rich_tariff(100_000), rich_requests(1)[0]),
        "from 15 depots to 20,000 ZIP codes": (
            {"lanes": "\n".join([LANES_HEADER, *(f"{hub},{code}{prices}" for hub in hubs for code in zips)])},
            shipment | {"origin": hubs[0], "destination": zips[9_000]},
        ),
        "from 20,000 ZIP codes to 15 depots": (
            {"lanes": "\n".join([LANES_HEADER, *(f"{code},{hub}{prices}" for hub in hubs for code in zips)])},
            shipment | {"origin": zips[9_000], "destination": hubs[0]},
        ),
    }
    with empty_site() as site:
        import_book(site, "small", {"lanes": plain_tariff(10)})
        site.start("serve", "--workers", "1")
        times_of(site, "quotes", [{"book": "small", **each} for each in plain_requests(10, 5)])
        for number, (name, (files, request)) in enumerate(shapes.items()):
            import_book(site, code := f"shape{number}", files)
            (first,) = times_of(site, "quotes", [{"book": code, "diesel_price": 4, **request}])
            print(f"  {name}: {first:.0f} ms")


def timed(site, *arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    took, peak = peak_megabytes(site, *arguments)
    return f"{took:.1f} s ({sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.1f} s of CPU, {peak} MB)"


def dated(random, rows):
    """The same rows of a file in two orders, each with a day in one of the weeks."""
    rows = [f"{FIRST_DAY + timedelta(days=random.randrange(7 * WEEKS))},{row}" for row in rows]
    return {"by date": sorted(rows), "in random order": rows}.items()


def publish_weekly(site, kind, files):
    import_book(site, "weekly", files, kind)
    copy(site, "weekly", [("weekly", week) for week in range(1, WEEKS)])


def rate(site, kind, header, rows):
    count = "SELECT count(total) FROM rating_calculation"
    (path := site.home / "requests.csv").write_text("\n".join([header, *rows]))
    before, took = site.query(count), timed(site, "rate", kind, "weekly", path, "--output", site.home / "rated.csv")
    assert site.query(count)[0][0] - before[0][0] == len(rows)
    return took


def versions(count=30_000, lanes=60_000):
    print(f"{count:,} invoices over {WEEKS} versions of {lanes:,} lanes; a tenth have a wrong amount, to be explained")
    random = Random(8)
    ends = ("06,".join(plain_lane(random.randrange(lanes), lanes)) for _ in range(count))
    invoices = (f"{n},{lane}06,{random.randrange(50, 9000)},{'' if n % 10 else 500}" for n, lane in enumerate(ends))
    for order, rows in dated(random, invoices):
        with empty_site() as site:
            publish_weekly(site, "freight", {"lanes": plain_tariff(lanes)})
            rated = rate(site, "freight", "at,reference,origin,destination,weight,billed", rows)
            print(f"  {order}: rate {rated}, verify {timed(site, 'verify')}")


def fares_versions(count=10_000, routes=6_000):
    print(f"{count:,} tickets over {WEEKS} versions of {routes * 10:,} fares")
    random = Random(8)
    markets = [f"Stop {start},Stop {end}" for start, end in islice(permutations(range(100), 2), routes)]
    fares = (f"F{step},{market},{random.randrange(20, 300)}" for market in markets for step in range(10))
    with empty_site() as site:
        publish_weekly(site, "fares", {"fares": "\n".join(["fare_basis,origin,destination,amount", *fares])})
        for order, rows in dated(random, (f"{random.choice(markets)},2001-03-01,1" for _ in range(count))):
            print(f"  {order}: rate {rate(site, 'fares', 'at,origin,destination,outbound,adults', rows)}")


def customer_zones(customers):
    """Each customer has two discounts for a zone of its own, and every zone overlaps many others."""
    random, zones, discounts = Random(9), ["zone,places"], ["customer,origin,destination,percent"]
    for number in range(customers):
        prefixes = [f"{prefix}" for prefix in random.sample(range(100, 1000), 50)]
        ranges = [f"{low}-{low + random.randrange(1, 5_000)}" for low in random.sample(range(10_000, 90_000), 5)]
        zones.append(f'Zone {number},"{", ".join(prefixes + ranges)}"')
        discounts += [f"Customer {number},Zone {number},{end},{40 + number % 30}" for end in ("*", f"Zone {number}")]
    return {"zones": "\n".join(zones), "discounts": "\n".join(discounts)}


def customers():
    print("Publishing customers with a zone of 50 prefixes and 5 ranges each, on 2,000 lanes")
    with empty_site() as site:
        site.start("serve", "--workers", "1")
        publish(site, "small", {"lanes": plain_tariff(10)})
        for count in (100, 1_000, 3_000):
            code = f"customers{count}"
            whole = publish(site, code, {"lanes": plain_tariff(2_000), **customer_zones(count)})
            fuel = publish(site, code, {"fuel": "from_price,percent\n0,21.5"})
            one = publish(site, code, {"discounts": "customer,origin,percent\nAnother,Zone 7,45"})
            print(f"  {count:,}: {whole:.2f} s; then fuel alone {fuel:.2f} s; then one more customer {one:.2f} s")


PARTS = large_carriers, small_carriers, first_quote, versions, fares_versions, customers

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
