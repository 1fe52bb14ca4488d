"""The fuel surcharge."""

from bisect import bisect_right
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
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
_PRICES_KEPT = 4096  # A week's shipments all have one diesel price, so its band and words are cached.


class _Band(Struct, gc=False):
    row: FuelRow
    percent: Decimal
    steps: int = 0  # Above the last row.
    is_reached: bool = True


def diesel_of(series: str) -> str:
    return "diesel" if series == NATIONAL else f"{series} diesel"


def add_fuel(
    scale: FuelScale, request: FreightRequest, facts: FreightFacts, bearing_fuel: int, digits: int, lines: Lines
) -> int:
    """The surcharge is a percentage of `bearing_fuel`: the net, and the accessorials that are marked `fuel`."""
    price, dated = _diesel_price(scale, request, facts) if scale.needs_price else (None, None)
    band = _band(scale, price)
    amount = percent_of(bearing_fuel, band.percent)
    if lines is not None:
        before, after = _wording(scale, price, dated)
        shown = format_money(bearing_fuel, digits) if band.is_reached else ""
        label = f"{before}{shown}{after}"
        lines.append(FreightLine("fuel", label, amount, band.row.source, percent=band.percent))
    return amount


@lru_cache(_PRICES_KEPT)
def _band(scale: FuelScale, price: Decimal | None) -> _Band:
    """Finds the highest row that the price reaches. Below the first row there is no surcharge."""
    if price is None:
        return _Band(scale.rows[0], scale.rows[0].percent)
    rows_reached = bisect_right(scale.rows, price, key=attrgetter("from_price"))
    if not rows_reached:
        return _Band(scale.rows[0], Decimal(0), is_reached=False)
    row = scale.rows[rows_reached - 1]
    if scale.step and row is scale.rows[-1]:
        steps = _full_steps(row.from_price, price, scale.step.price)
        if steps:
            return _Band(row, row.percent + steps * scale.step.percent, steps)
    return _Band(row, row.percent)


@lru_cache(_PRICES_KEPT)
def _wording(scale: FuelScale, price: Decimal | None, dated: date | None) -> tuple[str, str]:
    """What stands before and after the amount that bears the surcharge."""
    band = _band(scale, price)
    why = ""
    if price is not None:
        diesel = diesel_of(scale.series) if dated else "diesel"
        day = f" on {format_day(dated)}" if dated else ""
        why = f", with {diesel} at {format_number(price.copy_abs(), 3)}{day}"
    bound = format_number(band.row.from_price, 2)
    if not band.is_reached:
        return "No fuel surcharge", f"{why}, below {bound}"
    steps = f", {counted(band.steps, 'step')} above {bound}" if band.steps else ""
    return f"Fuel: {format_number(band.percent)}% of ", why + steps


def _full_steps(start: Decimal, price: Decimal, step: Decimal) -> int:
    # This uses fractions, since a request's price can have more digits than Decimal arithmetic keeps.
    return (Fraction(price) - Fraction(start)) // Fraction(step)


def _diesel_price(scale: FuelScale, request: FreightRequest, facts: FreightFacts) -> tuple[Decimal, date | None]:
    """Returns the price and its date. A price that the request gave has no date."""
    if request.diesel_price is not None:
        return request.diesel_price, None
    diesel = diesel_of(scale.series)
    if facts.diesel_price is None or facts.diesel_date is None:
        latest = facts.day - timedelta(days=scale.lag_days)
        raise _no_price(f"There is no {diesel} price dated {format_day(latest)} or earlier.")
    age = (facts.today or facts.day) - facts.diesel_date
    if age > DIESEL_GOOD_FOR:
        raise _no_price(
            f"The {diesel} price for this pickup would be that of {format_day(facts.diesel_date)}, which is {age.days} "
            f"days old. The limit is {DIESEL_GOOD_FOR.days}."
        )
    return facts.diesel_price, facts.diesel_date


def _no_price(reason: str) -> Refusal:
    return Refusal("no_diesel_price", f"{reason} Add the week's price, or send diesel_price.")
