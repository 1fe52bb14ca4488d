"""Books, orders and balances as sheets, through the commands."""

import csv
import io
from datetime import date
from tempfile import TemporaryDirectory

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from loyalty.calculator.rates import category_key
from loyalty.ledger.verify import verify_ledger
from loyalty.models import Entry
from rating.audit.models import Change
from rating.books.models import Book, Version
from rating.core.names import fold
from rating.history.models import Calculation
from tests.loyalty.shop import Shop, settings_csv

NEWEST_FIRST = """order,date,customer id,category,amount,discount
3,2020-03-01,ann,toys,100.00,
2,2020-02-01,ann,toys,300.00,20.00
2,2020-02-01,ann,postage,5.00,
1,2020-01-01,ann,toys,250.00,
"""


def test_a_tills_export_is_rated_by_quantity_and_price_and_its_returns_are_reported(shop, run):
    shop.publish(excluded_categories="POST")
    text = """InvoiceNo,StockCode,Quantity,InvoiceDate,UnitPrice
1,85123A,6,2010-12-01 08:26:00,2.55
1,POST,1,2010-12-01 08:27:00,18.0
1,PADS,5,2010-12-01 08:27:00,0.001
C2,85123A,-1,2010-12-01 09:41:00,2.55
"""
    mapped = [f"--column={pair}" for pair in ("reference=InvoiceNo", "category=StockCode", "at=InvoiceDate")]
    status, _, rows = run("rate", "loyalty", "shop", text=text, options=[*mapped, "--set=tier=gold"])
    assert (status, rows[0]["eligible"], rows[0]["total"]) == (1, "15.31", "22")
    assert "'-1' is negative" in rows[3]["error"]


def test_billed_is_compared_in_points(shop, run):
    shop.publish()
    text = "at,tier,category,amount,billed\n2020-01-01,base,toys,10.50,12\n"
    _, printed, rows = run("rate", "loyalty", "shop", text=text)
    assert rows[0]["difference"] == "2"
    assert "by 2 points" in printed


def test_a_file_to_rate_is_told_which_columns_it_lacks(shop, run):
    shop.publish()
    with pytest.raises(CommandError, match=r"(?s)tier or member.*amount \(or quantity and unit_price\)"):
        run("rate", "loyalty", "shop", text="at,category,quantity\n2020-01-01,toys,1\n")


def test_past_orders_earn_in_date_order_and_only_once(shop, run):
    shop.publish()
    status, _, rows = run("post_orders", "shop", text=NEWEST_FIRST, options=["--earn"])
    assert (status, [row["total"] for row in rows], rows[0]["tier"]) == (0, ["125", "280", "", "250"], "silver")
    status, printed, rows = run("post_orders", "shop", text=NEWEST_FIRST, options=["--earn"])
    assert printed.splitlines() == ["Passed over 3 orders posted before.", "Posted 0 orders: 0 points in all."]
    assert (status, rows[0]["status"], rows[0]["total"]) == (0, "posted before", "0")
    assert (shop.member()["available"], Calculation.objects.count()) == (655, 3)
    assert shop.refund(None, "2", 28_000)["points"] == -280


def test_orders_older_than_the_programme_count_toward_tiers_without_earning(shop, run):
    shop.publish(effective="2020-06-01")
    assert run("post_orders", "shop", text=NEWEST_FIRST, options=["--tiers-only"])[0] == 0
    assert (shop.member("2020-06-01")["tier"], shop.member()["available"]) == ("silver", 0)
    refund = shop.refund("2020-06-02", "2")
    assert (refund["points"], refund["member"]["tier"]) == (0, "base")
    status, _, rows = run("post_orders", "shop", text=NEWEST_FIRST, options=["--earn"])
    assert (status, "other content" in rows[0]["error"]) == (1, True)
    assert (Calculation.objects.count(), list(verify_ledger())) == (0, [])


def test_an_order_that_cannot_be_posted_does_not_stop_the_rest(shop, run):
    shop.publish()
    text = "order,at,member,tier,category,amount\n1,2020-01-01,,,a,9\n2,2020-01-01,bo,tin,a,9\n3,2020-01-01,ann,,a,9\n"
    status, _, rows = run("post_orders", "shop", text=text + "4,2999-01-01,ann,,a,9\n", options=["--earn"])
    assert (status, [bool(row["error"]) for row in rows]) == (1, [True, True, False, True])
    assert (shop.member(member="bo")["code"], Calculation.objects.filter(total=None).count()) == ("not_found", 1)


def test_posting_orders_carries_billed_points_through(shop, run):
    shop.publish()
    text = "order,at,member,category,amount,billed\n1,2020-01-01,ann,toys,9,9\n"
    assert "not used: billed" in run("post_orders", "shop", text=text, options=["--tiers-only"])[1]


def test_posting_orders_must_be_told_whether_they_earn(shop, run):
    with pytest.raises(CommandError, match="--earn or --tiers-only"):
        run("post_orders", "shop", text=NEWEST_FIRST)


def test_opening_balances_expire_as_told_and_are_posted_once(shop, run):
    shop.publish(expiry_months=12, pending_days=30)
    text = 'Customer ID,Balance,Expires\n17850.0,"1,250",\nbob,40,2020-03-31\ncy,-5,\ndee,0,\nbob,40,2020-03-31\n'
    printed = run("import_balances", "shop", text=text, options=["--at=2020-01-01"])[1]
    assert "Posted 4 opening balances: 1,285 points" in printed
    assert shop.member("2020-01-01", "17850")["next_expiry"] == {"date": "2021-01-01", "points": 1_250}
    assert shop.member("2020-01-01", "bob")["next_expiry"] == {"date": "2020-03-31", "points": 40}
    assert "Passed over 4 balances" in run("import_balances", "shop", text=text, options=["--at=2020-01-01"])[1]
    report = shop.liability(None, "2020-01-01")
    assert (report["adjusted"], report["debt"]) == (1_285, 5)
    assert Change.objects.filter(action="imported balances").count() == 1


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("bob,1.5", "not a whole number"),
        ("bob,", "blank"),
        ("TOTAL:,7", "sum of the other rows"),
        ("new,8", "another balance in row 2"),
        ("ann,8", "already has another opening balance"),
        (f"{'x' * 201},8", "too long"),
    ],
)
def test_a_fault_in_the_balances_posts_none_of_them(shop, run, row, words):
    shop.publish()
    run("import_balances", "shop", text="member,points\nann,1\n")
    with pytest.raises(CommandError, match=f"row 3.*{words}"):
        run("import_balances", "shop", text=f"member,points\nnew,7\n{row}\n")
    assert Entry.objects.count() == 1


names = st.text("aZé0 =+-@/%'\"*_", min_size=1, max_size=8).filter(category_key)
days = st.none() | st.dates(date(1900, 1, 1), date(2999, 12, 31))


@st.composite
def programmes(draw):
    tiers = draw(st.lists(names, min_size=1, max_size=3, unique_by=fold))
    percents, amounts = st.decimals(0, 300, places=2) | st.decimals(0, 2, places=4), st.decimals(0, 10**6, places=2)
    tier_rows = [(tier, f"{draw(percents)}%", draw(st.none() | amounts)) for tier in tiers]
    promo_rows = []
    for name in draw(st.lists(names, max_size=4, unique_by=fold)):
        first, last = draw(days), draw(days)
        period = sorted([first, last]) if first and last else [first, last]
        for_tiers = "; ".join(draw(st.lists(st.sampled_from(tiers), max_size=2)))
        promo_rows.append((name, draw(names), draw(st.decimals(1, 999, places=3)), *period, for_tiers))
    tables = {
        "tiers": [("tier", "percent", "qualifying_spend"), *tier_rows],
        "promos": [("name", "category", "multiplier", "first_day", "last_day", "tiers"), *promo_rows],
    }
    files = {table: io.StringIO() for table in tables}
    for table, rows in tables.items():
        csv.writer(files[table]).writerows(rows)
    chosen = settings_csv(
        point_value=draw(st.decimals(0, 9, places=6)),
        expiry_months=draw(st.sampled_from(["none", 18])),
        excluded_categories=draw(st.sampled_from(["none", "=a, 0123", "007"])),
    )
    return {table: file.getvalue() for table, file in files.items()} | {"settings": chosen}


@pytest.mark.parametrize("name", ["book.xlsx", "folder"])
def test_a_random_programme_exports_and_imports_unchanged(api, name):
    @settings(max_examples=20)
    @given(programmes())
    def check(files):
        first, copy, quiet = (*(f"{prefix}{Book.objects.count()}" for prefix in "ab"), io.StringIO())
        api.publish("loyalty", first, files)
        with TemporaryDirectory() as folder:
            call_command("export_book", "loyalty", first, f"{folder}/{name}", stdout=quiet)
            options = "--publish", "--accept-warnings"
            call_command("import_book", "loyalty", copy, f"{folder}/{name}", *options, stdout=quiet, stderr=quiet)
        hashes = [Version.objects.get(book=Shop(api, code).book).content_hash for code in (first, copy)]
        assert hashes[0] == hashes[1]

    check()
