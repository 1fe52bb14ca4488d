"""How freight bills go wrong."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from msgspec import structs

from freight.calculator import customer_of
from freight.calculator.rates import EVERYONE, ContractRow, RateBase, Tariff
from freight.calculator.types import FreightFacts, FreightRequest
from freight.services.facts import weekly_price
from rating.bills.causes import Mistake, Trial
from rating.books.cache import loaded_rates
from rating.books.content import find_base
from rating.books.timeline import Timeline
from rating.core.money import format_number
from rating.core.times import format_day
from rating.kinds import Lookup, Rated

NO_DISCOUNT = Mistake("discount_left_out", "Discount left out")
NO_FAK = Mistake("fak_not_applied", "FAK not applied")
NO_DEFICIT = Mistake("deficit_weight_not_applied", "Deficit weight not applied")
EARLIER_DIESEL = Mistake("diesel_week_before", "Diesel price of the week before")
LATER_DIESEL = Mistake("diesel_week_after", "Diesel price of the week after")
CURRENT_TARIFF = Mistake("current_tariff", "Current tariff in place of the frozen base")
MISTAKES = NO_DISCOUNT, NO_FAK, NO_DEFICIT, EARLIER_DIESEL, LATER_DIESEL, CURRENT_TARIFF


def trials(right: Rated[Tariff, FreightRequest, FreightFacts], lookup: Lookup) -> Iterator[Trial]:
    request, facts = right.request, right.facts
    contract = right.rates.contract_of(customer_of(request), facts.day)
    assert contract
    for mistake, explanation, tariff in _other_terms(right):
        yield Trial(mistake, explanation, tariff, request, facts)
    for explanation, base in _current_tariffs(right.rates, contract, facts, lookup):
        on_current_tariff = structs.replace(contract, base=base)
        tariff = replace(right.rates, general=on_current_tariff, contracts={customer_of(request): [on_current_tariff]})
        yield Trial(CURRENT_TARIFF, explanation, tariff, request, facts)
    for mistake, weeks in ((EARLIER_DIESEL, -1), (LATER_DIESEL, 1)):
        found = facts.diesel_date and weekly_price(contract.fuel, facts.day + timedelta(weeks=weeks), lookup)
        if found and facts.diesel_date and found[0] != facts.diesel_date:
            day, price = found
            explanation = (
                f"It takes the diesel price of {format_day(day)}, {format_number(price, 3)}, "
                f"in place of that of {format_day(facts.diesel_date)}."
            )
            other_week = structs.replace(facts, diesel_date=day, diesel_price=price)
            yield Trial(mistake, explanation, right.rates, request, other_week)


def _other_terms(right: Rated[Tariff, FreightRequest, FreightFacts]) -> Iterator[tuple[Mistake, str, Tariff]]:
    tariff, lines = right.rates, right.result.lines
    discount = next((line for line in lines if line.code == "discount"), None)
    if discount:
        yield NO_DISCOUNT, f"It leaves out the {discount.label}.", replace(tariff, discounts={})
        if customer_of(right.request) and EVERYONE in tariff.discounts:
            general = replace(tariff, discounts={EVERYONE: tariff.discounts[EVERYONE]})
            yield NO_DISCOUNT, f"It gives the general discount in place of the {discount.label}.", general
    if any(line.source.startswith("fak:") for line in lines):
        yield NO_FAK, "It rates the freight at its own class, and not at the agreed FAK class.", replace(tariff, fak={})
    if any(line.code in ("deficit", "capacity") for line in lines):
        explanation = "It charges the shipment's own weight break, though a heavier break costs less."
        yield NO_DEFICIT, explanation, replace(tariff, has_deficit_weight=False)


def _current_tariffs(
    tariff: Tariff, contract: ContractRow, facts: FreightFacts, lookup: Lookup
) -> Iterator[tuple[str, RateBase]]:
    """Yields rates that a carrier may use in place of a frozen base: that book's later ones, and the general."""
    frozen = contract.base.name
    if not frozen:
        return
    agreed = f"in place of the agreed base {frozen}"
    timeline = lookup.once(("base", frozen), lambda: _timeline_of_base(frozen))
    if timeline:
        at_pickup_and_now = dict.fromkeys([timeline.latest_by(facts.at), timeline.latest_by(lookup.now)])
        for version in filter(None, at_pickup_and_now):
            name = f"{timeline.book.code}/{version.number}"
            if name != frozen:
                yield f"It uses the tariff {name} {agreed}.", loaded_rates(version).general.base
    if tariff.general.base is not contract.base:
        yield f"It uses the general tariff {agreed}.", tariff.general.base


def _timeline_of_base(name: str) -> Timeline | None:
    base = find_base("freight", name)
    return Timeline.of(base.book) if base else None
