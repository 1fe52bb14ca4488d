"""What a workbook shows and hides counts. The files in libreoffice/ were saved by that program."""

import io
import struct
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from django.core.management import call_command

from rating.sheets.cells import cell_text
from rating.sheets.formats import shown_by
from tests.rating.sheets.support import Read, xlsx

HEAD = ["origin", "destination", "minimum", "L5C"]
LANE = "origin=276 destination=326 minimum=95.00 0=40.00"
SAVED = [
    "origin=00926 destination=326 minimum=1250.50 0=40.125",
    "origin=02134 destination=326 minimum=95.00 0=40.125",
]


@pytest.fixture(params=["xlsx", "xls"])
def saved(request):
    return Path(__file__).with_name("libreoffice").joinpath(f"shown.{request.param}").read_bytes()


def test_the_books_own_currency_and_padded_codes_are_read(saved):
    assert Read(saved, sheet="dollars").clean() == SAVED


@pytest.mark.parametrize(("sheet", "shown"), [("euros", "'1250.5 €'"), ("canadian", "'CAD 1250.5'")])
def test_another_currency_in_a_format_is_refused(saved, sheet, shown):
    assert f"row 2, column minimum: {shown} is not in USD" in Read(saved, sheet=sheet).faults


def test_a_hidden_row_counts_only_if_the_user_says_so(saved):
    assert "row 3: The sheet hides 1 row" in Read(saved, sheet="hidden row").warnings
    assert Read(saved, sheet="hidden row", hidden="read").clean() == SAVED
    assert Read(saved, sheet="hidden row", hidden="skip").clean() == SAVED[:1]


def test_a_hidden_column_is_asked_about(saved):
    assert "column minimum: The sheet hides" in Read(saved, sheet="hidden column").warnings
    assert "missing" in Read(saved, sheet="hidden column", hidden="skip").faults


def test_a_hidden_sheet_is_read_only_by_name(saved):
    assert "'old' (hidden)" in Read(saved).faults
    assert "0=9.00" in Read(saved, sheet="old").clean()[0]


@pytest.mark.parametrize(
    ("code", "number", "shown"),
    [
        *((code, 926, "00926") for code in ("00000", "00000;@", "[$-409]00000", '"00"000')),
        ("[<=99999]00000;00000\\-0000", 926, "00926"),
        ("[<=99999]00000;00000\\-0000", 21341234, "02134-1234"),
        ('"M"0000', 12, "M0012"),
        ('0" kg"', 900, "900 kg"),
        ("0.0%", 0.895, "89.5%"),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', 5, "$5"),
        *((code, 1250, "1250") for code in ("General", "#,##0.00", "0", "0.00E+00", "#,##0_);[Red](#,##0)", "@")),
    ],
)
def test_a_number_is_what_its_format_shows(code, number, shown):
    assert cell_text(show(float(number)) if (show := shown_by(code)) else number) == shown


def test_a_format_does_not_make_a_number_ambiguous():
    sheet = xlsx(HEAD, ["276", "326", "95,5", (1.125, '"$"0.000')])
    assert Read(sheet).clean() == ["origin=276 destination=326 minimum=95.50 0=1.125"]


@pytest.mark.parametrize("other", [0.625, (0.625, "0.0%")])
def test_a_bare_fraction_is_questioned_as_in_a_text_file(other):
    sheet = xlsx(["customer", "percent"], ["Acme", other], ["Bolt", 0.895])
    assert "89.5% or 0.895%" in Read(sheet, "discounts").warnings


def test_small_percentages_are_exported_so_that_they_raise_no_question(api, tariff, tmp_path):
    files = {"discounts": "percent\n0.5%\n", "accessorials": "code,basis,rate\ncod,percent,0.75%\n"}
    api.publish("freight", "acme", files)
    call_command("export_book", "freight", "acme", tmp_path / "book.xlsx")
    reply = api.publish(
        "freight", "acme", {"workbook": ("book.xlsx", (tmp_path / "book.xlsx").read_bytes())}, publish="false"
    )
    assert (reply["changed"], reply["warnings"]) == (0, [])


def repacked(data, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return file.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        lambda name, part: (name, part.replace(b'<family val="2"/>', b'<family val="34" odd="1"/>')),
        lambda name, part: (name, part.replace(b'Target="worksheets', b'Target="/xl/worksheets')),
        lambda name, part: (name.replace("sharedStrings", "SharedStrings").replace("sheet1", "Sheet1"), part),
        lambda name, part: (name, b"not XML" if "docProps" in name else part),
    ],
)
def test_odd_styles_and_paths_are_no_damage(change):
    assert Read(repacked(xlsx(HEAD, ["276", "326", 95, 40]), change)).clean() == [LANE]
    assert "not in USD" in Read(repacked(xlsx(HEAD, ["276", "326", (95, "[$€-2]0"), 40]), change)).faults


def xls_with(change):
    data = bytearray(Path(__file__).with_name("libreoffice").joinpath("shown.xls").read_bytes())
    change(data)
    return bytes(data)


def test_an_xls_that_overstates_its_texts_keeps_its_formats():
    def overstate(data):
        struct.pack_into("<I", data, data.index(b"\x06\x00\x00origin") - 4, 99)

    assert Read(xls_with(overstate), sheet="dollars").clean() == SAVED


def test_a_formula_counts_only_with_a_value(saved):
    assert Read(saved, sheet="formulas").clean() == [LANE]


def test_an_xls_formula_that_was_never_calculated_is_not_a_blank():
    def forget(data):
        start = data.index(struct.pack("<d", 36.123))
        data[start : start + 8] = bytes.fromhex("03ff00000000ffff")

    assert "no stored value" in Read(xls_with(forget), sheet="calculated").faults


def peak_bytes(read):
    tracemalloc.start()
    try:
        return read(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_long_text_that_many_cells_share_is_held_once():
    sheet = xlsx([*HEAD, "notes"], *([f"{10_000 + row}", "326", 95, 40, "é<" * 15_000] for row in range(2_000)))
    rows, peak = peak_bytes(lambda: Read(sheet).clean())
    assert (len(rows), peak < 20e6) == (2_000, True)


def test_a_long_list_in_a_workbook_is_read_whole():
    places = ", ".join(map(str, range(27_000, 27_400)))
    assert Read(xlsx(["zone", "places"], ["R&D", places]), "zones").clean() == [f"zone=R&D places={places}"]


def test_one_wide_row_costs_no_more_than_itself():
    lines = [",".join(HEAD), "276,326,95,40" + "," * 16_380, *(f"{10_000 + row},326,95,40" for row in range(2_000))]
    rows, peak = peak_bytes(lambda: Read("\n".join(lines)).clean())
    assert (len(rows), peak < 20e6) == (2_001, True)
