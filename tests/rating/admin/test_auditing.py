import csv
import html
import io
import re

import openpyxl
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from rating.history import search
from rating.models import ApiKey, Change, Version
from tests.support import lanes, shipment

HOSTILE = '=1+1<script>alert("x")</script>'


@pytest.fixture
def auditor(staff):
    return staff("auditor")


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", "CBA"),
        ("reference=ref-B", "B"),
        ("outcome=refused", "C"),
        ("least=40.01", "B"),
        ("least=40&most=40", "A"),
        ("book=freight/acme&version=1&outcome=rated", "BA"),
        ("kind=fares", ""),
        ("caller=command line", ""),
        ("until=2001-01-01", ""),
    ],
)
def test_history_is_filtered(api, visit, auditor, tariff, query, found):
    requests = [
        shipment(destination=to, reference=f"ref-{name}") for name, to in zip("ABC", ("326", "327", "999"), strict=True)
    ]
    api.post("freight/quotes/batch/", {"requests": requests})
    assert "".join(re.findall(r"ref-(\w)", visit(auditor, f"/admin/calculations/?{query}").text)) == found


def test_a_search_by_amount_goes_on_step_by_step(api, visit, auditor, tariff, monkeypatch):
    monkeypatch.setattr(search, "SCANNED_AT_ONCE", 2)
    api.post(
        "freight/quotes/batch/", {"requests": [shipment(destination="327", reference="oldest"), *[shipment()] * 4]}
    )
    page, steps = visit(auditor, "/admin/calculations/?least=45"), 1
    while further := re.search(r'id="searching"[^>]*hx-get="([^"]*)"', page.html):
        page, steps = visit(auditor, f"/admin/calculations/{html.unescape(further[1])}"), steps + 1
    assert ("oldest" in page.text, steps) == (True, 3)


def test_a_calculation_links_to_its_rate_as_it_then_stood_and_is_priced_today(api, visit, auditor, tariff):
    url = f"/admin/calculations/{api.quote('freight', **shipment())['id']}/"
    api.publish("freight", "acme", lanes("276,326,0,41,36"))
    row = visit(auditor, html.unescape(re.search(r'href="([^"]*key=[^"]*)"', visit(auditor, url).html)[1]))
    assert ('value="40.00"' in row.html, "Save to draft" in row.buttons()) == (True, False)
    assert "the outcome is the same" in visit(auditor, f"{url}?replay").text
    assert "Today, with version 2 +1.00 USD" in visit(auditor, f"{url}?today").text


def test_a_key_is_shown_once_and_its_life_is_logged(visit, staff):
    admin = staff("admin")
    secret = re.search(
        r'id="secret">(.*?)<',
        admin.post("/admin/rating/apikey/add/", {"name": "shop", "scopes": "quote"}).content.decode(),
    )[1]
    url = f"/admin/rating/apikey/{ApiKey.objects.get().pk}/change/"
    assert ApiKey.objects.is_valid(secret)
    admin.post(url, {"scopes": "quote", "revoked": "on"})
    assert not ApiKey.objects.is_valid(secret)
    assert list(Change.objects.order_by("pk").values_list("action", flat=True)) == ["created key", "revoked key"]
    assert not any(
        secret in visit(admin, page).html for page in (url, "/admin/rating/change/", "/admin/rating/apikey/")
    )


def test_hostile_text_stays_text_in_pages_and_exports(api, visit, staff):
    admin, cell = staff("admin"), '"{}"'.format(HOSTILE.replace('"', '""'))
    api.publish("parking", "city", {"garages": f"garage,hourly\n{cell},1"}, reason=HOSTILE)
    version = Version.objects.get()
    visit(admin, f"/admin/books/{version.book_id}/").press("Rename", name=HOSTILE)
    quote = api.quote("parking", book="city", garage=HOSTILE, hours=1, reference=f"{HOSTILE}\r\n\x1b")
    api.post("parking/quotes/", {"book": "city", "garage": f"{HOSTILE}?", "hours": 1})
    pages = [
        "",
        "parking/",
        f"books/{version.book_id}/",
        "calculations/",
        f"calculations/{quote['id']}/?today",
        "rating/change/",
    ]
    for url in (*pages, *(f"versions/{version.pk}/{tab}" for tab in ("", "compare/", "try/"))):
        page = visit(admin, f"/admin/{url}")
        assert ("<script>alert" in page.html, html.escape(HOSTILE)[:24] in page.html) == (False, True), url
    files = {
        name: b"".join(admin.post("/admin/calculations/export/", {"format": name}).streaming_content)
        for name in ("csv", "xlsx")
    }
    assert list(csv.DictReader(io.StringIO(files["csv"].decode(), newline="")))[1]["reference"] == f"'{HOSTILE}\r\n\x1b"
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(files["xlsx"])).active for cell in row]
    assert [cell.data_type for cell in cells if str(cell.value).startswith("=")] == ["s"]


def test_pages_take_as_many_queries_for_much_data_as_for_little(api, staff, tariff):
    admin = staff("admin")

    def grow(count):
        rows = lanes(*(f"276,{326 + row},0,{40 + count},36" for row in range(count)))
        version = Version.objects.get(number=api.publish("freight", "acme", rows)["version"]).pk
        requests = [shipment(destination=str(326 + row)) for row in range(count + 5)]
        calculation = api.post("freight/quotes/batch/", {"requests": requests}).json()["results"][0]["id"]
        draft = api.publish(
            "freight", "acme", lanes(*(f"276,{326 + row},1,39,36" for row in range(count))), publish="false"
        )["draft"]
        pages = ["", "freight/", f"books/{tariff.book_id}/", "calculations/", "calculations/?book=freight/acme&least=1"]
        pages += [
            f"calculations/{calculation}/",
            "rating/change/",
            f"versions/{version}/compare/",
            f"versions/{draft}/review/",
        ]
        pages += [f"freight/lane/?version={version}", f"freight/lane/?version={draft}&q=276"]
        counts = []
        for page in pages:
            with CaptureQueriesContext(connection) as queries:
                assert admin.get(f"/admin/{page}").status_code == 200
            counts.append(len(queries))
        return counts

    little = grow(2)
    assert grow(120) == little
    assert max(little) <= 30
    with CaptureQueriesContext(connection) as queries:
        admin.get("/admin/calculations/")
    assert not [query for query in queries if re.search(r"COUNT\(|OFFSET \d{4}", query["sql"])]
