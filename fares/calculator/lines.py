"""A ticket's lines, in words. Passengers who pay the same under one row share a line."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter

from msgspec.structs import replace

from fares.calculator.extras import ExtraCharge
from fares.calculator.legs import Leg, Offer
from fares.calculator.memos import memo
from fares.calculator.party import party_in_words
from fares.calculator.periods import SHORT_WEEKDAYS, listed
from fares.calculator.pricing import Ticket
from fares.calculator.taxes import Charge, Relief, Taxes
from fares.calculator.types import Direction, FaresLine
from rating.core.money import format_money, format_number
from rating.core.times import format_day

Payer = tuple[str, int] | None  # A type of passenger and how many, or None for the extras.
# A line's code, the words before and after its payers, what one of them pays, its row, direction and tax code.
Item = tuple[str, str, str, int, str, Direction | None, str | None]
_RELIEF_ORDER = attrgetter("is_for_ticket", "direction", "due.order")
_percent_text = lru_cache(maxsize=256)(format_number)


def as_lines(items: Iterable[tuple[Payer, Item]]) -> list[FaresLine]:
    lines: list[FaresLine] = []
    shared: dict[Item, list[tuple[str, int]]] = {}
    of_extras: list[Item] = []
    for payer, item in items:
        if payer:
            shared.setdefault(item, []).append(payer)
        else:
            of_extras.append(item)
    for (code, what, price, each, source, direction, tax_code), payers in shared.items():
        who, number, counts = _together(*payers)
        lines.append(FaresLine(code, f"{what}: {who} {price}", each * number, source, direction, counts, tax_code))
    for code, what, price, each, source, direction, tax_code in of_extras:
        lines.append(FaresLine(code, f"{what}: extras {price}", each, source, direction, None, tax_code))
    return lines


@lru_cache(maxsize=1024)
def _together(*payers: tuple[str, int]) -> tuple[str, int, dict[str, int]]:
    counts = dict(payers)
    return party_in_words(*counts.items()), sum(counts.values()), counts


def _priced(amount: int, digits: int, percent: Decimal | None = None, base: int = 0) -> str:
    if percent is None:
        return f"at {format_money(amount, digits)}"
    return f"at {format_money(amount, digits)} ({_percent_text(percent)}% of {format_money(base, digits)})"


def payers_taxes(leg: Leg, ticket: Ticket) -> tuple[tuple[Payer, Taxes], ...]:
    of_passengers = tuple(zip(leg.payers, ticket.taxes, strict=True))
    return (*of_passengers, (None, ticket.taxes_on_extras)) if ticket.taxes_on_extras else of_passengers


def explain(legs: Sequence[Leg], ticket: Ticket, digits: int) -> list[FaresLine]:
    """Tickets share the lines that name no date, so nothing may change one."""
    lines: list[FaresLine] = []
    for leg, offer, day in zip(legs, ticket.offers, ticket.days, strict=False):
        what = f"Fare {offer.option.fare.fare_basis}, {leg.name} on {_with_weekday(day)}"
        for line in _offer_lines[leg, offer, digits]:
            lines.append(replace(line, label=what + line.label) if line.code == "fare" else line)
    for leg, charges in zip(legs, ticket.extras, strict=True):
        for charge in charges:
            lines.append(extra_line(leg, charge, digits))
    return lines + _tax_lines[tuple(legs), payers_taxes(legs[0], ticket), tuple(map(bool, ticket.extras)), digits]


@lru_cache(maxsize=1024)
def _with_weekday(day: date) -> str:
    return f"{SHORT_WEEKDAYS[day.weekday()]} {format_day(day)}"


def _size(lines: list[FaresLine]) -> int:
    return 4 + 2 * len(lines)


@memo(_size)
def _offer_lines(leg: Leg, offer: Offer, digits: int) -> list[FaresLine]:
    """The label of a fare lacks its start, which names the day."""
    return as_lines([*_fares(leg, offer, digits), *sorted(_surcharges(leg, offer, digits), key=_source)])


@memo(_size)
def _tax_lines(
    legs: tuple[Leg, ...], payers: tuple[tuple[Payer, Taxes], ...], with_extras: tuple[bool, ...], digits: int
) -> list[FaresLine]:
    taxes: list[tuple[Payer, Item]] = []
    for position, leg in enumerate(legs):
        owed = [
            (payer, _tax(leg, charge, digits))
            for payer, each in payers
            if payer or with_extras[position]
            for charge in each.charges[position]
        ]
        taxes += sorted(owed, key=_source)
    for payer, each in payers:
        for relief in sorted(each.reliefs, key=_RELIEF_ORDER) if each.reliefs else ():
            if not relief.due.tax.included:
                taxes.append((payer, _relief(legs[relief.direction], relief, digits)))
    return as_lines(taxes)


def _source(paid: tuple[Payer, Item]) -> str:
    return paid[1][4]


def _fares(leg: Leg, offer: Offer, digits: int) -> Iterator[tuple[Payer, Item]]:
    fare = offer.option.fare
    for passenger, count in leg.party:
        amount, key, percent = leg.price(fare, offer.option.rule, passenger)
        words = _priced(amount, digits, percent, fare.amount)
        yield (passenger.name, count), ("fare", "", words, amount, f"fares:{key}", leg.direction, None)


def _surcharges(leg: Leg, offer: Offer, digits: int) -> Iterator[tuple[Payer, Item]]:
    for payer, fare, rows in zip(leg.payers, offer.option.amounts, offer.surcharges, strict=True):
        for row in rows:
            amount = leg.surcharge(row, fare)
            words = _priced(amount, digits, row.percent, fare)
            yield payer, ("surcharge", f"{row.label}, {leg.direction}", words, amount, row.source, leg.direction, None)


def extra_line(leg: Leg, charge: ExtraCharge, digits: int) -> FaresLine:
    row = charge.row
    size = "" if charge.size is None else f" of size {format_number(charge.size)}"
    label = f"{row.label}{size}, {leg.direction}: {charge.units} at {format_money(charge.each, digits)}"
    if charge.size_above and row.per_size:
        label += f" ({format_money(row.amount, digits)} + {charge.size_above:,} x {format_money(row.per_size, digits)})"
    return FaresLine("extra", label, charge.amount, row.source, leg.direction)


def _tax(leg: Leg, charge: Charge, digits: int) -> Item:
    tax, flights = charge.due.tax, charge.due.flights
    what = f"{tax.label}, {leg.direction}"
    if not tax.by_ticket:
        what += f" from {listed([leg.stops[each] for each in flights]) if flights[1:] else leg.stops[flights[0]]}"
    if tax.percent is None:
        words = _priced(charge.amount, digits)
        if flights[1:]:
            words += f" ({len(flights)} flights {_priced(tax.amount, digits)})"
    elif tax.included:
        share = f"{_percent_text(tax.percent)}%, included in {format_money(charge.base, digits)}"
        words = f"{_priced(charge.paid, digits)} ({share})"
        return "included_tax", what, words, 0, tax.source, leg.direction, tax.tax_code
    else:
        words = _priced(charge.amount, digits, tax.percent, charge.base)
    return "tax", what, words, charge.amount, tax.source, leg.direction, tax.tax_code


def _relief(leg: Leg, relief: Relief, digits: int) -> Item:
    tax, direction = relief.due.tax, None if relief.is_for_ticket else leg.direction
    what = f"{tax.label} capped at {format_money(relief.cap, digits)} for the {direction or 'ticket'}"
    words = f"at {format_money(relief.amount, digits)} less"
    return "tax_cap", what, words, -relief.amount, tax.source, direction, tax.tax_code
