import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from freight.models import DieselPrice
from freight.services.diesel import PriceChanges, Week
from rating.audit.models import Change
from rating.core.callers import COMMAND_LINE
from rating.core.problems import VersionConflict
from tests.freight.support import FLAT_LANE, FREIGHT, shipment

FUEL = "from_price,percent\n3,10\n3.5,20\n4,30\n"
MONDAYS = "date,price\n2024-03-04,3.2\n2024-03-11,3.6\n2024-03-18,4.1\n"


@pytest.fixture
def load(db, tmp_path):
    def run(text, *options):
        (path := tmp_path / "prices.csv").write_text(text)
        call_command("import_diesel", path, *options, stdout=(printed := io.StringIO()), stderr=io.StringIO())
        return printed.getvalue().strip()

    return run


@pytest.fixture
def book(api):
    api.publish("freight", "a", {"lanes": FLAT_LANE, "fuel": FUEL})


def fuel(api, at):
    reply = api.post("freight/quotes/", shipment(book="a", at=str(at))).json()
    return reply.get("code") or reply["result"]["fuel"]


def test_a_pickup_takes_the_latest_price_that_is_two_days_old_and_at_most_21(api, book, load):
    load(MONDAYS)
    days = ("03-05", "03-06", "03-12", "03-13", "04-08", "04-09")
    assert [fuel(api, f"2024-{day}") for day in days] == ["no_diesel_price", 1000, 1000, 2000, 3000, "no_diesel_price"]


def test_the_pickup_day_is_the_books_own(api, load):
    load(MONDAYS)
    settings = "setting,value\ntime_zone,America/Chicago\nfuel_lag_days,0\n"
    api.publish("freight", "a", {"lanes": FLAT_LANE, "fuel": FUEL, "settings": settings})
    assert [fuel(api, f"2024-03-11T{hour}:00Z") for hour in ("04", "05")] == [1000, 2000]


@pytest.mark.parametrize(("age", "outcome"), [(21, 1000), (22, "no_diesel_price")])
def test_a_future_pickup_judges_the_price_by_its_age_today(api, book, load, age, outcome):
    today = timezone.now().date()
    load(f"date,price\n{today - timedelta(days=age)},3.2\n")
    assert fuel(api, today + timedelta(days=200)) == outcome


def test_quotes_and_refusals_replay_the_same_after_prices_are_corrected(api, book, load):
    load(MONDAYS)
    assert (fuel(api, "2024-03-13"), fuel(api, "2024-05-01")) == (2000, "no_diesel_price")
    assert load("date,price\n2024-03-11,3.4\n2024-04-29,4\n") == "Diesel prices: 1 added, 1 changed, 0 removed."
    assert (fuel(api, "2024-03-13"), fuel(api, "2024-05-01")) == (1000, 3000)
    stored = api.get("calculations/").json()["results"]
    assert [api.post(f"calculations/{found['id']}/replay/").json()["matches"] for found in stored] == [True] * 4
    entry = Change.objects.latest("id")
    assert (entry.before, entry.after) == ({"2024-03-11": "3.600"}, {"2024-03-11": "3.400", "2024-04-29": "4.000"})


def test_a_batch_looks_each_days_price_up_once(api, book, load, django_assert_max_num_queries):
    load(MONDAYS)
    requests = [shipment(book="a", at="2024-03-13")] * 50
    api.post("freight/quotes/batch/", {"requests": requests})
    with django_assert_max_num_queries(6):
        assert len(api.post("freight/quotes/batch/", {"requests": requests}).json()["results"]) == 50


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("2024-03-25,41\n", "jumps from 4.100 on 18 Mar 2024 to 41.000"),
        ("2024-02-26,2\n", "jumps from 2.000"),
        ("2024-03-25,4\n2024-03-25,4.1\n", "Row 2 gives another price"),
        ("2024-03-25,4\n2024-04-01,0\n", "row 3, column price"),
        ("04/03/2024,4\n", "can be read two ways"),
    ],
)
def test_a_refused_file_changes_nothing(load, rows, words):
    load(MONDAYS)
    with pytest.raises(CommandError, match=words):
        load(f"date,price\n{rows}")
    assert (DieselPrice.objects.count(), Change.objects.count()) == (3, 1)


def test_an_accepted_jump_is_not_raised_again(load):
    assert "4 added" in load(f"{MONDAYS}2024-03-25,6\n", "--accept-warnings")
    assert "1 added, 0 changed" in load(f"{MONDAYS}2024-03-25,6\n2024-04-01,6.1\n")


def test_of_two_changes_at_once_the_second_is_refused(db):
    mine, theirs = (PriceChanges({Week("national", date(2024, 3, 4)): Decimal(price)}) for price in "34")
    theirs.save(COMMAND_LINE, accept_warnings=False)
    with pytest.raises(VersionConflict):
        mine.save(COMMAND_LINE, accept_warnings=False)
    assert DieselPrice.objects.get().price == 4


def test_the_home_page_is_warned_before_the_price_goes_stale(api, load):
    def alerts(*day):
        return " ".join(text for text, _ in FREIGHT.alerts(datetime(2024, *day, 12, tzinfo=UTC)))

    api.publish("freight", "fixed", {"lanes": FLAT_LANE, "fuel": "from_price,percent\n0,20\n"})
    assert alerts(3, 26) == ""
    api.publish("freight", "a", {"lanes": FLAT_LANE, "fuel": FUEL})
    assert "no diesel price yet" in alerts(3, 26)
    load(MONDAYS)
    assert alerts(3, 26) == ""
    assert alerts(3, 29).endswith("is 11 days old. Quotes from a will be refused after 8 Apr 2024.")
    assert alerts(4, 9).endswith("are being refused.")
