"""Each kind's example book through the API, the commands and the admin, on a small input and a large one."""

import csv
import json
import re
import statistics
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.benchmarks.tools import Admin, peak_megabytes, seconds
from tests.servers import new_site


def write_requests(name, count, folder):
    """Runs in a process of the site's. The same requests as JSON Lines and as CSV."""
    from rating.core.codec import encode
    from rating.imports.examples import Examples
    from rating.kinds import KINDS
    from rating.sheets.widgets import Notation

    kind, random, today = KINDS[name], Random(7), date.today()
    headers = {
        attribute: column.column_name for attribute, column in kind.file_layout.columns.items() if attribute != "billed"
    }
    with Path(folder, "in.jsonl").open("wb") as lines, Path(folder, "in.csv").open("w", newline="") as sheet:
        writer = csv.DictWriter(sheet, headers)
        writer.writerow(headers)
        for number in range(count):
            request, named = kind.part(Examples).request(random, today), {"reference": f"R{number}", "at": str(today)}
            lines.write(encode({"book": "demo", **named, **request}) + b"\n")
            whole, rows = kind.file_layout.cells_of(request, Notation())
            writer.writerows(whole | row | named for row in rows or [{}])


def measure(site, admin, kind, count):
    site.python(f"from {__spec__.name} import *; write_requests({kind!r}, {count}, {str(site.home)!r})")
    lines, sheet = site.home / "in.jsonl", site.home / "in.csv"
    requests = [json.loads(line) for line in lines.read_text().splitlines()[:10_000]]
    book = re.search(r'href="(/admin/books/\d+/)">demo<', admin.get(f"/admin/{kind}/")[1])[1]
    single = statistics.median(seconds(site.call, "POST", f"{kind}/quotes/", request) for request in requests[:200])
    batch = seconds(site.send, "POST", f"{kind}/quotes/batch/", json.dumps({"requests": requests}).encode())
    print(f"{kind}, {count:,} requests")
    print(f"  API: one quote {single * 1000:.1f} ms, a batch of {len(requests):,} {batch:.2f} s")
    for source, output in ((lines, "out.jsonl"), (sheet, "out.csv"), (sheet, "out.xlsx")):
        took, peak = peak_megabytes(site, "rate", kind, "demo", source, "--output", site.home / output)
        print(f"  ratebook rate {source.name} to {output}, with the command's start: {took:.1f} s, {peak} MB")
    upload = seconds(lambda: admin.finish(*admin.post(f"{book}rate/", sheet, format="csv")))
    review = re.search(r'href="([^"]*/)review/"', admin.get(book)[1])[1]
    period = {"since": date.today() - timedelta(days=1), "until": date.today(), "on": date.today()}
    impact = seconds(lambda: admin.finish(*admin.post(f"{review}impact/", **period)))
    trying = seconds(admin.get, f"{review}try/")
    print(
        f"  admin: rate the file {upload:.1f} s, impact on up to 100,000 {impact:.1f} s, try it {trying * 1000:.0f} ms"
    )


def main(large=50_000):
    with TemporaryDirectory() as home, new_site(home) as site:
        admin = Admin(site.start_demo())
        for count in (large // 100, large):
            for kind in ("loyalty", "freight", "fares"):
                measure(site, admin, kind, count)
        took, peak = peak_megabytes(site, "verify")
        stored = int(site.python("from rating.models import Calculation; print(Calculation.objects.count())"))
        print(f"ratebook verify: {stored / took:,.0f} calculations/s, {peak} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
