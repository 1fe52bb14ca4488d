"""Prices by the pallet, whatever the class."""

from msgspec import Struct

from freight.calculator.rates import PalletRow, Tariff
from freight.calculator.shipment import Item, Shipment
from freight.calculator.terms import fitting_terms
from freight.calculator.types import PALLET, FreightLine
from freight.calculator.units import exact
from rating.core.money import format_money
from rating.core.names import counted


class PalletPrice(Struct, gc=False):
    row: PalletRow
    count: int
    amount: int


def pallet_rate(tariff: Tariff, shipment: Shipment) -> PalletPrice | None:
    for item in shipment.items:
        if item.packaging != PALLET:
            return None
    count = sum(item.pieces for item in shipment.items)
    for row in fitting_terms(tariff.pallets, shipment, tariff.zones):
        takes_count = row.from_pallets <= count <= (row.to_pallets or count)
        if takes_count and all(_is_within_limits(item, row) for item in shipment.items):
            return PalletPrice(row, count, row.price * count if row.is_per_pallet else row.price)
    return None


def pallet_line(rate: PalletPrice, digits: int) -> FreightLine:
    row = rate.row
    each = f" at {format_money(row.price, digits)}" if row.is_per_pallet else ""
    whose = f" for {row.customer}" if row.customer else ""
    label = f"{counted(rate.count, 'pallet')}{each}{whose}"
    return FreightLine("pallets", label, rate.amount, row.source)


def _is_within_limits(item: Item, row: PalletRow) -> bool:
    is_too_heavy = row.max_weight and exact(item.weight) > row.max_weight * item.pieces
    is_too_high = row.max_height and item.height and exact(item.height) > row.max_height
    return not is_too_heavy and not is_too_high
