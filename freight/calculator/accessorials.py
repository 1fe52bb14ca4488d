"""Charges for services: those that are asked for, and those that a shipment's places or length bring with them."""

from decimal import Decimal

from freight.calculator.rates import EVERYONE, AccessorialRow, Exact, Service, Services, Tariff
from freight.calculator.shipment import Shipment
from freight.calculator.terms import rows_between
from freight.calculator.types import FreightAccessorial, FreightLine, Lines
from freight.calculator.units import Measure, exact, format_measure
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
_NONE = Services()


def add_accessorials(
    tariff: Tariff,
    shipment: Shipment,
    entries: list[str | FreightAccessorial],
    weight: int,
    net: int,
    lines: Lines,
) -> tuple[int, int]:
    """Adds their lines. Returns their sum, and the part of it that bears fuel."""
    asked, total, bearing_fuel = _asked(entries) if entries else {}, 0, 0
    for code, row, reason in _due(tariff, shipment, asked):
        figure = _required(row, asked.get(code), reason)
        amount, bounded = _charge(tariff, shipment, row, figure, weight, net), ""
        if row.minimum is not None and amount < row.minimum:
            amount, bounded = row.minimum, ", raised to its minimum"
        elif row.maximum is not None and amount > row.maximum:
            amount, bounded = row.maximum, ", held to its maximum"
        if lines is not None:
            label = f"{row.name}{reason}{_working(tariff, shipment, row, figure, weight, net)}{bounded}"
            lines.append(FreightLine("accessorial", label, amount, row.source, accessorial=row.code))
        total += amount
        bearing_fuel += amount if row.bears_fuel else 0
    return total, bearing_fuel


def _asked(entries: list[str | FreightAccessorial]) -> Asked:
    asked: Asked = {}
    for entry in entries:
        code = fold(entry if isinstance(entry, str) else entry.code)
        figure = None if isinstance(entry, str) or (entry.quantity is None and entry.amount is None) else entry
        if code in asked and (figure or asked[code]):
            raise _invalid(code, f"The accessorial '{code}' is given twice. Give it once, with its whole figure.")
        asked[code] = figure
    return asked


def _due(tariff: Tariff, shipment: Shipment, asked: Asked) -> list[tuple[str, AccessorialRow, str]]:
    """Each code with the row to charge, and why if it was not asked for."""
    general = tariff.accessorials.get(EVERYONE, _NONE)
    own = tariff.accessorials.get(shipment.customer, general)
    due, longest = [], _longest_side(shipment)
    for code in asked:
        if (row := _best_row(tariff, shipment, longest, own.get(code), general.get(code))) is None:
            raise _unknown(code, general | own)
        due.append((code, row, ""))
    for code in own.unasked:
        row = None if code in asked else _best_row(tariff, shipment, longest, own.get(code), general.get(code))
        if row and (reason := _why_unasked(tariff, shipment, longest, row)):
            due.append((code, row, reason))
    return due


def _best_row(
    tariff: Tariff, shipment: Shipment, longest: Measure, own: Service | None, general: Service | None
) -> AccessorialRow | None:
    if service := own or general:
        for row in service.everywhere or rows_between(service, shipment, tariff.zones):
            if row.first_day <= shipment.day <= row.last_day and (not row.from_length or row.from_length <= longest):
                return row
    return _best_row(tariff, shipment, longest, None, general) if own and own is not general else None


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
        if not (at_origin or at_destination) or (at_origin and at_destination and row.applies_at == CROSSING):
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


def _required(row: AccessorialRow, entry: FreightAccessorial | None, reason: str) -> Decimal | int:
    """The quantity or amount that the row's basis needs, or 0."""
    needed = NEEDS.get(row.basis)
    if not needed and not entry:
        return 0
    figures = {"quantity": entry.quantity, "amount": entry.amount} if entry else {}
    for name, figure in figures.items():
        if figure is not None and name != needed:
            raise _invalid(row.code, f"The accessorial '{row.code}' takes no {name}: its basis is {row.basis}.")
    if (figure := figures.get(needed or "")) is None:
        applies = reason and f" applies{reason} and"
        raise _invalid(row.code, f"The accessorial '{row.code}'{applies} needs its {needed}.")
    return figure


def _charge(
    tariff: Tariff, shipment: Shipment, row: AccessorialRow, figure: Decimal | int, weight: int, net: int
) -> int:
    """The amount before its bounds."""
    # Most bases are the rate as a percentage of something: a price per 100 lb is that percent of a price per lb.
    major = 10**tariff.digits
    if row.basis == FLAT:
        return percent_of(100 * major, row.rate)
    if row.basis == GIVEN:
        return int(figure)
    if row.basis == PERCENT:
        return percent_of(net, row.rate)
    if row.basis == PER_CWT:
        return percent_of(weight * major, row.rate)
    if row.basis == PER_PIECE:
        return percent_of(100 * _pieces(shipment) * major, row.rate)
    return divide_half_up(*(_units_charged(row, figure) * exact(row.rate) * major).as_integer_ratio())


def _working(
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
    working = format_number(Decimal(figure)) + (f" less {format_number(row.free_units)} free" if row.free_units else "")
    if row.unit_step:
        working += f", which is {counted(int(_units_charged(row, figure)), 'step')} of {format_number(row.unit_step)},"
    return f": {working} at {rate}"


def _pieces(shipment: Shipment) -> int:
    return sum(item.pieces for item in shipment.items)


def _units_charged(row: AccessorialRow, quantity: Decimal | int) -> Exact:
    """Or whole steps of them, if the row has a step."""
    charged = max(exact(quantity) - exact(row.free_units), 0)
    return -(-charged // exact(row.unit_step)) if row.unit_step else charged
