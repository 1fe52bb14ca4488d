"""`make bench` runs all of these, and `make bench ARGS="compared engine"` some. Each also takes its own options."""

import os
import platform
import sqlite3
import subprocess
import sys

PARTS = (
    "compared",
    "engine",
    "interfaces",
    "scale",
    "sealing",
    "freight",
    "contracts",
    "carriers",
    "fares",
    "loyalty",
    "features",
    "calls",
    "bulk",
)

print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
)
for part in sys.argv[1:] or PARTS:
    print(f"\n== {part}", flush=True)
    subprocess.run([sys.executable, "-u", "-m", f"tests.benchmarks.{part}"], check=True)
