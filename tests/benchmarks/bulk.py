"""Rating, comparing, impact and verify, in turns with release 0.1.0, which is taken from the history of this clone."""

import argparse
import csv
import io
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import django

from rating.imports.examples import Examples
from tests.servers import ROOT

RELEASE = "3bc73ef"
BOOKS = ("one", "two", "three")
COMPARE = "compare three books, against rate on one"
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
from {module} import *
draft, began = Version.objects.get(number=None), time.perf_counter()
comparison = Comparison(draft, draft.base, {when}, timezone.now())
found = measure(comparison, Calculation.objects.order_by("-id"), {rows} lambda *_: None).{figures}
print(time.perf_counter() - began, found["compared"], found["before"], found["after"])
"""


def write_requests(kind, count, path):
    """A year of the demo's requests, without what release 0.1.0 cannot read."""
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
        shutil.copytree(self.home, f"{self.home}-fresh")

    def start_afresh(self):
        shutil.rmtree(self.home)
        shutil.copytree(f"{self.home}-fresh", self.home)

    def impact(self):
        """Without the command's start, as a worker is already running."""
        took, said = self.run("shell", "--no-imports", "-c", self._impact)[1].split(maxsplit=1)
        return float(took), said


def one_round(name, ours, theirs, file):
    """For each work, both sides' seconds and last words."""
    sides, output = (ours, theirs), ("--output", file.with_name("out.csv"))
    for side in sides:
        side.start_afresh()
    rated = [side.run("rate", name, BOOKS[0], file, *output) for side in sides]
    return {
        "rate": rated,
        COMPARE: [ours.run("compare", name, file, *output, "--against", *BOOKS), rated[1]],
        "impact": [side.impact() for side in sides],
        "verify": [side.run("verify") for side in sides],
    }


def report(work, rounds):
    (_, said), (_, they_said) = rounds[0]
    figures, their_figures = (re.findall(r"[\d.]*\d", words) for words in (said, they_said))
    assert figures, said
    assert work == COMPARE or figures == their_figures, (said, they_said)
    ours, theirs = (statistics.median(took for took, _ in side) for side in zip(*rounds, strict=True))
    ratios = sorted(other[0] / own[0] for own, other in rounds)
    spread = f"rounds {ratios[0]:.1f} to {ratios[-1]:.1f}"
    print(f"  {work}: {ours:.1f} against {theirs:.1f} s, {theirs / ours:.1f}x ({spread})")


def measure(kind, options, release, folder):
    ours = Side(
        ROOT,
        folder / "ours",
        IMPACT.format(
            module="rating.runs.reports.impact", rows="io.BytesIO(),", when="When.AS_MADE", figures="measured"
        ),
    )
    theirs = Side(
        release,
        folder / "theirs",
        IMPACT.format(module="rating.books.impact", rows="", when="None", figures="as_json()"),
    )
    write_requests(kind, options.count, file := folder / "in.csv")
    for side in (ours, theirs):
        side.set_up(kind.name, release / kind.name / "examples" / "demo", folder)
    print(f"{kind.name}, {options.count:,} requests")
    rounds = [one_round(kind.name, ours, theirs, file) for _ in range(options.rounds)]
    for work in rounds[0]:
        report(work, [each[work] for each in rounds])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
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
            with TemporaryDirectory() as folder:
                measure(KINDS[name], options, release, Path(folder))


if __name__ == "__main__":
    main()
