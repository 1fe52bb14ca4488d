"""Writes this release's database: the demo, with its users and keys, as compressed SQL."""

import lzma
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from rating import __version__
from tests.servers import new_site

with TemporaryDirectory() as home, new_site(home, "") as site:
    site.start_demo()
    request = {"book": "demo", "origin": "27606", "destination": "32606", "items": [{"weight": 450}]}
    assert site.call("POST", "freight/quotes/", request, Idempotency_Key="kept")[0] == 201
    site.stop()
    with closing(sqlite3.connect(Path(home, "ratebook.sqlite3"))) as database:
        dump = "\n".join(database.iterdump())
with lzma.open(Path(__file__).with_name(f"{__version__}.sql.xz"), "xt", encoding="utf-8") as file:
    file.write(dump)
