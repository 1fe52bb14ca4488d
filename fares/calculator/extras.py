"""Vehicles, bags and whatever else a direction carries beside its passengers."""

from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from math import ceil

from msgspec import Struct

from fares.calculator.legs import Leg
from fares.calculator.party import word_of
from fares.calculator.places import Rank
from fares.calculator.rates import Extra, Tariff
from fares.calculator.types import FaresExtra
from rating.core.money import format_number
from rating.core.problems import Refusal, suggest
from rating.core.times import format_day


class ExtraCharge(Struct, gc=False):
    """The units of one entry that pay the same row."""

    row: Extra
    size: Decimal | None
    units: int
    size_above: int  # The units of size begun above the row's `from_size`, if they cost anything.
    each: int

    @property
    def amount(self) -> int:
        return self.units * self.each


def charge_extras(tariff: Tariff, leg: Leg, day: date, entries: Iterable[FaresExtra]) -> list[ExtraCharge]:
    return [charge for entry in entries for charge in _charges(tariff, leg, day, entry)]


def _charges(tariff: Tariff, leg: Leg, day: date, entry: FaresExtra) -> Iterator[ExtraCharge]:
    code, size = word_of(entry.code), entry.size

    def refusal(detail: str) -> Refusal:
        return Refusal("unknown_extra", detail, subject=code)

    def where() -> str:
        return f"on the {leg.direction}, {leg.name} on {format_day(day)}"

    if (markets := tariff.extras.get(code)) is None:
        raise refusal(f"This book has no extra '{entry.code}'.{suggest(code, tariff.extras)}")
    ranked = [
        (_rank(places, row), row)
        for places, market in leg.markets
        for row in markets.get(market, ())
        if row.first_day <= day <= row.last_day
    ]
    if size is None and any(row.from_size is not None or row.per_size is not None for _, row in ranked):
        raise refusal(f"The price of '{entry.code}' goes by its size. Give one {where()}.")
    rows = [row for _, row in sorted(ranked, key=lambda pair: pair[0]) if (row.from_size or 0) <= (size or 0)]
    # Each row takes the units from its count up that no better row has taken.
    charges, last = [], entry.quantity
    for row in rows:
        if row.from_count <= last:
            above = ceil((size or 0) - (row.from_size or 0)) if row.per_size else 0
            each = row.amount + above * (row.per_size or 0)
            charges.append(ExtraCharge(row, size, last - row.from_count + 1, above, each))
            last = row.from_count - 1
    if last:
        of_size = "" if size is None else f" of size {format_number(size)}"
        raise refusal(f"There is no price for {'the first ' if charges else ''}'{entry.code}'{of_size} {where()}.")
    return reversed(charges)


def _rank(places: Rank, row: Extra) -> tuple[Rank, int, Decimal | int, int]:
    return places, -row.first_day.toordinal(), -(row.from_size or 0), -row.from_count
