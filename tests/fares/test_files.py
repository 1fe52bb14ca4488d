import csv
import io
from datetime import date

import pytest
from django.core.management import call_command
from openpyxl import Workbook

from rating.sheets.widgets import Notation
from tests.fares.support import FARES, LADDER, ONE_FARE, trip


@pytest.fixture
def rate(api, tmp_path):
    """The rows that `ratebook rate` makes of a CSV text, and whether it rated them all."""
    taxes = "code,basis,rate\nZP,per_flight,4\n"
    api.publish("fares", "air", {"fares": LADDER, "rules": "rule,child_percent\nsaver,50\n", "taxes": taxes})

    def run(text):
        (tmp_path / "trips.csv").write_text(text)
        try:
            call_command("rate", "fares", "air", tmp_path / "trips.csv", output=tmp_path / "rated.csv")
            all_rated = True
        except SystemExit:
            all_rated = False
        return list(csv.DictReader((tmp_path / "rated.csv").read_text("utf-8-sig").splitlines())), all_rated

    return run


def test_a_file_of_trips_comes_back_with_prices_reasons_and_differences(rate):
    rows, all_rated = rate(
        "reference,at,origin,destination,outbound,inbound,adults,children,infants,cabin,billed\n"
        "T1,2027-01-05,mia,lga,10 Mar 2027,2027-03-12 18:30,2,1,,Economy,530.00\n"
        "T2,2027-01-05,MIA,LGA,2027-03-10,,,1,,,54.00\n"
        "T3,2027-01-05,MIA,LGA,2027-03-10,,1,,,business,\n"
        "T4,2027-01-05,MIA,LGA,2027-03-10,,,,,,\n"
    )
    shown = ("total", "taxes", "outbound_fare_basis", "inbound_fare_basis", "difference")
    assert [[row[name] for name in shown] for row in rows[:2]] == [
        ["524.00", "24.00", "Q", "Q", "6.00"],
        ["54.00", "4.00", "Q", "", "0.00"],
    ]
    assert "There is no business fare" in rows[2]["error"]
    assert "from 1 to 999 passengers" in rows[3]["error"]
    assert not all_rated


def test_a_return_must_say_where_it_connects_and_when_it_leaves(rate):
    rows, _ = rate(
        "Date,From,To,Departure date,Return date,Adults,Via,Return via\n"
        "2027-01-05,MIA,LGA,2027-03-10,2027-03-12,1,ATL ORD,nonstop\n"
        "2027-01-05,MIA,LGA,2027-03-10,2027-03-12,1,ATL,\n"
        "2027-01-05,MIA,LGA,2027-03-10,,1,,ATL\n"
    )
    assert [(row["total"], row["error"].partition(":")[0]) for row in rows] == [
        ("216.00", ""),
        ("", "inbound_via"),
        ("", "inbound"),
    ]


def test_a_file_must_say_who_travels():
    assert FARES.file_layout.missing({"at", "origin", "destination", "outbound"}) == ["adults"]


def test_a_request_survives_the_form():
    back = {"origin": "BOS", "destination": "FLL", "departs": "2027-03-12T18:30:00", "via": [], "fare_bases": []}
    request = trip({"via": ["ATL", "ORD"], "fare_bases": ["Q", "Y"]}, back, cabin="business", refundable=True)
    request["passengers"] |= {"senior": 2}
    request["outbound"]["extras"] = [{"code": "bag_23", "size": "20.5", "quantity": 2}]
    layout, notation = FARES.file_layout, Notation()
    cells, _ = layout.cells_of(request, notation)
    values = {name: layout.columns[name].read(text, notation) for name, text in cells.items()}
    assert layout.body("air", values | {"at": request["at"]}, [], notation) == request


def test_a_workbooks_own_cell_types_are_read_as_people_meant_them(api):
    workbook, file = Workbook(), io.BytesIO()
    rules, taxes = workbook.active, workbook.create_sheet("Taxes")
    rules.title = "Rules"
    rules.append(["Rule", "Days", "Season from", "Season to", "Blackout dates", "Min stay", "Child %"])
    rules.append(["saver", 235, date(2025, 10, 1), date(2025, 4, 30), date(2027, 3, 12), 2, 0.5])
    taxes.append(["Code", "Basis", "Rate"])
    taxes.append(["US", "Percent", 0.075])
    taxes.append(["AY", "Per direction", 5.6])
    rules["G2"].number_format = taxes["C2"].number_format = "0.0%"
    workbook.save(file)
    api.publish("fares", "air", {"fares": LADDER, "workbook": ("rules.xlsx", file.getvalue())})
    result = api.quote("fares", **trip("2027-03-10", "2027-03-12", passengers={"child": 1}))["result"]
    assert (result["fare"], result["taxes"], result["rejected"][0]["condition"]) == (35000, 3745, "blackouts")


def test_a_list_of_airports_names_one_row_in_any_order(api):
    taxes = "code,airports,basis,rate\nXF,{},per_flight,{}\n"
    api.publish("fares", "air", {"fares": ONE_FARE, "taxes": taxes.format("MIA ATL", 4)})
    imported = api.publish("fares", "air", {"taxes": taxes.format("atl;mia", 5)})
    assert (imported["added"], imported["changed"]) == (0, 1)


def test_a_file_names_other_passengers_and_extras(api, rate):
    extras = "code,from_size,amount\nbag,,10\ncar,0,20\ncar,14,30\n"
    api.publish("fares", "air", {"passengers": "type,percent\nsenior,50\n", "extras": extras})
    rows, _ = rate(
        "at,origin,destination,outbound,inbound,other passengers,extras,inbound extras\n"
        '2027-01-05,MIA,LGA,2027-03-10,2027-03-12,2 Senior,"car 14.5, 2 x bag",\n'
        "2027-01-05,MIA,LGA,2027-03-10,2027-03-12,,car (9),none\n"
        "2027-01-05,MIA,LGA,2027-03-10,,dog,,\n"
    )
    assert [row["total"] for row in rows] == ["316.00", "20.00", ""]
    assert "no passenger type 'dog'" in rows[2]["error"]
