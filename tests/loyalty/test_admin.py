import csv
import io
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from openpyxl import load_workbook

from loyalty.models import Closing, Entry, Member
from rating.audit.models import Change
from tests.loyalty.shop import Shop


@pytest.fixture
def ann(shop):
    shop.publish(expiry_months=1).order("2020-01-10", 30_000, order="W-1")
    return Member.objects.get()


def url(name, of):
    return reverse(f"loyalty-{name}", args=[of.pk])


def found(client, book, **query):
    reply = client.get(url("members", book), query)
    return [member.code for member, _ in reply.context["rows"]], reply.context["cursor"]


def test_a_member_is_found_by_part_of_the_id_or_by_an_order(shop, ann, staff):
    shop.adjust(None, 1, "Joanna"), shop.adjust(None, 1, "bob")
    Shop(shop.api, "other").publish().adjust(None, 1, "annie")
    client = staff("auditor")
    assert found(client, shop.book, q="ann")[0] == ["ann", "Joanna"]
    assert found(client, shop.book, q="W-1")[0] == ["ann"]
    assert found(client, shop.book, q="%")[0] == []


def test_members_are_paged_without_gaps(shop, staff):
    codes, client = [f"m{number:02}" for number in range(30)], staff("auditor")
    shop.publish()
    for code in codes:
        shop.adjust(None, 1, code)
    first, cursor = found(client, shop.book)
    assert found(client, shop.book, after=cursor) == (codes[len(first) :], None)


def test_the_sidebar_goes_straight_to_the_only_programme(shop, staff):
    client, members = staff("auditor"), reverse("loyalty-all-members")
    assert b"No programme is published" in client.get(members).content
    book = shop.publish().book
    assert client.get(members).url == url("members", book)
    Shop(shop.api, "other").publish()
    assert len(client.get(members).context["books"]) == 2


def test_a_members_page_shows_the_way_to_the_next_tier_and_keeps_text_as_text(shop, staff):
    calculation = shop.publish().order(None, 30_000, "<b>x</b>")["calculation"]["id"]
    shop.adjust(None, 5, "<b>x</b>", reason="<script>alert(1)</script>")
    page = staff("auditor").get(url("member", Member.objects.get())).content.decode()
    assert "Another 200.00 USD reaches <strong>silver</strong>" in page
    assert reverse("calculation", args=[calculation]) in page
    assert not any(text in page for text in ("<b>x", "<script>alert", "Adjust points"))


def test_a_long_statement_is_paged_newest_first(shop, staff):
    shop.publish()
    for _ in range(103):
        shop.adjust(None, 1)
    client, page = staff("auditor"), url("member", Member.objects.get())
    newest = client.get(page).context
    older = client.get(page, {"before": newest["cursor"]}).context
    assert [entry.balance for entry in newest["entries"] + older["entries"]] == list(range(103, 0, -1))


def test_an_adjustment_needs_a_reason_is_logged_and_counts_once(shop, ann, staff):
    client, form = staff("editor"), {"points": "-7", "reason": "Miscounted", "token": uuid4()}
    assert client.post(url("adjust", ann), form | {"reason": " "}).status_code == 400
    assert [client.post(url("adjust", ann), form).status_code for _ in range(2)] == [302, 302]
    change = Change.objects.get(action="adjusted points")
    assert (shop.member()["available"], change.actor, change.after) == (-7, "editor", {"available": -7})


def test_assigning_a_tier_is_logged(shop, ann, staff):
    client = staff("editor")
    assert client.post(url("assign", ann), {"tier": "tin", "reason": "No"}).status_code == 422
    client.post(url("assign", ann), {"tier": "staff", "reason": "Hired"})
    change = Change.objects.get(action="assigned a tier")
    assert (shop.member()["tier"], change.subject, change.note) == ("staff", "ann", "Hired")


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("viewer", set()),
        ("auditor", {"see"}),
        ("editor", {"see", "change"}),
        ("publisher", {"see", "change", "close"}),
    ],
)
def test_each_role_may_do_its_part_only(shop, ann, staff, role, allowed):
    client, book = staff(role), shop.book
    tries = {
        "see": [client.get(url(name, ann)) for name in ("member", "statement")]
        + [client.get(url(name, book)) for name in ("members", "liability", "liability-export")],
        "change": [client.post(url(name, ann)) for name in ("adjust", "assign")]
        + [client.post(url(name, book)) for name in ("balances", "orders")],
        "close": [client.post(url("close", book), {"through": "2020-01-31"})],
    }
    for action, replies in tries.items():
        assert {reply.status_code != 403 for reply in replies} == {action in allowed}
    assert Closing.objects.exists() == ("close" in allowed)


def test_the_liability_exports_by_month(shop, ann, staff):
    query = {"first": "2020-01-05", "last": "2020-02-20", "format": "csv"}
    text = staff("auditor").get(url("liability-export", shop.book), query).getvalue().decode("utf-8-sig")
    assert text.splitlines() == [
        "from,to,opening,earned,reversed,redeemed,adjusted,expired,closing,debt,value,currency,closed",
        "2020-01-05,2020-01-31,0,300,0,0,0,0,300,0,3.00,USD,no",
        "2020-02-01,2020-02-20,300,0,0,0,0,300,0,0,0.00,USD,no",
    ]


def test_a_statement_exports_with_formulas_as_text(shop, ann, staff):
    shop.adjust("2020-01-11", -5, reason="=1+1")
    client, query = staff("auditor"), {"first": "2020-01-11", "last": "2020-01-31"}
    sheet = load_workbook(io.BytesIO(client.get(url("statement", ann), query).getvalue())).active
    assert [cell.value for cell in sheet["G"]] == ["balance", 300, 295, 295]
    assert (sheet["H3"].value, sheet["H3"].data_type, sheet["F3"].value) == ("=1+1", "s", -5)
    text = client.get(url("statement", ann), query | {"format": "csv"}).getvalue().decode()
    assert list(csv.reader(text.splitlines()))[2][7] == "'=1+1"


@pytest.mark.parametrize(
    "query", [{"first": "soon"}, {"first": "1900-01-01"}, {"first": "2020-02-01", "last": "2020-01-01"}]
)
def test_a_bad_period_is_refused(shop, ann, staff, query):
    assert staff("auditor").get(url("liability", shop.book), query).status_code == 400


def test_the_earliest_period_can_be_shown(shop, ann, staff):
    client, query = staff("auditor"), {"last": "1900-01-01"}
    assert client.get(url("liability", shop.book), query).status_code == 200
    assert client.get(url("member", ann), query).status_code == 200


def test_balances_and_past_orders_are_uploaded(shop, staff):
    book, client = shop.publish().book, staff("editor")

    def upload(name, text, **fields):
        fields["file"] = SimpleUploadedFile("old.csv", text.encode())
        entries, shown = Entry.objects.count(), client.post(url(name, book), fields, follow=True)
        assert Entry.objects.count() == entries
        if 'name="confirm"' in shown.text:
            shown = client.post(shown.redirect_chain[-1][0], {"confirm": "yes"}, follow=True)
        return shown.text

    orders = "order,at,member,category,amount\n1,2020-01-01,ann,toys,600\n"
    assert "This field is required" in upload("orders", orders, format="csv")
    assert "Download" in upload("orders", orders, format="csv", purpose="tiers")
    assert "not a whole number" in upload("balances", "member,points\nann,1.5\n")
    assert "Posted 1 opening balance" in upload("balances", "member,points\nann,600\n", at="2020-02-01")
    state = shop.member("2020-02-01")
    assert (state["tier"], state["available"]) == ("silver", 600)
    assert {entry.caller for entry in Entry.objects.all()} == {"editor"}
