"""Every way to price one request gives one answer, also for an order that lifted its own member into a higher tier."""

import csv
import io
from contextlib import suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from rating.models import Version

TIERS = "tier,percent,threshold\nbase,100,0\ngold,200,500"


def order(api, code, amount, at, **fields):
    body = {"book": "shop", "member": "ann", "at": at, "lines": [{"category": "general", "amount": amount}]}
    reply = api.post("loyalty/orders/", body | {"order": code} | fields)
    assert reply.status_code == 201, reply.json()
    return body, reply.json()


def first_row(folder, text, *command):
    (folder / "in.csv").write_text(text)
    with suppress(SystemExit):
        call_command(*command, "--output", folder / "out.csv", stdout=io.StringIO())
    return next(csv.DictReader(io.StringIO((folder / "out.csv").read_text())))


@pytest.fixture
def shop(api):
    api.publish("loyalty", "shop", {"tiers": TIERS})
    return Version.objects.get()


@pytest.mark.parametrize("reference", ["A-1", "receipt 9"])
@pytest.mark.parametrize(
    ("posted_at", "at"),
    [("2026-03-05", "2026-03-05"), ("2026-03-05T14:30", "2026-03-05T14:30"), ("2026-03-05T14:30", "2026-03-05")],
)
def test_an_order_never_counts_toward_its_own_price(api, shop, staff, visit, tmp_path, reference, posted_at, at):
    body, posted = order(api, "A-1", 60_000, posted_at)
    body |= {"at": at, "reference": reference}
    sheet = f"reference,at,member,category,amount,billed\n{reference},{at},ann,general,600.00,600"
    editor, file = staff("editor"), tmp_path / "in.csv"
    assert posted["points"] == 600

    quote = api.quote("loyalty", **body, billed=600)
    assert (quote["result"]["total"], quote["status"]) == (600, "right")
    assert api.post(f"calculations/{quote['id']}/replay/").json()["result"]["total"] == 600

    bill = first_row(tmp_path, sheet, "rate", "loyalty", "shop", file)
    assert (bill["total"], bill["status"], bill["cause"]) == ("600", "right", "")
    assert first_row(tmp_path, sheet, "compare", "loyalty", file, "--against", "shop")["shop"] == "600"

    asked = {"lines": 1, "at": at, "member": "ann", "0-category": "general", "0-amount": "600"}
    assert editor.get(f"/admin/versions/{shop.pk}/try/", asked).context["breakdown"]["total"] == "600"

    too_many = SimpleUploadedFile("bills.csv", sheet.removesuffix("600").encode() + b"1200")
    checked = visit(editor, "/admin/bills/?kind=loyalty").press("Preview", file=too_many).press("Rate the file")
    claims = visit(editor, checked.link("claims/"))
    assert "the points of the tier gold in place of those of base" in claims.text

    draft = api.publish("loyalty", "shop", {"tiers": TIERS.replace("100", "110")}, publish="false")["draft"]
    measured = visit(editor, f"/admin/versions/{draft}/review/").press("Measure impact", on="")
    rows = csv.DictReader(io.StringIO(editor.get(measured.link("output/")).getvalue().decode()))
    assert {(row["before"], row["after"]) for row in rows} == {("600", "660")}


def test_another_order_of_that_day_has_the_higher_tier(api, shop):
    body, _ = order(api, "A-1", 60_000, "2026-03-05")
    other = body | {"reference": "A-2", "lines": [{"category": "general", "amount": 10_000}]}
    assert api.quote("loyalty", **other)["result"]["total"] == 200


def test_the_same_basket_again_today_is_a_new_order_unless_it_has_the_reference(api, shop):
    body, _ = order(api, "A-1", 60_000, None, reference="till 4")
    totals = [api.quote("loyalty", **body, reference=name)["result"]["total"] for name in ("A-1", "till 4", "A-2")]
    assert totals == [600, 600, 1200]


def test_an_order_that_was_posted_late_does_not_change_the_price_of_an_earlier_posting(api, shop):
    body, posted = order(api, "A-2", 10_000, "2026-03-06")
    order(api, "A-1", 60_000, "2026-03-05")
    assert api.quote("loyalty", **body, reference="A-2")["result"]["total"] == posted["points"] == 100


def test_a_bill_that_fits_two_orders_of_different_tiers_must_name_its_order(api, shop):
    body, _ = order(api, "A-1", 60_000, "2026-03-05", reference="till 4")
    order(api, "A-2", 60_000, "2026-03-05", reference="till 4")
    for reference in ("receipt 2", "till 4"):
        refused = api.post("loyalty/quotes/", body | {"reference": reference, "billed": 1200})
        assert (refused.status_code, "Give the order's id" in refused.text) == (400, True)
    assert api.quote("loyalty", **body, reference="A-2", billed=1200)["status"] == "right"


def test_a_bill_of_two_lines_may_repeat_its_discount_and_itemise_its_points(shop, tmp_path):
    header = "reference,at,tier,category,amount,discount,billed,billed_base_points"
    rows = ["R1,2026-03-05,base,books,60.00,10.00,90,90", "R1,2026-03-05,base,toys,40.00,10.00,,"]
    bill = first_row(tmp_path, "\n".join([header, *rows]), "rate", "loyalty", "shop", tmp_path / "in.csv")
    assert (bill["total"], bill["status"], bill["difference_base_points"]) == ("90", "right", "0")
