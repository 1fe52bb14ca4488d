from datetime import date, timedelta

import pytest
from django.db import DatabaseError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from loyalty.ledger.assignments import assign_tier
from loyalty.ledger.periods import close_period
from loyalty.ledger.verify import verify_ledger
from loyalty.models import Entry, Lot, Member, MemberDay
from rating.books.publication import retire
from rating.core.callers import COMMAND_LINE
from rating.core.problems import InvalidRequest
from rating.db.guards import drop_guards
from rating.history.models import Calculation
from tests.loyalty.shop import Shop, lines
from tests.support import Api


def points(state):
    state = state["member"] if "status" in state else state
    return state["available"], state["pending"]


def close(shop, through):
    close_period(shop.book, date.fromisoformat(through), by=COMMAND_LINE, now=timezone.now())


def test_the_manuals_ledger_example(shop):
    shop.publish(expiry_months=1)
    shop.order("2026-01-31", 10_000, order="o")
    assert shop.redeem("2026-02-10", 30)["member"]["next_expiry"] == {"date": "2026-02-28", "points": 70}
    assert (shop.refund("2026-03-05", "o")["points"], shop.order("2026-03-09", 8_000)["points"]) == (-30, 80)
    assert [(e["posted_at"][:10], e["kind"], e["points"], e["balance"]) for e in shop.statement()["entries"]][:5] == [
        ("2026-01-31", "order", 100, 100),
        ("2026-02-10", "redemption", -30, 70),
        ("2026-03-01", "expiry", -70, 0),
        ("2026-03-05", "refund", -30, -30),
        ("2026-03-09", "order", 80, 50),
    ]


def test_an_order_replies_with_its_stored_calculation_under_the_orders_id(shop):
    calculation = shop.publish().order("2020-01-01", 5_000, order="W1")["calculation"]
    stored = shop.api.get("calculations/", reference="W1").json()["results"][0]
    assert calculation.items() <= stored.items()
    assert shop.api.post(f"calculations/{calculation['id']}/replay/").json()["matches"]
    assert shop.statement()["entries"][0]["calculation"] == calculation["id"]


def test_a_refused_order_is_in_the_history_and_makes_no_member_and_keeps_its_id_free(shop):
    shop.publish(effective="2020-01-01")
    assert shop.order("2020-02-01", 900, order="o", tier="tin")["code"] == "unknown_tier"
    assert shop.order("2019-02-01", 900, order="o")["code"] == "no_version"
    assert (Calculation.objects.filter(total=None).count(), Member.objects.count()) == (2, 0)
    assert shop.order("2020-02-01", 900, order="o")["status"] == 201


def test_an_order_that_cannot_be_entered_leaves_no_calculation(shop, monkeypatch):
    shop.publish()
    monkeypatch.setattr(
        "loyalty.ledger.entries.announce_entry", lambda entry: connection.cursor().execute("SELECT * FROM nowhere")
    )
    assert shop.order("2020-02-01", 900)["status"] >= 500
    assert (Calculation.objects.count(), Member.objects.count(), Lot.objects.count()) == (0, 0, 0)


def test_a_programme_that_is_only_a_draft_takes_no_entries(shop):
    shop.api.import_book("loyalty", "shop", {"tiers": "tier,percent\nbase,100\n"}, publish="false")
    assert [shop.order(None, 900)["code"], shop.adjust(None, 5)["code"]] == ["no_version"] * 2
    assert shop.liability()["closing"] == 0


def test_a_repeat_gets_the_first_reply_whatever_has_happened_since(shop):
    first = shop.publish().order(None, 5_000, order="o")
    shop.publish(spend_per_point=2).redeem(None, 20)
    spelt_out = {"lines": [{"amount": 5_000, "id": "1", "category": "toys"}], "tax": 0, "book": " SHOP"}
    assert shop.order(None, 0, order="o", **spelt_out) == first | {"status": 200}
    assert Calculation.objects.count() == 1


def test_an_id_is_one_books_and_one_calls_but_not_one_members(shop):
    shop.publish().order(None, 5_000, order="1")
    assert shop.order(None, 5_000, "bob", order="1")["code"] == "duplicate"
    assert shop.redeem(None, 5, redemption="1")["status"] == 201
    assert shop.redeem(None, 5, "nobody", redemption="1")["code"] == "duplicate"
    assert Shop(shop.api, "other").publish().order(None, 900, order="1")["member"]["available"] == 9


@pytest.mark.parametrize("member", ["Ann", " ann", "gid://shop/Customer/7", "a?b#c%20", "é\n😀", "x" * 200])
def test_a_members_id_is_exact_and_may_hold_anything(shop, member):
    shop.publish().adjust(None, 1)
    shop.adjust(None, 7, member)
    assert shop.member(member=member)["available"] == shop.statement(member=member)["closing"] == 7


def test_what_is_unknown_is_not_found(shop):
    shop.publish()
    replies = [shop.redeem(None, 1), shop.refund(None, "o"), shop.cancel(None, "x"), shop.statement()]
    assert {reply["code"] for reply in [*replies, shop.member(member="a\0")]} == {"not_found"}
    assert Shop(shop.api, "none").adjust(None, 1)["code"] == "unknown_book"


def test_bad_calls_name_their_field_and_change_nothing(shop):
    shop.publish().order(None, 5_000, order="o")
    refused = {
        "at": shop.order((timezone.now() + timedelta(hours=25)).isoformat(), 900),
        "lines[1].id": shop.order(None, 0, lines=[{"category": "a", "amount": 1, "id": "2"}, *lines(1)]),
        "lines[0].id": shop.refund(None, "o", lines=[{"id": "9"}]),
        "lines": shop.refund(None, "o", lines=[]),
        "member": shop.order(None, 900, None, tier="base"),
        "points": shop.redeem(None, 0),
        "reason": shop.adjust(None, 5, reason=" "),
        "adjustment": shop.adjust(None, 5, adjustment=""),
        "to": shop.liability("2020-02-01", "2020-01-01"),
        "from": shop.statement("0001-01-01"),
    }
    assert {field: (reply["status"], reply["errors"][0]["field"]) for field, reply in refused.items()} == {
        field: (400, field) for field in refused
    }
    assert shop.adjust(None, 0)["status"] == shop.order(None, 0, lines=lines(10**13, 1))["status"] == 400
    assert Entry.objects.count() == 1


def test_the_ledger_scope_alone_posts_in_the_past_and_only_to_its_books(shop):
    shop.publish()
    assert Shop(Api(["ledger"])).order("2020-01-01", 900)["status"] == 201
    for key in (Api(["quote", "history", "rates"]), Api(["ledger"], books=["loyalty/other"])):
        outsider = Shop(key)
        replies = [outsider.adjust(None, 1), outsider.member(), outsider.statement(), outsider.liability()]
        assert {reply["code"] for reply in replies} == {"forbidden"}


def test_the_edges_of_the_calendar_work(shop):
    shop.publish(effective="1900-01-01", time_zone="Pacific/Kiritimati", expiry_months=1_200, pending_days=3_650)
    assert shop.adjust("1900-01-01T00:00+23:59", 10**13)["status"] == 201
    assert shop.member("2999-12-31")["available"] == shop.statement("1900-01-01", "2999-12-31")["closing"] == 0
    assert shop.liability(None, "2999-12-31")["expired"] == 10**13


def test_days_are_the_books_own(shop):
    shop.publish(time_zone="America/Los_Angeles", pending_days=1, expiry_months=1)
    shop.order("2020-03-01T07:59:00Z", 1_000)
    times = ["03-01T07:59:59Z", "03-01T08:00:00Z", "03-30T06:59:59Z", "03-30T07:00:00Z"]
    assert [points(shop.member(f"2020-{at}")) for at in times] == [(0, 10), (10, 0), (10, 0), (0, 0)]


def test_a_bare_date_is_rated_by_the_days_last_version_and_posted_at_its_start(shop):
    shop.publish().publish(spend_per_point=2, effective="2020-05-05T12:00")
    reply = shop.order("2020-05-05", 1_000)
    assert (reply["points"], reply["posted_at"]) == (5, "2020-05-05T00:00:00Z")


def test_spend_counts_for_twelve_months_to_the_day(shop):
    shop.publish().order("2020-03-10T15:00", 50_000)
    times = ["2020-03-10T14:59", "2020-03-10T15:00", "2021-03-09", "2021-03-10T00:00"]
    assert [shop.member(at)["tier"] for at in times] == ["base", "silver", "silver", "base"]


def test_someone_who_reaches_no_tier_has_the_lowest_and_never_one_without_a_threshold(shop):
    shop.publish(tiers="tier,percent,qualifying_spend\nvip,300,\nblue,110,100\nred,120,200\n")
    assert [shop.order("2020-01-01", 10**7)["points"], shop.member("2020-01-01")["tier"]] == [110_000, "red"]


def test_an_assigned_tier_overrides_from_its_day_until_it_is_cleared_or_removed(shop):
    shop.publish().order(None, 60_000)
    member, now = Member.objects.get(), timezone.now()
    assign_tier(member, "STAFF", "Joined us", by=COMMAND_LINE, now=now)
    assert (shop.order(None, 1_000)["points"], shop.member("2020-01-01")["tier"]) == (20, "base")
    assign_tier(member, "", "Left", by=COMMAND_LINE, now=now)
    assert shop.member()["tier"] == "silver"
    assign_tier(member, "staff", "Back", by=COMMAND_LINE, now=now)
    shop.publish(tiers="tier,percent,qualifying_spend\nbase,100,0\nsilver,125,500\n")
    assert shop.order(None, 10_000)["points"] == 125


def test_a_late_order_is_rated_and_expires_by_its_own_date_and_posts_at_the_latest_time(shop):
    shop.publish(expiry_months=6).order("2020-03-01T10:00", 100_000)
    late = shop.order("2020-02-01", 10_000)
    assert (late["points"], late["posted_at"]) == (100, "2020-03-01T10:00:00Z")
    assert late["member"]["next_expiry"] == {"date": "2020-08-01", "points": 100}
    assert shop.member("2020-02-15")["available"] == 0


def test_a_late_order_sees_neither_later_orders_of_its_day_nor_later_refunds(shop):
    shop.publish().order("2020-03-01T10:00", 60_000, order="o")
    shop.refund("2020-04-01", "o")
    assert [shop.order(at, 1_000)["points"] for at in ("2020-03-01", "2020-03-01T11:00")] == [10, 12]


def test_points_that_expire_while_pending_repay_no_debt(shop):
    shop.publish(pending_days=40, expiry_months=1).adjust("2020-01-01", -60)
    shop.order("2020-01-02", 10_000)
    assert [points(shop.member(day)) for day in ("2020-02-02", "2020-02-03")] == [(-60, 100), (-60, 0)]


def test_pending_points_repay_a_debt_as_they_mature_and_only_the_rest_expires(shop):
    shop.publish(pending_days=10, expiry_months=1).adjust("2020-01-01", -60)
    assert shop.order("2020-01-02", 10_000)["member"]["next_expiry"] == {"date": "2020-02-02", "points": 40}
    assert [points(shop.member(day)) for day in ("2020-01-11", "2020-01-12")] == [(-60, 100), (40, 0)]
    assert [shop.liability(None, day)["debt"] for day in ("2020-01-11", "2020-01-12")] == [60, 0]
    assert shop.adjust("2020-01-03", 50)["member"]["next_expiry"]["points"] == 90


def test_points_cancelled_after_their_last_day_expire_at_once(shop):
    shop.publish(expiry_months=1).order("2020-01-01", 10_000, order="o")
    shop.redeem("2020-01-02", 100, redemption="x")
    reply = shop.cancel("2020-03-05", "x")
    assert (reply["points"], points(reply)) == (100, (0, 0))
    march = shop.liability("2020-03-01", "2020-03-31")
    assert (march["redeemed"], march["expired"], march["closing"]) == (-100, 100, 0)
    assert shop.refund("2020-04-01", "o")["points"] == 0


def test_a_refund_takes_its_own_pending_points_and_leaves_the_available_ones(shop):
    shop.publish(pending_days=10).adjust("2020-01-01", 500)
    shop.order("2020-01-02", 10_000, order="o")
    assert points(shop.refund("2020-01-03", "o", 3_000)) == (500, 70)


def test_refunding_a_gift_card_changes_neither_points_nor_tier(shop):
    shop.publish().order("2020-01-01", 0, order="o", lines=lines(giftcard=9_000, toys=51_000), discount=1_000)
    reply = shop.refund("2020-01-02", "o", 9_000)
    assert (reply["points"], reply["member"]["tier"]) == (0, "silver")
    twice = [{"id": "2", "amount": 30_000}] * 2
    assert shop.refund("2020-01-02", "o", lines=twice)["code"] == "over_refund"


def test_a_refund_keeps_the_sales_version_even_if_another_is_backdated_over_it(shop):
    shop.publish().order("2020-01-01", 10_000, order="o")
    assert shop.publish(spend_per_point=10).refund("2020-01-02", "o", 5_000)["points"] == -50


def test_an_order_refunded_in_any_pieces_gives_back_exactly_what_it_earned(shop):
    shop.publish(promos="name,category,multiplier\nA,a,3.5\nAll,*,1.25\n", bonus_cap=150)

    @settings(max_examples=25)
    @given(
        st.lists(st.tuples(st.sampled_from(["a", "b", "tax"]), st.integers(0, 20_000)), min_size=1, max_size=4),
        st.integers(0, 3_000),
        st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9_000)), max_size=6),
    )
    def check(basket, discount, pieces):
        order, basket = f"o{Entry.objects.count()}", [{"category": name, "amount": amount} for name, amount in basket]
        earned = shop.order(None, 0, order=order, tier="silver", lines=basket, discount=discount)["points"]
        replies = [shop.refund(None, order, lines=[{"id": str(line), "amount": amount}]) for line, amount in pieces]
        taken = [reply.get("points", 0) for reply in [*replies, shop.refund(None, order)]]
        assert (sum(taken), points(shop.member())) == (-earned, (0, 0))
        assert max(taken) <= 0

    check()


def test_a_redemption_can_span_many_lots_and_be_given_back(shop):
    shop.publish(expiry_months=12)
    for day in range(1, 21):
        shop.adjust(f"2020-01-{day:02}", 10)
    spent = shop.redeem("2020-02-01", 195, redemption="x")
    assert spent["member"]["next_expiry"] == {"date": "2021-01-20", "points": 5}
    assert shop.cancel("2020-02-02", "x")["member"]["next_expiry"] == {"date": "2021-01-01", "points": 10}


def test_members_of_a_retired_programme_can_still_spend_and_return(shop):
    shop.publish().order("2020-01-01", 10_000, order="o")
    retire(shop.book, COMMAND_LINE, start=timezone.now(), reason="Over")
    assert shop.order(None, 900)["code"] == "no_version"
    assert [shop.redeem(None, 10)["points"], shop.refund(None, "o", 1_000)["points"]] == [-10, -10]


def test_a_closed_month_stays_as_reported(shop):
    shop.publish(expiry_months=1, time_zone="Asia/Tokyo").order("2020-01-05", 10_000, order="o")
    close(shop, "2020-02-29")
    reported = shop.liability("2020-01-01", "2020-01-31"), shop.liability("2020-02-01", "2020-02-29")
    assert shop.order("2020-01-06", 5_000, "bob")["posted_at"] == "2020-02-29T15:00:00Z"
    assert shop.redeem("2020-01-06", 10)["code"] == "insufficient_points"
    shop.refund("2020-01-07", "o")
    shop.publish(point_value="0.02", time_zone="Asia/Tokyo")
    assert (shop.liability("2020-01-01", "2020-01-31"), shop.liability("2020-02-01", "2020-02-29")) == reported
    assert (reported[0]["value"], reported[0]["closed"]) == (100, True)


def test_closing_only_moves_forward_and_never_past_yesterday(shop):
    close(shop.publish(), "2020-02-29")
    for day in ("2020-02-29", "2020-01-01", str(timezone.now().date())):
        with pytest.raises(InvalidRequest):
            close(shop, day)


def test_the_value_rounds_half_up_by_the_point_value_at_the_periods_end(shop):
    shop.publish(point_value="0.002500").publish(point_value="0.003", effective="2020-02-01").adjust("2020-01-01", 102)
    assert [shop.liability(None, day)["value"] for day in ("2020-01-31", "2020-02-01")] == [26, 31]


def test_posting_and_reading_take_as_many_queries_after_many_entries(shop):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            shop.order("2020-01-01", 5_000), shop.redeem("2020-01-01", 5), shop.member()
        return len(captured)

    shop.publish(expiry_months=12).order("2020-01-01", 5_000)
    at_first = queries()
    for _ in range(30):
        shop.order("2020-01-01", 5_000)
    assert queries() == at_first


def test_entries_cannot_be_changed_or_deleted(shop):
    shop.publish().adjust(None, 5)
    for statement in ("UPDATE loyalty_entry SET points = 9", "DELETE FROM loyalty_entry", "DELETE FROM loyalty_member"):
        with pytest.raises(DatabaseError, match="never changes"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)


@pytest.mark.parametrize(
    ("tamper", "words"),
    [
        (lambda: Entry.objects.filter(kind="order").update(points=1), "points of its calculation"),
        (lambda: Entry.objects.filter(kind="redemption").update(points=-1), "sum of what came before"),
        (lambda: Entry.objects.filter(kind="redemption")._raw_delete("default"), "do not add up"),
        (lambda: Lot.objects.update(unspent=999), "do not add up"),
        (lambda: MemberDay.objects.filter(expired__gt=0).update(expired=1), "due to mature and expire"),
        (lambda: MemberDay.objects.update(spend=1), "spend toward tiers"),
    ],
)
def test_verify_finds_what_was_altered_behind_the_triggers(shop, tamper, words):
    shop.publish(expiry_months=6).order("2020-01-01", 10_000)
    shop.redeem("2020-01-02", 10)
    assert list(verify_ledger()) == []
    drop_guards()
    tamper()
    assert words in " ".join(verify_ledger())
