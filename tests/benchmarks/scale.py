"""Large books and a long history: `python -m tests.benchmarks.scale [LANES [CALCULATIONS]]`.

The work on a draft is timed at a hundredth and a tenth of LANES, and the pages at the full size, on each database.
The first 100,000 calculations are rated, and the rest are copies made in SQL.
At the full size no job worker runs, as it would spend minutes sealing a year that arrived at once.
"""

import argparse
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from html import unescape
from tempfile import TemporaryDirectory

from tests.benchmarks.freight import BREAKS, plain_lane, plain_requests, plain_tariff
from tests.benchmarks.tools import Admin, largest_server_process, quoting, seconds
from tests.postgres import programs, running_postgres
from tests.servers import new_site, wait_until

RATED, BATCH = 100_000, 1_000


def fill_history(code, lanes, count, days):
    """Runs in a process of the site's. Batches of calculations, spread over those days up to ten minutes ago."""
    from django.db import connection, transaction
    from django.utils import timezone

    from rating.core.callers import Caller
    from rating.core.codec import encode
    from rating.db.bulk import chunked
    from rating.history.totals import add_up_history
    from rating.kinds import KINDS
    from rating.quotes.service import Rater

    requests, end = plain_requests(lanes, min(count, RATED)), timezone.now() - timedelta(minutes=10)
    requests[7]["origin"] = "M5V"
    batches = [(end - timedelta(days * (1 - n / count)), f"caller {n // BATCH % 7}") for n in range(0, count, BATCH)]
    rounds = list(chunked(batches, RATED // BATCH))
    for (at, caller), batch in zip(rounds[0], chunked(enumerate(requests), BATCH), strict=True):
        rater = Rater(KINDS["freight"], Caller(caller), now=at)
        rater.quote_each(encode(request | {"book": code, "reference": f"{code}-{n}"}) for n, request in batch)
        rater.store()

    def copy_round(number):
        with transaction.atomic():
            for (original, _), (at, caller) in zip(rounds[0], rounds[number], strict=False):
                copy_batch(original, at, caller, (f"{code}-", f"{code}{number}-"))

    with ThreadPoolExecutor(2 if connection.vendor == "postgresql" else 1) as writers:
        list(writers.map(copy_round, range(1, len(rounds))))
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE rating_calculation")  # As autovacuum would have, over the year.
    add_up_history(timezone.now())


def copy_batch(original, at, caller, renaming):
    """The calculations of one moment again, under other ids and references. They replay like the first."""
    from django.db import connection

    from rating.core.ids import first_id
    from rating.history.models import Calculation

    id_type = Calculation._meta.pk.db_type(connection)
    changed = {
        "id": f"CAST(%(time)s || substr(replace(CAST(id AS text), '-', ''), 17) AS {id_type})",
        "created_at": "%(at)s",
        "caller": "%(caller)s",
        **{name: f"replace({name}, %(old)s, %(new)s)" for name in ("reference", "request")},
    }
    columns, table = [field.column for field in Calculation._meta.fields], Calculation._meta.db_table
    connection.cursor().execute(
        f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(changed.get(name, name) for name in columns)} "
        f"FROM {table} WHERE id >= %(low)s AND id < %(high)s ORDER BY id",
        {
            "time": first_id(at).hex[:16],
            "at": connection.ops.adapt_datetimefield_value(at),
            "caller": caller,
            "old": renaming[0],
            "new": renaming[1],
            "low": first_id(original).hex,
            "high": first_id(original + timedelta(microseconds=1)).hex,
        },
    )


def bytes_in_use(site):
    code = """
from django.db import connection
def one(sql): return connection.cursor().execute(sql).fetchone()[0]
if connection.vendor == "sqlite":
    print((one("PRAGMA page_count") - one("PRAGMA freelist_count")) * one("PRAGMA page_size"))
else:
    print(one("SELECT pg_database_size(current_database())"))
"""
    return int(site.python(code))


def set_up_book(site, code, lanes, calculations, days):
    (sheet := site.home / "lanes.csv").write_text(plain_tariff(lanes))
    empty = bytes_in_use(site)
    took = seconds(
        site.run, "import_book", "freight", code, sheet, "--publish", "--accept-warnings", "--effective", "2000-01-01"
    )
    published = bytes_in_use(site)
    fill = f"from tests.benchmarks.scale import fill_history; fill_history({code!r}, {lanes}, {calculations}, {days})"
    print(f"{lanes:,} lanes and {calculations:,} calculations, which took {seconds(site.python, fill):.0f} s to set up")
    print(f"  import_book --publish, with the command's start: {took:.1f} s")
    print(
        f"  stored: {(published - empty) / lanes:.0f} bytes a lane",
        f"and {(bytes_in_use(site) - published) / calculations:.0f} a calculation",
    )
    return site.python(f"from rating.models import Version; print(Version.objects.get(book__code={code!r}).pk)").strip()


def edit_one_rate(admin, version):
    path, page = admin.get(f"/admin/versions/{version}/")
    shown = re.findall(r'name="(0-\w+)" value="([^"]*)"', page)
    fields = {name: unescape(text) for name, text in shown} | {"weight": BREAKS}
    fields["0-minimum"] = f"{float(fields['0-minimum']) + 1:.2f}"
    return re.search(r"version=(\d+)", admin.post(path, **fields)[0])[1]


def work_on_a_draft(site, admin, lanes):
    code = f"book{lanes}"
    version, request, kept = (
        set_up_book(site, code, lanes, lanes, 20),
        {"book": code, **plain_requests(lanes, 1)[0]},
        {},
    )

    def step(name, work):
        print(f"  {name}: {seconds(lambda: kept.update({name: work()})):.2f} s")
        return kept[name]

    def impact():
        period = {"since": date.today() - timedelta(days=30), "until": date.today(), "on": date.today()}
        page = admin.post(f"/admin/versions/{draft}/impact/", **period)[1]
        if progress := re.search(r'hx-get="([^"]*/progress/)"', page):
            wait_until(lambda: not admin.get(progress[1])[1], 600)

    for _ in range(8):
        site.call("POST", "freight/quotes/", request)
    with quoting(site, request) as copying:
        draft = step("start a draft by editing one rate", lambda: edit_one_rate(admin, version))
    step("its difference", lambda: admin.get(f"/admin/versions/{draft}/compare/"))
    step("its review", lambda: admin.get(f"/admin/versions/{draft}/review/"))
    step(f"its impact on {lanes:,} requests", impact)
    columns = {"weight": BREAKS, "column": ["minimum", *(f"breaks_{start}" for start in BREAKS)]}
    url = f"/admin/freight/lane/adjust/?version={draft}"
    preview = step(
        "raise all by 5.9%, to its preview", lambda: admin.finish(*admin.post(url, by="5.9", unit="percent", **columns))
    )
    admin.submit(preview[1], "process_import")
    step("the difference of all rows", lambda: admin.get(f"/admin/versions/{draft}/compare/"))
    review = step("the review of all rows", lambda: admin.get(f"/admin/versions/{draft}/review/"))
    with quoting(site, request) as publishing:
        step("publish", lambda: admin.submit(review[1], "publish", reason="Benchmark", accept_warnings="on"))
    changed = {"lanes": plain_tariff(lanes, 1.1)}
    with quoting(site, request) as importing:
        assert site.import_book("freight", code, changed, effective="")[0] == 200
    stalls = (
        f"{max(times):.2f} s {name}"
        for name, times in (("copying", copying), ("publishing", publishing), ("importing", importing))
    )
    print(f"  longest quote meanwhile: {', '.join(stalls)}")
    step(
        "export the book as XLSX",
        lambda: admin.finish(*admin.post(f"/admin/freight/lane/export/?version={draft}&table=*")),
    )


def browse(site, admin, lanes, calculations):
    site.stop()
    site.start_without_worker(2)
    version, (origin, destination) = set_up_book(site, "large", lanes, calculations, 365), plain_lane(lanes - 1, lanes)
    grid, history = f"/admin/freight/lane/?version={version}", "/admin/calculations/?"
    long_ago, oldest = (
        date.today() - timedelta(days=300),
        site.call("GET", "calculations/?reference=large-0")[1]["results"][0]["id"],
    )
    pages = ["/admin/", "/admin/freight/", "/admin/rating/change/", f"/admin/calculations/{oldest}/"]
    pages += [f"{grid}&{query}" for query in ("", f"page={lanes // 50}", f"q={origin}/{destination}", "q=nowhere")]
    pages += [
        f"{grid}&{query}" for query in (f"by_origin={origin}", f"by_destination={destination}", "by_freight_class=70")
    ]
    pages += [
        history + query
        for query in ("", "reference=large-5", "kind=fares", "book=freight/large&version=1", "outcome=refused")
    ]
    pages += [
        history + query
        for query in (f"until={long_ago}", "caller=caller+3&kind=freight", "least=9999999", "least=100&most=200")
    ]
    pages += [
        history + query
        for query in (
            "kind=freight&reference=large-5",
            "book=freight/large&outcome=refused",
            "caller=nobody&kind=freight",
        )
    ]
    pages += [history + query for query in ("version=1", "book=freight/large&caller=nobody")]
    for page in pages:
        times = [seconds(admin.get, page) * 1000 for _ in range(5)]
        print(f"  {statistics.median(times):5.0f} ms  {page}")
    site.stop()
    site.start_without_worker(1)
    requests = [{"book": "large", **request} for request in plain_requests(lanes, 100_000)]
    for start in range(0, len(requests), 1000):
        site.call("POST", "freight/quotes/batch/", {"requests": requests[start : start + 1000]})
    print(f"  a worker that quotes from it holds {largest_server_process(site)} MB")


def run(options, url):
    with TemporaryDirectory() as home, new_site(home, url) as site:
        admin = Admin(site.set_up().start())
        for size in (options.lanes // 100, options.lanes // 10):
            work_on_a_draft(site, admin, size)
        if options.calculations:
            browse(site, admin, options.lanes, options.calculations)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanes", type=int, nargs="?", default=1_000_000)
    parser.add_argument("calculations", type=int, nargs="?", default=5_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"])
    options = parser.parse_args()
    if options.database != "postgresql":
        print("SQLite")
        run(options, "")
    if options.database != "sqlite" and programs():
        print("PostgreSQL")
        with running_postgres() as postgres:
            run(options, postgres.url)


if __name__ == "__main__":
    main()
