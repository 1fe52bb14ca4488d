"""Promos with caps, activity, rewards, cancellations, assignments and lists, beyond the cases and the model."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from loyalty.ledger.verify import verify_ledger
from loyalty.models import Entry, PromoUse, Term
from rating.history.models import Calculation
from rating.history.stored import stored_request
from rating.pricing.pricer import When
from rating.runs.reports.impact import Comparison
from tests.loyalty.shop import TIERS, Shop, lines, settings_csv
from tests.support import Api

PROMOS = "name,category,multiplier,member_cap\n"
REWARDS = (
    "reward,name,points,value,tiers,first_day\n7,A mug,30,4.00,,\npin,,10,,,\nlounge,,20,,gold,\nsoon,,1,,,2900-01-01\n"
)


def used():
    return {use.promo: use.points for use in PromoUse.objects.exclude(points=0)}


def test_a_cap_is_shared_by_a_promos_rows_in_the_order_of_their_categories(shop):
    shop.publish(promos=PROMOS + "Big,toys,3,250\nbig,books,3,\nSmall,*,1.5,\n")
    result = shop.order(None, 0, lines=lines(10_000, books=10_000))["calculation"]["result"]
    assert [(line["code"], line["amount"], line["source"]) for line in result["lines"][2:]] == [
        ("promo", 200, "promos:big/toys"),
        ("member_cap", -150, "promos:big/toys"),
        ("promo", 200, "promos:big/books"),
    ]
    assert shop.order(None, 10_000, tier="base")["points"] == 150  # Small now gives more.
    assert (used(), shop.quote(tier="base", lines=lines(10_000))["total"]) == ({"big": 250, "small": 50}, 300)


def test_only_what_the_orders_cap_keeps_counts_as_used(shop):
    shop.publish(promos=PROMOS + "A,*,2,500\nB,*,3,500\n", stacking="add", bonus_cap=150).order(None, 10_000, order="o")
    assert used() == {"a": 100, "b": 50}
    assert (shop.refund(None, "o", 6_000)["points"], used()) == (-90, {"a": 40, "b": 80})
    assert (shop.refund(None, "o")["points"], used()) == (-160, {})


def test_a_refund_never_adds_points(shop):
    shop.publish(promos=PROMOS + "P,*,2,100\nQ,a,3,50\n").order(None, 0, order="o", lines=lines(a=10_000, b=10_000))
    assert [shop.refund(None, "o", 5_000)["points"], shop.refund(None, "o")["points"]] == [0, -300]
    assert list(verify_ledger()) == []


def test_a_cap_that_comes_later_counts_what_was_given_before(shop):
    shop.publish(promos=PROMOS + "P,*,2,\n").order(None, 10_000)
    assert shop.publish(promos=PROMOS + "P,*,2,130\n").order(None, 10_000)["points"] == 130


def test_what_was_left_of_a_cap_replays_and_is_hidden_from_a_key_that_only_quotes(shop):
    shop.publish(promos=PROMOS + "P,*,2,130\n").order(None, 10_000)
    for scopes, facts in ((["quote"], None), (["quote", "ledger"], {"p": 30})):
        key = Api(scopes)
        quote = key.quote("loyalty", book="shop", member="ann", lines=lines(1_000))["id"]
        stored = key.get(f"calculations/{quote}/").json(), key.get("calculations/").json()["results"][0]
        assert [one["facts"].get("caps_left") for one in stored] == [facts, facts]
    shop.order(None, 10_000)
    assert key.post(f"calculations/{quote}/replay/").json()["matches"]


def test_impact_rates_an_order_as_its_member_stood_before_it(shop):
    shop.publish(promos=PROMOS + "P,*,2,700\n")
    earned = [shop.order(at, 60_000)["points"] for at in ("2020-01-01", "2020-01-02T10:00", "2020-01-03")]
    version = shop.book.versions.get()
    comparison = Comparison(version, version, When.AS_MADE, timezone.now())
    again = [comparison.with_lines(*stored_request(stored))[2].total for stored in Calculation.objects.order_by("id")]
    assert again == earned == [1_200, 850, 900]


def test_impact_counts_the_earlier_entries_of_an_orders_own_date(shop):
    shop.publish(promos=PROMOS + "P,*,2,700\n", tier_period="calendar_year")
    earned = [shop.order("2020-01-01", 60_000, order=order)["points"] for order in "ab"]
    shop.refund("2020-01-01", "a")
    earned.append(shop.order("2020-01-01", 60_000)["points"])
    version = shop.book.versions.get()
    comparison = Comparison(version, version, When.AS_MADE, timezone.now())
    again = [comparison.with_lines(*stored_request(stored))[2].total for stored in Calculation.objects.order_by("id")]
    assert again == earned == [1_200, 850, 1_350]


def test_activity_takes_the_same_queries_and_writes_after_many_orders(shop):
    def work(day):
        with CaptureQueriesContext(connection) as captured:
            shop.order(day, 5_000), shop.redeem(day, 5)
        return len(captured)

    shop.publish(promos=PROMOS + "P,*,2,99999\n", expiry_months=12, expiry_from="activity")
    counts = [work(f"2020-01-{day:02}") for day in range(1, 31)]
    assert (len(set(counts[2:])), Term.objects.count()) == (1, 1)
    assert shop.member("2020-02-01")["next_expiry"]["date"] == "2021-01-30"


def test_activity_changes_no_earlier_day_and_only_orders_and_redemptions_are_activity(shop):
    shop.publish(expiry_months=2, expiry_from="activity").order("2020-01-01", 10_000, order="o")
    shop.redeem("2020-01-02", 10, redemption="x")
    shop.refund("2020-02-01", "o", 1_000), shop.cancel("2020-02-02", "x"), shop.adjust("2020-02-03", -1)
    before = shop.member("2020-02-10"), shop.statement(None, "2020-02-10"), shop.liability(None, "2020-02-10")
    assert before[0]["next_expiry"] == {"date": "2020-03-02", "points": 89}
    assert shop.order("2020-03-02", 1)["member"]["next_expiry"] == {"date": "2020-05-02", "points": 89}
    assert before == (shop.member("2020-02-10"), shop.statement(None, "2020-02-10"), shop.liability(None, "2020-02-10"))


def test_rewards_are_listed_redeemed_returned_and_reported(shop):
    shop.publish(rewards=REWARDS, point_value="0.015").adjust(None, 105)
    mugs = shop.send("redemption", member="ann", redemption="x", reward=7, quantity=3, order=55)
    assert (mugs["points"], mugs["value"], shop.redeem(None, 3)["value"]) == (-90, 1_200, 4)
    assert [
        (r["reward"], r["name"], r["value"], r["affordable"]) for r in shop.get("members/ann/rewards/")["results"]
    ] == [
        ("pin", "pin", 15, True),
        ("7", "A mug", 400, False),
    ]
    shop.cancel(None, "x", points=30)
    assert shop.liability()["rewards"] == [{"reward": "7", "quantity": 2, "points": 60, "value": 800}]
    assert shop.statement()["entries"][1]["note"] == "3 x A mug on order 55"
    assert shop.cancel(None, "x")["points"] == 60
    assert [shop.cancel(None, "x")["code"], shop.cancel(None, "x", points=1)["code"]] == ["duplicate", "over_refund"]
    assert shop.liability()["rewards"] == [{"reward": "7", "quantity": 0, "points": 0, "value": 0}]


def test_an_undone_adjustment_returns_points_with_their_last_days_even_through_a_debt(shop):
    shop.publish(expiry_months=6).order("2020-01-01", 10_000)
    shop.adjust("2020-02-01", -150, adjustment="a")
    shop.order("2020-03-01", 8_000)
    assert shop.send("cancellation", "2020-04-01", adjustment="a")["points"] == 150
    assert [shop.member(day)["available"] for day in ("2020-07-01", "2020-07-02", "2020-09-02")] == [180, 80, 0]
    report = shop.liability(None, "2020-04-01")
    assert (report["adjusted"], report["redeemed"]) == (0, 0)
    assert shop.send("cancellation", adjustment="a")["code"] == "duplicate"


def test_an_assignment_makes_its_member_counts_once_and_ends(shop):
    first = shop.publish().assign("2020-01-01", "GOLD", assignment=1, last_day="2020-01-31")
    assert (first["status"], first["member"]["tier"], first["member"]["next_tier"]) == (201, "gold", None)
    assert shop.order("2020-01-31", 1_000)["points"] == 15
    assert shop.assign("2020-01-01", "GOLD", assignment="1", last_day="2020-01-31") == first | {"status": 200}
    assert shop.assign("2020-01-01", "staff", assignment=1)["code"] == "duplicate"
    assert shop.member("2020-02-01")["tier"] == "base"
    shop.assign(None, "staff", "bob")
    assert shop.member(member="bob")["tier"] == "staff"
    cleared = shop.api.post("loyalty/assignments/", {"book": "shop", "assignment": 2, "member": "bob", "tier": None})
    assert (cleared.json()["member"]["tier"], list(verify_ledger())) == ("base", [])


def test_bad_new_calls_name_their_field_and_change_nothing(shop):
    shop.publish(rewards=REWARDS)
    refused = [
        ("lines[1].discount", shop.order(None, 0, lines=[*lines(5), {"category": "a", "amount": 5, "discount": 6}])),
        ("member", shop.order(None, 5, 10**200)),
        ("member", shop.order(None, 5, True)),
        ("order", shop.order(None, 5, order=1.5)),
        ("points", shop.redeem(None, 5, reward="pin")),
        ("points", shop.redeem(None, None)),
        ("quantity", shop.redeem(None, 5, quantity=2)),
        ("redemption", shop.cancel(None, "x", adjustment="a")),
        ("points", shop.send("cancellation", adjustment="a", points=1)),
        ("last_day", shop.assign(None, "gold", last_day="2020-01-01")),
        ("cursor", shop.get("members/", cursor=99)),
    ]
    assert [(reply["errors"][0]["field"], reply["status"]) for _, reply in refused] == [(f, 400) for f, _ in refused]
    assert (shop.assign(None, "tin")["code"], shop.get("members/")["results"]) == ("unknown_tier", [])


def follow(shop, path, **query):
    page = shop.get(path, page_size=2, **query)
    results = page["results"]
    while page["next"]:
        page = shop.api.client.get(page["next"]).json()
        results += page["results"]
    return results, page


def test_members_and_entries_are_paged_and_the_feed_goes_on_from_its_cursor(shop):
    shop.publish(), Shop(shop.api, "other").publish().adjust(None, 1)
    for member in "edcba":
        shop.order(None, 1_000, member, order=member)
    assert follow(shop, "members/")[0] == [shop.member(member=member) for member in "abcde"]
    entries, last = follow(shop, "entries/")
    assert [entry["id"] for entry in entries] == list("edcba")
    assert shop.get("entries/", cursor=last["cursor"]) == {"results": [], "next": None, "cursor": last["cursor"]}
    shop.refund(None, "c")
    [refund] = shop.get("entries/", cursor=last["cursor"])["results"]
    assert (refund["kind"], refund["member"], refund["order"], refund["points"]) == ("refund", "c", "c", -10)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"promos": PROMOS + "P,a,2,5\np,b,2,6\n"}, "share one cap"),
        ({"rewards": "reward,points,tiers\nmug,5,glod\n"}, "Did you mean 'gold'"),
        ({"rewards": "reward,points\nmug,0\n"}, "must cost something"),
        ({"rewards": "reward,points,first_day,last_day\nmug,5,2020-02-01,2020-01-01\n"}, "before the first day"),
        ({"settings": settings_csv(redeem="rewards")}, "nothing can be redeemed"),
        ({"settings": settings_csv(expiry_from="activity")}, "never expire"),
    ],
)
def test_rules_that_cannot_work_are_pointed_out(api, files, words):
    reply = api.import_book("loyalty", "shop", {"tiers": TIERS, **files}, accept_warnings="false")
    assert (reply.status_code, words in reply.content.decode()) == (422, True)


def test_verify_finds_an_altered_use_of_a_promo_or_term(shop):
    shop.publish(promos=PROMOS + "P,*,2,\n", expiry_months=6, expiry_from="activity")
    shop.order("2020-01-01", 1_000), shop.order("2020-01-02", 1_000)
    PromoUse.objects.update(points=1)
    assert "use of promos" in next(verify_ledger())
    Term.objects.update(expires="2030-01-01")
    assert ("due to mature and expire" in next(verify_ledger()), Entry.objects.count()) == (True, 2)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by its statistics.")
def test_a_redemption_does_not_read_the_lots_that_are_spent(shop):
    shop.publish().adjust(None, 5)
    with CaptureQueriesContext(connection) as captured:
        shop.redeem(None, 1)
    [search] = [query["sql"] for query in captured if "FROM loyalty_lot" in query["sql"]]
    [(*_, plan)] = connection.cursor().execute(f"EXPLAIN QUERY PLAN {search}").fetchall()
    assert "lot_to_spend" in plan
