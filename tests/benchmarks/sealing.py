"""The CPU time that sealing takes, beside that of the quotes that it seals. Each includes the database's own."""

import argparse
import contextlib
import os
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.freight import plain_requests, plain_tariff
from tests.benchmarks.tools import load
from tests.postgres import programs, running_postgres
from tests.servers import group_of, new_site

SEAL = """
import time
from django.db import connection
from rating.models import Calculation
from rating.seals.sealing import seal
from tests.benchmarks.sealing import cpu_seconds

is_apart = connection.vendor == "postgresql"
backend = [connection.cursor().execute("SELECT pg_backend_pid()").fetchone()[0]] if is_apart else []
before = time.process_time() + cpu_seconds(backend)
seal()
print(time.process_time() + cpu_seconds(backend) - before, Calculation.objects.count())
"""


def cpu_seconds(pids):
    ticks = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def workers_of(site):
    return [pid for pid, command in group_of(site.process.pid).items() if command.endswith("config worker")]


def serving_seconds(site):
    # PostgreSQL's own processes, such as the one that writes the log, belong to no database.
    own = "SELECT pid FROM pg_stat_activity WHERE datname IS NULL OR datname = current_database()"
    backends = site.query(own) if site.database_url else []
    return cpu_seconds([*group_of(site.process.pid), *(pid for (pid,) in backends)])


def measure(options, folder, url):
    requests = [{"book": "bench", **request} for request in plain_requests(options.lanes, 20_000)]
    batches = [{"requests": requests[start : start + 1000]} for start in range(0, len(requests), 1000)]
    with new_site(folder / "home", url) as site:
        site.set_up().start()
        # Paused, so that all the sealing is done where it is timed.
        [worker] = workers_of(site)
        os.kill(worker, signal.SIGSTOP)
        site.import_book("freight", "bench", {"lanes": plain_tariff(options.lanes)})
        for name, path, bodies in (("single quotes", "", requests), ("batches of 1,000", "batch/", batches)):
            target = f"{site.url}/api/v1/freight/quotes/{path}", f"Bearer {site.key}", bodies, folder, 8
            load(*target, 2)
            stored, before = int(site.python(SEAL).split()[1]), serving_seconds(site)
            load(*target, options.seconds)
            quoting = serving_seconds(site) - before
            sealing, count = map(float, site.python(SEAL).split())
            count -= stored
            print(
                f"  {name}: {count:,.0f} took {quoting / count * 1e6:.0f} µs each to quote, and "
                f"{sealing / count * 1e6:.1f} to seal: {sealing / (quoting + sealing):.1%} of the whole"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=8, help="of load")
    parser.add_argument("--database", choices=["sqlite", "postgresql"])
    options = parser.parse_args()
    if options.database != "postgresql":
        print("SQLite")
        with TemporaryDirectory() as folder:
            measure(options, Path(folder), "")
    if options.database != "sqlite" and programs():
        print("PostgreSQL")
        with TemporaryDirectory() as folder, running_postgres() as postgres:
            measure(options, Path(folder), postgres.url)


if __name__ == "__main__":
    main()
