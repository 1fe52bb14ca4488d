"""Comparing three books on one file, against rating it on one, maybe with the `ratebook` of an `--other` install."""

import argparse
import csv
import os
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import django

OURS = Path(sys.executable).with_name("ratebook")
BOOKS = ("one", "two", "three")
FIRST_DAY = date(2026, 1, 1)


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


def run(command, home, *arguments):
    began = time.perf_counter()
    child = subprocess.Popen(
        [command, *arguments],
        env={"PATH": os.environ["PATH"], "RATEBOOK_HOME": home},
        stdout=subprocess.PIPE,
        text=True,
    )
    said, (_, _, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    took = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {time.perf_counter() - began:.1f} s"
    return f"{took}, {usage.ru_maxrss // 1024} MB. {said.partition(chr(10))[0]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--other", default=OURS)
    parser.add_argument("--examples", type=Path, default=Path(), help="a checkout whose example books both can import")
    parser.add_argument("kinds", nargs="*", default=["loyalty", "freight", "fares"])
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from rating.kinds import KINDS

    with TemporaryDirectory() as folder:
        ours, other = (OURS, f"{folder}/ours"), (options.other, f"{folder}/other")
        prices, file, output = (Path(folder, name) for name in ("diesel.csv", "in.csv", "out.csv"))
        weeks = (date(2025, 12, 22) + timedelta(weeks=week) for week in range(54))
        prices.write_text("date,price\n" + "".join(f"{day},3.{700 + day.day * 5}\n" for day in weeks))
        for site in (ours, other):
            run(*site, "migrate")
            run(*site, "import_diesel", prices)
        for name in options.kinds:
            write_requests(KINDS[name], options.count, file)
            for site, code in (*((ours, code) for code in BOOKS), (other, BOOKS[0])):
                tables = options.examples / name / "examples" / "demo"
                run(
                    *site, "import_book", name, code, tables, "--publish", "--accept-warnings", "--effective=2020-01-01"
                )
            print(f"{name}, {options.count:,} requests")
            print("  rate on one book:", run(*other, "rate", name, BOOKS[0], file, "--output", output))
            print("  compare three:", run(*ours, "compare", name, file, "--output", output, "--against", *BOOKS))


if __name__ == "__main__":
    main()
