"""Members out of one programme and into another, and past orders with refunds, for real and as a dry run."""

import csv
import io
from datetime import UTC, date, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from loyalty.ledger.exports import balances_sheet
from loyalty.ledger.verify import verify_ledger
from loyalty.models import Entry, Member
from rating.audit.models import Change
from rating.books.timeline import Timeline
from rating.history.models import Calculation
from tests.loyalty.shop import Shop

TIERS = "tier,percent,qualifying_spend,expires\nbase,100,0,\nsilver,125,500,\ngold,150,1000,no\nstaff,200,,\n"
ODD_IDS = [
    " ann",
    "17850.0",
    "007",
    "=1+1",
    "'7",
    "Total",
    "a\nb",
    "1E+15",
    "é/😀",
    "#N/A",
    "+4412",
    'exact:"ann"',
    " ",
]
HISTORY = """order,refund id,date,member,line,category,amount,line_discount,tags
1,r1,2020-01-01,,,books,-20.00,,
1,,2020-01-01T10:00,ann,,toys,100.00,10.00,App
1,,2020-01-01T10:00,ann,,books,50.00,,App
2,,2020-01-02,bob,x,toys,600.00,,
3,,2020-01-03,bob,,toys,100.00,,
2,r2,2020-01-04,bob,x,,100.00,,
3,r3,2020-01-05,,,,,,
"""
PROMOS = "name,category,multiplier,tags\nApp,*,2,app\n"


def day(days):
    return str(timezone.now().date() + timedelta(days))


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_imports_into_a_new_programme_with_equal_balances_last_days_and_tiers(shop, tmp_path, name):
    rules = {"tiers": TIERS, "expiry_months": 6, "pending_days": 10}
    shop.publish(**rules)
    for days, amount in ((-400, 900), (-100, 60_000), (-50, 50_000), (-20, 1_000), (-2, 3_000)):
        shop.order(day(days), amount)
    shop.redeem(None, 25)
    shop.adjust(day(-9), -50, "debtor"), shop.order(day(-3), 8_000, "debtor")
    shop.adjust(day(-400), 5, "lapsed"), shop.assign(None, "staff", "hired", last_day=day(30))
    for number, code in enumerate(ODD_IDS, 1):
        shop.adjust(None, number, code)
    call_command("export_balances", "shop", tmp_path / name, stderr=io.StringIO())
    new = Shop(shop.api, "new").publish(**rules)
    call_command("import_balances", "new", tmp_path / name, stdout=io.StringIO())

    def states(of, at):
        codes = Member.objects.filter(book=of.book).values_list("code", flat=True)
        return {code: {**of.member(at, code), "spend": 0, "next_tier": 0} for code in codes}

    for at in (None, day(7), day(8), day(31), day(100), day(200), day(400)):
        assert states(new, at) == states(shop, at)
    assert (new.liability()["closing"], list(verify_ledger())) == (shop.liability()["closing"], [])


def test_the_admin_exports_a_row_for_each_member_and_last_day(shop, staff):
    shop.publish(expiry_months=600).order("2020-01-01", 60_000), shop.order("2020-02-01", 1_000)
    reply = staff("auditor").get(reverse("loyalty-balances-export", args=[shop.book.pk]), {"format": "csv"})
    assert list(csv.reader(reply.getvalue().decode().splitlines()))[1:] == [
        ["ann", "600", "2070-01-01", "base", "", ""],
        ["ann", "12", "2070-02-01", "base", "", ""],
    ]


@pytest.mark.parametrize(
    ("period", "orders", "last_day"),
    [
        ("rolling", {"2023-05-01": 10_000, "2023-06-10": 40_000, "2024-02-01": 20_000}, "2024-06-09"),
        ("rolling", {"2024-02-29": 50_000}, "2025-02-28"),
        ("calendar_year", {"2023-01-01": 50_000, "2024-01-01": 49_999}, "2024-12-31"),
        ("calendar_year", {"2024-01-01": 50_000}, "2025-12-31"),
        ("lifetime", {"2020-01-01": 50_000}, "None"),
    ],
)
def test_an_earned_tier_is_exported_with_the_day_on_which_it_would_end(shop, period, orders, last_day):
    shop.publish(tier_period=period)
    for at, amount in orders.items():
        shop.order(at, amount)
    [row] = balances_sheet(Timeline.of(shop.book), datetime(2024, 3, 1, 12, tzinfo=UTC)).rows
    assert (row[3], str(row[5])) == ("silver", last_day)


def test_an_imported_tier_is_a_floor_that_spend_can_better(shop, run):
    shop.publish()
    printed = run("import_balances", "shop", text="member,points,tier\nann,5,Silver\nbob,5,base\n")[1]
    assert "silver is given to 1 member with no end" in printed
    assert shop.member()["next_tier"] == {"tier": "gold", "missing": 100_000}
    assert [shop.order(None, 100_000, member)["member"]["tier"] for member in ("ann", "bob")] == ["gold", "gold"]
    with pytest.raises(CommandError, match=r"(?s)row 2.*no tier 'tin'.*row 4.*another tier"):
        run("import_balances", "shop", text="member,points,tier,last_day\nc,5,tin,\nd,5,gold,\nd,5,base,never\n")


@pytest.mark.parametrize(("first", "again"), [(["--at=2020-01-01"], []), ([], ["--at=2020-01-01"])])
def test_balances_run_again_with_or_without_their_date_are_passed_over(shop, run, first, again):
    shop.publish()
    run("import_balances", "shop", text="member,points\nann,600\n", options=first)
    assert "Passed over 1 balance" in run("import_balances", "shop", text="member,points\nann,600\n", options=again)[1]
    with pytest.raises(CommandError, match=r"600 points.*by the difference, \+50"):
        run("import_balances", "shop", text="member,points\nann,650\n", options=again)
    assert shop.member()["available"] == 600


def test_past_refunds_are_posted_after_their_orders_and_only_once(shop, run):
    shop.publish(promos=PROMOS)
    status, printed, rows = run("post_orders", "shop", text=HISTORY, options=["--earn"])
    assert (status, [row["total"] for row in rows]) == (0, ["-40", "280", "", "600", "125", "-100", "-125"])
    assert "Posted 3 orders and 3 refunds: 740 points in all." in printed
    assert "Passed over 3 refunds posted before." in run("post_orders", "shop", text=HISTORY, options=["--earn"])[1]
    assert shop.liability()["closing"] == 740


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,r,2020-02-01,,,,5,,", "has 2 lines. Say which"),
        ("1,r,2020-02-01,bob,1,,5,,", "belongs to 'ann'"),
        ("1,r,2020-02-01,,1,,91,,", "has 90.00 left"),
        ("9,r,2020-02-01,,,,,,", "no order '9'"),
        ("9,,2020-02-01,ann,,toys,-5,,", "is negative"),
        ("9,no,2020-02-01,ann,,toys,5,,", "not a refund's id"),
    ],
)
def test_a_refund_that_is_unclear_gets_its_reason(shop, run, row, words):
    shop.publish()
    status, _, rows = run("post_orders", "shop", text=f"{HISTORY}{row}\n", options=["--earn"])
    assert (status, words in rows[-1]["error"], Entry.objects.count()) == (1, True, 6)


def test_a_dry_run_gives_the_real_outcome_lists_who_differs_and_posts_nothing(shop, run, tmp_path):
    shop.publish(promos=PROMOS).adjust(None, 7, "cy")
    (old := tmp_path / "old.csv").write_text("member,points\nann,240\nbob,510\ncy,7\ndee,3\n")
    changes = Change.objects.count()
    status, printed, rows = run("post_orders", "shop", text=HISTORY, options=["--dry-run", "--compare", old])
    assert printed.splitlines()[:3] == [
        "bob: 500 here, 510 in the old system (-10)",
        "dee: 0 here, 3 in the old system (-3)",
        "The balance would differ for 2 of 4 members.",
    ]
    assert (status, rows[0]["status"], rows[0]["calculation"]) == (0, "would be posted", "")
    assert [model.objects.count() for model in (Entry, Member, Calculation, Change)] == [1, 1, 0, changes]
    real = run("post_orders", "shop", text=HISTORY, options=["--earn"])[2]
    assert [row["total"] for row in rows] == [row["total"] for row in real]
    with pytest.raises(CommandError, match="goes with --dry-run"):
        run("post_orders", "shop", text=HISTORY, options=["--earn", "--compare", old])


def test_an_export_reads_many_members_at_once_and_each_at_their_own_present(shop, django_assert_max_num_queries):
    shop.publish(pending_days=1)
    now = timezone.now()
    for number in range(30):
        shop.adjust(None, 5, f"m{number:02}")
    shop.order(now.isoformat(), 1_000, "m07")
    shop.adjust((now + timedelta(hours=23, minutes=59)).isoformat(), 1, "m07")
    shop.send("assignment", assignment="a", member="m09", tier="staff", last_day="2999-01-01")
    timeline = Timeline.of(shop.book)
    with django_assert_max_num_queries(15):
        rows = list(balances_sheet(timeline, timezone.now()).rows)
    assert [row[0] for row in rows] == sorted(row[0] for row in rows)
    assert sum(row[1] for row in rows if row[0] == "m07") == 16
    assert [row[3::2] for row in rows if row[0] == "m09"] == [["staff", date(2999, 1, 1)]]
