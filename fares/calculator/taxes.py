"""Each payer's taxes, and what the caps take off them. A ticket's extras are one more payer, beside its passengers."""

from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from fares.calculator.memos import memo
from fares.calculator.party import PassengerType
from fares.calculator.tax_rows import OwedTax, TaxRoute, taxes_owed
from rating.core.money import divide_half_up, percent_of


class TaxCharge(Struct, gc=False):
    owed: OwedTax
    base: int  # What a percent is taken of.
    amount: int
    paid: int  # What the caps leave of it.


class CapReduction(Struct, gc=False):
    """What a cap takes off one payer's tax."""

    owed: OwedTax
    amount: int
    cap: int
    direction: int  # 0 is the outbound, and 1 the inbound.
    is_for_ticket: bool


class PayerTaxes(Struct, gc=False, eq=False):
    """All the taxes of one payer."""

    charges: list[list[TaxCharge]]  # For each direction.
    reductions: list[CapReduction]
    added_by_direction: list[int]
    added: int = 0  # What the taxes add to the price.
    included: int = 0  # What the price already holds.


@memo(size=lambda taxes: 8 + sum(map(len, taxes.charges)))
def taxes_of(
    routes: tuple[tuple[TaxRoute, date], ...], passenger: PassengerType | None, bases: tuple[int, ...]
) -> PayerTaxes:
    """Works out one payer's taxes. A `passenger` of None stands for the extras.

    Each direction has a route with its period, and a base: what the payer pays in that direction before taxes.
    """
    route, period = routes[0]
    outbound = taxes_owed(route, period, passenger)
    inbound = taxes_owed(*routes[1], passenger) if len(routes) > 1 else {}
    codes = list(outbound | inbound)
    if route.table.code_order:
        codes.sort(key=route.table.code_order.__getitem__)

    taxes = PayerTaxes(charges=[[] for _ in bases], reductions=[], added_by_direction=[0] * len(bases))
    for code in codes:
        outbound_rows = outbound.get(code, ())
        is_judged_by_ticket = outbound_rows and outbound_rows[0].tax.by_ticket
        inbound_rows = outbound_rows if is_judged_by_ticket else inbound.get(code, ())
        _add_code(taxes, (outbound_rows, inbound_rows), bases)

    for direction, charges in enumerate(taxes.charges):
        for charge in charges:
            if charge.owed.tax.included:
                taxes.included += charge.paid
            else:
                taxes.added_by_direction[direction] += charge.paid
    taxes.added = sum(taxes.added_by_direction)
    return taxes


def _add_code(taxes: PayerTaxes, rows_by_direction: Sequence[Sequence[OwedTax]], bases: Sequence[int]) -> None:
    """Charges one tax code in each direction, and applies the direction's cap and then the ticket's."""
    in_ticket: list[TaxCharge] = []
    for direction, base in enumerate(bases):
        rows = rows_by_direction[direction]
        in_direction = []
        for owed in rows:
            charge = _charge(owed, base, taxes.charges[direction])
            taxes.charges[direction].append(charge)
            # An exemption may leave its caps blank, so the caps are read only from rows that charge something.
            if charge.amount:
                in_direction.append(charge)
        if not in_direction:
            continue
        in_ticket += in_direction
        cap = in_direction[0].owed.tax.max_per_direction
        if cap is not None:
            excess = _cut_to(cap, in_direction)
            if excess:
                taxes.reductions.append(CapReduction(rows[0], excess, cap, direction, is_for_ticket=False))

    cap = in_ticket[0].owed.tax.max_per_ticket if in_ticket else None
    if cap is not None:
        excess = _cut_to(cap, in_ticket)
        if excess:
            direction = 0 if rows_by_direction[0] else 1
            first_row = rows_by_direction[direction][0]
            taxes.reductions.append(CapReduction(first_row, excess, cap, direction, is_for_ticket=True))


def _charge(owed: OwedTax, base: int, earlier: list[TaxCharge]) -> TaxCharge:
    tax = owed.tax
    if tax.percent is None:
        amount = tax.amount * len(owed.flights)
    elif tax.included:
        # An included tax is the price less the price / (1 + rate), with that quotient rounded half up.
        numerator, denominator = tax.percent.as_integer_ratio()
        hundred_percent = 100 * denominator
        before_tax = divide_half_up(base * hundred_percent, hundred_percent + numerator)
        amount = base - before_tax
    else:
        if tax.on_codes:
            # The taxes that this one is on join its base, but an included tax is in the base already.
            for other in earlier:
                if other.owed.tax.code in tax.on_codes and not other.owed.tax.included:
                    base += other.paid
        amount = percent_of(base, tax.percent)
    return TaxCharge(owed, base, amount, amount)


def _cut_to(cap: int, charges: list[TaxCharge]) -> int:
    """Takes what is above the cap off the last charges first, and returns how much that is."""
    excess = 0
    cap_left = cap
    for charge in charges:
        if charge.paid > cap_left:
            excess += charge.paid - cap_left
            charge.paid = cap_left
        cap_left -= charge.paid
    return excess
