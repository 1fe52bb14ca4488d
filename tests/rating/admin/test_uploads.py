"""The step that shows how an upload was read."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from rating.models import Calculation

INVOICES = "Datum,origin,Ziel,weight,Account\n03/04/2026,276,326,100,Bolt\nTotal,,,100,\n"
CHOICES = {"file-column-0": "at", "file-column-2": "destination", "file-column-4": "-", "file-dates": "day-first"}


@pytest.fixture
def editor(staff):
    return staff("editor")


@pytest.fixture
def rate(visit, editor, tariff):
    def send(text=INVOICES, **fields):
        page = visit(editor, f"/admin/books/{tariff.book_id}/rate/")
        return page.press("Preview", file=SimpleUploadedFile("in.csv", text.encode()), **fields)

    return send


def test_a_file_is_shown_as_read_and_used_only_once_confirmed(rate):
    page = rate()
    assert ("Rate the file" in page.buttons(), "--column" in page.text, "--set" in page.text) == (False, False, False)
    page = page.press("Read again", **CHOICES, **{"file-skip_rows": "3"})
    assert "03/04/2026 read as 2026-04-03" in page.text
    assert ("Ready to rate: 1 request" in page.text, Calculation.objects.count()) == (True, 0)
    assert "Rated 1 request: 40.00" in page.press("Rate the file").text
    assert ("not acted on again" in page.press("Rate the file").text, Calculation.objects.count()) == (True, 1)


def test_a_choice_is_undone_by_blanking_it_or_by_going_back(rate, visit, editor):
    chosen = rate().press("Read again", **CHOICES)
    undone = chosen.press("Read again", **{"file-column-4": ""})
    assert ("looks as if it matters" in undone.text, "is missing" in undone.text) == (True, False)
    back = undone.press("Undo the last change")
    assert "Rate the file" in back.buttons()
    assert "is missing" in back.press("Forget all choices").text


def test_saved_choices_read_the_next_file(rate):
    rate().press("Read again", **CHOICES, save_as="Acme monthly")
    assert "Ready to rate: 1 request" in rate(INVOICES.replace("03/04", "05/06"), choices="acme monthly").text


def test_a_slip_in_the_choices_keeps_the_others(rate):
    page = rate().press("Read again", **CHOICES, **{"file-skip_rows": "last"})
    assert "'last' names no rows" in page.text
    assert "Rate the file" in page.press("Read again", **{"file-skip_rows": "3"}).buttons()


def test_a_column_is_mapped_to_any_break_and_faulty_rows_are_not_called_kept(visit, editor, tariff):
    file = SimpleUploadedFile("in.csv", b"origin,destination,minimum,Heavy\n276,326,0,30\n276,327,0,x\n")
    page = visit(editor, f"/admin/freight/lane/import/?version={tariff.pk}").press("Preview", file=file)
    page = page.press("Read again", **{"lanes-break-3": "7500"})
    assert ("'x' is not a number" in page.text, "Kept 1 row" in page.text) == (True, False)
    assert "Apply to draft" in page.press("Read again", **{"lanes-skip_rows": "3"}).buttons()


def test_a_whole_workbook_sent_to_one_table_says_why_the_rest_is_unread(visit, editor, tariff):
    book = b"".join(editor.get(f"/admin/freight/lane/export/?version={tariff.pk}&table=*").streaming_content)
    page = visit(editor, f"/admin/freight/lane/import/?version={tariff.pk}")
    text = page.press("Preview", file=SimpleUploadedFile("book.xlsx", book)).text
    assert ("only lanes was asked for" in text, "Did you mean" in text) == (True, False)
