"""Places, classes and headers as people write them, and files of shipments."""

import contextlib
import csv
import io

import openpyxl
import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from freight.calculator.places import postal_code
from freight.resources import Lanes
from freight.widgets import ClassWidget, PlaceWidget, PostalCodeWidget
from rating.sheets.widgets import Notation
from tests.freight.support import FLAT_LANE, FREIGHT, LANES, Tariff

BREAKS = FREIGHT.tables["lanes"].breaks.widget
LIKE_PLACES = st.text() | st.text("0123459-– .*xMVmv'to", max_size=14) | st.integers(-5, 10**10)


def lanes_from(*origins):
    return "Origin Zip,Dest,MC,L5C\n" + "".join(f"{origin},*,0,5\n" for origin in origins)


@pytest.mark.parametrize(
    ("pounds", "headers"),
    [
        (0, ["0", "L5C", "l5c", "<500", "0-499", "0 lbs"]),
        (500, ["M5C", "500 lbs", "500lb", "5CWT", "5 cwt", "5C", "500+", "500#", "500.0", "500 (lb)", "500-999 lbs"]),
        (1000, ["M1M", "1M", "1,000", "1.000", "1 000", "1,000 LBS", "10CWT", "1K"]),
        (40000, ["M40M", "40,000+ lbs"]),
        (None, ["500 kg", "500 (kg)", "2.5M", "500.5", "M", "-500", "L1M", "rate", "٥٠٠", "99999999999"]),
    ],
)
def test_a_header_gives_its_break(pounds, headers):
    assert {header: BREAKS.weight_of(header) for header in headers} == dict.fromkeys(headers, pounds)


@pytest.mark.parametrize(
    ("place", "cells"),
    [
        ("02134", ["02134", "2134", 2134, 2134.0, "2134.0", "'02134", "02134-1234", " 02134\u00a0"]),
        ("021", ["21", 21, "021xx", "021*"]),
        ("010-069", ["10-69", "010 – 069", "010 to 069"]),
        ("09000-10999", ["9000-10999"]),
        ("M5V 2T6", ["m5v2t6", "M5V-2T6"]),
        ("K0A-P9Z", ["k0a - p9z"]),
        ("Zone 1", ["Zone  1"]),
    ],
)
def test_a_place_has_one_spelling(place, cells):
    assert {PlaceWidget().parse(cell, Notation()) for cell in cells} == {place}


@pytest.mark.parametrize(
    "cell", ["289-270", "270-28999", "276-M5V", "276061", "276, 277", "27.6", -276, "-", "٢٧٦", "'"]
)
def test_what_is_neither_a_place_nor_a_name_is_refused(cell):
    with pytest.raises(ValueError, match="'"):
        PlaceWidget().parse(cell, Notation())


@pytest.mark.parametrize("widget", [PlaceWidget(), PostalCodeWidget(), ClassWidget()])
@given(cell=LIKE_PLACES)
def test_a_cell_is_refused_or_read_as_something_that_reads_as_itself(widget, cell):
    list(widget.survey([cell], Notation()))
    try:
        value = widget.parse(cell, Notation())
    except ValueError:
        return
    assert widget.parse(widget.text(value, Notation()), Notation()) == value


@given(LIKE_PLACES.map(str))
def test_any_text_is_a_postal_code_or_a_break_or_neither(text):
    code, pounds = postal_code(text), BREAKS.weight_of(text)
    assert code is None or postal_code(code) == code
    assert pounds is None or BREAKS.weight_of(str(pounds)) == pounds


def test_lost_zeros_get_one_notice_and_three_digits_beside_them_a_warning():
    tariff = Tariff(lanes=lanes_from("27606", "2134", "926", "2135"))
    assert set(tariff.content.rows("lanes")) == {"27606/*", "02134/*", "926/*", "02135/*"}
    assert tariff.notices == [
        "lanes, row 3, column origin: Leading zeros were lost: '2134' was read as 02134, and 1 other likewise."
    ]
    (warning,) = tariff.warnings
    assert warning.startswith("lanes, row 4, column origin: '926'")
    assert "00926" in warning


@pytest.mark.parametrize("origins", [("21", "926"), ("02134", "926"), ("27606", "926"), ("2134", "021")])
def test_three_digits_are_plainly_a_prefix_where_no_zip_code_lost_zeros(origins):
    assert Tariff(lanes=lanes_from(*origins)).warnings == []


def test_a_number_cell_among_zip_codes_may_have_lost_zeros():
    book = openpyxl.Workbook()
    for row in (["origin", "destination", "minimum", 0], *([origin, "*", 0, 5] for origin in (27606, 926, 276))):
        book.active.append(row)
    book.save(file := io.BytesIO())
    (warning,) = Tariff(lanes=file.getvalue()).warnings
    assert "00926" in warning


def test_zeros_are_restored_in_lists_and_their_ranges():
    tariff = Tariff(lanes=FLAT_LANE, zones='zone,places\nEast,"2134; 10-69, 926"\n')
    assert tariff.content.rows("zones")["east"].places == "02134, 010-069, 926"
    assert (len(tariff.notices), len(tariff.warnings)) == (1, 1)


def rate_file(tmp_path, text):
    (tmp_path / "in.csv").write_text(text)
    printed = io.StringIO()
    with contextlib.suppress(SystemExit):
        call_command("rate", "freight", "a", tmp_path / "in.csv", "--output", tmp_path / "out.csv", stdout=printed)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file)), printed.getvalue()


def test_a_file_of_invoices_shows_the_overcharges_planted_in_it(api, tmp_path):
    tables = {
        "discounts": "customer,percent\nacme,50\n",
        "accessorials": "code,basis,rate\nlift,flat,40\nsort,per_piece,1\n",
    }
    api.publish("freight", "a", {"lanes": LANES + "021,326,90,42,36,30,25,21,18\n", **tables})
    rows, printed = rate_file(
        tmp_path,
        "Reference,Date,Origin Zip,Dest Zip,Customer,Weight,Class,Pieces,Accessorials,Billed,Carrier\n"
        "right,2027-01-05,27606,32606,,600 lbs,70,,,216.00,X\n"
        "no deficit,2027-01-05,2134,32606,,450,,,,189.00,X\n"
        "no discount,2027-01-05,27606,32606,Acme,600,70,2,lift; sort,343.00,X\n"
        "lost,2027-01-05,90210,32606,,600,,,,10.00,X\n"
        "no discount,,,,,400,77,,,,X\n"
        'under,2027-01-05,2134-1234,32606,,"1,200",,,,350.00,X\n',
    )
    assert [(row["total"], row["difference"]) for row in rows] == [
        ("216.00", "0.00"),
        ("180.00", "9.00"),
        ("193.00", "150.00"),
        ("", ""),
        ("", ""),
        ("360.00", "-10.00"),
    ]
    assert "No lane runs from 90210" in rows[3]["error"]
    assert "Overcharged: 2 requests, by 159.00 USD." in printed
    assert "'2134' was read as 02134" in printed


def test_a_weight_in_kilograms_is_not_taken_for_pounds(api, tmp_path):
    api.publish("freight", "a", {"lanes": LANES})
    with pytest.raises(CommandError, match="names a unit"):
        rate_file(tmp_path, "at,origin,destination,Weight (kg)\n2027-01-05,276,326,600\n")
    rows, _ = rate_file(
        tmp_path, "at,origin,destination,Weight (lb)\n2027-01-05,276,326,600 kg\n2027-01-05,276,326,600\n"
    )
    assert [row["total"] for row in rows] == ["", "216.00"]


def test_an_export_without_base_charges_does_not_silently_keep_later_ones():
    plain = Tariff(lanes="origin,destination,minimum,0\n276,326,0,40\n")
    exported = Lanes().export(plain.content.scan("lanes"), as_text=True).csv
    charged = Tariff(plain, lanes="origin,destination,base_charge\n276,326,12\n")
    assert (Tariff(plain, lanes=exported).warnings, "base_charge" in exported) == ([], False)
    assert "lacks base_charge, which would be kept in 1 row" in " ".join(Tariff(charged, lanes=exported).warnings)
    cleared = Tariff(charged, lanes="origin,destination,base_charge\n276,326,\n")
    for again in (cleared, Tariff(charged, lanes=exported, replace=True)):
        assert again.content.rows("lanes") == plain.content.rows("lanes")
    assert Tariff(charged, lanes="origin,destination,0\n276,326,41\n").warnings == []
