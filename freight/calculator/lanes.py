"""Each item's class, and the lane that has a row for all of them."""

from bisect import bisect_right
from fractions import Fraction
from operator import itemgetter

from freight.calculator.rates import ANY_CLASS, EVERYONE, LaneRow, Tariff
from freight.calculator.types import CLASS_NAMES, FreightItem
from rating.core.money import format_money
from rating.core.problems import Refusal
from rating.core.quotes import Line

_CUBIC_INCHES_PER_FOOT = 12**3


def classify(tariff: Tariff, item: FreightItem, number: int, customer: str, lines: list[Line]) -> str:
    """The class to rate the item at, or blank. Each table that had a say adds a line of no amount."""
    freight_class = ANY_CLASS
    if item.freight_class:
        freight_class = CLASS_NAMES[item.freight_class]
    elif item.length and item.width and item.height:
        inches = Fraction(item.length) * Fraction(item.width) * Fraction(item.height) * item.pieces
        density = Fraction(item.weight) * _CUBIC_INCHES_PER_FOOT / inches
        if position := bisect_right(tariff.density, density, key=itemgetter(0)):
            band = tariff.density[position - 1][1]
            freight_class = band.freight_class
            # Cut, not rounded, so that 5.999 is never shown as the 6 that it missed.
            label = (
                f"Item {number} is class {freight_class}, at {format_money(int(density * 100), 2)} lb per cubic foot"
            )
            lines.append(Line("class", label, 0, band.source))
    for owner in (customer, EVERYONE) if tariff.fak else ():
        if owner in tariff.fak and (fak := tariff.fak[owner].get(freight_class)):
            if fak.freight_class != freight_class:
                label = f"Item {number}, of class {freight_class}, is rated as class {fak.freight_class} (FAK)"
                lines.append(Line("class", label, 0, fak.source))
            return fak.freight_class
    return freight_class


def find_lane(tariff: Tariff, origin: str, destination: str, classes: list[str]) -> tuple[str, list[LaneRow]]:
    """The lane's key, and its row for each item."""
    fitting = tariff.lanes.between(origin, destination, tariff.zones)
    for _, _, start, end in fitting:
        lane, rows = tariff.lanes[start][end], []
        for freight_class in classes:
            if (row := _row_for(lane, freight_class)) is None:
                break
            rows.append(row)
        else:
            return f"{start}/{end}", rows
    if not fitting:
        raise _no_lane(tariff, origin, destination)
    _, _, start, end = fitting[0]
    raise _no_rate(f"{start}/{end}", tariff.lanes[start][end], classes, others=len(fitting) - 1)


def _row_for(row: LaneRow | None, freight_class: str) -> LaneRow | None:
    for_any = None
    while row:
        if row.freight_class == freight_class:
            return row
        if row.freight_class == ANY_CLASS:
            for_any = row
        row = row.sibling
    return for_any


def _no_lane(tariff: Tariff, origin: str, destination: str) -> Refusal:
    if tariff.lanes.between(destination, origin, tariff.zones):
        why = "There is one the other way, but lanes run one way."
    elif tariff.lanes.fitting(origin, tariff.zones):
        why = f"Lanes leave {origin}, but none of them reaches {destination}."
    else:
        why = f"None leaves {origin} at all."
    return Refusal(
        "no_lane", f"No lane runs from {origin} to {destination}. {why}", subject=f"{origin} to {destination}"
    )


def _no_rate(key: str, lane: LaneRow, classes: list[str], others: int) -> Refusal:
    number, lacking = next((number, name) for number, name in enumerate(classes, 1) if not _row_for(lane, name))
    offered = ", ".join(sorted((row.freight_class for row in lane.chain()), key=Fraction))
    if lacking:
        detail = f"The lane {key} has no rate for class {lacking} (item {number}), only for {offered}."
    else:
        detail = f"Item {number} needs a class or its dimensions: the lane {key} has rates only for {offered}."
    return Refusal(
        "no_rate",
        f"{detail} No wider lane has a rate for every item." if others else detail,
        subject=f"{key}/{lacking}",
    )
