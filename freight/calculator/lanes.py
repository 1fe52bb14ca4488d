"""The lane that has a row for every item's class."""

from fractions import Fraction

from freight.calculator.classes import has_factor_for
from freight.calculator.rates import ANY_CLASS, LaneRow, RateBase
from freight.calculator.shipment import Shipment
from rating.core.problems import Refusal


def find_lane(base: RateBase, shipment: Shipment, classes: list[str], weight: int) -> tuple[str, list[LaneRow]]:
    """Finds the best-ranked lane that can rate all the items. Returns its key, and its row for each item."""
    fitting = base.lanes.between(shipment.origin, shipment.destination, base.zones)
    for _, _, start, end, lane in fitting:
        rows = []
        for freight_class in classes:
            row = _row_for(base, lane, freight_class, weight)
            if row is None:
                break
            rows.append(row)
        else:
            return lane.written or f"{start}/{end}", rows
    if not fitting:
        raise _no_lane(base, shipment.origin, shipment.destination)
    _, _, start, end, lane = fitting[0]
    raise _no_rate(base, lane.written or f"{start}/{end}", lane, classes, weight, others=len(fitting) - 1)


def _row_for(base: RateBase, row: LaneRow | None, freight_class: str, weight: int) -> LaneRow | None:
    """An item takes its class's row, or else the row for any class, for which it may need a factor."""
    for_any = None
    while row:
        if row.freight_class == freight_class:
            return row
        if row.freight_class == ANY_CLASS:
            for_any = row
        row = row.sibling
    if for_any and base.factors:
        factors = base.factors.get(freight_class)
        return for_any if factors and has_factor_for(factors, for_any, weight) else None
    return for_any


def _no_lane(base: RateBase, origin: str, destination: str) -> Refusal:
    if base.lanes.between(destination, origin, base.zones):
        why = "There is one the other way, but lanes run one way."
    elif base.lanes.fitting(origin, base.zones):
        why = f"Lanes leave {origin}, but none of them reaches {destination}."
    else:
        why = f"None leaves {origin} at all."
    where = f" in the base {base.name}" if base.name else ""
    detail = f"No lane runs from {origin} to {destination}{where}. {why}"
    return Refusal("no_lane", detail, subject=f"{origin} to {destination}")


def _no_rate(base: RateBase, key: str, lane: LaneRow, classes: list[str], weight: int, others: int) -> Refusal:
    lacking = next(freight_class for freight_class in classes if not _row_for(base, lane, freight_class, weight))
    number = classes.index(lacking) + 1
    offered = {row.freight_class for row in lane.chain()}
    if ANY_CLASS in offered:
        detail = (
            f"The lane {key} has no row for class {lacking} (item {number}), and class_factors has no factor for it"
        )
        detail += " at this weight." if lacking in base.factors else "."
    elif lacking:
        detail = f"The lane {key} has no rate for class {lacking} (item {number}), only for {_listed(offered)}."
    else:
        detail = f"Item {number} needs a class or its dimensions: the lane {key} has rates only for {_listed(offered)}."
    return Refusal(
        "no_rate",
        f"{detail} No wider lane has a rate for every item." if others else detail,
        subject=f"{key}/{lacking}",
    )


def _listed(classes: set[str]) -> str:
    return ", ".join(sorted(classes, key=Fraction))
