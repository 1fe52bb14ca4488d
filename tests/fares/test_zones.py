"""Zone rules change, and a stored calculation must not notice. The tests write their own rules."""

import json
import lzma
import sqlite3
import struct
import zoneinfo
from contextlib import closing
from datetime import UTC, datetime

import pytest

from fares.calculator.departures import zone_named
from rating.core.ids import ids_at
from rating.history.models import Calculation
from rating.history.stored import stored_request
from rating.pricing.verify import verify
from tests.fares.support import FARES, LADDER, trip
from tests.servers import POSTGRES_URL, ROOT, new_site

MIAMI, FERRY = "America/New_York", "America/Vancouver"
FRIDAY_RESULT = {
    "total": 1260,
    "lines": [
        {
            "code": "fare",
            "label": "Fare FOOT, ALDER BAY to GULL ISLAND on Fri 15 Jan 2027: 1 adult at 11.35",
            "amount": 1135,
            "source": "fares:FOOT/ALDER BAY/GULL ISLAND",
        },
        {
            "code": "tax",
            "label": "Example harbour dues (HD), outbound from ALDER BAY: 1 adult at 1.25",
            "amount": 125,
            "source": "taxes:HD/ALDER BAY",
        },
    ],
    "fare": 1135,
    "surcharges": 0,
    "taxes": 125,
    "outbound_fare_basis": "FOOT",
    "inbound_fare_basis": None,
    "change_fee": 0,
    "refundable": True,
    "rejected": [
        {
            "fare_basis": "DAY",
            "direction": "outbound",
            "condition": "round_trip_only",
            "detail": "is for round trips only; this trip is one way",
        }
    ],
}


def write_rules(folder, name, hours):
    """A TZif file of a zone that is always that far from UTC."""
    (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(struct.pack(">4s16x6llBB4s", b"TZif", 0, 0, 0, 0, 1, 4, hours * 3600, 0, 0, b"ZZZ"))
    return str(folder)


@pytest.fixture
def set_offset(tmp_path):
    def read_rules_from(folders):
        zoneinfo.reset_tzpath(folders)
        zoneinfo.ZoneInfo.clear_cache()
        zone_named.cache_clear()

    configured = zoneinfo.TZPATH
    yield lambda name, hours: read_rules_from([write_rules(tmp_path, name, hours)])
    read_rules_from(configured)


@pytest.fixture
def air(api, set_offset):
    set_offset(MIAMI, -5)
    tables = {"rules": "rule,advance_days\nsaver,7\n", "surcharges": "name,days,amount\nWeekend,67,30\n"}
    api.publish("fares", "air", {"fares": LADDER, **tables})
    return api


@pytest.mark.parametrize(
    ("request_", "before", "after"),
    [
        pytest.param(trip("2027-03-13T04:30Z"), 10000, 13000, id="Friday becomes Saturday"),
        pytest.param(trip("2027-03-10", at="2027-03-04T04:30Z"), 10000, 30000, id="the sale is a day later"),
        pytest.param(trip("2027-03-10", at="2027-03-11T04:30Z"), 30000, "departed", id="the flight has left"),
        pytest.param(trip("2027-03-10T04:30Z", at="2027-03-10"), "departed", 30000, id="the flight has not left"),
        pytest.param(
            trip("2027-03-10T14:30Z", "2027-03-10T10:00"), 20000, "invalid_request", id="the inbound comes first"
        ),
    ],
)
def test_a_calculation_replays_and_reads_the_same_under_other_rules(air, set_offset, request_, before, after):
    def outcome():
        reply = air.post("fares/quotes/", request_).json()
        return reply.get("code") or reply["result"]["total"]

    assert outcome() == before
    calculation = Calculation.objects.get()
    described = FARES.describe(*stored_request(calculation), 2)
    set_offset(MIAMI, -4)
    assert outcome() == after
    assert list(verify()) == []
    assert FARES.describe(*stored_request(calculation), 2) == described


def test_the_local_times_are_stored(air):
    air.quote("fares", **trip("2027-03-13T05:00Z", "2027-03-20", at="2027-03-04T04:30Z"))
    calculation = Calculation.objects.get()
    assert json.loads(calculation.facts) == {
        "at": "2027-03-04T04:30:00Z",
        "day": "2027-03-04",
        "zones": {"outbound": MIAMI, "inbound": MIAMI},
        "departures": {
            "outbound": {"day": "2027-03-13", "at": "2027-03-13T05:00:00Z", "clock": "00:00:00"},
            "inbound": {"day": "2027-03-20", "at": "2027-03-20T05:00:00Z"},
        },
        "sale_day": "2027-03-03",
    }
    assert FARES.describe(*stored_request(calculation), 2)[:2] == [
        ("Outbound", f"MIA to LGA, Saturday 13 Mar 2027 at 00:00 ({MIAMI})"),
        ("Inbound", f"LGA to MIA, Saturday 20 Mar 2027 ({MIAMI})"),
    ]


def test_only_the_tzdata_package_is_read(tmp_path):
    write_rules(tmp_path / "rules", "Made/Up", 1)
    code = """
import datetime, zoneinfo
from django.utils import timezone
print(timezone.localtime(datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)).hour)
print(sorted({"Asia/Tokyo", "Made/Up"} & zoneinfo.available_timezones()))
"""
    env = {"PYTHONTZPATH": write_rules(tmp_path / "rules", "Asia/Tokyo", 1), "RATEBOOK_TIME_ZONE": "Asia/Tokyo"}
    with new_site(tmp_path / "home", "", **env) as site:
        assert site.python(code).splitlines() == ["9", "['Asia/Tokyo']"]


def add_ferry_quote(database):
    """As 0.1.0 stored it with the ferry at UTC-10, where 09:30Z is on Friday. Any real rules make it Saturday."""
    book, version = database.execute(
        "SELECT book.id, version.id FROM rating_book book JOIN rating_version version ON book_id = book.id "
        "WHERE code = 'ferry' AND number = 1"
    ).fetchone()
    outbound = {"origin": "Alder Bay", "destination": "Gull Island", "departs": "2027-01-16T09:30:00Z"}
    request = {"book": "ferry", "at": "2027-01-01", "passengers": {"adult": 1}, "outbound": outbound}
    facts = {"at": "2027-01-02T09:59:59.999999Z", "day": "2027-01-01", "bare_date": True, "zones": {"outbound": FERRY}}
    pk = next(ids_at(datetime(2026, 12, 1, tzinfo=UTC)))
    database.execute(
        "INSERT INTO rating_calculation "
        "(id, created_at, kind, book_id, version_id, caller, customer, release, request, facts, result, total) "
        "VALUES (?, '2026-12-01 00:00:00', 'fares', ?, ?, 'shop', '', '0.1.0', ?, ?, ?, 1260)",
        (pk, book, version, *map(json.dumps, (request, facts, FRIDAY_RESULT))),
    )


def test_a_calculation_of_0_1_0_replays_by_the_rules_that_it_was_made_with(tmp_path):
    rules = write_rules(tmp_path / "rules", FERRY, -10)
    with new_site(tmp_path / "sqlite", "", PYTHONTZPATH=rules) as old, new_site(tmp_path / "new") as new:
        with closing(sqlite3.connect(file := old.home / "ratebook.sqlite3")) as database, database:
            database.executescript(lzma.decompress((ROOT / "tests/releases/0.1.0.sql.xz").read_bytes()).decode())
            add_ferry_quote(database)
        old.run("migrate")
        write_rules(tmp_path / "rules", FERRY, -7)
        if POSTGRES_URL:
            new.run("migrate")
            new.run("copy_from_sqlite", file)
        site = new if POSTGRES_URL else old
        site.run("verify")
        # The folder has no rules for the airline's zones, so those are kept from the package.
        kept = site.python("from fares.models import KeptZone; print(*KeptZone.objects.values_list('name', flat=True))")
        assert {FERRY, MIAMI} <= set(kept.split())
