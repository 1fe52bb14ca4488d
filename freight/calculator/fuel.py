"""The fuel surcharge."""

from bisect import bisect_right
from datetime import timedelta
from decimal import Decimal
from operator import attrgetter

from freight.calculator.rates import NATIONAL, FuelScale
from freight.calculator.types import FreightFacts, FreightLine, FreightRequest
from rating.core.money import format_money, format_number, percent_of
from rating.core.names import counted
from rating.core.problems import Refusal
from rating.core.times import format_day

DIESEL_GOOD_FOR = timedelta(days=21)


def diesel_of(series: str) -> str:
    return "diesel" if series == NATIONAL else f"{series} diesel"


def fuel_line(scale: FuelScale, request: FreightRequest, facts: FreightFacts, base: int, digits: int) -> FreightLine:
    """For a scale that has rows."""
    row = scale.rows[0]
    percent, why = row.percent, ""
    if scale.needs_price:
        price, why = _diesel_price(scale, request, facts)
        position = bisect_right(scale.rows, price, key=attrgetter("from_price"))
        if not position:
            label = f"No fuel surcharge{why}, below {format_number(row.from_price, 2)}"
            return FreightLine("fuel", label, 0, row.source, percent=Decimal(0))
        row = scale.rows[position - 1]
        percent = row.percent
        if scale.step and position == len(scale.rows) and (steps := _full_steps(row.from_price, price, scale.step[0])):
            percent += steps * scale.step[1]
            why += f", {counted(steps, 'step')} above {format_number(row.from_price, 2)}"
    label = f"Fuel: {format_number(percent)}% of {format_money(base, digits)}{why}"
    return FreightLine("fuel", label, percent_of(base, percent), row.source, percent=percent)


def _full_steps(start: Decimal, price: Decimal, step: Decimal) -> int:
    # In integers, since a request's price can have more digits than Decimal arithmetic keeps.
    numerator, denominator = price.as_integer_ratio()
    return (numerator * 10_000 // denominator - int(start * 10_000)) // int(step * 10_000)


def _diesel_price(scale: FuelScale, request: FreightRequest, facts: FreightFacts) -> tuple[Decimal, str]:
    if request.diesel_price is not None:
        return request.diesel_price, f", with diesel at {format_number(request.diesel_price, 3)}"
    diesel = diesel_of(scale.series)
    if facts.diesel_price is None or facts.diesel_date is None:
        lack = f"There is no {diesel} price dated {format_day(facts.day - timedelta(days=scale.lag_days))} or earlier."
    elif (age := (facts.today or facts.day) - facts.diesel_date) > DIESEL_GOOD_FOR:
        lack = (
            f"The {diesel} price for this pickup would be that of {format_day(facts.diesel_date)}, which is {age.days} "
            f"days old. The limit is {DIESEL_GOOD_FOR.days}."
        )
    else:
        price = facts.diesel_price
        return price, f", with {diesel} at {format_number(price, 3)} on {format_day(facts.diesel_date)}"
    raise Refusal("no_diesel_price", f"{lack} Add the week's price, or send diesel_price.")
