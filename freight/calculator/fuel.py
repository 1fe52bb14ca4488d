"""The fuel surcharge."""

from bisect import bisect_right
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct

from freight.calculator.rates import NATIONAL, FuelRow, FuelScale
from freight.calculator.types import FreightFacts, FreightLine, FreightRequest, Lines
from rating.core.money import format_money, format_number, percent_of
from rating.core.names import counted
from rating.core.problems import Refusal
from rating.core.times import format_day

DIESEL_GOOD_FOR = timedelta(days=21)
_PRICES_KEPT = 4096  # All of a week's shipments have one price.


class _Band(Struct, gc=False):
    row: FuelRow
    percent: Decimal
    steps: int = 0  # Above the last row.
    is_reached: bool = True


def diesel_of(series: str) -> str:
    return "diesel" if series == NATIONAL else f"{series} diesel"


def add_fuel(
    scale: FuelScale, request: FreightRequest, facts: FreightFacts, base: int, digits: int, lines: Lines
) -> int:
    """For a scale that has rows."""
    price, dated = _diesel_price(scale, request, facts) if scale.needs_price else (None, None)
    band = _band(scale, price)
    amount = percent_of(base, band.percent)
    if lines is not None:
        start, end = _wording(scale, price, dated)
        label = f"{start}{format_money(base, digits) if band.is_reached else ''}{end}"
        lines.append(FreightLine("fuel", label, amount, band.row.source, percent=band.percent))
    return amount


@lru_cache(_PRICES_KEPT)
def _band(scale: FuelScale, price: Decimal | None) -> _Band:
    if price is None:
        return _Band(scale.rows[0], scale.rows[0].percent)
    if not (position := bisect_right(scale.rows, price, key=attrgetter("from_price"))):
        return _Band(scale.rows[0], Decimal(0), is_reached=False)
    row = scale.rows[position - 1]
    if scale.step and position == len(scale.rows) and (steps := _full_steps(row.from_price, price, scale.step[0])):
        return _Band(row, row.percent + steps * scale.step[1], steps)
    return _Band(row, row.percent)


@lru_cache(_PRICES_KEPT)
def _wording(scale: FuelScale, price: Decimal | None, dated: date | None) -> tuple[str, str]:
    """What stands before and after the amount that bears the surcharge."""
    band, why = _band(scale, price), ""
    if price is not None:
        diesel, day = (diesel_of(scale.series), f" on {format_day(dated)}") if dated else ("diesel", "")
        why = f", with {diesel} at {format_number(price.copy_abs(), 3)}{day}"
    bound = format_number(band.row.from_price, 2)
    if not band.is_reached:
        return "No fuel surcharge", f"{why}, below {bound}"
    steps = f", {counted(band.steps, 'step')} above {bound}" if band.steps else ""
    return f"Fuel: {format_number(band.percent)}% of ", why + steps


def _full_steps(start: Decimal, price: Decimal, step: Decimal) -> int:
    # In integers, since a request's price can have more digits than Decimal arithmetic keeps.
    numerator, denominator = price.as_integer_ratio()
    return (numerator * 10_000 // denominator - int(start * 10_000)) // int(step * 10_000)


def _diesel_price(scale: FuelScale, request: FreightRequest, facts: FreightFacts) -> tuple[Decimal, date | None]:
    """With its date, unless the request gave it."""
    if request.diesel_price is not None:
        return request.diesel_price, None
    diesel = diesel_of(scale.series)
    if facts.diesel_price is None or facts.diesel_date is None:
        lack = f"There is no {diesel} price dated {format_day(facts.day - timedelta(days=scale.lag_days))} or earlier."
    elif (age := (facts.today or facts.day) - facts.diesel_date) > DIESEL_GOOD_FOR:
        lack = (
            f"The {diesel} price for this pickup would be that of {format_day(facts.diesel_date)}, which is {age.days} "
            f"days old. The limit is {DIESEL_GOOD_FOR.days}."
        )
    else:
        return facts.diesel_price, facts.diesel_date
    raise Refusal("no_diesel_price", f"{lack} Add the week's price, or send diesel_price.")
