"""How the points that an order was given go wrong."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from msgspec import structs

from loyalty.calculator.rates import Programme
from loyalty.calculator.types import LoyaltyFacts, LoyaltyRequest
from rating.bills.causes import Mistake, Trial
from rating.kinds import Lookup, Rated

NO_PROMO = Mistake("promo_left_out", "Promo left out")
OTHER_TIER = Mistake("another_tier", "Another tier")
MISTAKES = NO_PROMO, OTHER_TIER


def trials(right: Rated[Programme, LoyaltyRequest, LoyaltyFacts], lookup: Lookup) -> Iterator[Trial]:
    programme, request, facts = right.rates, right.request, right.facts
    keys = [line.source.removeprefix("promos:") for line in right.result.lines if line.code == "promo"]
    given = list(dict.fromkeys(programme.promo_names[key] for key in keys))
    for folded_name in given:
        name, without = _without(programme, folded_name, lookup)
        explanation = f"It leaves out the promo {name}."
        yield Trial(NO_PROMO, explanation, without, request, facts)
        if len(given) == 1:
            # The promo may have been left out without a lesser one taking its place.
            yield Trial(NO_PROMO, explanation, replace(programme, promos={}), request, facts)
    own = programme.tier_named(request.tier or facts.member_tier or "")
    for tier in programme.tiers.values():
        if tier is not own:
            explanation = f"It gives the points of the tier {tier.name} in place of those of {own.name}."
            yield Trial(OTHER_TIER, explanation, programme, structs.replace(request, tier=tier.name), facts)


def _without(programme: Programme, folded_name: str, lookup: Lookup) -> tuple[str, Programme]:
    """The promo's name as written, and the programme without its rows."""
    known = lookup.memo.get(("without", folded_name))
    if known is None or known[0] is not programme:
        rows = chain.from_iterable(programme.promos.values())
        name = next(row.name for row in rows if row.folded_name == folded_name)
        promos = {key: [row for row in own if row.folded_name != folded_name] for key, own in programme.promos.items()}
        known = lookup.memo["without", folded_name] = programme, name, replace(programme, promos=promos)
    return known[1], known[2]
