"""Sheets as carriers lay them out, and the choices that read the rest."""

import pytest
from django.core.management import CommandError, call_command

from rating.books.content import Content
from rating.books.models import Version
from rating.core.findings import Findings, Rejected, warning
from rating.imports.models import SavedChoices
from tests.rating.sheets.support import Read, xlsx
from tests.support import lanes, price

CLEAN = "origin,destination,minimum,0,500\n276,326,95,50,40\n"
LANE = ["origin=276 destination=326 minimum=95.00 0=50.00 500=40.00"]


@pytest.mark.parametrize(
    "text",
    [
        "Origin,Dest,MC ($),LTL,M5C ($/cwt)\n276,326,95,50,40\n\n* Rates are subject to the rules tariff.\n",
        "Origin,Dest,Min USD,L5CWT/cwt,5CWT $\n276,326,95,50,40\nLiability is limited to $2 per lb.\nFuel is extra\n",
        "Origin,Destination,Minimum,Weight breaks,\n,,,L5C,M5C\n276,326,95,50,40\n",
        "Origin,,Destination,,Minimum,Rates,\nCity,ZIP,City,ZIP,Charge,0,500\nRaleigh,276,Ocala,326,95,50,40\n",
        "origin,destination,minimum,L5C,M5C\n,,$,$/cwt,$/cwt\n276,326,95,50,40\n",
        "origin,destination,minimum,L5C,M5C\n,,,0-499,500-999\n276,326,95,50,40\n",
        "Lane ID,origin,destination,Transit days,minimum,0,500,Currency\n1,276,326,2,95,50,40,usd\n",
        "ALL RATES IN U.S. DOLLARS\nFuel moves at 5 cents per gallon\n" + CLEAN,
        'origin,destination,minimum,0,500\n="276",="326",95,50,40\n',
    ],
)
def test_ordinary_layouts_go_in_unedited(text):
    assert Read(text).clean() == LANE


def test_a_header_may_be_merged_over_two_rows():
    def merge(sheet):
        for column, name in enumerate(("Origin", "Dest", "MC")):
            sheet.merge_range(0, column, 1, column, name)
        sheet.merge_range(0, 3, 0, 4, "Rate per cwt")

    assert Read(xlsx([], ["", "", "", "L5C", "M5C"], ["276", "326", 95, 50, 40], prepare=merge)).clean() == LANE


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Rates in cents per hundredweight\n" + CLEAN, "row 1: 'Rates in cents per hundredweight' names cents"),
        ("Carrier,Example\nCurrency,CAD\n" + CLEAN, "row 2: 'Currency: CAD' names CAD"),
        ("Rates per 100 kg\n" + CLEAN, "names kg"),
        (CLEAN + "\nAll rates are in Canadian dollars.\n", "row 4"),
        ("Origin,Dest,MC,Rates (cents),\n,,,L5C,M5C\n276,326,95,50,40\n", "names cents"),
        (CLEAN.replace("0,500", "499,999"), "highest weight"),
        ("Weight up to (lb)\n" + CLEAN.replace("0,500", "500,1000"), "highest weight"),
        (CLEAN.replace("0,500", "1,2"), "pallets"),
    ],
)
def test_what_says_that_the_figures_mean_something_else_stops_publishing(text, words):
    assert words in Read(text).warnings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("origin,destination,minimum,0,Currency\n276,326,95,50,CAD\n", "row 2, column Currency: 'CAD' is not USD"),
        ("origin,destination,minimum,0,UOM\n276,326,95,50,kg\n", "row 2, column UOM"),
        ("origin,destination,minimum,0\n,,cents,cents\n276,326,95,50\n", "names a unit"),
        ("origin,destination,minimum,0,500 kg\n276,326,95,50,40\n", "names a unit"),
        ("origin,destination,minimum,0,Customer name\n276,326,95,50,Acme\n", "looks as if it matters"),
        ("origin,destination,minimum,0,Over 20000\n276,326,95,50,9\n", "looks as if it matters"),
        (CLEAN + "Lanes out of the south\n277,326,95,50,40\n", "row 3"),
    ],
)
def test_what_would_be_misread_is_refused(text, words):
    assert words in Read(text).faults


def test_a_range_may_stand_in_two_columns_and_a_zone_on_several_rows():
    zones = Read("State,ZIP low,ZIP high\nMA,01000,02799\nMA,05501,05501\nNC,27000,28999\n", "zones")
    assert zones.clean() == ["zone=MA places=01000-02799, 05501", "zone=NC places=27000-28999"]
    text = "Origin ZIP from,Origin ZIP to,dest,minimum,0\n270,289,326,95,50\n"
    assert Read(text).clean()[0].startswith("origin=270-289 ")


def test_every_choice_changes_the_reading():
    text = "Prices in CAD\nVon;Nach;;bis 499;ab 500;Rep\n276;326;1.095;50;40;Ann\nTotal;;1;1;1;\n"
    columns = {"von": "origin", "Nach": "destination", "column C": "minimum", "bis 499": "L5C", "ab 500": "500"}
    read = Read(text, columns=columns | {"Rep": "-"}, values={"class": "70"}, skip_rows=[1, 4], decimals="comma")
    assert read.clean() == ["origin=276 destination=326 class=70 minimum=1095.00 0=50.00 500=40.00"]


@pytest.mark.parametrize(("dates", "day"), [("day-first", "2027-04-03"), ("month-first", "2027-03-04")])
def test_the_order_of_day_and_month_can_be_said(dates, day):
    text = "garage,hourly,last_day\nA,1,03/04/2027\nB,1,20240603\n"
    first, second = Read(text, "garages", "parking", dates=dates).clean()
    assert (first.endswith(day), second.endswith("2024-06-03")) == (True, True)


def test_a_choice_that_fits_nothing_is_refused():
    assert "no header 'Von'" in Read(CLEAN, columns={"Von": "origin"}).faults
    assert "Did you mean 'class'" in Read(CLEAN, values={"clas": "70"}).faults
    assert "'heavy' is not a freight class" in Read(CLEAN, values={"class": "heavy"}).faults


def test_one_fraction_among_large_percentages_is_questioned():
    assert "row 3, column percent: '0.895'" in Read("customer,percent\nA,62.5\nB,0.895\n", "discounts").warnings
    assert Read("from_price,percent\n1,0.5\n2,1.5\n3,20\n", "fuel").clean()


def test_a_customers_number_is_the_same_however_an_export_writes_it():
    rows = Read("customer,percent\n'00123,10\n17850.0,20\n", "discounts").clean()
    assert [row.split()[0] for row in rows] == ["customer=00123", "customer=17850"]


def test_a_message_quotes_the_whole_cell():
    assert "In '276, 289-270'" in Read('zone,places\nA,"276, 289-270"\n', "zones").faults


def test_the_api_takes_the_choices_for_one_table_or_for_all_that_they_fit(api, tariff):
    files = {"lanes": "Von,dest,minimum,0\n276,326,0,44\nTotal,,,44\n", "discounts": "percent\n50\n"}
    api.publish("freight", "acme", files, column="origin=Von", set="customer=Bolt", skip_row="lanes:3")
    assert (price(api), price(api, customer="Bolt")) == (4400, 2200)
    assert "which table's rows" in api.import_book("freight", "acme", files, skip_row="3").text


def test_choices_are_saved_for_the_next_file_without_the_skipped_rows(tariff, tmp_path):
    def run(text, *options):
        (path := tmp_path / "lanes.csv").write_text("Von,dest,minimum,0,500\n" + text)
        call_command("import_book", "freight", "acme", path, *options)
        return Content.of(Version.objects.latest("pk")).rows("lanes")

    with pytest.raises(CommandError, match="--pass-over"):
        run("276,1,x,1,1\n", "--column=origin=Von", "--save-choices=Acme")
    assert not SavedChoices.objects.exists()
    run("Total,,,,\n277,326,0,9,8\n", "--column=origin=Von", "--skip-row=2", "--save-choices=Acme")
    assert "278/326" in run("278,326,0,9,8\n", "--choices=acme")


def test_a_fault_that_publishing_would_find_is_refused_at_its_row(api):
    reply = api.import_book("freight", "new", lanes("276,326,0,5,4", "276,75Z,0,5,4"), publish="false").json()
    assert [(error["row"], error["column"]) for error in reply["errors"]] == [(3, "destination")]


@pytest.mark.parametrize("setting", ["base,nowhere/1", "currency,EUR"])
def test_so_is_a_setting_that_publishing_would_refuse(api, tariff, setting):
    reply = api.import_book("freight", "acme", {"settings": f"setting,value\n{setting}\n"}, publish="false").json()
    assert [(error["table"], error["row"]) for error in reply["errors"]] == [("settings", 2)]


def warnings_of(api, files, **fields):
    reply = api.import_book("freight", "acme", files, accept_warnings="false", **fields).json()
    return " ".join(error["detail"] for error in reply.get("errors", ()))


def test_each_interface_names_its_own_way_past_a_warning():
    with pytest.raises(Rejected) as refusal:
        Findings([warning("Odd.")]).refuse_warnings()
    assert ("--" in refusal.value.detail, "accept_warnings=true" in refusal.value.as_json()["detail"]) == (False, True)


def test_one_break_column_corrects_that_break_alone(api, tariff):
    assert warnings_of(api, {"lanes": "origin,destination,M5C\n276,326,37\n"}) == ""
    assert (price(api), price(api, weight=1000)) == (4000, 37000)


def test_changes_that_remove_more_than_they_seem_to_stop_publishing(api, tariff):
    settings = "setting,value\nrounding,nearest\nfuel_lag_days,2\n"
    api.publish("freight", "acme", {"fuel": "from_price,percent\n3,20\n3.8,21\n", "settings": settings})
    for files, replace, words in (
        ({"lanes": "origin,destination,minimum,0,1000\n276,326,0,40,30\n"}, "false", "Loses the breaks from 500"),
        ({"lanes": "origin,destination,750\n276,326,35\n"}, "false", "beside its new breaks"),
        ({"fuel": "from_price,percent\n3.05,23\n3.75,25\n"}, "false", "old rows from 3.8 would go on"),
        ({"fuel": "from_price,percent\n"}, "true", "removes 2 of the table's 2 rows"),
        ({"settings": "setting,value\nfuel_lag_days,2\n"}, "true", "from nearest back to its default, up"),
    ):
        assert words in warnings_of(api, files, replace=replace)
    assert warnings_of(api, {"fuel": "from_price,percent\n4,22\n4.2,23\n"}) == ""
