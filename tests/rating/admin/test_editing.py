import io
from pathlib import Path

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django_tasks_db.models import DBTaskResult

from freight.models import Lane
from rating.admin.runs import exports
from rating.models import Change, Run, Version
from rating.runs.runner import take_run
from tests.support import lanes, price


def breaks(version):
    version.refresh_from_db()
    return dict(Lane.objects.filter(row_set=version.row_sets["lanes"]).values_list("key", "breaks"))


def draft():
    return Version.objects.get(number=None)


@pytest.fixture
def editor(staff):
    return staff("editor")


@pytest.fixture
def grid(visit, editor, tariff):
    return visit(editor, f"/admin/versions/{tariff.pk}/")


def test_editing_a_live_rate_makes_the_editors_own_draft_and_logs_it(api, grid, tariff, editor):
    grid.press("Save to draft", **{"0-breaks_0": "$41,50"})
    grid.press("Save to draft", **{"1-breaks_500": ""})
    assert (draft().owner, breaks(draft()), price(api)) == (
        editor.user,
        {"276/326": "0:41.5 500:36", "276/327": "0:50"},
        4000,
    )
    change = Change.objects.get(subject="lanes:276/326")
    assert (change.actor, change.before["0"], change.after["0"]) == ("editor", "40.00", "41.50")


def test_a_bad_cell_saves_nothing_and_keeps_what_was_typed(grid):
    page = grid.press("Save to draft", **{"0-breaks_0": "41", "1-minimum": "1,250"})
    assert "Minimum: '1,250' can be read two ways" in page.text
    assert not Version.objects.filter(number=None).exists()
    page.press("Save to draft", **{"1-minimum": "1250"})
    assert breaks(draft())["276/326"] == "0:41 500:36"


def test_two_people_editing_one_row_lose_nothing_silently(grid, visit, staff):
    mine = grid.press("Save to draft", **{"0-minimum": "1"})
    theirs = visit(staff("editor", "second"), mine.url)
    mine.press("Save to draft", **{"0-breaks_0": "41"})
    assert "since you opened it" in theirs.press("Save to draft", **{"0-breaks_500": "35"}).text
    theirs.press("Save to draft", **{"1-breaks_0": "51"})
    assert breaks(draft()) == {"276/326": "0:41 500:36", "276/327": "0:51 500:45"}


def test_a_row_is_added_renamed_given_a_break_and_removed(visit, editor, tariff):
    def row(version, query=""):
        return visit(editor, f"/admin/freight/lane/row/?version={version.pk}{query}")

    new = {"origin": "276", "destination": "326", "minimum": "0", "breaks_0": "20"}
    assert "There already is a lane 276/326" in row(tariff).press("Save to draft", **new).text
    row(tariff).press("Save to draft", **new | {"destination": "100"})
    row(draft(), "&key=276/100").press("Save to draft", destination="101", new_weight="1,000 lb", new_rate="15")
    row(draft(), "&key=276/327").press("Remove")
    assert breaks(draft()) == {"276/101": "0:20 1000:15", "276/326": "0:40 500:36"}


def test_settings_are_a_form_on_which_the_fixed_ones_cannot_change(visit, editor, tariff):
    page = visit(editor, f"/admin/versions/{tariff.pk}/settings/")
    assert "is not a number" in page.press("Save to draft", maximum_weight="heavy").text
    page.press("Save to draft", maximum_weight="20000", currency="EUR")
    assert [change.subject for change in Change.objects.filter(action="changed row")] == ["settings:maximum_weight"]


def test_a_new_book_goes_from_nothing_to_a_price(api, visit, staff):
    publisher = staff("publisher")
    form = visit(publisher, "/admin/parking/new/")
    assert "Europe/Paris" in form.press("Create book", code="city", time_zone="Europe/Pari").text
    form.press("Create book", code="City", currency="eur", time_zone="europe/paris")
    visit(publisher, f"/admin/parking/garage/row/?version={draft().pk}").press(
        "Save to draft", garage="Dock", hourly="2,50"
    )
    visit(publisher, f"/admin/versions/{draft().pk}/review/").press("Publish now", reason="Opening")
    quote = api.quote("parking", book="city", garage="dock", hours=2)
    assert (quote["currency"], quote["result"]["total"]) == ("EUR", 500)


def test_filtered_rows_are_raised_after_a_preview(visit, editor, tariff):
    page = visit(editor, f"/admin/freight/lane/?version={tariff.pk}&by_destination=327")
    preview = page.press("Preview", by="5.9%")
    assert ("47.66 45.00" in preview.text, Version.objects.count()) == (True, 1)
    preview.press("Apply to draft")
    assert breaks(draft()) == {"276/326": "0:40 500:36", "276/327": "0:52.95 500:47.66"}
    assert "not acted on again" in preview.press("Apply to draft").text


def test_only_ticked_columns_are_lowered_and_never_out_of_range(grid):
    assert "cannot be changed by that much" in grid.press("Preview", by="-40", unit="amount", column="breaks_0").text
    grid.press("Preview", by="-2", unit="amount", column="breaks_500").press("Apply to draft")
    assert breaks(draft())["276/326"] == "0:40 500:34"


@pytest.fixture
def upload(visit, editor, tariff):
    def send(data, version=tariff, name="rates.csv", **fields):
        page = visit(editor, f"/admin/freight/lane/import/?version={version.pk}")
        return page.press("Preview", file=SimpleUploadedFile(name, data), **fields)

    return send


def test_an_import_is_previewed_and_an_unknown_header_can_be_mapped(upload):
    page = upload(b"origin,destination,Floor price,0,500,Rep\n276,326,0,41,36,Ann\n")
    assert ("is no column 'Floor price'" in page.text, "Apply to draft" in page.buttons()) == (True, False)
    page = page.press("Read again", **{"lanes-column-2": "minimum", "lanes-column-5": "-", "replace": "on"})
    assert ("0 added 1 changed 1 removed" in page.text, Version.objects.count()) == (True, 1)
    page.press("Apply to draft")
    assert breaks(draft()) == {"276/326": "0:41 500:36"}


def test_the_user_picks_the_sheet(upload):
    book = openpyxl.Workbook()
    for name, rate in (("2026", 41), ("2027", 42)):
        sheet = book.create_sheet(name)
        for row in (["origin", "destination", "minimum", 0], ["276", "326", 0, rate]):
            sheet.append(row)
    book.save(file := io.BytesIO())
    upload(file.getvalue(), name="rates.xlsx").press("Read again", sheet="2027").press("Apply to draft")
    assert breaks(draft())["276/326"] == "0:42 500:36"


def test_a_preview_is_not_applied_to_a_draft_that_has_changed_since(upload, grid):
    preview = upload(
        lanes("276,326,0,42,36")["lanes"].encode(), grid.press("Save to draft", **{"0-minimum": "1"}) and draft()
    )
    grid.press("Save to draft", **{"1-breaks_0": "51"})
    assert "The draft has changed since" in preview.press("Apply to draft").text
    assert breaks(draft())["276/326"] == "0:40 500:36"


def test_a_preview_makes_no_second_draft_beside_one_begun_since(upload, grid):
    preview = upload(lanes("276,326,0,42,36")["lanes"].encode())
    grid.press("Save to draft", **{"1-breaks_0": "51"})
    assert "You have begun a draft" in preview.press("Apply to draft").text


def test_a_files_warnings_reach_the_review_until_the_table_is_replaced(upload):
    upload(lanes("2134,326,0,42,36", "926,326,0,42,36")["lanes"].encode()).press("Apply to draft")
    assert "00926" in draft().import_warnings[0]["detail"]
    upload(lanes("00926,326,0,42,36")["lanes"].encode(), replace="on").press("Apply to draft")
    assert draft().import_warnings == []


def test_a_whole_book_and_every_template_import_again(upload, editor, tariff):
    def exported(query):
        return b"".join(editor.get(f"/admin/freight/lane/export/?version={tariff.pk}&{query}").streaming_content)

    assert "No row differs" in upload(exported("table=*"), name="book.xlsx", table="*", replace="on").text
    upload(Path(tariff.book.get_kind().app.path, "examples/demo/zones.csv").read_bytes(), table="zones").press(
        "Apply to draft"
    )
    for table in tariff.book.get_kind().rate_tables:
        template = exported(f"table={table.slug}&template")
        sheet = openpyxl.load_workbook(io.BytesIO(template)).active
        assert (sheet.max_row > 1, sheet.freeze_panes, all(cell.comment for cell in sheet[1])) == (True, "A2", True)
        assert "to correct first" not in upload(template, draft(), name="template.xlsx", table=table.slug).text


def test_a_large_export_is_a_run_for_those_who_have_the_book(visit, editor, tariff, staff, monkeypatch):
    monkeypatch.setattr(exports, "AT_ONCE_UP_TO", 1)
    page = visit(editor, f"/admin/freight/lane/export/?version={tariff.pk}&format=csv&q=327").press("Prepare the file")
    assert "Waiting for the worker" in page.text
    take_run.call(*DBTaskResult.objects.get().args_kwargs["args"])
    url = f"/admin/jobs/{Run.objects.get().pk}/output/"
    assert b"".join(editor.get(url).streaming_content).decode().splitlines()[1:] == ["276,327,,0.00,50.00,45.00"]
    assert [staff(role, f"a {role}").get(url).status_code for role in ("viewer", "nobody")] == [200, 403]


def test_a_file_is_rated_with_mapped_headers(visit, editor, tariff):
    file = SimpleUploadedFile("bills.csv", b"origin,Ziel,weight,billed\n276,326,100,45\n")
    mapping = {"file-column-1": "destination", "file-value-at": "5 Jan 2026"}
    page = visit(editor, f"/admin/books/{tariff.book_id}/rate/").press("Preview", file=file)
    page = page.press("Read again", **mapping).press("Rate the file")
    assert "No single cause found 45.00 40.00 +5.00" in page.text
    assert "Download every row" in page.text
