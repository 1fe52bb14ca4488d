"""How tickets are mispriced."""

from collections.abc import Iterator
from datetime import date
from itertools import permutations

from msgspec.structs import replace

from fares.calculator import price_ticket
from fares.calculator.legs import Leg, PricedFare
from fares.calculator.places import code_of
from fares.calculator.rates import FareRow, SurchargeRow, Tariff
from fares.calculator.rules import NO_RULE, FareRule
from fares.calculator.types import FaresFacts, FaresRequest
from rating.bills.causes import Mistake, Trial
from rating.kinds import Lookup, Rated

BOTH_DIRECTIONS = Mistake("surcharge_on_both_directions", "Surcharge on both directions")
OTHER_FARE = Mistake("another_fare", "Another fare")
MISTAKES = BOTH_DIRECTIONS, OTHER_FARE


def trials(right: Rated[Tariff, FaresRequest, FaresFacts], lookup: Lookup) -> Iterator[Trial]:
    tariff, request, facts = right.rates, right.request, right.facts
    pricer, ticket = price_ticket(tariff, request, facts)
    sold = list(zip(pricer.legs, ticket.offers, strict=False))
    chosen = [offer.option.fare for offer in ticket.offers]
    both_ways = permutations(sold, 2)  # Each direction with the other, so nothing for a one-way trip.
    for (_, offer), (other, its_offer) in both_ways:
        due_there = _surcharges(its_offer)
        for code, rows in _surcharges(offer).items():
            if code not in due_there:
                explanation = f"It adds the surcharge {rows[0].label} to the {other.direction}, where it is not due."
                yield Trial(BOTH_DIRECTIONS, explanation, _also_on(other, rows, tariff), _on(request, chosen), facts)
    unconditional = _without_conditions(tariff, lookup)
    for fares in _other_fares(tariff, pricer.legs, chosen):
        changed = [place for place, fare in enumerate(fares) if fare is not chosen[place]]
        if len(changed) == len(fares):
            used = _fare_bases(fares)
            due = _fare_bases(chosen)
        else:
            used = f"{fares[changed[0]].fare_basis} for the {pricer.legs[changed[0]].direction}"
            due = chosen[changed[0]].fare_basis
        yield Trial(
            OTHER_FARE, f"It charges the fare {used} in place of {due}.", unconditional, _on(request, fares), facts
        )


def _fare_bases(fares: list[FareRow]) -> str:
    return " and ".join(dict.fromkeys(fare.fare_basis for fare in fares))


def _surcharges(offer: PricedFare) -> dict[str, list[SurchargeRow]]:
    """Groups the surcharge rows by name. Each type of passenger may have its own row."""
    found: dict[str, list[SurchargeRow]] = {}
    for rows in offer.surcharges:
        for row in rows:
            found.setdefault(row.code, []).append(row)
    return found


def _also_on(leg: Leg, rows: list[SurchargeRow], tariff: Tariff) -> Tariff:
    _, market = leg.markets[0]
    any_day = [replace(row, days=NO_RULE.days, first_day=date.min, last_day=date.max, except_dates=()) for row in rows]
    added = [replace(row, times=(), outbound_only=False, rule="") for row in any_day]
    return replace(tariff, surcharges=tariff.surcharges | {market: [*added, *tariff.surcharges.get(market, ())]})


def _other_fares(tariff: Tariff, legs: list[Leg], chosen: list[FareRow]) -> Iterator[list[FareRow]]:
    """Yields each other fare for the whole trip, and then each other fare for one direction of it."""
    if not chosen:
        return
    offered = [{fare.code: fare for fare in leg.best_rows(tariff)} for leg in legs]
    for code in offered[0]:
        if all(code in each and each[code] is not own for each, own in zip(offered, chosen, strict=True)):
            yield [each[code] for each in offered]
    if len(chosen) == 1:
        return
    for place, own in enumerate(chosen):
        for fare in offered[place].values():
            if fare is not own and fare.cabin == own.cabin:
                yield [*chosen[:place], fare, *chosen[place + 1 :]]


def _on(request: FaresRequest, fares: list[FareRow]) -> FaresRequest:
    """Returns the request as if only these fares had seats left."""
    flights = {
        direction: replace(getattr(request, direction), fare_bases=[fare.fare_basis])
        for direction, fare in zip(("outbound", "inbound"), fares, strict=False)
    }
    return replace(request, cabin=code_of(fares[0].cabin), refundable=False, **flights)


def _without_conditions(tariff: Tariff, lookup: Lookup) -> Tariff:
    """Drops the rules' conditions, as a bill can charge a fare whose rule is not met. Sale dates still hold."""
    known = lookup.memo.get("without conditions")
    if known is None or known[0] is not tariff:
        rules = {
            name: FareRule(source=rule.source, percents=rule.percents, first_sale_day=rule.first_sale_day)
            for name, rule in tariff.rules.items()
        }
        known = lookup.memo["without conditions"] = tariff, replace(tariff, rules=rules)
    unconditional: Tariff = known[1]
    return unconditional
