"""Vehicles, bags and whatever else a direction carries beside its passengers."""

from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from math import ceil
from operator import itemgetter

from msgspec import Struct

from fares.calculator.legs import Leg
from fares.calculator.party import word_of
from fares.calculator.places import Rank
from fares.calculator.rates import ExtraRow, Tariff
from fares.calculator.types import FaresExtra
from rating.core.money import format_number
from rating.core.problems import Refusal, suggest
from rating.core.times import format_day


class ExtraCharge(Struct, gc=False):
    """The units of one entry that pay the same row."""

    row: ExtraRow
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

    markets = tariff.extras.get(code)
    if markets is None:
        raise refusal(f"This book has no extra '{entry.code}'.{suggest(code, tariff.extras)}")
    ranked = [
        (_rank(places, row), row)
        for places, market in leg.markets
        for row in markets.get(market, ())
        if row.first_day <= day <= row.last_day
    ]
    if size is None and any(row.from_size is not None or row.per_size is not None for _, row in ranked):
        raise refusal(f"The price of '{entry.code}' goes by its size. Give one {where()}.")
    ranked.sort(key=itemgetter(0))

    # The best row takes the units from its `from_count` up. Each other row takes what it can of those that are left.
    charges = []
    units_left = entry.quantity
    for _, row in ranked:
        from_size = row.from_size or 0
        if from_size > (size or 0) or row.from_count > units_left:
            continue
        each = row.amount
        size_above = 0
        if row.per_size:
            size_above = ceil((size or 0) - from_size)
            each += size_above * row.per_size
        units = units_left - row.from_count + 1
        charges.append(ExtraCharge(row, size, units, size_above, each))
        units_left -= units
    if units_left:
        the_first = "the first " if charges else ""
        of_size = "" if size is None else f" of size {format_number(size)}"
        raise refusal(f"There is no price for {the_first}'{entry.code}'{of_size} {where()}.")
    return reversed(charges)


def _rank(places: Rank, row: ExtraRow) -> tuple[Rank, int, Decimal | int, int]:
    """The best places win, then the later `first_day`, the highest `from_size` and the highest `from_count`."""
    return places, -row.first_day.toordinal(), -(row.from_size or 0), -row.from_count
