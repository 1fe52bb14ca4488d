import csv
import io
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from openpyxl import load_workbook

from loyalty.models import Closing, Entry, Member
from rating.audit.models import Change
from rating.books.models import Version
from rating.books.review import review_draft
from rating.imports.examples import Examples
from rating.kinds import KINDS
from tests.loyalty.shop import Shop


@pytest.fixture
def ann(shop):
    shop.publish(expiry_months=1).order("2020-01-10", 30_000, order="W-1")
    return Member.objects.get()


def url(name, of):
    return reverse(f"loyalty-{name}", args=[of.pk])


def found(client, book, **query):
    reply = client.get(url("members", book), query)
    return [member.code for member in reply.context["cl"].result_list]


def test_a_member_is_found_by_part_of_the_id_or_by_an_order(shop, ann, staff):
    shop.adjust(None, 1, "Joanna"), shop.adjust(None, 1, "bob")
    Shop(shop.api, "other").publish().adjust(None, 1, "annie")
    client = staff("auditor")
    assert found(client, shop.book, q="ann") == ["ann", "Joanna"]
    assert found(client, shop.book, q="W-1") == ["ann"]
    assert found(client, shop.book, q="%") == []


def test_members_are_paged_without_gaps(shop, staff):
    codes, client = [f"m{number:02}" for number in range(30)], staff("auditor")
    shop.publish()
    for code in codes:
        shop.adjust(None, 1, code)
    assert [found(client, shop.book, p=page) for page in (1, 2)] == [codes[:25], codes[25:]]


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
    older = client.get(page, {"page": 2}).context
    assert [entry.balance for entry, _ in newest["entries"] + older["entries"]] == list(range(103, 0, -1))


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
            shown = client.post(f"{shown.redirect_chain[-1][0]}upload/", {"confirm": "yes"}, follow=True)
        return shown.text

    orders = "order,at,member,category,amount\n1,2020-01-01,ann,toys,600\n"
    assert "This field is required" in upload("orders", orders, format="csv")
    assert "Download" in upload("orders", orders, format="csv", purpose="tiers")
    assert "not a whole number" in upload("balances", "member,points\nann,1.5\n")
    assert "Posted 1 opening balance" in upload("balances", "member,points\nann,600\n", at="2020-02-01")
    state = shop.member("2020-02-01")
    assert (state["tier"], state["available"]) == ("silver", 600)
    assert {entry.caller for entry in Entry.objects.all()} == {"editor"}


def text_of(reply):
    return reply.content.decode()


def test_a_large_adjustment_is_asked_about_first(shop, ann, staff):
    client, form = staff("editor"), {"points": "250000", "reason": "Slip", "token": uuid4()}
    assert "worth 2,500.00 USD" in text_of(client.post(url("adjust", ann), form))
    assert "Add 250,000 points?" in text_of(client.post(url("adjust", ann), form | {"confirmed": "25000"}))
    assert shop.member()["available"] == 0
    client.post(url("adjust", ann), form | {"confirmed": "250000"})
    assert shop.member()["available"] == 250_000


def test_an_adjustment_is_undone_once_from_the_members_page(shop, ann, staff):
    shop.adjust(None, 40)
    client, undo = staff("editor"), url("undo", Entry.objects.get(kind="adjustment"))
    assert undo in text_of(client.get(url("member", ann)))
    for reason in ("Wrong member", "Again"):
        client.post(undo, {"reason": reason})
    assert (shop.member()["available"], Change.objects.get(action="undid an adjustment").note) == (0, "Wrong member")
    assert undo not in text_of(client.get(url("member", ann)))


def test_a_members_page_shows_rewards_and_caps_and_the_liability_shows_rewards(shop, staff):
    shop.publish(
        promos="name,category,multiplier,member_cap\nTwice,*,2,500\n", rewards="reward,points\nmug,50\nhat,900\n"
    )
    shop.order(None, 10_000), shop.send("redemption", member="ann", reward="mug"), shop.redeem(None, 5)
    client = staff("auditor")
    page = client.get(url("member", Member.objects.get()))
    assert (page.context["caps"], "755 short" in text_of(page)) == ([("Twice", 100, 500)], True)
    assert client.get(url("liability", shop.book)).context["rewards"] == [
        {"reward": "mug", "quantity": 1, "points": 50, "value": "0.50"},
        {"points": 5},
    ]


def test_the_liability_names_part_months_and_offers_to_close_what_it_shows(shop, ann, staff):
    page = staff("publisher").get(url("liability", shop.book), {"first": "2020-09-30", "last": "2020-11-20"})
    assert [label for label, _ in page.context["rows"]] == ["1 to 20 Nov 2020", "Oct 2020", "30 Sep 2020"]
    assert str(page.context["close_form"].initial["through"]) == "2020-11-20"


def test_the_terms_tell_the_defaults_and_every_rule(shop, staff):
    def terms(**rules):
        return text_of(client.get(url("terms", shop.publish(**rules).book.versions.latest("pk"))))

    client = staff("viewer")
    plain = terms()
    for words in ("less than 5.00 USD", "at most 1,000 bonus points", "giftcard", "do not expire", "staff, by invit"):
        assert words in plain
    full = terms(
        promos="name,category,multiplier,tags,member_cap,last_day\nCake,*,2,birthday,300,\nOld,*,2,,,2020-01-01\n",
        rewards="reward,points,value,tiers\nmug,50,4,gold\n",
        points_per_spend=3,
        expiry_months=6,
        expiry_from="activity",
        expiry_rounding="quarter",
    )
    for words in (
        "You earn 3 points for each 1.00 USD",
        "Cake: 2 times the points on everything eligible, on orders marked birthday. It gives one member at most 300",
        "mug: 50 points, worth 4.00 USD, for gold members.",
        "6 months from your latest order or redemption, and on to the end of that quarter.",
    ):
        assert words in full
    assert "Old:" not in full


def test_the_review_says_what_new_rules_do_to_existing_points_and_tiers(shop, ann, staff):
    settings = {"settings": "setting,value\nexpiry_from,activity\ntier_period,calendar_year\n"}
    shop.api.import_book("loyalty", "shop", settings, publish="false")
    page = text_of(staff("publisher").get(reverse("review", args=[shop.book.versions.get(number=None).pk])))
    assert "Existing points keep their last days" in page
    assert "worked out afresh from their past spend" in page


def test_the_programmes_page_has_the_terms_in_force(shop, staff):
    assert "at most 1,000 bonus points" in text_of(staff("viewer").get(reverse("book", args=[shop.publish().book.pk])))


@pytest.mark.parametrize("currency", ["GBP", "JPY"])
@pytest.mark.parametrize("start", KINDS["loyalty"].part(Examples).starting_points)
def test_a_new_book_starts_from_a_made_up_programme_that_is_ready_to_publish(staff, start, currency):
    client = staff("editor")
    client.post(reverse("loyalty-new"), {"code": "mine", "currency": currency, "time_zone": "UTC", "start": start})
    draft = Version.objects.get()
    assert list(review_draft(draft, timezone.now()).findings) == []
    page = text_of(client.get(url("terms", draft)))
    assert (f"{currency} of eligible spend" in page, "Points last for" in page) == (True, True)
    assert ("rewards only" in page) == ("rewards" in draft.row_sets) == (start != "plain")
