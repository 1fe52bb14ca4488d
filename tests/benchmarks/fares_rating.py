"""Compares the CPU time of rating a round trip with another checkout's: python -m tests.benchmarks.fares_rating PATH

PATH has its own .venv. Each book is held by a process of its own. They take turns, and none sees a trip twice.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from operator import truediv
from pathlib import Path
from random import Random

from rating.books.content import Loader

TURNS, TRIPS_A_TURN = 100, 100


def serve():
    """Reads a book, and then rates the trips on each further line. It runs in either checkout."""
    import django

    django.setup()
    from tests.fares import support

    content, kind, now = support.content_of(**json.loads(input())), support.FARES, support.NOW
    tariff, zone, lookup = kind.part(Loader).load(content), content.zone, support.Lookup(0, now, is_as_made=True)
    for line in sys.stdin:
        bodies, start = list(map(support.encode, json.loads(line))), time.process_time()
        for body in bodies:
            request = support.decode(body, kind.request_type)
            facts = kind.look_up(tariff, request, support.time_facts(request.at, zone, now), lookup)
            support.encode(kind.calculate(tariff, request, facts))
        print((time.process_time() - start) / len(bodies), flush=True)


def main():
    from tempfile import TemporaryDirectory

    from tests.benchmarks.fares import TAX_ROWS, make_book, make_routes, make_taxes, make_trip
    from tests.servers import ROOT

    routes = make_routes(random := Random(0))
    book, markets = make_book(routes), list(routes)
    sides = {
        "The other checkout": (Path(sys.argv[1]), book),
        "The same book": (ROOT, book),
        f"With {TAX_ROWS} tax rows": (ROOT, book | {"taxes": make_taxes(routes)}),
    }
    with TemporaryDirectory() as home:
        workers, turns = {}, {name: [] for name in sides}
        for name, (root, tables) in sides.items():
            env = {"PYTHONPATH": str(root), "RATEBOOK_HOME": home, "DJANGO_SETTINGS_MODULE": "config.settings"}
            command, pipes = (
                [root / ".venv/bin/python", "-P", __file__],
                dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
            )
            workers[name] = subprocess.Popen(command, env=os.environ | env, text=True, **pipes)
            print(json.dumps(tables), file=workers[name].stdin, flush=True)
        for _ in range(TURNS):
            trips = json.dumps([make_trip(random, markets) for _ in range(TRIPS_A_TURN)])
            for name, worker in workers.items():
                print(trips, file=worker.stdin, flush=True)
                turns[name].append(float(worker.stdout.readline()))
        for worker in workers.values():
            worker.communicate()
    for name, times in turns.items():
        ratio = statistics.median(map(truediv, times, turns["The other checkout"]))
        print(f"{name}: median {1e6 * statistics.median(times):.0f} µs, median ratio {ratio:.2f}")


if __name__ == "__main__":
    main() if sys.argv[1:] else serve()
