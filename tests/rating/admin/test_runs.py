"""Every upload is one run, which knows its books and says truly what came of it."""

import io

import pytest
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from freight.models import DieselPrice
from rating.access.grants import set_roles
from rating.models import Book, Calculation
from tests.support import lanes, price

SHIPMENTS = "origin,destination,weight,date\n276,326,100,2026-01-05"
LIST = "/admin/jobs/"


def file(text, name="file.csv"):
    return SimpleUploadedFile(name, text.encode())


@pytest.fixture
def editor(staff):
    return staff("editor")


@pytest.fixture
def limited(staff):
    def log_in(role, limit):
        client = staff("nobody", f"{role} of {limit}")
        set_roles(client.user, [(Group.objects.get(name=role), limit)])
        return client

    return log_in


@pytest.fixture
def outcomes(visit):
    return lambda client: [run.get_state_display() for run in client.get(LIST).context["cl"].result_list]


@pytest.fixture
def review(api, tariff):
    draft = api.publish("freight", "acme", lanes("276,326,0,44,36"), publish="false", effective="")["draft"]
    return f"/admin/versions/{draft}/"


def test_an_impact_on_a_file_is_kept_from_those_who_lack_a_book_that_it_names(api, review, editor, limited, visit):
    api.publish("freight", "zebra", lanes("276,326,0,70,60"))
    header, own = "book,customer,origin,destination,weight,date,billed", "acme,,276,326,100,2026-01-05,40"
    auditor = limited("auditor", "freight/acme")

    def measure(*rows):
        page = visit(editor, f"{review}impact/file/").press("Preview", file=file("\n".join([header, *rows])))
        return page.url, page.press("Measure impact").link("output/")

    page, rows = measure(own, "zebra,Secret Ltd,276,326,100,2026-01-05,7319")
    assert [auditor.get(url).status_code for url in (page, rows)] == [403, 403]
    assert "Total before" not in visit(auditor, f"{review}review/").text
    assert b"Secret Ltd" in editor.get(rows).getvalue()

    page, rows = measure(own)
    assert auditor.get(rows).status_code == 200
    assert "Total before" in visit(auditor, f"{review}review/").text


def test_colleagues_with_the_book_open_a_run_and_only_its_owner_goes_on(tariff, editor, limited, visit, outcomes):
    page = visit(editor, f"/admin/books/{tariff.book_id}/rate/").press("Preview", file=file(SHIPMENTS))
    colleague, stranger = limited("editor", "freight/acme"), limited("editor", "freight/other")
    assert (outcomes(colleague), outcomes(stranger)) == (["Not applied yet"], [])
    assert stranger.get(page.url).status_code == 403
    assert "Rate the file" not in visit(colleague, page.url).buttons()
    assert colleague.post(f"{page.url}upload/", {"confirm": "yes"}).status_code == 403
    assert colleague.get(page.press("Rate the file").link("output/")).status_code == 200


def test_a_file_that_is_read_again_stays_one_run_and_is_stored_once(tariff, editor, visit, outcomes):
    first = visit(editor, f"/admin/books/{tariff.book_id}/rate/").press("Preview", file=file(SHIPMENTS))
    second = first.press("Read again", **{"file-dates": "day-first"})
    assert "has changed since" in first.press("Rate the file").text
    assert not Calculation.objects.exists()
    visit(editor, second.url).press("Rate the file")
    second.press("Rate the file")
    assert (Calculation.objects.count(), outcomes(editor)) == (1, ["Done"])


def test_a_diesel_file_is_done_only_once_it_is_saved(db, editor, visit, outcomes):
    prices = visit(editor, "/admin/freight/dieselprice/")
    prices.press("Preview", file=file("date,price\n2026-01-05,cheap"))
    preview = prices.press("Preview", file=file("date,price\n2026-01-05,3.5"))
    assert (outcomes(editor), DieselPrice.objects.count()) == (["Not applied yet", "Refused"], 0)
    preview.press("Save")
    assert (outcomes(editor), DieselPrice.objects.count()) == (["Done", "Refused"], 1)


def test_a_comparison_without_totals_is_not_done(api, tariff, editor, visit, outcomes):
    api.publish("freight", "far", lanes("100,200,0,70,60"))
    offers = visit(editor, "/admin/offers/?kind=freight")
    offers.press("Preview", file=file(SHIPMENTS), first="acme", against="far").press("Compare")
    assert outcomes(editor) == ["Refused"]


def test_each_impact_keeps_its_own_result_and_one_of_no_requests_is_not_done(api, review, editor, visit, outcomes):
    visit(editor, f"{review}review/").press("Measure impact")
    price(api)
    assert "Total before" in visit(editor, f"{review}review/").press("Measure impact").text
    assert outcomes(editor) == ["Done", "Nothing to do"]
    newer, older = (visit(editor, run.get_absolute_url()) for run in editor.get(LIST).context["cl"].result_list)
    assert ("Total before" in newer.text, "Total before" in older.text) == (True, False)


def test_a_dry_run_never_says_that_it_posted(api, editor, visit, outcomes):
    api.publish("loyalty", "shop", {"tiers": "tier,percent\nbase,100"})
    orders = file("order,at,member,category,amount\nA-1,2026-01-05,ann,general,10")
    page = visit(editor, f"/admin/loyalty/programmes/{Book.objects.get().pk}/orders/")
    done = page.press("Preview", file=orders, purpose="earn", dry_run="on").press("Try the orders")
    assert ("Would post 1 order" in done.text, "Posted" in done.text) == (True, False)
    assert outcomes(editor) == ["Only tried"]


def test_a_file_whose_refusals_were_stored_cannot_be_read_again(tariff, editor, visit, outcomes):
    page = visit(editor, f"/admin/books/{tariff.book_id}/rate/")
    page = page.press("Preview", file=file(SHIPMENTS.replace("326", "999"))).press("Rate the file")
    editor.post(f"{page.url}upload/", {"forget": "yes"})
    assert ("Read again" in page.buttons(), outcomes(editor), Calculation.objects.count()) == (False, ["Refused"], 1)


def test_a_workbook_with_a_nul_character_gets_its_preview(tariff, editor, visit, outcomes):
    workbook, content = Workbook(), io.BytesIO()
    workbook.active.append(["origin", "destination", "weight", "date", "note"])
    workbook.active.append(["276", "326", 100, "2026-01-05", "a_x0000_b"])
    workbook.save(content)
    page = visit(editor, f"/admin/books/{tariff.book_id}/rate/")
    page.press("Preview", file=SimpleUploadedFile("file.xlsx", content.getvalue()))
    assert outcomes(editor) == ["Not applied yet"]
