"""Fuel tables as carriers publish them, and rows that are seldom what was meant."""

import io

import pytest

from freight.services.diesel_files import read_prices
from rating.core.findings import Level
from rating.sheets.sources import Source
from tests.freight.support import FLAT_LANE, Tariff
from tests.rating.sheets.support import Read, xlsx

BANDS = ["from_price=0.00 percent=20", "from_price=3.001 percent=21", "from_price=3.051 percent=21.5"]


@pytest.mark.parametrize(
    "data",
    [
        "Diesel price,Surcharge\nUnder $3.001,20%\n3.001 – 3.050,21.0%\n3.051 and up,21.5%\n",
        "At least,But less than,Surcharge\n,3.001,20%\n3.001,3.051,21%\n3.051,and over,21.5%\n",
        "Price from;Price to;FSC\n0;3,000;20\n3,001;3,050;21\n3,051;;21,5\n",
        xlsx(["From", "To", "%"], [0, 3, 20], [(3.001, '"$"0.000'), (3.05, '"$"0.000'), 21], [3.051, 3.1, 21.5]),
    ],
    ids=range(4),
)
def test_bands_may_be_ranges(data):
    assert Read(data, "fuel").clean() == BANDS


def test_ranges_of_one_scale_may_not_overlap_and_should_not_leave_gaps():
    head = "customer,price,percent\n,3.00-3.20,20\n"
    assert "row 3, column from_price: Row 2 ends at 3.2" in Read(head + ",3.10-3.30,21\n", "fuel").faults
    assert "in between" in Read(head + ",3.50-3.70,21\n", "fuel").warnings
    assert len(Read(head + "Acme,3.10-3.30,21\n", "fuel").clean()) == 2


def test_a_fuel_table_in_cents_is_questioned():
    (warning,) = Tariff(lanes=FLAT_LANE, fuel="At least,Surcharge\n300,21%\n380,28%\n").warnings
    assert "If so, write 3.00" in warning


@pytest.mark.parametrize(("places", "count"), [("", 1), ("326", 0)])
def test_a_customers_row_that_switches_off_an_area_surcharge_is_questioned(places, count):
    rows = f"code,customer,basis,rate,places\ncity,,flat,105,326\ncity,Acme,flat,50,{places}\n"
    assert len(Tariff(lanes=FLAT_LANE, accessorials=rows).warnings) == count


def test_the_first_prices_of_a_series_are_questioned_if_they_look_like_cents(db):
    changes = read_prices(Source("prices.csv", io.BytesIO(b"date,price\n2024-03-04,386.7\n")))
    assert "looks like cents" in changes.findings.first(Level.WARNING)[0].detail


@pytest.mark.parametrize(
    "text",
    [
        "observation_date,GASDESW\n2024-03-11,.\n2024-03-18,4.028\n2024-03-25,\n",
        "DATE,GASDESW\n20240318,4.028\n",
        "Diesel\nData Source: U.S. Energy Information Administration\n"
        "Week of,Weekly U.S. No 2 Diesel Retail Prices Dollars per Gallon\n03/18/2024,4.028\n",
    ],
)
def test_the_downloads_of_fred_and_the_eia_go_in_unedited(db, text):
    changes = read_prices(Source("prices.csv", io.BytesIO(text.encode())))
    assert [(str(week.date), str(price)) for week, price in changes.prices.items()] == [("2024-03-18", "4.028")]
    assert not changes.findings.counts[Level.FAULT]
