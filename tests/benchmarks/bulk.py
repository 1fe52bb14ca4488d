"""Rating, comparing, impact and verify, in turns with release 0.1.0, which is taken from the history of this clone."""

import argparse
import csv
import io
import os
import re
import subprocess
import sys
import tarfile
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import django

from tests.servers import ROOT

RELEASE = "3bc73ef"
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
from {module} import Comparison, measure
draft, began = Version.objects.get(number=None), time.perf_counter()
comparison = Comparison(draft, draft.base, None, timezone.now())
found = measure(comparison, Calculation.objects.order_by("-id"), {rows} lambda *_: None).as_json()
print(time.perf_counter() - began, found["compared"], found["before"], found["after"])
"""


def write_requests(kind, count, path):
    """A year of the demo's requests, without what release 0.1.0 cannot read."""
    from rating.sheets.widgets import Notation

    random, layout, used = Random(7), kind.file_layout, {}

    def rows():
        for number in range(count):
            day = FIRST_DAY + timedelta(days=365 * number // count)
            whole, lines = layout.cells_of(kind.example_request(random, day), Notation())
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


class Side:
    def __init__(self, checkout, home, impact):
        self.checkout, self.home, self._impact = checkout, home, impact

    def run(self, *arguments):
        """Its seconds from start to end, and what it printed."""
        began, env = time.perf_counter(), {"PATH": os.environ["PATH"], "RATEBOOK_HOME": self.home, **self.cores}
        done = subprocess.run([sys.executable, self.checkout / "manage.py", *arguments], env=env, capture_output=True)
        assert done.returncode in (0, 1), done.stderr
        lines = (line for line in done.stdout.decode().splitlines() if not line.startswith(("row ", "Carried")))
        return time.perf_counter() - began, next(lines, "")

    @property
    def cores(self):
        return {name: value for name, value in os.environ.items() if name == "RATEBOOK_CORES"}

    def set_up(self, name, examples, folder):
        prices, weeks = folder / "diesel.csv", (date(2025, 12, 22) + timedelta(weeks=week) for week in range(54))
        prices.write_text("date,price\n" + "".join(f"{day},3.{700 + day.day * 5}\n" for day in weeks))
        self.run("migrate")
        self.run("import_diesel", prices)
        for code in BOOKS:
            self.run("import_book", name, code, examples, "--publish", "--accept-warnings", "--effective=2020-01-01")
        table, old, new = CHANGES[name]
        (folder / table).write_text((examples / table).read_text().replace(old, new))
        self.run("import_book", name, BOOKS[0], folder / table)

    def impact(self):
        """Without the command's start, as a worker is already running."""
        took, said = self.run("shell", "--no-imports", "-c", self._impact)[1].split(maxsplit=1)
        return float(took), said


def report(work, ours, theirs, *, must_agree=True):
    assert ours[1], work
    assert not must_agree or re.findall(r"[\d.]*\d", ours[1]) == re.findall(r"[\d.]*\d", theirs[1]), (ours, theirs)
    print(f"  {work}: {ours[0]:.1f} s against {theirs[0]:.1f} s, {theirs[0] / ours[0]:.1f}x. {ours[1]}")


def measure(kind, count, release, folder):
    ours = Side(ROOT, folder / "ours", IMPACT.format(module="rating.quotes.impact", rows="io.BytesIO(),"))
    theirs = Side(release, folder / "theirs", IMPACT.format(module="rating.books.impact", rows=""))
    sides, file, output = (ours, theirs), folder / "in.csv", ("--output", folder / "out.csv")
    write_requests(kind, count, file)
    for side in sides:
        side.set_up(kind.name, release / kind.name / "examples" / "demo", folder)
    print(f"{kind.name}, {count:,} requests")
    rated = [side.run("rate", kind.name, BOOKS[0], file, *output) for side in sides]
    report("rate", *rated)
    compared = ours.run("compare", kind.name, file, *output, "--against", *BOOKS)
    report("compare three books, against rate on one", compared, rated[1], must_agree=False)
    report("impact", *(side.impact() for side in sides))
    report("verify", *(side.run("verify") for side in sides))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the files and databases")
    parser.add_argument("kinds", nargs="*", default=list(CHANGES))
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from rating.kinds import KINDS

    with TemporaryDirectory() as scratch:
        release = Path(scratch, "release")
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
        for name in options.kinds:
            (folder := Path(options.keep or scratch, name)).mkdir(parents=True)
            measure(KINDS[name], options.count, release, folder)


if __name__ == "__main__":
    main()
