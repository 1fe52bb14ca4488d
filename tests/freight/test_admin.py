from datetime import date
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from freight.admin.lanes import LaneCurve
from freight.models import DieselPrice
from rating.audit.models import Change
from rating.books.content import Loader
from rating.books.models import Book
from rating.history.models import Calculation
from tests.freight.support import FREIGHT, LANES, Tariff

DIESEL = "/admin/freight/dieselprice/"
ADD, UPLOAD, EXPORT = (f"{DIESEL}{rest}/" for rest in ("add", "import", "export"))
CHANGE, DELETE = (f"{DIESEL}900000/{rest}/" for rest in ("change", "delete"))


def stored():
    return {str(row.date): str(row.price) for row in DieselPrice.objects.all()}


def post(client, url, **fields):
    """`was` is the price that the page showed."""
    fields["initial-price"] = fields.pop("was", "")
    return client.post(url, fields, follow=True, headers={"Referer": f"http://testserver{DIESEL}"})


def confirm(client, preview, **fields):
    return post(client, f"{preview.request['PATH_INFO']}upload/", confirm="yes", **fields)


def upload(client, content, name="prices.csv"):
    return post(client, UPLOAD, file=SimpleUploadedFile(name, content))


@pytest.fixture
def editor(staff):
    DieselPrice.objects.create(pk=900_000, date=date(2024, 3, 4), price=Decimal("3.2"))
    return staff("editor")


def test_a_price_is_added_corrected_and_removed_with_a_log_entry_each(editor):
    post(editor, ADD, date="2024-03-11", price="$3.301")
    post(editor, f"{DIESEL}{DieselPrice.objects.latest('date').pk}/change/", price="3.31", was="3.301")
    post(editor, DELETE, was="3.2")
    assert stored() == {"2024-03-11": "3.31"}
    assert [(entry.actor, entry.before, entry.after) for entry in Change.objects.order_by("id")] == [
        ("editor", {}, {"2024-03-11": "3.301"}),
        ("editor", {"2024-03-11": "3.301"}, {"2024-03-11": "3.310"}),
        ("editor", {"2024-03-04": "3.200"}, {}),
    ]


@pytest.mark.parametrize(
    ("url", "fields", "words"),
    [
        (ADD, {"date": "2024-03-04", "price": "3.3"}, "already exists"),
        (ADD, {"date": "0001-01-01", "price": "3"}, "is not in the years"),
        (ADD, {"date": "2024-03-11", "price": "0"}, "Leave out a week"),
        (CHANGE, {"price": "3.3", "was": "3.1"}, "Someone else"),
        (CHANGE, {"price": "3.3"}, "Someone else"),
        (CHANGE, {"price": "cheap", "was": "3.2"}, "is not a number"),
        (CHANGE, {"price": "", "was": "3.2"}, "is required"),
        (CHANGE, {"price": "32", "was": "3.2"}, "changes from 3.200 to 32.000"),
        (DELETE, {"was": "3.1"}, "Someone else"),
        (f"{DIESEL}7/change/", {"price": "3.3", "was": "3.2"}, "Perhaps it was deleted"),
        (f"{DIESEL}2024-13-45/change/", {"price": "3.3"}, "Perhaps it was deleted"),
    ],
)
def test_a_bad_or_stale_edit_changes_nothing(editor, url, fields, words):
    assert words in post(editor, url, **fields).text
    assert stored() == {"2024-03-04": "3.2"}
    assert not Change.objects.exists()


def test_a_jump_needs_a_tick(editor):
    tick = 'type="checkbox" name="accept_warnings"'
    assert tick not in editor.get(ADD).text
    warned = post(editor, ADD, date="2024-03-11", price="32").text
    assert "jumps from 3.200" in warned
    assert tick in warned
    assert len(stored()) == 1
    post(editor, ADD, date="2024-03-11", price="32", accept_warnings="on")
    assert stored()["2024-03-11"] == "32"


def test_a_form_that_is_shown_again_remembers_the_price_that_it_first_showed(editor):
    remembered = 'name="initial-price" value="3.2"'
    assert remembered in editor.get(CHANGE).text
    assert remembered in editor.get(DELETE).text
    DieselPrice.objects.update(price=Decimal("3.3"))
    assert remembered in post(editor, CHANGE, price="32", was="3.2").text


def test_a_jump_in_a_file_needs_a_tick(editor):
    preview = upload(editor, b"date,price\n2024-03-11,32\n")
    assert "jumps from 3.200" in preview.text
    assert "Tick" in confirm(editor, preview).text
    assert len(stored()) == 1
    confirm(editor, preview, accept_warnings="on")
    assert stored()["2024-03-11"] == "32"


def test_an_import_saves_what_was_previewed_unless_a_price_changed_since(editor):
    first, second = (
        upload(editor, f"Week;Price\n2024-03-04;{price}\n11 Mar 2024;3,4\n".encode()) for price in ("3,250", "3,3")
    )
    assert "1 added, 1 changed" in first.text
    assert len(stored()) == 1
    confirm(editor, first)
    assert "Nothing was changed" in confirm(editor, second).text
    assert stored() == {"2024-03-04": "3.25", "2024-03-11": "3.4"}


def test_a_file_that_is_no_sheet_or_has_faults_says_so(editor):
    assert "XLSX" in upload(editor, b"%PDF-1.7", "prices.pdf").text
    faulty = upload(editor, b"date,price\n2024-03-11,<b>\n").text
    assert "&lt;b&gt;" in faulty
    assert 'name="changes"' not in faulty


def test_exported_prices_import_with_no_change(editor):
    workbook = editor.get(EXPORT).getvalue()
    assert "This changes no price" in upload(editor, workbook, "diesel.xlsx").text


def test_a_viewer_sees_prices_but_cannot_change_them(editor, staff):
    viewer = staff("viewer")
    assert "3.200" in viewer.get(DIESEL).text
    assert [viewer.get(url).status_code for url in (CHANGE, EXPORT, ADD, DELETE)] == [200, 200, 403, 403]
    assert [viewer.post(url).status_code for url in (ADD, CHANGE, DELETE, UPLOAD)] == [403] * 4
    nobody = staff("nobody")
    assert [nobody.get(url).status_code for url in (DIESEL, CHANGE, EXPORT)] == [403] * 3


def test_each_page_of_a_long_series_has_its_chart_and_its_moves(editor):
    DieselPrice.objects.bulk_create(DieselPrice(date=date(1960 + year, 1, 1), price=3 + year) for year in range(60))
    newest, older = (editor.get(DIESEL, {"p": number}) for number in (1, 2))
    assert older.context["chart"].series["Price"] + newest.context["chart"].series["Price"] == [
        *range(3, 63),
        Decimal("3.2"),
    ]
    assert (newest.text.count("+1.000"), newest.text.count("-58.800"), older.text.count("+1.000")) == (52, 1, 7)
    assert editor.get(DIESEL, {"p": "999999999"}, follow=True).status_code == 200


def test_the_list_says_when_the_latest_price_is_old(api, editor):
    api.publish("freight", "acme", {"lanes": LANES, "fuel": "from_price,percent\n0,10\n3,20\n"})
    assert "The latest diesel price, of 4 Mar 2024" in editor.get(DIESEL).text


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
    curve = LaneCurve(FREIGHT.part(Loader).load(content), content.rows("lanes")["276/326"])
    assert [tuple(vars(takeover).values()) for takeover in curve.takeovers()] == expected
    chart = curve.chart("USD")
    for first, last, _, charge in expected:
        assert {chart.series["Billed"][chart.labels.index(weight)] for weight in (first, last)} == {Decimal(charge)}


def test_where_a_book_needs_approval_a_correction_or_a_warning_takes_a_publisher(api, editor, staff):
    api.publish("freight", "acme", {"lanes": LANES, "fuel": "from_price,percent\n0,10\n3,20\n"})
    Book.objects.update(needs_approval=True)
    jump = upload(editor, b"date,price\n2024-03-11,32\n")
    assert "faults to correct first" in confirm(editor, jump, accept_warnings="on").text
    for page in (
        jump,
        post(editor, ADD, date="2024-03-11", price="32", accept_warnings="on"),
        post(editor, CHANGE, price="3.3", was="3.2"),
        post(editor, DELETE, was="3.2"),
    ):
        assert "takes a publisher" in page.text
    post(editor, ADD, date="2024-03-11", price="3.25")
    assert stored() == {"2024-03-04": "3.2", "2024-03-11": "3.25"}
    post(staff("publisher"), CHANGE, price="3.3", was="3.2")
    assert stored()["2024-03-04"] == "3.3"


def test_a_price_dated_in_the_future_needs_a_tick(editor):
    assert "dated in the future" in post(editor, ADD, date="2099-12-07", price="3.2").text
    assert len(stored()) == 1


def test_each_series_has_its_own_list_and_survives_an_export(editor):
    added = post(editor, ADD, series="West", date="2024-03-04", price="5.1")
    assert ("5.100" in added.text, "3.200" in added.text, "5.100" in editor.get(DIESEL).text) == (True, False, False)
    assert "This changes no price" in upload(editor, editor.get(EXPORT).getvalue(), "diesel.xlsx").text


def test_the_comparison_does_not_rank_one_currency_against_another(api, staff):
    api.publish("freight", "maple", {"lanes": LANES, "settings": "setting,value\ncurrency,CAD\n"})
    for code in ("a", "b"):
        api.publish("freight", code, {"lanes": LANES, "discounts": "percent\n50\n"})
    page = staff("viewer").get(reverse("freight-compare")).text
    assert ("Cheapest" in page, "Lowest in CAD" in page, "Lowest in USD" in page) == (False, False, True)
