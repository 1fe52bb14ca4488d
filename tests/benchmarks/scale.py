"""Large books and a long history: `python -m tests.benchmarks.scale [LANES [CALCULATIONS]]`.

The work on a draft is timed at a hundredth and a tenth of LANES, and the pages at the full size.
"""

import re
import statistics
import sys
from datetime import date, timedelta
from tempfile import TemporaryDirectory

from tests.benchmarks.freight import BREAKS, plain_lane, plain_requests, plain_tariff
from tests.benchmarks.tools import Admin, largest_server_process, quoting, seconds
from tests.servers import new_site, wait_until


def fill_history(code, lanes, count, days):
    """Runs in a process of the site's. Real calculations, spread over those days up to ten minutes ago."""
    from django.utils import timezone

    from rating.core.callers import Caller
    from rating.core.codec import encode
    from rating.history.totals import add_up_history
    from rating.kinds import KINDS
    from rating.quotes.service import Rater

    requests, end = plain_requests(lanes, min(count, 100_000)), timezone.now() - timedelta(minutes=10)
    requests[7]["origin"] = "M5V"
    for start in range(0, count, 1000):
        rater = Rater(
            KINDS["freight"], Caller(f"caller {start // 1000 % 7}"), now=end - timedelta(days * (1 - start / count))
        )
        named = (
            requests[n % len(requests)] | {"book": code, "reference": f"{code}-{n}"} for n in range(start, start + 1000)
        )
        rater.quote_each(map(encode, named))
        rater.store()
    add_up_history(timezone.now())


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
    site.python(
        f"from tests.benchmarks.scale import fill_history; fill_history({code!r}, {lanes}, {calculations}, {days})"
    )
    print(f"{lanes:,} lanes and {calculations:,} calculations")
    print(f"  import_book --publish, with the command's start: {took:.1f} s")
    print(
        f"  stored: {(published - empty) / lanes:.0f} bytes a lane",
        f"and {(bytes_in_use(site) - published) / calculations:.0f} a calculation",
    )
    return site.python(f"from rating.models import Version; print(Version.objects.get(book__code={code!r}).pk)").strip()


def edit_one_rate(admin, version):
    path, page = admin.get(f"/admin/versions/{version}/")
    fields = dict(re.findall(r'name="(0-\w+)" value="([^"]*)"', page)) | {"weight": BREAKS}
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
    site.start("serve", "--workers", "1")
    requests = [{"book": "large", **request} for request in plain_requests(lanes, 100_000)]
    for start in range(0, len(requests), 1000):
        site.call("POST", "freight/quotes/batch/", {"requests": requests[start : start + 1000]})
    print(f"  a worker that quotes from it holds {largest_server_process(site)} MB")


def main(lanes=1_000_000, calculations=5_000_000):
    with TemporaryDirectory() as home, new_site(home) as site:
        admin = Admin(site.set_up().start())
        for size in (lanes // 100, lanes // 10):
            work_on_a_draft(site, admin, size)
        if calculations:
            browse(site, admin, lanes, calculations)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
