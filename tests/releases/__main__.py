"""Writes this release's database: the demo, with its users, keys and seals, as compressed SQL."""

import lzma
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from rating import __version__
from tests.servers import new_site

with TemporaryDirectory() as home, new_site(home, "") as site:
    site.start_demo()
    request = {"book": "demo", "origin": "27606", "destination": "32606", "items": [{"weight": 450}]}
    assert site.call("POST", "freight/quotes/", request, Idempotency_Key="kept")[0] == 201
    assert site.call("POST", "freight/quotes/", request | {"billed": 31_000})[0] == 201
    trip = {"origin": "MIA", "destination": "LGA", "departs": str(date.today() + timedelta(days=40)), "via": []}
    ticket = site.call("POST", "fares/quotes/", {"book": "demo", "passengers": {"adult": 1}, "outbound": trip})[1]["id"]
    for path, more in (("refunds", {}), ("changes", {"outbound": trip | {"via": ["ATL"]}})):
        assert site.call("POST", f"fares/{path}/", {"book": "demo", "calculation": ticket, **more})[0] == 201
    site.stop()
    site.run("seal")
    with closing(sqlite3.connect(Path(home, "ratebook.sqlite3"))) as database:
        dump = "\n".join(database.iterdump())
with lzma.open(Path(__file__).with_name(f"{__version__}.sql.xz"), "xt", encoding="utf-8") as file:
    file.write(dump)
