"""The total alone, and its shares, against the lines of the whole result."""

from collections import Counter
from datetime import UTC, date, datetime
from random import Random

from msgspec import convert

from loyalty.calculator.discounts import amounts_paid
from loyalty.calculator.rates import category_key
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from rating.books.cache import loaded_rates
from rating.core.money import MAX_AMOUNT, apportion
from rating.core.problems import Refusal
from rating.kinds import KINDS
from rating.runs.reports.groups import Grouping
from tests.loyalty.rules import TIERS, Rules

LOYALTY = KINDS["loyalty"]
CATEGORIES = "books", "Books", "toys", "garden", "Gift Card", "gift-card"


def any_rules(random):
    return Rules(
        points_per_spend=random.choice((1, 3, 100)),
        rounding=random.choice(("down", "nearest")),
        stacking=random.choice(("highest", "add")),
        bonus_cap=random.choice((50, 1_000, 100_000)),
        cap=random.choice((None, 30, 500)),
    )


def any_order(random):
    amounts = (random.choice((0, random.randrange(700), random.randrange(40_000))) for _ in range(random.randrange(6)))
    lines = [{"category": random.choice(CATEGORIES), "amount": amount} for amount in amounts]
    if random.random() < 0.05:
        lines.append({"category": "toys", "amount": MAX_AMOUNT})
    order = {"book": "shop", "tier": random.choice([*TIERS, "tin"]), "lines": lines}
    order |= {"discount": random.choice((0, 0, 333)), "tags": random.choice(([], ["App"]))}
    caps_left = random.choice(({}, {"app": 0}, {"app": 20}))
    facts = LoyaltyFacts(at=datetime(2026, 5, 5, tzinfo=UTC), day=date(2026, 5, 5), caps_left=caps_left)
    return convert(order, LoyaltyRequest), facts


def shares_by_lines(rates, request, result):
    names, spend, points = {}, Counter(), Counter()
    for line, paid in zip(request.lines, amounts_paid(rates, request), strict=True):
        spend[names.setdefault(category_key(line.category), line.category)] += paid * rates.earns(line.category)
    owners = {f"promos:{promo.key}": name for key, name in names.items() for promo in rates.promos.get(key, ())}
    for line in result.lines:
        if line.source in owners:
            points[owners[line.source]] += line.amount
    points.update(apportion(max(result.total - points.total(), 0), spend))
    return {"tier": {result.tier: 1}, "category": dict(points) or {"No goods": 1}}


def outcome(work, *given):
    try:
        return work(*given)
    except Refusal as refusal:
        return refusal.as_json()


def test_the_total_alone_is_that_of_the_whole_result_and_has_its_refusals(shop):
    random, met = Random(21), Counter()
    for year in range(2001, 2013):
        any_rules(random).publish(shop, date(year, 1, 1))
        rates = loaded_rates(shop.book.versions.latest("pk"))
        for request, facts in (any_order(random) for _ in range(200)):
            result, total, shared = (
                outcome(work, rates, request, facts)
                for work in (LOYALTY.calculate, LOYALTY.total, LOYALTY.part(Grouping).total_with_split)
            )
            if isinstance(result, dict):
                assert result == total == shared
                met[result["code"]] += 1
            else:
                assert total == result.total
                assert shared == (total, shares_by_lines(rates, request, result))
                met.update(line.code for line in result.lines)
    lines = {"minimum", "base", "tier", "promo", "member_cap", "bonus_cap", "excluded"}
    assert {code for code, times in met.items() if times >= 5} == {*lines, "unknown_tier", "amount_too_large"}
