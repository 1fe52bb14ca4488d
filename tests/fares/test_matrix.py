import io
import json

import pytest
from django.urls import reverse
from openpyxl import Workbook

from rating.books.content import Content
from rating.books.models import Version
from tests.fares.support import trip

SETTINGS = "setting,value\ncurrency,USD\ntime_zone,UTC\n"
SQUARE = {"OW/Z1/Z1": "4.00", "OW/Z1/Z2": "6.25", "OW/Z2/Z1": "6.50", "OW/Z2/Z2": "4.00"}
LIST = "fare_basis,origin,destination,amount,both_ways,rule\nOW,Alder,Birch,5,yes,saver\nOW,Alder,Cedar,7,yes,saver\n"


def fares_of(version):
    return {key: f"{row.amount:.2f}" for key, row in Content.of(version).rows("fares").items()}


def latest():
    return Version.objects.order_by("pk").last()


@pytest.mark.parametrize(
    "text",
    [
        "fare_basis,from,Z1,Z2\nOW,Z1,4.00,6.25\nOW,Z2,6.50,4.00\n",
        "Fare basis;From \\ To;Z1;Z2;Z3\nOW;Z1;4,00;6,25;-\nOW;Z2;6,50;4,00;n/a\nOW;Z3;;;Z3\n",
        "From 1 May\n\nfare_basis,,Z1,Z2\nOW,Z1,$4.00,$6.25\nOW,Z2,$6.50,$4.00\n\n,Children travel at half fare\n",
        "fare_basis,To / From,Z1,Z2\nOW,Z1,4.00,6.50\nOW,Z2,6.25,4.00\n",
    ],
)
def test_a_matrix_imports_as_the_list_that_it_stands_for(api, text):
    api.publish("fares", "rail", {"settings": SETTINGS, "fares": text}, accept_warnings="false")
    assert fares_of(latest()) == SQUARE


def test_a_workbook_of_numbered_zones_needs_only_a_fare_basis(api):
    book, file = Workbook(), io.BytesIO()
    for row in ([None, "Zone", 1, 2], [None, 1, 1, 6.25], [None, 2, 6.5, 2]):
        book.active.append(row)
    book.save(file)
    files = {"fares": ("chart.xlsx", file.getvalue())}
    assert api.import_book("fares", "rail", files).json()["errors"][0]["column"] == "fare_basis"
    api.publish("fares", "rail", files, set="fare_basis=OW")
    assert fares_of(latest()) == {"OW/1/1": "1.00", "OW/1/2": "6.25", "OW/2/1": "6.50", "OW/2/2": "2.00"}


def test_half_a_matrix_asks_whether_it_holds_both_ways(api):
    files = {"settings": SETTINGS, "fares": "fare_basis,from,Alder,Birch,Cedar\nOW,Alder,,5,7\nOW,Birch,,,4\n"}
    asked = api.import_book("fares", "rail", files, accept_warnings="false").json()
    assert (asked["code"], "both_ways" in asked["errors"][0]["detail"]) == ("warnings", True)
    api.publish("fares", "rail", files, accept_warnings="false", set="both_ways=yes")
    back = trip({"origin": "Cedar", "destination": "Birch"}, book="rail")
    assert api.quote("fares", **back)["result"]["total"] == 400


@pytest.mark.parametrize(("cells", "column"), [("6.5O,4", "amount"), ("6.50,4,9", "destination")])
def test_a_bad_cell_of_a_matrix_is_refused_at_its_row(api, cells, column):
    reply = api.import_book("fares", "rail", {"fares": f"fare_basis,from,Z1,Z2\nOW,Z1,4,6.25\nOW,Z2,{cells}\n"})
    assert [(error["row"], error["column"]) for error in reply.json()["errors"]] == [(3, column)]


def test_a_list_with_unknown_headers_is_not_taken_for_a_matrix(api):
    text = "fare_basis,origin,Going,Cost\nOW,Alder,Birch,5\nOW,Birch,Alder,5\nOW,Cedar,Birch,5\n"
    errors = api.import_book("fares", "rail", {"fares": text}).json()["errors"]
    assert {error["column"] for error in errors} >= {"destination", "amount"}


@pytest.fixture
def matrix(api, staff):
    """matrix(**query) opens the page, and gives a function that saves it with some cells edited."""
    api.publish("fares", "rail", {"fares": LIST, "rules": "rule\nsaver\n"})
    client = staff("admin")

    def open_page(query=""):
        url = f"{reverse('fares-matrix', args=[latest().pk])}?{query}"

        def save(form, **cells):
            data = {name: form[name].value() or "" for name in form.fields}
            names = {"_".join(market).lower(): name for name, market in form.markets.items()}
            return client.post(url, data | {names[market]: text for market, text in cells.items()})

        return client.get(url), save

    return open_page


def test_cells_are_changed_added_and_emptied_in_a_draft(matrix):
    page, save = matrix("more=Dock")
    form = page.context["form"]
    assert [mirrored for _, mirrored in form.grid()[1][1]] == ["5.00", "", "", ""]
    assert save(form, alder_birch="5.50", alder_cedar="", birch_dock="3").status_code == 302
    assert latest().is_draft
    assert fares_of(latest()) == {"OW/ALDER/BIRCH": "5.50", "OW/BIRCH/DOCK": "3.00"}
    added = Content.of(latest()).rows("fares")["OW/BIRCH/DOCK"]
    assert (added.destination, added.rule, added.both_ways) == ("Dock", "saver", True)


def test_a_passenger_type_has_a_matrix_of_its_own(matrix):
    page, save = matrix("passenger=child")
    save(page.context["form"], alder_birch="2")
    assert fares_of(latest()) == {"OW/ALDER/BIRCH": "5.00", "OW/ALDER/BIRCH/child": "2.00", "OW/ALDER/CEDAR": "7.00"}


def test_a_slip_saves_nothing_and_keeps_what_was_typed(matrix):
    page, save = matrix()
    reply = save(page.context["form"], alder_birch="5.50", alder_cedar="seven")
    assert (reply.status_code, latest().is_draft) == (400, False)
    assert 'value="5.50"' in reply.text
    assert "Alder to Cedar: " in reply.text


def test_an_edit_is_kept_after_a_colleague_has_published(api, matrix):
    page, save = matrix()
    api.publish("fares", "rail", {"fares": LIST.replace(",7,", ",8,")}, effective="")
    assert save(page.context["form"], alder_birch="6").status_code == 302
    assert (latest().base.number, fares_of(latest())) == (2, {"OW/ALDER/BIRCH": "6.00", "OW/ALDER/CEDAR": "8.00"})


def test_only_edited_cells_are_saved_and_a_colleagues_edit_is_pointed_out(matrix):
    page, save = matrix()
    stale = page.context["form"]
    save(stale, alder_birch="6")
    save(stale, alder_cedar="8")
    reply = save(stale, alder_birch="9")
    assert "changed to 6.00" in reply.text
    assert fares_of(latest()) == {"OW/ALDER/BIRCH": "6.00", "OW/ALDER/CEDAR": "8.00"}
    save(reply.context["form"])
    assert fares_of(latest()) == {"OW/ALDER/BIRCH": "9.00", "OW/ALDER/CEDAR": "8.00"}


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_an_exported_matrix_imports_with_no_change(api, matrix, file_format):
    file = (f"m.{file_format}", b"".join(matrix(f"format={file_format}")[0].streaming_content))
    reply = api.publish("fares", "rail", {"fares": file}, accept_warnings="false")
    assert (reply["added"], reply["changed"], reply["removed"]) == (0, 0, 0)


def test_a_large_matrix_is_shown_a_part_at_a_time(api, matrix):
    rows = "".join(f"OW,Stop {number},Alder,1,no,\n" for number in range(1, 41))
    api.publish("fares", "rail", {"fares": LIST + rows})
    down, across = json.loads(matrix("down=1")[0].context["form"]["places"].value())
    assert (len(down), down[-1], len(across), across[0]) == (18, "STOP 40", 25, "ALDER")
