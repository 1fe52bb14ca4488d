"""Ratebook beside an ordinary Django service, in turns, on the same lanes and with the same answers."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.freight import plain_requests, plain_tariff
from tests.benchmarks.tools import load, seconds
from tests.postgres import programs, running_postgres
from tests.servers import Site, new_site, scratch_database, wait_until


class Ordinary(Site):
    def __init__(self, home, database_url, script):
        super().__init__(home, database_url, BASELINE_HOME=str(home))
        self.script = script.resolve()
        self.env = {name: value for name, value in self.env.items() if value}

    def command(self, *arguments):
        return [sys.executable, self.script, *arguments]

    def start(self):
        command = [sys.executable, "-m", "gunicorn", "-w2", f"-b127.0.0.1:{self.port}", "--log-level=error"]
        command += [f"--pythonpath={self.script.parent}", f"{self.script.stem}:application"]
        self.process = subprocess.Popen(command, env=self.env, cwd=self.home, start_new_session=True)

        def answers():
            with contextlib.suppress(OSError):
                return self.send("GET", "/")

        wait_until(answers)


def compare(options, folder, url):
    requests = [{"book": "bench", **request} for request in plain_requests(options.lanes, 20_000)]
    batches = [{"requests": requests[start : start + 1000]} for start in range(0, len(requests), 1000)]
    (sheet := folder / "lanes.csv").write_text(plain_tariff(options.lanes))
    with (
        new_site(folder / "ours", url) as ours,
        scratch_database(url) as other_database,
        contextlib.ExitStack() as stack,
    ):
        theirs = Ordinary(folder / "theirs", other_database, options.baseline)
        tokens = {
            ours: f"Bearer {ours.set_up().start().key}",
            theirs: f"Token {theirs.run('load', sheet).stdout.split()[-1]}",
        }
        ours.import_book("freight", "bench", {"lanes": sheet.read_text()})
        stack.callback(theirs.stop)
        theirs.start()
        answers = (
            site.call("POST", "freight/quotes/batch/", batches[0], Authorization=token)[1]
            for site, token in tokens.items()
        )
        first, second = (
            [(one["result"]["total"], one["result"]["rated_weight"]) for one in batch["results"]] for batch in answers
        )
        assert first == second
        for name, path, bodies, connections in (
            ("single quotes", "", requests, 8),
            ("batches of 1,000", "batch/", batches, 8),
            ("batches of 1,000, one at a time", "batch/", batches, 1),
        ):
            rounds = [
                [
                    load(f"{site.url}/api/v1/freight/quotes/{path}", token, bodies, folder, connections, duration)
                    for site, token in tokens.items()
                ]
                for duration in (3, *[options.seconds] * options.rounds)
            ][1:]
            (rate, p99), (their_rate, their_p99) = (
                map(statistics.median, zip(*side, strict=True)) for side in zip(*rounds, strict=True)
            )
            each, ratios = 1000 if path else 1, sorted(mine[0] / other[0] for mine, other in rounds)
            print(
                f"  {name}: {rate * each:,.0f} against {their_rate * each:,.0f} quotes/s, {rate / their_rate:.1f}x",
                end="",
            )
            print(f" (rounds {ratios[0]:.1f} to {ratios[-1]:.1f}); p99 {p99:.1f} against {their_p99:.1f} ms")
        if options.imports and not url:
            compare_imports(ours, theirs, sheet, options.lanes)


def compare_imports(ours, theirs, sheet, lanes):
    def publish(text):
        assert ours.import_book("freight", "imported", {"lanes": text})[0] == 200

    for name, factor in (("new", 1), ("all changed", 1.05)):
        sheet.write_text(plain_tariff(lanes, factor))
        mine, stock = seconds(publish, sheet.read_text()), float(theirs.run("import", sheet).stdout)
        print(f"  import and publish, {name}: {mine:.1f} against {stock:.0f} s, {stock / mine:.0f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=6)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--imports", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--database", choices=["sqlite", "postgresql"])
    ordinary = os.environ.get("BASELINE") or Path(__file__).with_name("ordinary.py")
    parser.add_argument("--baseline", type=Path, default=ordinary, help="another service that is run like ordinary.py")
    options = parser.parse_args()
    if options.database != "postgresql":
        print(f"SQLite, {options.lanes:,} lanes")
        with TemporaryDirectory() as folder:
            compare(options, Path(folder), "")
    if options.database != "sqlite" and programs():
        print(f"PostgreSQL, {options.lanes:,} lanes")
        with TemporaryDirectory() as folder, running_postgres() as postgres:
            compare(options, Path(folder), postgres.url)


if __name__ == "__main__":
    main()
