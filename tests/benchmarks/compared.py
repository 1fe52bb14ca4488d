"""Ratebook beside an ordinary Django service, in turns, on the same lanes and with the same answers."""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.freight import plain_requests, plain_tariff
from tests.benchmarks.sealing import cpu_seconds, serving_seconds, workers_of
from tests.benchmarks.tools import load, seconds
from tests.postgres import programs, running_postgres
from tests.servers import Site, group_of, new_site, scratch_database, wait_until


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
                [turn(site, tokens, path, bodies, folder, connections, duration) for site in tokens]
                for duration in (2, *[options.seconds] * options.rounds)
            ][1:]
            # Means, because sealing falls into some rounds and not into others.
            (rate, p99, cpu), (their_rate, their_p99, their_cpu) = (
                map(statistics.mean, zip(*side, strict=True)) for side in zip(*rounds, strict=True)
            )
            ratios = sorted(mine[0] / other[0] for mine, other in rounds)
            print(
                f"  {name}: {rate:,.0f} against {their_rate:,.0f} quotes/s, {rate / their_rate:.1f}x"
                f" (rounds {ratios[0]:.1f} to {ratios[-1]:.1f}); p99 {p99:.1f} against {their_p99:.1f} ms;"
                f" CPU {cpu:.0f} against {their_cpu:.0f} µs a quote"
            )
        if options.import_lanes and not url:
            compare_imports(ours, theirs, sheet, options.import_lanes)


def turn(site, tokens, path, bodies, folder, connections, duration):
    """Quotes a second, the p99, and the CPU of a quote in µs: that of the server, its worker and the database."""
    with contextlib.ExitStack() as stack:
        for other in tokens.keys() - {site}:
            # Ratebook's sealing belongs in its own turn.
            for worker in workers_of(other):
                os.kill(worker, signal.SIGSTOP)
                stack.callback(os.kill, worker, signal.SIGCONT)
        target, before = f"{site.url}/api/v1/freight/quotes/{path}", serving_seconds(site)
        rate, p99 = load(target, tokens[site], bodies, folder, connections, duration)
        rate, cpu = rate * len(bodies[0].get("requests", [None])), serving_seconds(site) - before
        # wrk leaves requests behind, which would run on in the other's turn.
        wait_until(lambda: is_idle(site))
        return rate, p99, cpu / (rate * duration) * 1e6


def is_idle(site):
    servers = group_of(site.process.pid).keys() - workers_of(site)
    before = cpu_seconds(servers)
    time.sleep(0.1)
    return cpu_seconds(servers) - before < 0.015


def compare_imports(ours, theirs, sheet, lanes):
    def publish(text):
        assert ours.import_book("freight", "imported", {"lanes": text})[0] == 200

    for name, factor in (("new", 1), ("all changed", 1.05)):
        sheet.write_text(plain_tariff(lanes, factor))
        mine, stock = seconds(publish, sheet.read_text()), float(theirs.run("import", sheet).stdout)
        print(f"  import and publish {lanes:,} lanes, {name}: {mine:.2f} against {stock:.1f} s, {stock / mine:.0f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--import-lanes", type=int, default=10_000, help="0 for none; 100,000 take seven minutes")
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
