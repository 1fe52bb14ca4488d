"""Each passenger's taxes, and what the caps take off them."""

from collections.abc import Sequence

from msgspec import Struct

from fares.calculator.legs import Charge, Leg, Offer, first_of_each_code
from fares.calculator.rates import ANYWHERE, Tariff, Tax
from rating.core.money import percent_of


class Relief(Struct, gc=False):
    """What a cap takes off one passenger's tax."""

    tax: Tax
    passenger: str
    amount: int
    cap: int
    leg: Leg | None  # None for the ticket's cap.


class Taxes(Struct, gc=False):
    charges: list[list[Charge]]  # For each direction.
    reliefs: list[Relief]
    total: int  # For the party.


class TaxCounter:
    """Settles once which rows a trip's places bring, since dates and fares do not change that."""

    def __init__(self, tariff: Tariff, legs: Sequence[Leg]) -> None:
        self._legs, self._party = legs, legs[0].party
        self._due = {passenger: [_due(tariff, leg, passenger) for leg in legs] for passenger in self._party}

    def count(self, offers: Sequence[Offer]) -> Taxes:
        taxes = Taxes([[] for _ in offers], [], 0)
        for position, (passenger, count) in enumerate(self._party.items()):
            ticket: _Sums = {}
            for leg, offer, due, charges in zip(self._legs, offers, self._due[passenger], taxes.charges, strict=True):
                direction: _Sums = {}
                base = offer.taxable[position]
                for tax, places in due:
                    amount = tax.amount * len(places) if tax.percent is None else percent_of(base, tax.percent)
                    charges.append(Charge(tax, passenger, amount, base, places))
                    _add(direction, tax, amount)
                for tax, amount in direction.values():
                    _add(ticket, tax, _capped(tax, amount, passenger, leg, taxes))
            taxes.total += count * sum(
                [_capped(tax, amount, passenger, None, taxes) for tax, amount in ticket.values()]
            )
        return taxes


_Sums = dict[str, tuple[Tax, int]]  # By code: its first row, which has the caps of them all, and the sum.


def _add(sums: _Sums, tax: Tax, amount: int) -> None:
    first, so_far = sums.get(tax.code, (tax, 0))
    sums[tax.code] = first, so_far + amount


def _capped(tax: Tax, amount: int, passenger: str, leg: Leg | None, taxes: Taxes) -> int:
    cap = tax.max_per_direction if leg else tax.max_per_ticket
    if cap is None or amount <= cap:
        return amount
    taxes.reliefs.append(Relief(tax, passenger, amount - cap, cap, leg))
    return cap


def _due(tariff: Tariff, leg: Leg, passenger: str) -> list[tuple[Tax, tuple[str, ...]]]:
    """Each row that this passenger pays in this direction, with the places at which it is due."""
    due: dict[str, tuple[Tax, tuple[str, ...]]] = {}
    everywhere = tariff.taxes.get(ANYWHERE, [])
    for stop, place in enumerate([leg.origin, *leg.via]):
        for tax in first_of_each_code(tariff.taxes.get(place, []) + everywhere, passenger):
            if tax.per_flight or not stop:
                _, places = due.get(tax.source, (tax, ()))
                due[tax.source] = tax, (*places, place)
    return list(due.values())
