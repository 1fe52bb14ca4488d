import io
import os
import shutil
import subprocess
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
from django.core.management import call_command
from hypothesis import given, reject
from hypothesis import strategies as st

from rating.books.content import Content
from rating.books.models import Book, Version
from rating.core.callers import COMMAND_LINE
from rating.core.findings import Level
from rating.core.problems import TooLarge
from rating.imports.examples import example_sources
from rating.imports.service import Import, ImportOptions, import_book
from rating.kinds import KINDS
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output, write_sheet
from tests.support import lanes, price, refused

CLEAN = "garage,hourly,last_day\nCafé,1250.50,2027-03-25\nDock,4.20,2027-04-03\n"


def read(data, table="garages", kind="parking", name="file.csv"):
    """The table's rows as tuples without their keys, and the faults."""
    reading = Import(Content(Book(kind=kind), {}))
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    rows = reading.read([Source(name, file, table)]).difference.new.scan(table)
    return [tuple(row)[1:] for row in rows], reading.findings.first(Level.FAULT)


def workbook(*rows, prepare=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    prepare(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",,\n\n")),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("é", "e\u0301"),
        "sep=;\nLast Day;HOURLY ($);Garage;Notes\n25.03.2027;1.250,50;Café;x\n03.04.2027;4,2;Dock;\n",
        'Prices, by garage\n\n,garage, hourly,,last day\n, Café , "$1,250.50",,3/25/27\n,Dock,4.2,,4/3/27\n',
        CLEAN + CLEAN,
        "<Confidential>\n" + "\n" * 60 + CLEAN.replace(",", ";").replace("hourly", "hourly (in US$)"),
        workbook(
            ["Prices"],
            [],
            [None, "garage", "hourly", "last_day"],
            [None, "Café", 1250.5, date(2027, 3, 25)],
            [None, "Dock", "4,20", "3 Apr 2027"],
        ),
    ],
    ids=range(13),
)
def test_a_file_as_people_save_it_gives_the_same_rows(data):
    assert read(data) == (read(CLEAN)[0], [])
    assert len(read(CLEAN)[0]) == 2


@given(st.text("aZ €£éßñ–’½", min_size=1, max_size=8), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_short_texts_are_decoded_as_they_were_written(name, encoding):
    assert read(f"garage,hourly\nx{name}x,1\n".encode(encoding))[0][0][0] == " ".join(f"x{name}x".split())


def test_an_accent_that_first_appears_deep_in_a_file_still_decides_the_encoding():
    rows = "".join(f"garage number {number:060},1\n" for number in range(20_000))
    for encoding in ("cp1252", "utf-8", "utf-16"):
        assert read(f"garage,hourly\n{rows}Café,2\n".encode(encoding))[0][0][0] == "Café"


@pytest.mark.parametrize(
    ("data", "row", "words"),
    [
        ("garage,hourly\nA,4,20\n", 2, "'20' is under no header"),
        ("garage;hourly\nA;1,250\n", 2, "two ways"),
        ("garage;hourly\nA;4,20\nB;4.20\nC;1,250\n", 4, "two ways"),
        ("garage,hourly\n\nA,\n", 3, "blank"),
        ("garage,hourly\nA,#N/A\n", 2, "#N/A"),
        ('garage,hourly\nA,1\n"B,2\nC,3\n', 3, "never closed"),
        ("garage\nA\n", 1, "missing"),
        ("garage,last_day\nA,2027-01-01\n", 1, "missing"),
        ("garage,hourly,hourly €\nA,1,1\n", 1, "unit or currency"),
        ("garage,hourly,hourly [in cents]\nA,1,100\n", 1, "unit or currency"),
        ("garage,hourly\nA,C$1\n", 2, "not in USD"),
        ("garage,hourly,last_day\nA,1,27-03-05\n", 2, "two ways"),
        ("garage,hourly,hourly (EUR)\nA,1,1\n", 1, "unit or currency"),
        ("garage,hourly,hourly (cents)\nA,1,100\n", 1, "unit or currency"),
        ("garage,hourly,hourly\nA,1,2\n", 1, "same column"),
        ("garage,hourly,last_dy\nA,1,2027-01-01\n", 1, "last_day"),
        ("garage,hourly\nA,1\n a ,2\n", 3, "Row 2"),
        ("", None, "empty"),
        (b"%PDF-1.7", None, "Save it as XLSX"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00", None, "Save it as XLSX"),
        (workbook(["garage", "hourly"], ["A", 1])[:900], None, "damaged"),
        (workbook(["garage", "hourly"], ["A", 1], ["B", "=B2*2"]), 3, "no stored value"),
        (
            workbook(["garage", "hourly"], ["A", 1], prepare=lambda sheet: sheet.cell(1_048_576, 26, "x")),
            1_048_576,
            "Z1048576",
        ),
    ],
    ids=range(23),
)
def test_what_cannot_be_read_for_certain_is_refused_at_its_row(data, row, words):
    (fault,) = read(data)[1]
    assert (fault.row, words in fault.detail) == (row, True), fault


def test_another_number_in_the_file_decides_what_a_lone_mark_means():
    assert [row[1] for row in read("garage;hourly\nA;1.250\nB;4,20\n")[0]] == [1250, Decimal("4.2")]


def test_a_last_day_decides_the_order_of_a_first_day():
    (row,), _ = read("name,category,multiplier,first_day,last_day\nA,b,2,01/06/2027,31/08/2027", "promos", "loyalty")
    assert date(2027, 6, 1) in row


def test_a_formula_that_a_writer_stored_as_zero_is_not_a_price():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["garage", "hourly", "last_day"])
        sheet.write_row(1, 0, ["A", "=2+2"])
        sheet.write(2, 0, "B")
        sheet.write_formula(2, 1, "=2+2", None, 4)
    rows, (fault,) = read(file.getvalue())
    assert (rows, fault.row, fault.column) == ([("B", 4, None)], 2, "hourly")


def test_percentages_are_taken_as_shown_and_bare_fractions_are_questioned():
    def formatted(sheet):
        sheet["B2"].number_format, sheet["B3"].number_format = "0%", '0"%"'

    shown = workbook(["tier", "percent"], ["a", 1.25], ["b", 150], prepare=formatted)
    assert [row[1] for row in read(shown, "tiers", "loyalty")[0]] == [125, 150]
    assert "125% or 1.25%" in read("tier,percent\na,1\nb,1.25\n", "tiers", "loyalty")[1][1].detail


@pytest.mark.parametrize("percents", [("1", "2"), ("1", "1.25", "2.5"), ("1.25", "150%")])
def test_tiers_that_lost_their_percent_format_are_refused(percents):
    text = "tier,percent\n" + "".join(f"t{place},{percent}\n" for place, percent in enumerate(percents))
    assert "two ways" in read(text, "tiers", "loyalty")[1][0].detail


def test_a_code_is_read_as_its_format_shows_it():
    def padded(sheet):
        sheet["A2"].number_format = "00000"

    sheet = workbook(["origin", "destination", "minimum", 0], [926, 326, 0, 40], prepare=padded)
    assert read(sheet, "lanes", "freight")[0][0][:2] == ("00926", "326")


def test_a_merged_cell_may_cross_an_empty_row_or_a_spare_column():
    def merged(sheet):
        sheet.merge_cells("C2:C4")
        sheet.merge_cells("A1:B1")

    rows, faults = read(workbook(["garage", None, "hourly"], ["A", None, 4], [], ["B"], prepare=merged))
    assert (rows, faults) == ([("A", 4, None), ("B", 4, None)], [])


def test_a_file_that_adds_no_row_may_lack_a_required_column(api, tariff):
    assert api.publish("freight", "acme", {"lanes": "origin,destination,minimum\n276,326,45"})["changed"] == 1
    assert (price(api), price(api, weight=200)) == (4500, 8000)
    for fields, row in (({}, "276,999,45"), ({"replace": "true"}, "276,326,45")):
        reply = api.import_book("freight", "acme", {"lanes": f"origin,destination,minimum\n{row}"}, **fields)
        assert "missing" in reply.json()["errors"][0]["detail"]


def test_the_first_hundred_faults_come_in_row_order_with_a_count(api):
    reply = api.import_book("freight", "acme", lanes(*(f"276,{300 + row},x,40,y" for row in range(150)))).json()
    assert (reply["count"], [error["row"] for error in reply["errors"]]) == (300, sorted([*range(2, 52)] * 2))


def test_a_column_that_the_file_lacks_keeps_its_values_unless_replacing(api):
    api.publish("parking", "city", {"garages": CLEAN})
    reply = api.publish("parking", "city", {"garages": "garage,hourly\nDock,4.20\n"})
    assert (reply["changed"], "Kept 1 row" in reply["notices"][0]) == (0, True)
    reply = api.publish("parking", "city", {"garages": "garage,hourly\nDock,4.20\n"}, replace="true")
    assert (reply["changed"], reply["removed"]) == (1, 1)


def test_one_bad_table_keeps_the_others_out_too(api, tariff):
    files = lanes("276,326,0,41,36") | {"fuel": "from_price,percent\n0,lots"}
    assert refused(api.import_book("freight", "acme", files)) == (422, "invalid_book")
    assert (price(api), Version.objects.count()) == (4000, 1)


def test_limits_on_files_are_refused_before_they_are_read():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.infolist()[0].file_size = 2**31 - 1
    with pytest.raises(TooLarge, match="1 GB"):
        read(file.getvalue())


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_only_filled_rows_count_toward_the_limit(monkeypatch, end):
    for module in ("headers", "delimited"):
        monkeypatch.setattr(f"rating.sheets.{module}.MAX_ROWS", 2)
    assert len(read(end.join(["Title", "garage,hourly", "a,1", ",", "", "b,1", ""]))[0]) == 2
    with pytest.raises(TooLarge):
        read(end.join(["garage,hourly", "a,1", "b,1", "c,1"]))


NAMES = st.text(min_size=1, max_size=12) | st.sampled_from(
    ["=1+1", "+1", "-x", "@a", "'=b", "007", "<r>x</r>", "_x000D_", "1,5"]
)


@given(NAMES, st.sampled_from(["csv", "xlsx"]))
def test_any_name_that_imports_is_exported_as_text_and_reads_back(name, file_format):
    try:
        name = KINDS["parking"].tables["garages"].columns["garage"].read(name, Notation())
    except ValueError:
        reject()
    write_sheet(file := io.BytesIO(), Output("garages", ["garage", "hourly"], [[name, 1]]), file_format)
    assert read(file.getvalue()) == ([(name, 1, None)], [])
    if file_format == "xlsx":
        assert openpyxl.load_workbook(file).active["A2"].data_type == "s"
    else:
        assert file.getvalue().decode().splitlines()[1].lstrip('"')[0] not in "=+-@"


@pytest.mark.parametrize("kind", ["loyalty", "freight", "fares"])
def test_a_book_saved_again_by_libreoffice_is_the_same_book(db, tmp_path, kind):
    if not shutil.which("soffice"):
        (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)("LibreOffice is not on PATH.")
    options = ImportOptions(publish=True, accept_warnings=True)
    import_book(KINDS[kind], "ours", example_sources(KINDS[kind]), options, COMMAND_LINE)
    call_command("export_book", kind, "ours", tmp_path / "book.xlsx")
    all_sheets_as_shown = "csv:Text - txt - csv (StarCalc):59,34,76,1,,0,false,true,true,false,false,-1"
    for code, target in (("xlsx", "xlsx"), ("xls", "xls"), ("csv", all_sheets_as_shown)):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", target, "--outdir", code, "book.xlsx"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        call_command("import_book", kind, code, tmp_path / code, replace=True, publish=True, accept_warnings=True)
    hashes = list(Version.objects.values_list("content_hash", flat=True))
    assert hashes == hashes[:1] * 4
