import subprocess
import sys
from datetime import timedelta
from zoneinfo import ZoneInfo

import airportsdata
import pytest
from django.utils import timezone

from fares import airports
from rating.books.timeline import Timeline
from rating.history.models import Calculation
from rating.history.stored import stored_request
from rating.pricing.pricer import Pricer, When
from tests.fares.support import LADDER, ONE_FARE, trip
from tests.servers import ROOT
from tests.support import Api


@pytest.fixture
def air(api):
    files = {"fares": LADDER, "rules": "rule,min_stay\nsaver,2d\n", "surcharges": "name,days,amount\nWeekend,67,30\n"}
    api.publish("fares", "air", files)
    return api


@pytest.mark.parametrize("path", ["quotes", "calendar"])
@pytest.mark.parametrize(
    ("request_", "field"),
    [
        (trip(passengers={}), "passengers"),
        (trip(passengers={"adult": 999, "child": 1}), "passengers"),
        (trip(passengers={"adult": 10**30}), "passengers.adult"),
        (trip(passengers={"adult": 2, "child": -1}), "passengers.child"),
        (trip(passengers={"adult": 1.5}), "passengers.adult"),
        (trip(passengers={"adult": True}), "passengers.adult"),
        (trip({"via": ["MSP,ORD"]}), "outbound.via"),
        (trip({"via": []}, {"departs": "2027-03-12", "via": ["MSP ORD"]}), "inbound.via"),
        (trip({"extras": [{"code": "bag", "size": "NaN"}]}), "outbound.extras[0].size"),
        (trip({"extras": [{"code": "bag", "size": "1e-999999"}]}), "outbound.extras[0].size"),
        (trip({"extras": [{"code": "bag", "size": -1}]}), "outbound.extras[0].size"),
        (trip({"extras": [{"code": "bag", "quantity": 0}]}), "outbound.extras[0].quantity"),
        (trip(passengers={"child": 1, "infant": 1}), "passengers.infant"),
        (trip("10/03/2027"), "outbound.departs"),
        (trip("9999-12-31"), "outbound.departs"),
        (trip("2027-03-10T10:00+24:00"), "outbound.departs"),
        (trip(inbound="2027-03-09"), "inbound.departs"),
        (trip(inbound={}), "inbound.departs"),
        (trip({"via": ["ATL"]}, "2027-03-12"), "inbound.via"),
        (trip({"via": [" "]}), "outbound.via"),
        (trip({"origin": "M\0A"}), "outbound.origin"),
        (trip({"fare_basis": ["Y"]}), "outbound.fare_basis"),
    ],
)
def test_a_bad_request_names_its_field_and_is_not_stored(air, path, request_, field):
    reply = air.post(f"fares/{path}/", request_)
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, field)
    assert not Calculation.objects.exists()


def test_dates_at_the_edges_of_the_calendar_are_priced(api):
    api.publish("fares", "air", {"fares": LADDER, "rules": "rule,max_stay\nsaver,120m\n"}, effective="1900-01-01")
    last = trip("2999-12-31T23:00-23:00", "2999-12-31T23:59-23:59")
    for request in (trip("1900-01-02T00:00Z", "1900-01-02", at="1900-01-01"), last):
        assert api.quote("fares", **request)["result"]["total"] == 20000
        assert len(api.post("fares/calendar/", request | {"days": 15}).json()["prices"]) == 961


def test_a_total_above_the_limit_is_refused_and_has_no_price_in_a_calendar(api):
    api.publish("fares", "air", {"fares": ONE_FARE.replace("100", "100000000000")})
    request = trip(passengers={"adult": 2})
    assert api.post("fares/quotes/", request).json()["code"] == "amount_too_large"
    assert api.post("fares/calendar/", request | {"days": 0}).json()["prices"][0]["total"] is None


def test_a_refusal_is_stored_with_its_reasons_and_replays(air):
    refusal = air.post("fares/quotes/", trip(refundable=True)).json()
    assert (refusal["code"], [fare["fare_basis"] for fare in refusal["rejected"]]) == ("no_fare", ["Q", "Y"])
    assert air.post(f"calculations/{refusal['calculation']}/replay/").json()["matches"] is True


def test_a_replay_uses_the_zone_that_was_looked_up_at_the_time(air, monkeypatch):
    request = trip("2027-03-13T01:40:00Z")
    quote = air.quote("fares", **request)
    monkeypatch.setitem(airports._airports(), "MIA", ("Asia/Tokyo", "JP"))
    assert (quote["result"]["surcharges"], air.quote("fares", **request)["result"]["surcharges"]) == (0, 3000)
    assert air.post(f"calculations/{quote['id']}/replay/").json()["matches"] is True


def test_every_airport_has_a_zone_that_python_knows():
    zones = set(filter(None, map(airports.airport_zone, airportsdata.load("IATA"))))
    assert len({ZoneInfo(zone) for zone in zones}) > 300


def test_starting_the_application_does_not_read_the_airport_list():
    code = "import config.urls, fares.airports; print(fares.airports._airports.cache_info().currsize)"
    done = subprocess.run(
        [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "-c", code], capture_output=True
    )
    assert done.stdout.strip() == b"0", done.stderr


def test_todays_price_of_an_old_trip_keeps_its_weekdays(air):
    old = air.quote("fares", **trip("2020-03-14", "2020-03-17", at="2020-03-01"))
    stored = Calculation.objects.get()
    request, facts = stored_request(stored)
    today = Pricer(Timeline.of(stored.book), When.NOW, timezone.now()).price(request, made=facts)
    moved, result = today.request, today.outcome
    assert moved.outbound.departs > str(timezone.now().date())
    assert (result.total, result.surcharges) == (old["result"]["total"], 3000)


def test_a_calendar_has_every_pair_of_dates_and_stores_nothing(air):
    reply = air.post("fares/calendar/", trip("2027-03-11", "2027-03-12", at="2027-03-11", days=1))
    totals = [None, None, None, 60000, 60000, 23000, None, 60000, 63000]
    pairs = [(f"2027-03-{out}", f"2027-03-{back}") for out in (10, 11, 12) for back in (11, 12, 13)]
    assert (reply.status_code, reply.json()) == (
        200,
        {
            "book": "air",
            "version": 1,
            "currency": "USD",
            "prices": [
                {"outbound": out, "inbound": back, "total": total}
                for (out, back), total in zip(pairs, totals, strict=True)
            ],
        },
    )
    assert not Calculation.objects.exists()


def test_a_one_way_calendar_has_no_inbound_and_an_unknown_market_no_totals(air):
    prices = air.post("fares/calendar/", trip("2027-03-13T01:40:00Z", days=1)).json()["prices"]
    assert [tuple(price.values()) for price in prices] == [
        ("2027-03-11", None, 10000),
        ("2027-03-12", None, 10000),
        ("2027-03-13", None, 13000),
    ]
    nowhere = air.post("fares/calendar/", trip({"destination": "LAX"})).json()["prices"]
    assert [price["total"] for price in nowhere] == [None] * 7


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"days": 16}, "invalid_request"),
        ({"days": -1}, "invalid_request"),
        ({"book": "sea"}, "unknown_book"),
        ({"at": "1999-01-01"}, "no_version"),
    ],
)
def test_a_calendar_is_refused_as_a_quote_would_be(air, fields, code):
    assert air.post("fares/calendar/", trip(**fields)).json()["code"] == code


@pytest.mark.parametrize(("path", "done"), [("fares/quotes/", 201), ("fares/calendar/", 200)])
def test_a_shop_fronts_key_sees_only_its_own_books_at_todays_prices(air, path, done):
    now = timezone.now()
    request = trip(str((now + timedelta(days=30)).date()), at=None)
    shop = Api(["quote"])
    assert shop.post(path, request).status_code == done
    for days in (-7, 7):
        other_day = request | {"at": (now + timedelta(days=days)).isoformat()}
        assert shop.post(path, other_day).status_code == 403
        assert Api(["quote", "rates"]).post(path, other_day).status_code == done
    assert Api(["quote"], books=["fares/sea"]).post(path, request).status_code == 403
    assert Api(["history"]).post(path, request).status_code == 403
