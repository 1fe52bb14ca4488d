"""The accessorial codes that a request to a book can name."""

from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from freight.calculator.accessorials import NEEDS
from freight.calculator.rates import AccessorialRow, Tariff
from freight.calculator.terms import owners


class FreightService(Struct):
    code: str
    name: str
    basis: str
    needs: Annotated[str | None, Meta(description="quantity or amount, if a request must give one.")]
    automatic: Annotated[bool, Meta(description="It can apply unasked, for a shipment's places or length.")]
    customer: Annotated[str | None, Meta(description="Whose row this is. Null is everyone's.")]


def offered_services(tariff: Tariff, customer: str, day: date) -> list[FreightService]:
    """Lists everyone's and this customer's accessorials on that day. Each is described by its best row."""
    offered: dict[str, FreightService] = {}
    for owner in owners(customer):
        for code, service in tariff.accessorials.get(owner, {}).items():
            rows = [row for ends in service.values() for each in ends.values() for row in each]
            current = [row for row in rows if row.first_day <= day <= row.last_day]
            if current and code not in offered:
                offered[code] = _described(min(current, key=lambda row: row.precedence))
    return [offered[code] for code in sorted(offered)]


def _described(row: AccessorialRow) -> FreightService:
    automatic = bool(row.places or row.from_length)
    return FreightService(row.code, row.name, row.basis, NEEDS.get(row.basis), automatic, row.customer or None)
