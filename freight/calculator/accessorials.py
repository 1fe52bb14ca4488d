"""Charges for services: those that are asked for, and those that a shipment's places or length bring with them."""

from decimal import Decimal

from freight.calculator.rates import EVERYONE, AccessorialRow, Exact, Service, Services, Tariff
from freight.calculator.shipment import Shipment
from freight.calculator.terms import rows_between
from freight.calculator.types import FreightAccessorial, FreightLine, Lines
from freight.calculator.units import Measure, divide_up, exact, format_measure
from rating.core.money import divide_half_up, format_money, format_number, percent_of
from rating.core.names import counted, fold
from rating.core.problems import Refusal, suggest

FLAT, PER_CWT, PER_PIECE, PERCENT, PER_UNIT, GIVEN = BASES = (
    "flat",
    "per_cwt",
    "per_piece",
    "percent",
    "per_unit",
    "given",
)
EITHER, ORIGIN, DESTINATION, CROSSING = ENDS = ("either", "origin", "destination", "crossing")
NEEDS = {PER_UNIT: "quantity", GIVEN: "amount"}  # What a request gives for a basis.

Asked = dict[str, FreightAccessorial | None]  # By folded code, with any quantity or amount.
_NO_SERVICES = Services()


def add_accessorials(
    tariff: Tariff,
    shipment: Shipment,
    entries: list[str | FreightAccessorial],
    weight: int,
    net: int,
    lines: Lines,
) -> tuple[int, int]:
    """Charges each accessorial that is due. Returns their sum, and the part of it that bears the fuel surcharge."""
    asked = _asked(entries) if entries else {}
    total = bearing_fuel = 0
    for code, row, reason in _due(tariff, shipment, asked):
        figure = _quantity_or_amount(row, asked.get(code), reason)
        amount = _amount_by_basis(tariff, shipment, row, figure, weight, net)
        limit_note = ""
        if row.minimum is not None and amount < row.minimum:
            amount = row.minimum
            limit_note = ", raised to its minimum"
        elif row.maximum is not None and amount > row.maximum:
            amount = row.maximum
            limit_note = ", held to its maximum"
        if lines is not None:
            basis = _basis_in_words(tariff, shipment, row, figure, weight, net)
            label = f"{row.name}{reason}{basis}{limit_note}"
            lines.append(FreightLine("accessorial", label, amount, row.source, accessorial=row.code))
        total += amount
        if row.bears_fuel:
            bearing_fuel += amount
    return total, bearing_fuel


def _asked(entries: list[str | FreightAccessorial]) -> Asked:
    asked: Asked = {}
    for entry in entries:
        if isinstance(entry, str):
            code, figure = fold(entry), None
        else:
            is_bare = entry.quantity is None and entry.amount is None
            code, figure = fold(entry.code), None if is_bare else entry
        if code in asked and (figure or asked[code]):
            raise _invalid(code, f"The accessorial '{code}' is given twice. Give it once, with its whole figure.")
        asked[code] = figure
    return asked


def _due(tariff: Tariff, shipment: Shipment, asked: Asked) -> list[tuple[str, AccessorialRow, str]]:
    """Lists the code and row of each accessorial that is due, with the reason in words if it is due unasked."""
    general = tariff.accessorials.get(EVERYONE, _NO_SERVICES)
    own = tariff.accessorials.get(shipment.customer, general)
    longest = _longest_side(shipment)
    due = []
    for code in asked:
        row = _best_row(tariff, shipment, longest, own.get(code), general.get(code))
        if row is None:
            raise _unknown(code, general | own)
        due.append((code, row, ""))
    for code in own.unasked:
        if code in asked:
            continue
        row = _best_row(tariff, shipment, longest, own.get(code), general.get(code))
        if row is None:
            continue
        reason = _why_unasked(tariff, shipment, longest, row)
        if reason:
            due.append((code, row, reason))
    return due


def _best_row(
    tariff: Tariff, shipment: Shipment, longest: Measure, own: Service | None, general: Service | None
) -> AccessorialRow | None:
    """A customer's row wins over everyone's. The rows of each already come in order of precedence."""
    for service in (own, general):
        if not service:
            continue
        for row in service.everywhere or rows_between(service, shipment, tariff.zones):
            if row.first_day <= shipment.day <= row.last_day and (not row.from_length or row.from_length <= longest):
                return row
        if own is general:
            break  # The customer has no rows of its own, so everyone's have just been tried.
    return None


def _longest_side(shipment: Shipment) -> Measure:
    longest: Measure = 0
    for item in shipment.items:
        if item.length or item.width or item.height:
            longest = max(longest, item.length or 0, item.width or 0, item.height or 0)
    return longest


def _why_unasked(tariff: Tariff, shipment: Shipment, longest: Measure, row: AccessorialRow) -> str | None:
    if row.places:
        at_origin = row.applies_at != DESTINATION and row.places.fitting(shipment.origin, tariff.zones)
        at_destination = row.applies_at != ORIGIN and row.places.fitting(shipment.destination, tariff.zones)
        if not at_origin and not at_destination:
            return None
        if row.applies_at == CROSSING and at_origin and at_destination:
            return None
        return f" at {shipment.origin if at_origin else shipment.destination}"
    return f" for a side of {format_measure(longest)} {tariff.units.side}" if row.from_length else None


def _unknown(code: str, offered: dict[str, Service]) -> Refusal:
    if code in offered:
        detail = f"No row of the accessorial '{code}' fits this shipment's places, pickup day and length."
    else:
        advice = suggest(code, offered) or f" It has {', '.join(sorted(offered)[:30]) or 'none'}."
        detail = f"This book has no accessorial '{code}'.{advice}"
    return Refusal("unknown_accessorial", detail, subject=code)


def _invalid(code: str, detail: str) -> Refusal:
    return Refusal("invalid_accessorial", detail, subject=fold(code))


def _quantity_or_amount(row: AccessorialRow, entry: FreightAccessorial | None, reason: str) -> Decimal | int:
    """The quantity or amount that the row's basis needs, or 0."""
    needed = NEEDS.get(row.basis)
    if not needed and not entry:
        return 0
    figures = {"quantity": entry.quantity, "amount": entry.amount} if entry else {}
    for name, figure in figures.items():
        if figure is not None and name != needed:
            raise _invalid(row.code, f"The accessorial '{row.code}' takes no {name}: its basis is {row.basis}.")
    figure = figures.get(needed or "")
    if figure is None:
        applies = f" applies{reason} and" if reason else ""
        raise _invalid(row.code, f"The accessorial '{row.code}'{applies} needs its {needed}.")
    return figure


def _amount_by_basis(
    tariff: Tariff, shipment: Shipment, row: AccessorialRow, figure: Decimal | int, weight: int, net: int
) -> int:
    """The amount in minor units, rounded half up, before the row's minimum and maximum."""
    if row.basis == FLAT:
        return _rate_times(1, row.rate, tariff.digits)
    if row.basis == GIVEN:
        return int(figure)
    if row.basis == PERCENT:
        return percent_of(net, row.rate)
    if row.basis == PER_CWT:
        return _rate_times(weight, row.rate, tariff.digits, per=100)
    if row.basis == PER_PIECE:
        return _rate_times(_pieces(shipment), row.rate, tariff.digits)
    return _rate_times(_units_charged(row, figure), row.rate, tariff.digits)


def _rate_times(quantity: Exact, rate: Decimal, digits: int, per: int = 1) -> int:
    """The rate is in major units for each `per` of the quantity. The result is in minor units, rounded half up."""
    numerator, denominator = rate.as_integer_ratio()
    return divide_half_up(quantity.numerator * numerator * 10**digits, quantity.denominator * denominator * per)


def _basis_in_words(
    tariff: Tariff, shipment: Shipment, row: AccessorialRow, figure: Decimal | int, weight: int, net: int
) -> str:
    if row.basis == FLAT:
        return ""
    if row.basis == GIVEN:
        return ", as given"
    if row.basis == PERCENT:
        return f": {format_number(row.rate)}% of {format_money(net, tariff.digits)}"
    rate = format_number(row.rate, tariff.digits)
    if row.basis == PER_CWT:
        return f": {weight:,} {tariff.units.weight} at {rate}/{tariff.units.name_of(100)}"
    if row.basis == PER_PIECE:
        return f": {counted(_pieces(shipment), 'piece')} at {rate}"
    working = format_number(Decimal(figure))
    if row.free_units:
        working += f" less {format_number(row.free_units)} free"
    if row.unit_step:
        working += f", which is {counted(int(_units_charged(row, figure)), 'step')} of {format_number(row.unit_step)},"
    return f": {working} at {rate}"


def _pieces(shipment: Shipment) -> int:
    return sum(item.pieces for item in shipment.items)


def _units_charged(row: AccessorialRow, quantity: Decimal | int) -> Exact:
    """The quantity above `free_units` or, with a `unit_step`, the number of steps that it begins."""
    units = max(exact(quantity) - exact(row.free_units), 0)
    return divide_up(units, exact(row.unit_step)) if row.unit_step else units
