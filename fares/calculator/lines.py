"""A ticket's lines, in words. Passengers who pay the same under one row share a line."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

from fares.calculator.legs import Charge, Leg, Offer
from fares.calculator.periods import SHORT_WEEKDAYS, listed
from fares.calculator.taxes import Relief, Taxes
from rating.core.money import format_money, format_number
from rating.core.names import counted
from rating.core.quotes import Line
from rating.core.times import format_day

# A line's code, the words before and after its passengers, what one of them pays, and the row.
_Item = tuple[str, str, str, int, str]


@lru_cache(maxsize=1024)
def party_in_words(*party: tuple[str, int]) -> str:
    return listed([f"{n} children" if kind == "child" and n > 1 else counted(n, kind) for kind, n in party])


def explain(legs: Sequence[Leg], offers: Sequence[Offer], taxes: Taxes, digits: int) -> list[Line]:
    items: list[Iterable[tuple[str, _Item]]] = []
    for leg, offer in zip(legs, offers, strict=True):
        items += _fares(leg, offer, digits), _charges("surcharge", leg, offer.surcharges, digits)
    items += [_charges("tax", leg, charges, digits) for leg, charges in zip(legs, taxes.charges, strict=True)]
    items.append(_reliefs(taxes.reliefs, digits))
    party, payers = legs[0].party, dict[_Item, dict[str, int]]()
    for group in items:
        for passenger, item in group:
            payers.setdefault(item, {})[passenger] = party[passenger]
    return [
        Line(code, f"{what}: {party_in_words(*who.items())} {price}", each * sum(who.values()), source)
        for (code, what, price, each, source), who in payers.items()
    ]


def _fares(leg: Leg, offer: Offer, digits: int) -> Iterator[tuple[str, _Item]]:
    fare, day = offer.option.fare, offer.day
    what = f"Fare {fare.fare_basis}, {leg} on {SHORT_WEEKDAYS[day.weekday()]} {format_day(day)}"
    for passenger, each in offer.option.each.items():
        price = f"at {format_money(each, digits)}"
        if (percent := offer.option.rule.percents.get(passenger)) is not None:
            price += f" ({format_number(percent)}% of {format_money(fare.amount, digits)})"
        yield passenger, ("fare", what, price, each, f"fares:{fare.key}")


def _charges(code: str, leg: Leg, charges: list[Charge], digits: int) -> Iterator[tuple[str, _Item]]:
    for charge in sorted(charges, key=attrgetter("levy.source")):
        levy, places = charge.levy, charge.places
        price = f"at {format_money(charge.amount, digits)}"
        if levy.percent is not None:
            price += f" ({format_number(levy.percent)}% of {format_money(charge.base, digits)})"
        elif len(places) > 1:
            price += f" ({len(places)} flights at {format_money(levy.amount, digits)})"
        where = f"{leg.direction} from {listed(list(places))}" if places else leg.direction
        yield charge.passenger, (code, f"{levy.label}, {where}", price, charge.amount, levy.source)


def _reliefs(reliefs: list[Relief], digits: int) -> Iterator[tuple[str, _Item]]:
    for relief in reliefs:
        scope = relief.leg.direction if relief.leg else "ticket"
        what = f"{relief.tax.label} capped at {format_money(relief.cap, digits)} for the {scope}"
        price = f"at {format_money(relief.amount, digits)} less"
        yield relief.passenger, ("tax_cap", what, price, -relief.amount, relief.tax.source)
