"""A ticket's lines, in words. Passengers who pay the same under one row share a line."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from fares.calculator.extras import ExtraCharge
from fares.calculator.legs import Leg, PricedFare
from fares.calculator.memos import memo
from fares.calculator.party import party_in_words
from fares.calculator.periods import SHORT_WEEKDAYS, listed
from fares.calculator.pricing import Ticket
from fares.calculator.taxes import CapReduction, PayerTaxes, TaxCharge
from fares.calculator.types import Direction, FaresLine
from rating.core.money import format_money, format_number
from rating.core.times import format_day

Payer = tuple[str, int] | None  # A type of passenger and how many, or None for the extras.
_CAP_ORDER = attrgetter("is_for_ticket", "direction", "owed.order")
_percent_text = lru_cache(maxsize=256)(format_number)


class PayerLine(Struct, frozen=True, gc=False):
    """One payer's part of a line. The finished label reads "<subject>: <payers> <price>"."""

    code: str
    subject: str
    price: str
    amount: int
    source: str
    direction: Direction | None
    tax_code: str | None = None

    def finished(self, who: str, count: int, passengers: dict[str, int] | None) -> FaresLine:
        label = f"{self.subject}: {who} {self.price}"
        return FaresLine(self.code, label, self.amount * count, self.source, self.direction, passengers, self.tax_code)


def as_lines(payer_lines: Iterable[tuple[Payer, PayerLine]]) -> list[FaresLine]:
    """Joins the passengers whose parts are equal. The lines of the extras come last."""
    payers_by_line: dict[PayerLine, list[tuple[str, int]]] = {}
    of_extras = []
    for payer, line in payer_lines:
        if payer:
            payers_by_line.setdefault(line, []).append(payer)
        else:
            of_extras.append(line.finished("extras", 1, None))
    lines = []
    for line, payers in payers_by_line.items():
        who, count, passengers = _together(*payers)
        lines.append(line.finished(who, count, passengers))
    return lines + of_extras


@lru_cache(maxsize=1024)
def _together(*payers: tuple[str, int]) -> tuple[str, int, dict[str, int]]:
    """Gives the payers in words, their number, and their counts by type."""
    counts = dict(payers)
    return party_in_words(*counts.items()), sum(counts.values()), counts


def _priced(amount: int, digits: int, percent: Decimal | None = None, base: int = 0) -> str:
    if percent is None:
        return f"at {format_money(amount, digits)}"
    return f"at {format_money(amount, digits)} ({_percent_text(percent)}% of {format_money(base, digits)})"


def payers_taxes(leg: Leg, ticket: Ticket) -> tuple[tuple[Payer, PayerTaxes], ...]:
    of_passengers = tuple(zip(leg.payers, ticket.taxes, strict=True))
    return (*of_passengers, (None, ticket.taxes_on_extras)) if ticket.taxes_on_extras else of_passengers


def explain(legs: Sequence[Leg], ticket: Ticket, digits: int) -> list[FaresLine]:
    """Lines that name no date are cached for other tickets, so nothing may change one."""
    lines: list[FaresLine] = []
    for leg, offer, day in zip(legs, ticket.offers, ticket.days, strict=False):
        what = f"Fare {offer.option.fare.fare_basis}, {leg.name} on {_with_weekday(day)}"
        for line in _offer_lines[leg, offer, digits]:
            lines.append(replace(line, label=what + line.label) if line.code == "fare" else line)
    for leg, charges in zip(legs, ticket.extras, strict=True):
        for charge in charges:
            lines.append(extra_line(leg, charge, digits))
    with_extras = tuple(map(bool, ticket.extras))
    return lines + _tax_lines[tuple(legs), payers_taxes(legs[0], ticket), with_extras, digits]


@lru_cache(maxsize=1024)
def _with_weekday(day: date) -> str:
    return f"{SHORT_WEEKDAYS[day.weekday()]} {format_day(day)}"


def _size(lines: list[FaresLine]) -> int:
    return 4 + 2 * len(lines)


@memo(_size)
def _offer_lines(leg: Leg, offer: PricedFare, digits: int) -> list[FaresLine]:
    """A fare's label is left without its start, which names the day and so cannot be cached."""
    return as_lines([*_fares(leg, offer, digits), *sorted(_surcharges(leg, offer, digits), key=_source)])


@memo(_size)
def _tax_lines(
    legs: tuple[Leg, ...], payers: tuple[tuple[Payer, PayerTaxes], ...], with_extras: tuple[bool, ...], digits: int
) -> list[FaresLine]:
    taxes: list[tuple[Payer, PayerLine]] = []
    for position, leg in enumerate(legs):
        owed = [
            (payer, _tax(leg, charge, digits))
            for payer, each in payers
            if payer or with_extras[position]
            for charge in each.charges[position]
        ]
        taxes += sorted(owed, key=_source)
    for payer, each in payers:
        if not each.reductions:
            continue
        for reduction in sorted(each.reductions, key=_CAP_ORDER):
            if not reduction.owed.tax.included:
                taxes.append((payer, _cap(legs[reduction.direction], reduction, digits)))
    return as_lines(taxes)


def _source(payer_line: tuple[Payer, PayerLine]) -> str:
    return payer_line[1].source


def _fares(leg: Leg, offer: PricedFare, digits: int) -> Iterator[tuple[Payer, PayerLine]]:
    fare = offer.option.fare
    for passenger, count in leg.party:
        price = leg.price(fare, offer.option.rule, passenger)
        words = _priced(price.amount, digits, price.percent, fare.amount)
        yield (passenger.name, count), PayerLine("fare", "", words, price.amount, f"fares:{price.key}", leg.direction)


def _surcharges(leg: Leg, offer: PricedFare, digits: int) -> Iterator[tuple[Payer, PayerLine]]:
    for payer, fare, rows in zip(leg.payers, offer.option.amounts, offer.surcharges, strict=True):
        for row in rows:
            amount = leg.surcharge(row, fare)
            words = _priced(amount, digits, row.percent, fare)
            what = f"{row.label}, {leg.direction}"
            yield payer, PayerLine("surcharge", what, words, amount, row.source, leg.direction)


def extra_line(leg: Leg, charge: ExtraCharge, digits: int) -> FaresLine:
    row = charge.row
    size = "" if charge.size is None else f" of size {format_number(charge.size)}"
    label = f"{row.label}{size}, {leg.direction}: {charge.units} at {format_money(charge.each, digits)}"
    if charge.size_above and row.per_size:
        label += f" ({format_money(row.amount, digits)} + {charge.size_above:,} x {format_money(row.per_size, digits)})"
    return FaresLine("extra", label, charge.amount, row.source, leg.direction)


def _tax(leg: Leg, charge: TaxCharge, digits: int) -> PayerLine:
    tax, flights = charge.owed.tax, charge.owed.flights
    what = f"{tax.label}, {leg.direction}"
    if not tax.by_ticket:
        airports = leg.stops[flights[0]] if len(flights) == 1 else listed([leg.stops[flight] for flight in flights])
        what += f" from {airports}"
    if tax.percent is None:
        words = _priced(charge.amount, digits)
        if len(flights) > 1:
            words += f" ({len(flights)} flights {_priced(tax.amount, digits)})"
    elif tax.included:
        working = f"{_percent_text(tax.percent)}%, included in {format_money(charge.base, digits)}"
        words = f"{_priced(charge.paid, digits)} ({working})"
        return PayerLine("included_tax", what, words, 0, tax.source, leg.direction, tax.tax_code)
    else:
        words = _priced(charge.amount, digits, tax.percent, charge.base)
    return PayerLine("tax", what, words, charge.amount, tax.source, leg.direction, tax.tax_code)


def _cap(leg: Leg, reduction: CapReduction, digits: int) -> PayerLine:
    tax = reduction.owed.tax
    direction = None if reduction.is_for_ticket else leg.direction
    what = f"{tax.label} capped at {format_money(reduction.cap, digits)} for the {direction or 'ticket'}"
    words = f"at {format_money(reduction.amount, digits)} less"
    return PayerLine("tax_cap", what, words, -reduction.amount, tax.source, direction, tax.tax_code)
