from datetime import date
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from freight.admin.lanes import LaneCurve
from freight.models import DieselPrice
from rating.audit.models import Change
from rating.history.models import Calculation
from tests.freight.support import FREIGHT, LANES, Tariff

DIESEL, UPLOAD, CONFIRM = (f"/admin/freight/diesel/{rest}" for rest in ("", "import/", "confirm/"))


def stored():
    return {str(row.date): str(row.price) for row in DieselPrice.objects.all()}


def post(client, url, **fields):
    return client.post(url, fields, follow=True, headers={"Referer": f"http://testserver{DIESEL}"})


def upload(client, content, name="prices.csv"):
    return post(client, UPLOAD, file=SimpleUploadedFile(name, content))


@pytest.fixture
def editor(staff):
    DieselPrice.objects.create(date=date(2024, 3, 4), price=Decimal("3.2"))
    return staff("editor")


def test_a_price_is_added_corrected_and_removed_with_a_log_entry_each(editor):
    post(editor, DIESEL, date="2024-03-11", price="$3.301")
    post(editor, DIESEL, date="2024-03-11", price="3.31", was="3.301")
    post(editor, DIESEL, date="2024-03-04", was="3.200", remove="")
    assert stored() == {"2024-03-11": "3.31"}
    assert [(entry.actor, entry.before, entry.after) for entry in Change.objects.order_by("id")] == [
        ("editor", {}, {"2024-03-11": "3.301"}),
        ("editor", {"2024-03-11": "3.301"}, {"2024-03-11": "3.310"}),
        ("editor", {"2024-03-04": "3.200"}, {}),
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"price": "3.3"}, "is 3.200 already"),
        ({"price": "3.3", "was": "3.1"}, "is 3.200 already"),
        ({"price": "cheap", "was": "3.2"}, "is not a number"),
        ({"price": "", "was": "3.2"}, "A value is required"),
        ({"date": "0001-01-01", "price": "3"}, "is not in the years"),
    ],
)
def test_a_bad_or_stale_edit_changes_nothing(editor, fields, words):
    assert words in post(editor, DIESEL, **{"date": "2024-03-04", **fields}).text
    assert stored() == {"2024-03-04": "3.2"}


def test_a_jump_needs_a_tick(editor):
    changes = post(editor, DIESEL, date="2024-03-11", price="32").context["signed"]
    assert "jumps from 3.200" in post(editor, CONFIRM, changes=changes).text
    assert len(stored()) == 1
    post(editor, CONFIRM, changes=changes, accept_warnings="on")
    assert stored()["2024-03-11"] == "32"


def test_an_import_saves_what_was_previewed_unless_a_price_changed_since(editor):
    first, second = (
        upload(editor, f"Week;Price\n2024-03-04;{price}\n11 Mar 2024;3,4\n".encode()) for price in ("3,250", "3,3")
    )
    assert "1 added, 1 changed" in first.text
    assert len(stored()) == 1
    post(editor, CONFIRM, changes=first.context["signed"])
    assert "Nothing was changed" in post(editor, CONFIRM, changes=second.context["signed"]).text
    assert "no longer valid" in post(editor, CONFIRM, changes="made up").text
    assert stored() == {"2024-03-04": "3.25", "2024-03-11": "3.4"}


def test_a_file_that_is_no_sheet_or_has_faults_says_so(editor):
    assert "XLSX" in upload(editor, b"%PDF-1.7", "prices.pdf").text
    faulty = upload(editor, b"date,price\n2024-03-11,<b>\n").text
    assert "&lt;b&gt;" in faulty
    assert 'name="changes"' not in faulty


def test_exported_prices_import_with_no_change(editor):
    workbook = editor.get(reverse("freight-diesel-export")).getvalue()
    assert "This changes no price" in upload(editor, workbook, "diesel.xlsx").text


def test_a_viewer_sees_prices_but_cannot_change_them(editor, staff):
    viewer = staff("viewer")
    assert "3.200" in viewer.get(DIESEL).text
    assert [viewer.post(url).status_code for url in (DIESEL, UPLOAD, CONFIRM)] == [403] * 3


def test_long_series_are_paged(editor):
    DieselPrice.objects.bulk_create(DieselPrice(date=date(1960 + year, 1, 1), price=3) for year in range(60))
    newest = editor.get(DIESEL).context
    older = editor.get(DIESEL, {"before": newest["cursor"]}).context
    assert len({week[0] for week in newest["weeks"] + older["weeks"]}) == 61
    assert not older["cursor"]
    assert editor.get(DIESEL, {"before": "999999999"}).status_code == 200


def test_the_comparison_of_carriers_stores_nothing(api, staff):
    api.publish("freight", "dear", {"lanes": LANES})
    api.publish("freight", "cheap", {"lanes": LANES, "discounts": "percent\n10\n"})
    api.publish("freight", "west", {"lanes": LANES.replace("276", "902")})
    viewer = staff("viewer")
    page = viewer.get(reverse("freight-compare"))
    assert [(offer["book"].code, offer["dearer_by"]) for offer in page.context["offers"]] == [
        ("cheap", 0),
        ("dear", 3000),
    ]
    assert "None leaves 27606" in page.text
    asked = {"lines": 1, "at": "2027-01-05", "origin": "276", "destination": "326", "0-weight": 5, "0-length": 5}
    assert "Give length, width and height" in viewer.get(reverse("freight-compare"), asked).text
    assert not Calculation.objects.exists()


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        ("42,36,30", [(429, 499, 500, "180.00"), (834, 999, 1000, "300.00")]),
        ("50,49,10", [(201, 999, 1000, "100.00")]),
        (",36,36", [(1, 499, 500, "180.00")]),
        ("10,,", []),
    ],
)
def test_a_lanes_curve_shows_where_deficit_rating_takes_over(rates, expected):
    content = Tariff(lanes=f"origin,destination,minimum,0,500,1000\n276,326,90,{rates}\n").content
    curve = LaneCurve(FREIGHT.load(content), content.rows("lanes")["276/326"])
    assert [tuple(vars(takeover).values()) for takeover in curve.takeovers()] == expected
    chart = curve.chart("USD")
    for first, last, _, charge in expected:
        assert {chart.series["Billed"][chart.labels.index(weight)] for weight in (first, last)} == {Decimal(charge)}
