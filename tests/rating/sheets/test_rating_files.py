import csv
import io
import json

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from rating.models import Calculation
from tests.rating.sheets.support import xlsx
from tests.support import shipment

HEAD = "reference,at,origin,destination,weight,billed\n"


@pytest.fixture
def rate(tariff, tmp_path):
    """Gives the exit status, what was said, and the output's path."""

    def run(text, *options, name="in.csv", output="out.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        said, status = io.StringIO(), 0
        try:
            call_command(
                "rate", "freight", "acme", tmp_path / name, "--output", tmp_path / output, *options, stdout=said
            )
        except SystemExit as stop:
            status = stop.code
        return status, said.getvalue(), tmp_path / output

    return run


def rows(path, delimiter=","):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig")), delimiter=delimiter))


def test_rows_of_one_reference_are_one_request_wherever_they_stand(rate):
    status, said, path = rate(HEAD + "a,2026-01-05,276,326,100,85.00\nb,2026-01-05,276,327,100,45\na,,,,100,85\n")
    assert [(row["reference"], row["total"], row["difference"]) for row in rows(path)] == [
        ("a", "80.00", "5.00"),
        ("b", "50.00", "-5.00"),
        ("a", "", ""),
    ]
    assert (status, Calculation.objects.count()) == (0, 2)
    assert "Overcharged: 1 request, by 5.00 USD.\nUndercharged: 1 request, by 5.00 USD." in said


def test_a_request_that_fails_gets_its_reason_and_stops_nothing(rate):
    lines = ["a,2026-01-05,276,999,100,", "b,2026-01-05,276,326,heavy,", "b,2026-01-05,276,326,100,"]
    lines += ["c,2026-01-05,276,326,1,1", "c,2026-01-05,276,326,1,2", "d,,276,326,100,", "e,2026-01-05,276,326,100,"]
    status, _, path = rate(HEAD + "\n".join(lines))
    reasons = ["999", "Row 3, weight", "Row 3, weight", "disagree", "disagree", "at: A value is required", ""]
    assert [words in row["error"] for words, row in zip(reasons, rows(path), strict=True)] == [True] * 7
    assert (status, [row["total"] for row in rows(path)]) == (1, [""] * 6 + ["40.00"])


def test_a_number_that_spills_under_a_blank_header_is_not_rated(rate):
    (row,) = rows(rate("at,origin,destination,weight,\n2026-01-05,276,326,1,250\n")[2])
    assert (row["total"], row["error"].startswith("Row 2: '250' is under no header.")) == ("", True)


@pytest.mark.parametrize("header", ["weight (in kg)", "Weight [kg]"])
def test_a_weight_in_another_unit_is_refused(rate, header):
    with pytest.raises(CommandError, match="names a unit"):
        rate(f"at,origin,destination,{header}\n2026-01-05,276,326,100\n")


@pytest.mark.parametrize(("time", "status"), [("09:01", 0), ("18:00", 1)])
def test_the_times_of_one_request_must_be_close(rate, time, status):
    assert rate(HEAD + f"a,2026-01-05 09:00,276,326,100,\na,2026-01-05 {time},276,326,100,")[0] == status


def test_a_file_without_dates_is_never_rated_at_todays_rates(rate, tmp_path):
    with pytest.raises(CommandError, match="column at: This column is missing"):
        rate("origin,destination,weight\n276,326,100\n")
    assert not (tmp_path / "out.csv").exists()


def test_headers_are_mapped_values_set_and_the_rest_carried_through_as_text(rate):
    text = "Von;Nach;kg?;Total;Memo\n276;326;100,5;-3,50;=cmd()\n"
    options = [
        "--column",
        "origin=Von",
        "--column",
        "destination=nach",
        "--column",
        "weight=kg?",
        "--set",
        "at=2026-01-05",
    ]
    _, said, path = rate(text, *options)
    (row,) = rows(path, ";")
    assert (row["Total"], row["Memo"], row["rated_total"]) == ("-3,50", "'=cmd()", "40,40")
    assert "not used: Total, Memo" in said


def test_a_workbook_gets_numbers_as_numbers(rate):
    sheet = openpyxl.load_workbook(rate(HEAD + "007,2026-01-05,276,326,100,41.5\n", output="out.xlsx")[2]).active
    row = dict(zip(*sheet.values, strict=True))
    assert (row["reference"], row["billed"], row["total"], row["difference"]) == ("007", 41.5, 40, 1.5)


def test_json_lines_give_one_reply_a_line(rate):
    bookless = {name: value for name, value in shipment().items() if name != "book"}
    text = "\ufeff" + "\r\n".join(
        [json.dumps(bookless), "", "{oops", json.dumps(shipment(book="other")), json.dumps(shipment())]
    )
    status, _, path = rate(text, name="in.jsonl", output="out.jsonl")
    replies = [json.loads(line) for line in path.read_text().splitlines()]
    assert (status, ["error" in reply for reply in replies], replies[0]["result"]["total"]) == (
        1,
        [False, True, True, False],
        4000,
    )


def test_a_carriers_own_headers_are_known(rate):
    (row,) = rows(rate("PRO #,Ship Date,origin,destination,Weight lbs,Billed Amount\n7,20260105,276,326,100,45\n")[2])
    assert (row["total"], row["difference"]) == ("40.00", "5.00")


@pytest.mark.parametrize("header", ["Customer Name", "Cancelled"])
def test_a_column_that_looks_as_if_it_matters_must_be_passed_over_by_name(rate, header):
    text = f"at,origin,destination,weight,{header}\n2026-01-05,276,326,100,x\n"
    with pytest.raises(CommandError, match="looks as if it matters"):
        rate(text)
    assert rate(text, "--pass-over", header)[0] == 0


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["a,2026-01-05,276,326,100,40"] * 2, "two items or two bills"),
        (["6.59914E+12,2026-01-05,276,326,100,"] * 2, "lost digits"),
        (['"1,001",2026-01-05,276,326,100,'], "formatted as an amount"),
        (["a,2026-01-05,27606,926,100,"], "Write 00926 or 926xx"),
    ],
)
def test_rows_that_would_be_rated_wrongly_get_the_reason(rate, lines, words):
    assert {words in row["error"] for row in rows(rate(HEAD + "\n".join(lines))[2])} == {True}


def test_a_merged_weight_is_not_counted_for_each_row(rate, tmp_path):
    row = ["a", "2026-01-05", "276", "326"]
    sheet = xlsx(HEAD.split(",")[:5], row, row, prepare=lambda sheet: sheet.merge_range("E2:E3", 900))
    assert "merged cell E2:E3" in rows(rate(sheet, name="in.xlsx")[2])[0]["error"]


def test_a_unit_in_a_format_or_a_column_is_not_taken_for_pounds(rate):
    head, row = ["at", "origin", "destination", "weight", "Weight unit"], ["2026-01-05", "276", "326"]
    sheet = xlsx(head, [*row, (100, '0" kg"')], [*row, 100, "KG"], [*row, (100, '0" lb"'), "lb"])
    assert [row["total"] for row in rows(rate(sheet, name="in.xlsx")[2])] == ["", "", "40.00"]
    carried = openpyxl.load_workbook(rate(sheet, name="in.xlsx", output="out.xlsx")[2]).active["D2"]
    assert (carried.value, carried.number_format.replace("\\", "")) == (100, "General kg")


def test_the_output_never_replaces_the_input(rate, tmp_path):
    with pytest.raises(CommandError, match="is the input"):
        rate(HEAD, output="in.csv")
    assert (tmp_path / "in.csv").read_text() == HEAD
