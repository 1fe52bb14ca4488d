import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from freight.models import DieselPrice
from freight.services.diesel import PriceChanges, Week
from rating.audit.models import Change
from rating.books.models import Book
from rating.core.callers import COMMAND_LINE, EVERYTHING
from rating.core.problems import VersionConflict
from rating.news.emails import Alerts
from tests.freight.support import FLAT_LANE, FREIGHT, shipment
from tests.support import Api, refused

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
        return " ".join(
            alert.text
            for alert in list(FREIGHT.part(Alerts).standing(datetime(2024, *day, 12, tzinfo=UTC), EVERYTHING))
        )

    api.publish("freight", "fixed", {"lanes": FLAT_LANE, "fuel": "from_price,percent\n0,20\n"})
    assert alerts(3, 26) == ""
    api.publish("freight", "a", {"lanes": FLAT_LANE, "fuel": FUEL})
    assert "no diesel price yet" in alerts(3, 26)
    load(MONDAYS)
    assert alerts(3, 26) == ""
    assert alerts(3, 29).endswith("is 11 days old. Quotes from a will be refused after 8 Apr 2024.")
    assert alerts(4, 9).endswith("are being refused.")


def series():
    return {name: str(price) for name, price in DieselPrice.objects.values_list("series", "price")}


def test_another_series_leaves_the_national_one_alone(api, book, load):
    load(MONDAYS)
    assert load("date,price\n2024-03-11,5.2\n", "--series", "West Coast").endswith("in west-coast.")
    assert fuel(api, "2024-03-13") == 2000
    api.publish("freight", "a", {"settings": "setting,value\ndiesel_series,west-coast\n"})
    assert fuel(api, "2024-03-13") == 3000
    misspelt = api.publish("freight", "a", {"settings": "setting,value\ndiesel_series,westcoast\n"})
    assert "has no prices yet. Did you mean 'west-coast'?" in misspelt["warnings"][0]


EIA = (
    "Back to Contents,Data 1: W Diesel Prices - All Types,,\nSourcekey,EMD_1,EMD_2,EMD_3\nDate,"
    + ",".join(
        f"Weekly {region} No 2 Diesel Retail Prices  (Dollars per Gallon)"
        for region in ("U.S.", "New England (PADD 1A)", "West Coast")
    )
    + "\n2024-05-27,3.758,4.12,4.449\n"
)


def test_the_eias_regions_load_as_series_in_one_go(load):
    load(EIA)
    assert series() == {"national": "3.758", "new-england": "4.12", "west-coast": "4.449"}


def test_a_jump_within_the_eias_own_history_is_no_warning_but_one_from_a_stored_price_is(load):
    assert "6 added" in load(f"{EIA}2024-06-03,3.8,5.3,4.5\n")
    with pytest.raises(CommandError, match="in west-coast"):
        load(EIA.replace("05-27", "06-10").replace("4.449", "44.49"))


def test_a_series_that_is_named_takes_its_own_region_and_never_another(load):
    with pytest.raises(CommandError, match="national, new-england, west-coast"):
        load(EIA, "--series", "west")
    load(EIA, "--series", "west-coast")
    load(EIA, "--series", "boston", "--column", "price=column C")
    assert series() == {"west-coast": "4.449", "boston": "4.12"}


def test_a_price_that_is_dated_in_the_future_is_a_warning(load):
    with pytest.raises(CommandError, match="dated in the future"):
        load(text := f"date,price\n{timezone.localdate() + timedelta(days=1)},3.2\n")
    load(text, "--accept-warnings")
    assert "dated in the future" in Change.objects.get().note


def post(key, *prices, **fields):
    return key.post("freight/diesel/", {"prices": [{"date": day, "price": price} for day, price in prices], **fields})


def test_the_api_adds_corrects_and_lists_a_series(api):
    assert post(api, ("2024-03-11", "3.6"), ("2024-03-04", 3.5), series="West").json()["added"] == 2
    assert refused(post(api, ("2024-03-11", 36), series="west")) == (422, "warnings")
    assert post(api, ("2024-03-11", 36), series="west", accept_warnings=True).json()["changed"] == 1
    listed = [{"date": "2024-03-04", "price": 3.5}, {"date": "2024-03-11", "price": 36}]
    assert api.get("freight/diesel/", series="west").json() == {"series": "west", "prices": listed}
    assert api.get("freight/diesel/").json() == {"series": "national", "prices": []}


@pytest.mark.parametrize(
    "bad", [("2024-03-04", 3.6), ("0001-01-01", 3), *(("2024-03-11", price) for price in (0, "NaN", "3.12345", 1e9))]
)
def test_one_bad_price_changes_nothing(api, bad):
    reply = post(api, ("2024-03-04", 3.5), bad)
    assert (reply.status_code, reply.json()["errors"][0]["field"][:9], series()) == (400, "prices[1]", {})


@pytest.mark.parametrize("limit", [{"books": ["freight/a"]}, {"customers": ["acme"]}])
def test_a_limited_key_cannot_change_prices(db, limit):
    assert refused(post(Api(**limit), ("2024-03-04", 3.5))) == (403, "forbidden")


def test_where_a_book_needs_approval_a_key_only_adds_ordinary_prices(api, book):
    Book.objects.update(needs_approval=True)
    for name in ("national", "unused"):
        assert post(api, ("2024-03-04", 3.5), series=name).status_code == 200
    assert refused(post(api, ("2024-03-04", 3.4))) == (403, "forbidden")
    assert refused(post(api, ("2024-03-11", 1), accept_warnings=True)) == (403, "forbidden")
    assert post(api, ("2024-03-04", 3.4), series="unused").status_code == 200
    assert series() == {"national": "3.5", "unused": "3.4"}
