"""Each payer's taxes, and what the caps take off them. A ticket's extras are one more payer, beside its passengers."""

from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from fares.calculator.dues import Due, Route, dues_on
from fares.calculator.memos import memo
from fares.calculator.party import PassengerType
from rating.core.money import divide_half_up, percent_of


class Charge(Struct, gc=False):
    due: Due
    base: int  # What a percent is taken of.
    amount: int
    paid: int  # What the caps leave of it.


class Relief(Struct, gc=False):
    """What a cap takes off one payer's tax."""

    due: Due
    amount: int
    cap: int
    direction: int  # That of `due`.
    is_for_ticket: bool


class Taxes(Struct, gc=False, eq=False):
    """Of one payer."""

    charges: list[list[Charge]]  # For each direction.
    reliefs: list[Relief]
    added_by_direction: list[int]
    added: int = 0
    included: int = 0


@memo(size=lambda taxes: 8 + sum(map(len, taxes.charges)))
def taxes_of(routes: tuple[tuple[Route, date], ...], passenger: PassengerType | None, bases: tuple[int, ...]) -> Taxes:
    """Each direction has its route and period, and a base: what one such passenger pays in it before taxes.

    None stands for the extras.
    """
    there = dues_on(*routes[0], passenger)
    back = dues_on(*routes[1], passenger) if routes[1:] else {}
    taxes, steps, codes = Taxes([[] for _ in bases], [], [0] * len(bases)), routes[0][0].table.steps, there | back
    for code in sorted(codes, key=steps.__getitem__) if steps else codes:
        dues = there.get(code, ())
        _count_code((dues, dues if dues and dues[0].tax.by_ticket else back.get(code, ())), bases, taxes)
    for direction, charges in enumerate(taxes.charges):
        for charge in charges:
            if charge.due.tax.included:
                taxes.included += charge.paid
            else:
                taxes.added_by_direction[direction] += charge.paid
    taxes.added = sum(taxes.added_by_direction)
    return taxes


def _count_code(directions: Sequence[Sequence[Due]], bases: Sequence[int], taxes: Taxes) -> None:
    ticket: list[Charge] = []  # What the caps can cut. An exemption need not state them.
    for direction, base in enumerate(bases):
        earlier, start = taxes.charges[direction], len(ticket)
        for due in (dues := directions[direction]):
            earlier.append(charge := _charge(due, base, earlier))
            if charge.amount:
                ticket.append(charge)
        cap = ticket[start].due.tax.max_per_direction if len(ticket) > start else None
        if cap is not None and (excess := _cut_to(cap, ticket[start:])):
            taxes.reliefs.append(Relief(dues[0], excess, cap, direction, False))
    if ticket and (cap := ticket[0].due.tax.max_per_ticket) is not None and (excess := _cut_to(cap, ticket)):
        direction = 0 if directions[0] else 1
        taxes.reliefs.append(Relief(directions[direction][0], excess, cap, direction, True))


def _charge(due: Due, base: int, earlier: list[Charge]) -> Charge:
    tax = due.tax
    if tax.percent is None:
        amount = tax.amount * len(due.flights)
    elif tax.included:
        numerator, denominator = tax.percent.as_integer_ratio()
        amount = base - divide_half_up(base * 100 * denominator, 100 * denominator + numerator)
    else:
        if tax.on_codes:
            # An included tax is in the base already.
            base += sum(
                [each.paid for each in earlier if each.due.tax.code in tax.on_codes and not each.due.tax.included]
            )
        amount = percent_of(base, tax.percent)
    return Charge(due, base, amount, amount)


def _cut_to(cap: int, charges: list[Charge]) -> int:
    """Takes the excess off the last charges first, and returns it."""
    excess = 0
    for charge in charges:
        if charge.paid > cap:
            excess, charge.paid = excess + charge.paid - cap, cap
        cap -= charge.paid
    return excess
