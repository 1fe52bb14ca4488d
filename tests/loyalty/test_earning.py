from decimal import Decimal
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loyalty.calculator.discounts import spread
from loyalty.calculator.rates import category_key
from loyalty.widgets import CategoryWidget, MemberWidget, MultiplierWidget
from rating.imports.examples import Examples, example_sources
from rating.kinds import KINDS
from rating.sheets.widgets import Notation
from tests.loyalty.shop import TIERS, Shop, lines, settings_csv
from tests.support import Api

LOYALTY = KINDS["loyalty"]
PROMOS = "name,category,multiplier,first_day,last_day,tiers\n"


@pytest.fixture
def demo(api):
    api.publish("loyalty", "demo", {s.name[:-4]: (s.name, s.file.read()) for s in example_sources(LOYALTY)})
    return Shop(api, "demo")


def explained(result):
    return [(line["label"], line["amount"], line["source"]) for line in result["lines"]]


def test_the_manuals_example_earns_505_points(demo):
    basket = lines(electronics=15_099, grocery=851) + lines(**{"Gift Card": 2_500})
    result = demo.quote(tier="gold", at="2026-06-01", lines=basket, discount=1_000, tax=1_200)
    assert (result["eligible"], result["base_points"], result["tier_points"]) == (14_950, 149, 223)
    assert (result["bonus_points"], result["total"]) == (282, 505)
    assert explained(result) == [
        ("149.50 eligible, at a point for each 1.00", 149, "settings:spend_per_point"),
        ("Tier gold earns 150% of the base points", 74, "tiers:gold"),
        ("Tech triple: 3x on 141.52 of electronics", 282, "promos:tech triple/electronics"),
        ("25.00 of Gift Card earns nothing", 0, "settings:excluded_categories"),
    ]


def test_the_example_book_rates_its_example_requests_for_years(demo):
    replies = [
        demo.api.post(
            "loyalty/quotes/", {"book": "demo", "at": "2040-05-05", **LOYALTY.part(Examples).request(Random(n), 0)}
        )
        for n in range(60)
    ]
    assert [reply.status_code for reply in replies[:2]] == [201, 201]
    assert {reply.json().get("code") for reply in replies} == {None, "unknown_tier"}


def test_the_cap_and_the_minimum_are_explained(shop):
    shop.publish(promos=PROMOS + "Triple,toys,3,,,\n", bonus_cap=100)
    capped = explained(shop.quote(tier="base", lines=lines(10_000)))
    assert capped[-1] == ("The bonus is capped at 100 points", -100, "settings:bonus_cap")
    too_small = explained(shop.quote(tier="base", lines=lines(499)))
    assert too_small == [("4.99 eligible is below the minimum of 5.00", 0, "settings:minimum_spend")]


def test_optional_settings_can_be_switched_off(shop):
    off = dict.fromkeys(["bonus_cap", "minimum_spend", "excluded_categories", "pending_days"], "none")
    shop.publish(promos=PROMOS + "Triple,toys,3,,,\n", **off)
    assert shop.quote(tier="base", lines=lines(1_000_000))["bonus_points"] == 20_000
    assert shop.quote(tier="base", lines=lines(giftcard=100))["total"] == 1


def test_a_cap_of_zero_gives_no_bonus(shop):
    shop.publish(promos=PROMOS + "Triple,toys,3,,,\n", bonus_cap=0)
    assert shop.quote(tier="base", lines=lines(1_000))["total"] == 10


def test_spellings_of_a_category_are_added_up_before_rounding(shop):
    shop.publish(promos=PROMOS + "Double,Home-Garden,2,,,\n")
    assert shop.quote(tier="base", lines=lines(**{"home garden": 350, " HOME_GARDEN": 350}))["bonus_points"] == 7


def test_a_promo_on_everything_competes_with_a_categorys_own(shop):
    shop.publish(promos=PROMOS + "All,*,2,,,\nToys,toys,1.5,,,\nBooks,books,4,,,\nGold,*,3,,, GOLD; silver\n")
    assert shop.quote(tier="base", lines=lines(1_000, books=1_000))["bonus_points"] == 10 + 30
    assert shop.quote(tier="Gold", lines=lines(1_000, books=1_000))["bonus_points"] == 20 + 30


def test_fractions_are_exact_where_floats_are_not(shop):
    shop.publish(tiers="tier,percent\nbase,115\n", promos=PROMOS + "Bit,toys,1.15,,,\n")
    result = shop.quote(tier="base", lines=lines(10_000))
    assert (result["tier_points"], result["bonus_points"]) == (115, 15)


def test_a_currency_without_decimals_counts_whole_yen(shop):
    shop.publish(currency="JPY", spend_per_point=100, point_value="0.5")
    assert shop.order("2020-01-01", 1_550)["points"] == 15
    assert shop.liability()["value"] == 8


def test_a_discount_beyond_the_earning_lines_leaves_nothing(shop):
    assert shop.publish().quote(tier="base", lines=lines(900, giftcard=5_000), discount=2_000)["eligible"] == 0


def test_a_tie_in_the_discount_goes_to_the_earlier_line():
    assert spread(2, [100, 0, 100, 100]) == [1, 0, 1, 0]
    assert spread(2, [10, 30, 60]) == [0, 1, 1]


@given(st.integers(0, 10**13), st.lists(st.integers(0, 10**13) | st.integers(0, 9), max_size=8))
def test_a_discount_is_spread_whole_and_within_a_unit_of_its_share(amount, weights):
    shares, given = spread(amount, weights), min(amount, sum(weights))
    assert sum(shares) == given
    for share, weight in zip(shares, weights, strict=True):
        assert 0 <= share <= weight
        assert abs(share * sum(weights) - given * weight) < max(sum(weights), 1)


def test_a_quote_uses_the_members_tier_and_replays_with_it_after_a_refund(shop):
    shop.publish().order("2020-01-01", 60_000, order="o")
    quote = shop.api.quote("loyalty", book="shop", member="ann", at="2020-02-01", lines=lines(10_000))
    assert (quote["result"]["tier"], quote["result"]["total"]) == ("silver", 125)
    assert shop.quote(member="ann", tier="gold", at="2020-02-01", lines=lines(10_000))["total"] == 150
    assert shop.member("2020-03-01")["available"] == 600
    shop.refund("2020-01-02", "o")
    assert shop.api.post(f"calculations/{quote['id']}/replay/").json()["matches"]


def test_a_key_that_only_quotes_learns_a_members_tier_and_not_the_spend(shop):
    shop.publish().order(None, 61_234)
    front = Api(["quote"])
    quote = front.quote("loyalty", book="shop", member="ann", lines=lines(900))
    facts = front.get(f"calculations/{quote['id']}/").json()["facts"]
    assert (facts.pop("member_tier"), facts.keys()) == ("silver", {"at", "day"})


def test_a_quote_for_a_newcomer_shows_what_the_first_order_will_earn(shop):
    assert shop.publish().quote(member="new", lines=lines(1_000))["tier"] == "base"
    assert shop.member(member="new")["code"] == "not_found"


@pytest.mark.parametrize(
    ("fields", "status", "field"),
    [
        ({"tier": None}, 400, "tier"),
        ({"discount": -1}, 400, "discount"),
        ({"tax": 10**13 + 1}, 400, "tax"),
        ({"member": "a\0"}, 400, "member"),
        ({"lines": [{"category": "a", "amount": 1, "qty": 2}]}, 400, "lines[0].qty"),
        ({"lines": [{"category": "", "amount": 1}]}, 400, "lines[0].category"),
        ({"lines": lines(*[1] * 10_001)}, 413, "lines"),
    ],
)
def test_a_bad_quote_names_its_field(shop, fields, status, field):
    reply = shop.publish().api.post("loyalty/quotes/", {"book": "shop", "tier": "base", "lines": lines(1), **fields})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (status, field)


def test_a_shop_fronts_key_cannot_quote_another_week(shop):
    shop.publish()
    request = {"book": "shop", "tier": "base", "lines": lines(900), "at": "2020-01-01"}
    assert Api(["quote"]).post("loyalty/quotes/", request).status_code == 403


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({"promos": PROMOS + "A,toys,2,,,gld\n"}, "invalid_book", "no tier 'gld'. Did you mean 'gold'?"),
        ({"promos": PROMOS + "A,toys,0.5,,,\n"}, "invalid_book", "less than 1"),
        ({"promos": PROMOS + "A,toys,2,2027-02-01,2027-01-01,\n"}, "invalid_book", "before the first day"),
        ({"promos": PROMOS + "A,--,2,,,\n"}, "invalid_book", "names no category"),
        ({"promos": PROMOS + "A,home garden,2,,,\na,Home-Garden,3,,,\n"}, "invalid_book", "Row 2"),
        ({"settings": settings_csv(spend_per_point=0)}, "invalid_book", "must cost something"),
        ({"settings": settings_csv(expiry_months=0)}, "invalid_book", "never expire"),
        ({"settings": settings_csv(point_value="0.0000001")}, "invalid_book", "6 decimals"),
        ({"tiers": "tier,percent\nbase,1\ngold,1.5\n"}, "invalid_book", "two ways"),
        ({"promos": PROMOS + "A,Gift Card,2,,,\n"}, "warnings", "excluded category"),
        ({"tiers": TIERS + "Total,575,1500\n"}, "warnings", "sum of the other rows"),
        ({"tiers": TIERS + "lead,110,9000\n"}, "warnings", "lead takes more spend than gold"),
        ({"settings": settings_csv(pending_days=40, expiry_months=1)}, "warnings", "little or no time"),
    ],
)
def test_a_doubtful_programme_is_refused_with_the_reason(api, files, code, words):
    reply = api.import_book("loyalty", "shop", {"tiers": TIERS, **files}, accept_warnings="false").json()
    assert reply["code"] == code
    assert any(words in error["detail"] for error in reply["errors"]), reply


def test_a_tier_that_a_promo_names_cannot_be_removed(shop):
    shop.publish(promos=PROMOS + "A,toys,2,,,gold\n")
    reply = shop.api.import_book("loyalty", "shop", {"tiers": "tier,percent\nbase,100\n"}, replace="true").json()
    assert (reply["code"], reply["errors"][0]["key"]) == ("invalid_book", "a/toys")


@given(st.decimals(1, 999, places=4), st.sampled_from(["{}", "{}x", "X{}", " {} ×"]))
def test_a_multiplier_reads_with_or_without_its_x(number, form):
    assert MultiplierWidget().parse(form.format(number), Notation()) == Decimal(number)


@settings(max_examples=200)
@given(st.sampled_from([CategoryWidget(), MultiplierWidget(), MemberWidget()]), st.text(max_size=8) | st.floats(-9, 9))
def test_any_cell_is_refused_or_reads_back_the_same(widget, cell):
    try:
        value = widget.parse(cell, Notation())
    except ValueError:
        return
    assert widget.parse(widget.text(value, Notation()), Notation()) == value


@given(st.lists(st.text("abcé", min_size=1), min_size=1, max_size=3), st.sampled_from([" ", "-", "_", " - ", "\xa0"]))
def test_a_category_matches_whatever_joins_its_words(words, joint):
    assert category_key(joint.join(words).upper()) == "".join(words)
