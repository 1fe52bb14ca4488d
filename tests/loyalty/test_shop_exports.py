"""Balances and orders as shops' systems export them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from loyalty.models import Entry

HEAD = "order,at,member,category,amount"


@pytest.fixture
def post(shop, run):
    shop.publish()
    return lambda text, *options: run("post_orders", "shop", text=text, options=["--earn", *options])


@pytest.fixture
def balances(shop, run):
    shop.publish()

    def posted(text):
        run("import_balances", "shop", text=text)
        return dict(Entry.objects.values_list("member__code", "points"))

    return posted


@pytest.mark.parametrize(
    ("text", "posted"),
    [
        ("email,points\nann@example.com,520\n", {"ann@example.com": 520}),
        ("Customer ID,Email,First Name,Points Balance\nbo,bo@example.com,Bo,80\n", {"bo": 80}),
        ("member;points\nann;1.250\nbo;2.000\n", {"ann": 1250, "bo": 2000}),
        ("member\tpoints\nann\t1,250\n", {"ann": 1250}),
        ('member,points\n="007",1\n\'008,2\n', {"007": 1, "008": 2}),
    ],
)
def test_balances_go_in_unedited(balances, text, posted):
    assert balances(text) == posted


def test_members_whose_ids_lost_digits_are_not_merged(balances):
    with pytest.raises(CommandError, match="lost digits"):
        balances("member,points\n6.01123E+15,100\n6.01123E+15,100\n")


def test_tax_may_stand_on_each_line(post):
    _, _, rows = post(f"{HEAD},tax\n1,2020-01-01,ann,a,58.00,4.64\n1,2020-01-01,ann,b,3.60,0.29\n")
    assert rows[0]["total"] == "61"


@pytest.mark.parametrize("discounts", [(5, 3), ("", 8)])
def test_discounts_that_differ_within_any_order_are_each_lines_own(post, discounts):
    lines = [(1, 50, 5), (1, 50, 5), (2, 50, discounts[0]), (2, 30, discounts[1])]
    _, _, rows = post("\n".join([f"{HEAD},discount", *(f"{o},2020-01-01,ann,a,{a},{d}" for o, a, d in lines)]))
    assert [row["total"] for row in rows] == ["90", "", "72", ""]


def test_nothing_is_posted_while_a_column_that_matters_is_unread(post):
    text = f"{HEAD},Discount Amount,Cancelled at\n1,2020-01-01,ann,a,100,20,\n2,2020-01-01,bo,a,50,0,2020-01-02\n"
    with pytest.raises(CommandError, match=r"(?s)Discount Amount.*Cancelled at"):
        post(text)
    assert not Entry.objects.exists()
    options = "--column=discount=Discount Amount", "--pass-over=Cancelled at", "--skip-row=3"
    assert [row["total"] for row in post(text, *options)[2]] == ["80"]


def test_an_order_in_another_currency_earns_nothing(post):
    status, _, rows = post(f"{HEAD},Currency\n1,2020-01-01,ann,a,15000,JPY\n2,2020-01-01,ann,a,10,USD\n")
    assert (status, [row["total"] for row in rows]) == (1, ["", "10"])


def test_orders_are_tried_whole_in_the_admin_before_any_is_posted(shop, staff):
    book, client = shop.publish().book, staff("editor")
    text = f"{HEAD},tier\n1,2020-01-01,ann,a,60,\n2,2020-01-01,bo,a,9,tin\n3,2020-01-01,cy,a,lots,\n"
    fields = {"file": SimpleUploadedFile("old.csv", text.encode()), "format": "csv", "purpose": "earn"}
    shown = client.post(reverse("loyalty-orders", args=[book.pk]), fields, follow=True)
    assert [words in shown.text for words in ("2 warnings", "row 3: ", "row 4: ", "add 60 points")] == [True] * 4
    url = f"{shown.redirect_chain[-1][0]}upload/"
    client.post(url, {"confirm": "yes"})
    assert not Entry.objects.exists()
    assert "Posted 1 order" in client.post(url, {"confirm": "yes", "accept_warnings": "on"}, follow=True).text


@pytest.mark.parametrize(("percents", "stops"), [((0, 10, 25), True), ((0, 50, 100), True), ((0, 100, 125), False)])
def test_tiers_that_look_like_bonuses_stop_publishing(api, percents, stops):
    tiers = "tier,percent\n" + "".join(f"t{percent},{percent}%\n" for percent in percents)
    reply = api.publish("loyalty", "club", {"tiers": tiers})
    assert any("If these are bonuses" in text for text in reply["warnings"]) == stops
