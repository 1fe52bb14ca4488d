"""One balance everywhere, whatever was dated ahead, and by whatever clock."""

import io
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from loyalty.ledger.verify import verify_ledger
from loyalty.models import Entry, Member, Redating
from tests.loyalty.shop import Shop
from tests.support import Api

YEAR = timedelta(days=365)


@contextmanager
def clock_off_by(error):
    with patch("django.utils.timezone.now", return_value=timezone.now() + error):
        yield


def repair_clock(shop):
    call_command("repair_clock", shop.book.code, stdout=(said := io.StringIO()))
    return said.getvalue().strip()


def balances(shop, staff):
    client, member = staff("auditor"), Member.objects.get(code="ann")
    listing = client.get(reverse("loyalty-members", args=[shop.book.pk])).context["cl"].model_admin
    page = client.get(reverse("loyalty-member", args=[member.pk])).context
    return {
        shop.member()["available"],
        shop.get("members/")["results"][0]["available"],
        shop.statement()["closing"],
        shop.liability()["closing"],
        client.get(reverse("loyalty-liability", args=[shop.book.pk])).context["whole"]["closing"],
        int(listing.available(member)),
        page["state"].available,
        page["statement"].closing,
    }


def test_an_entry_dated_tomorrow_leaves_one_balance(shop, staff):
    shop.publish().adjust(None, 990)
    shop.order((timezone.now() + timedelta(hours=23, minutes=59)).isoformat(), 1_000)
    assert shop.redeem(None, 1_000)["status"] == 201
    assert balances(shop, staff) == {0}
    assert shop.member(timezone.now().isoformat())["available"] == 990


def test_the_liability_is_the_sum_of_the_members_when_one_has_passed_tonights_expiry(shop):
    shop.publish(expiry_months=12)
    with clock_off_by(timezone.now().replace(2021, 6, 1, 12) - timezone.now()):
        for member in ("ann", "bob"):
            shop.adjust("2020-06-01", 100, member)
        shop.order("2021-06-02", 1_000)
        assert [member["available"] for member in shop.get("members/")["results"]] == [10, 100]
        assert [member["member"] for member in shop.get("members/", expiring_by="2021-06-01")["results"]] == ["bob"]
        assert shop.liability()["closing"] == 110


@pytest.mark.parametrize("first", ["order", "command"])
def test_a_clock_that_was_a_year_ahead_draws_no_later_entry_after_it(shop, staff, first):
    shop.publish(expiry_months=6).order(None, 10_000)
    with clock_off_by(YEAR):
        ahead = shop.order(None, 60_000, order="ahead")
        assert shop.redeem(None, 50, redemption="x")["member"]["available"] == 550
    entries = Entry.objects.count()
    assert (shop.member()["code"], shop.liability()["code"]) == ("wrong_clock", "wrong_clock")
    assert Entry.objects.count() == entries
    if first == "command":
        assert [repair_clock(shop) for _ in range(2)] == ["Corrected 1 account.", "Corrected 0 accounts."]
        assert shop.member()["available"] == shop.liability()["closing"] == 650
    later, today = shop.order(None, 1_000), str(timezone.now().date())
    assert (later["posted_at"][:10], later["points"], later["member"]["available"]) == (today, 12, 662)
    assert shop.cancel(None, "x")["posted_at"][:10] == today
    refund = shop.refund(None, "ahead", 20_000)
    assert (refund["posted_at"][:10], refund["member"]["spend"]) == (today, 51_000)
    assert balances(shop, staff) == {512}
    assert shop.order(None, 60_000, order="ahead") == ahead | {"status": 200}
    assert {entry["posted_at"][:10] for entry in shop.get("entries/")["results"]} == {today}
    for days in (0, 200, 366, 900):
        day = str(timezone.now().date() + timedelta(days))
        assert (
            shop.liability(None, day)["closing"]
            == shop.member(day)["available"]
            == shop.statement(None, day)["closing"]
        )
    assert list(verify_ledger()) == []


def test_points_and_debts_are_restated_for_the_true_day(shop):
    shop.publish(expiry_months=6, pending_days=10).order(None, 10_000, order="o")
    shop.adjust(None, -30)
    with clock_off_by(YEAR):
        assert shop.refund(None, "o", 5_000)["points"] == 0  # As if they had expired.
        shop.order(None, 2_000)
    repair_clock(shop)
    state = shop.member()
    assert (state["available"], state["pending"]) == (-30, 70)
    assert (shop.liability()["closing"], shop.liability()["debt"]) == (40, 30)
    assert shop.member(str(timezone.now().date() + timedelta(10)))["available"] == 40
    assert list(verify_ledger()) == []


@pytest.mark.parametrize("behind", [YEAR, 50 * YEAR])
def test_a_clock_that_is_behind_redates_nothing(shop, behind):
    shop.publish(effective="1950-01-01")
    for days in (400, 300, 100, 0):
        shop.adjust((timezone.now() - timedelta(days)).isoformat(), 1)
    with clock_off_by(-behind):
        assert shop.adjust(None, 1)["member"]["available"] == 5
    assert not Redating.objects.exists()


@pytest.mark.parametrize("ending", ["statement", "rewards"])
def test_an_id_that_ends_like_a_page_is_read_as_itself(shop, ending):
    shop.publish().adjust(None, 1, "amara")
    shop.adjust(None, 7, code := f"amara/{ending}")
    assert shop.member(member=code)["member"] == shop.member("2999-01-01", code)["member"] == code
    assert shop.statement(member=code)["closing"] == 7
    assert shop.get("members/-/statement/", id="amara")["closing"] == 1
    assert shop.get("members/-/rewards/", id="amara")["results"] == []
    assert shop.get("members/-/", id=code)["available"] == 7


def test_a_ledger_key_sees_nothing_of_a_scheduled_version(shop):
    shop.publish().adjust(None, 100)
    shop.publish(
        tiers="tier,percent,qualifying_spend\nsecret,100,0\nhush,200,5\n", point_value=9, effective="2900-01-01"
    )
    till = Shop(Api(["ledger"]))
    state = till.member("2901-01-01")
    assert (state["tier"], state["next_tier"]["tier"], till.liability(None, "2901-01-01")["value"]) == (
        "base",
        "silver",
        100,
    )
    assert "secret" not in till.assign(None, "tin")["detail"]
    assert shop.member("2901-01-01")["tier"] == "secret"


def test_try_it_tells_a_viewer_nothing_of_a_member(shop, staff):
    shop.publish().order(None, 200_000)
    query = {"lines": 1, "at": str(timezone.now().date()), "member": "ann", "0-category": "toys", "0-amount": "10"}
    page = reverse("try", args=[shop.book.versions.get().pk])
    assert "Tier gold" in staff("auditor").get(page, query).content.decode()
    seen = staff("viewer").get(page, query).content.decode()
    assert ("Tier gold" in seen, 'name="member"' in seen) == (False, False)
