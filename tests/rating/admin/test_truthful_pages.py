"""Pages that report on jobs, rows and calculations say what really happened."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from rating.models import Version
from tests.support import lanes, shipment


def test_the_list_of_runs_tells_a_refused_import_from_one_to_apply(visit, staff, tariff):
    editor = staff("editor")
    for row in ("276,326,0,abc,36", "276,326,0,40,36", "276,326,0,41,36", "276,326,0,42,36"):
        page = visit(editor, f"/admin/freight/lane/import/?version={tariff.pk}")
        preview = page.press("Preview", file=SimpleUploadedFile("rates.csv", lanes(row)["lanes"].encode()))
    preview.press("Apply to draft")
    assert re.findall(r'rb-badge (\w+)">([^<]+)', visit(editor, "/admin/jobs/").html) == [
        ("good", "Done"),
        ("warn", "Not applied yet"),
        ("plain", "Nothing to do"),
        ("bad", "Refused"),
    ]


@pytest.mark.parametrize(("destinations", "tone"), [([326], "good"), ([326, 999], "warn"), ([999], "bad")])
def test_a_rated_file_is_green_only_if_every_row_was_rated(visit, staff, tariff, destinations, tone):
    rows = "\n".join(["origin,destination,weight,date", *(f"276,{to},100,2026-01-05" for to in destinations)])
    page = visit(staff("editor"), f"/admin/books/{tariff.book_id}/rate/")
    done = page.press("Preview", file=SimpleUploadedFile("bills.csv", rows.encode())).press("Rate the file")
    assert f'class="rb-note {tone}"' in done.html


def test_a_row_deep_in_an_import_has_its_history_and_its_entry(visit, staff, tariff):
    def send(client, version, rate, destinations):
        sheet = lanes(*(f"277,{to},0,{rate},36" for to in destinations))["lanes"].encode()
        page = visit(client, f"/admin/freight/lane/import/?version={version.pk}")
        page.press("Preview", file=SimpleUploadedFile("rates.csv", sheet)).press("Apply to draft")
        return Version.objects.get(number=None)

    ann, bob, publisher, auditor = staff("editor", "ann"), staff("editor", "bob"), staff("publisher"), staff("auditor")
    review = f"/admin/versions/{send(ann, tariff, 40, range(300, 400)).pk}/review/"
    visit(publisher, review).press("Publish now", reason="New lanes")
    draft = send(bob, send(ann, Version.objects.get(number=2), 41, range(300, 380)), 42, range(320, 400))
    visit(publisher, f"/admin/versions/{draft.pk}/review/").press("Publish now", reason="Dearer")

    log = visit(auditor, "/admin/rating/change/?q=277/399")
    assert re.findall(r"</span>(\w+)</div>", log.html) == ["bob", "ann"]
    history = visit(auditor, re.search(r'href="([^"]*/history/[^"]*)"', log.html)[1].replace("&amp;", "&"))
    assert re.findall(r"Imported (\w+),.*?Why (\w+)", history.text) == [("bob", "Dearer"), ("ann", "New")]
    assert "42.00 40.00 +5.0%" in history.text


@pytest.fixture
def found(api, visit, staff, tariff):
    auditor = staff("auditor")
    api.publish("freight", "acme", {"discounts": "customer,percent\nHarbor Foods,10"})
    for reference, customer in (("PRO-7781", "Harbor Foods"), ("PRO-77810", None), ("ZOË", None)):
        last = api.quote("freight", **shipment(reference=reference, customer=customer))["id"]

    def search(query):
        page = visit(auditor, f"/admin/calculations/?{query.format(id=last)}")
        shown = re.findall(r">(PRO-\d+|ZOË)</a>", page.html)
        export = auditor.post(page.buttons()["Export CSV"][0]["action"].replace("&amp;", "&"), {"format": "csv"})
        assert re.findall(r",(PRO-\d+|ZOË),", b"".join(export.streaming_content).decode()) == shown
        return shown

    return search


def test_calculations_are_found_and_exported_as_people_ask_for_them(found):
    assert found("reference=pro-7781") == found("reference=7781") == ["PRO-77810", "PRO-7781"]
    assert found("reference=PRO-7781&partly=1") == ["PRO-77810", "PRO-7781"]
    assert found("reference=PRO-7781") == found("customer=harbor  FOODS") == ["PRO-7781"]
    assert found("reference=zoë") == found("reference={id}") == ["ZOË"]


@pytest.mark.parametrize("path", ["/admin/", "/admin/freight/dieselprice/", "/api/v1/freight/books/"])
def test_more_books_take_no_more_queries(api, staff, path):
    client, counts = api.client if "api" in path else staff("admin"), []
    files = {"contracts": "customer,last_day\nAcme,2999-01-01", "fuel": "from_price,percent\n3,20\n4,30"}
    for codes in ("a", "bcd"):
        for code in codes:
            api.publish("freight", code, lanes("276,326,0,40,36") | files)
        client.get(path)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
