"""Rating, comparing, impact and verify, on a year of requests of each kind."""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import django

from tests.servers import ROOT, Site, copy_of

BOOKS = ("one", "two", "three")
FIRST_DAY = date(2026, 1, 1)
# For each kind, what the draft changes: a table, a text in it, and its replacement.
CHANGES = {
    "loyalty": ("tiers.csv", "base,100", "base,110"),
    "freight": ("discounts.csv", "*,0,35", "*,0,30"),
    "fares": ("taxes.csv", "7.5", "8"),
}
IMPACT = """
import io, time
from django.utils import timezone
from rating.models import Calculation, Version
from rating.pricing.pricer import When
from rating.runs.reports.impact import Comparison, measure
draft, began = Version.objects.get(number=None), time.perf_counter()
comparison = Comparison(draft, draft.base, When.AS_MADE, timezone.now())
found = measure(comparison, Calculation.objects.order_by("-id"), io.BytesIO(), lambda *_: None).measured
assert found["compared"]
print(time.perf_counter() - began)
"""


def write_requests(kind, count, path):
    """A year of the demo's requests, without extras and tags."""
    from rating.imports.examples import Examples
    from rating.sheets.widgets import Notation

    random, layout, used = Random(7), kind.file_layout, {}

    def rows():
        for number in range(count):
            day = FIRST_DAY + timedelta(days=365 * number // count)
            whole, lines = layout.cells_of(kind.part(Examples).request(random, day), Notation())
            for line in lines or [{}]:
                row = whole | line | {"reference": f"R{number}", "at": day}
                yield {layout.columns[name].column_name: row[name] for name in row.keys() - {"extras", "tags"}}

    for row in rows():
        used |= row
    random.seed(7)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, sorted(used))
        writer.writeheader()
        writer.writerows(rows())


def timed(site, *arguments):
    """A command exits 1 if it refused some of the requests, which is no fault here."""
    began = time.perf_counter()
    done = subprocess.run([sys.executable, ROOT / "manage.py", *arguments], env=site.env, capture_output=True)
    assert done.returncode == 0 or (done.returncode == 1 and b"Error" not in done.stderr), done.stderr
    return time.perf_counter() - began


def set_up(site, name, folder):
    weeks = (date(2025, 12, 22) + timedelta(weeks=week) for week in range(54))
    prices = folder / "diesel.csv"
    prices.write_text("date,price\n" + "".join(f"{day},3.{700 + day.day * 5}\n" for day in weeks))
    site.set_up().run("import_diesel", prices)
    examples = ROOT / name / "examples" / "demo"
    for code in BOOKS:
        site.run("import_book", name, code, examples, "--publish", "--accept-warnings", "--effective=2020-01-01")
    table, old, new = CHANGES[name]
    (folder / table).write_text((examples / table).read_text().replace(old, new))
    site.run("import_book", name, BOOKS[0], folder / table)


def one_round(site, name, file):
    output = ("--output", file.with_name("out.csv"))
    return {
        "rate": timed(site, "rate", name, BOOKS[0], file, *output),
        "compare three books": timed(site, "compare", name, file, *output, "--against", *BOOKS),
        "impact": float(site.python(IMPACT)),  # Without the command's start, as a worker is already running.
        "verify": timed(site, "verify"),
    }


def measure(kind, options, folder):
    file = folder / "in.csv"
    write_requests(kind, options.count, file)
    fresh = Site(folder / "fresh")
    set_up(fresh, kind.name, folder)
    rounds = []
    for number in range(options.rounds):
        with copy_of(fresh, folder / f"round-{number}") as site:
            rounds.append(one_round(site, kind.name, file))
    print(f"{kind.name}, {options.count:,} requests")
    for work in rounds[0]:
        seconds = [each[work] for each in rounds]
        print(f"  {work}: {statistics.median(seconds):.1f} s (rounds {min(seconds):.1f} to {max(seconds):.1f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("kinds", nargs="*", default=list(CHANGES))
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from rating.kinds import KINDS

    for name in options.kinds:
        with TemporaryDirectory() as folder:
            measure(KINDS[name], options, Path(folder))


if __name__ == "__main__":
    main()
