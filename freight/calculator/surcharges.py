"""What comes on top of the net: accessorials and fuel."""

from bisect import bisect_right
from datetime import timedelta
from decimal import Decimal
from operator import attrgetter

from freight.calculator.rates import EVERYONE, AccessorialRow, FuelScale, Tariff
from freight.calculator.types import FreightFacts, FreightRequest
from rating.core.money import format_money, format_number, percent_of
from rating.core.names import counted, fold
from rating.core.problems import Refusal, suggest
from rating.core.quotes import Line
from rating.core.times import format_day

FLAT, PER_CWT, PER_PIECE, PERCENT = BASES = ("flat", "per_cwt", "per_piece", "percent")
DIESEL_GOOD_FOR = timedelta(days=21)


def add_accessorials(
    tariff: Tariff, request: FreightRequest, customer: str, weight: int, net: int, lines: list[Line]
) -> tuple[int, int]:
    """Adds their lines. Returns their sum, and the part of it that bears fuel."""
    offered = tariff.accessorials.get(EVERYONE, {}) | tariff.accessorials.get(customer, {})
    reasons = dict.fromkeys(map(fold, request.accessorials), "")
    for code in reasons:
        if code not in offered:
            advice = suggest(code, offered) or f" It has {', '.join(sorted(offered)[:30]) or 'none'}."
            raise Refusal("unknown_accessorial", f"This book has no accessorial '{code}'.{advice}", subject=code)
    for code, row in offered.items():
        for end in (request.origin, request.destination) if row.places else ():
            if row.places.fitting(end, tariff.zones):
                reasons.setdefault(code, f" at {end}")
    total = bearing_fuel = 0
    for code, reason in reasons.items():
        row = offered[code]
        amount, working = _accessorial(row, request, weight, net, tariff.digits)
        lines.append(Line("accessorial", f"{row.name}{reason}{working}", amount, row.source))
        total += amount
        bearing_fuel += amount if row.bears_fuel else 0
    return total, bearing_fuel


def _accessorial(row: AccessorialRow, request: FreightRequest, weight: int, net: int, digits: int) -> tuple[int, str]:
    # Every basis is the rate as a percentage of something: a price per 100 lb is that percent of a price per lb.
    major, rate = 10**digits, format_number(row.rate, 0 if row.basis == PERCENT else digits)
    if row.basis == PERCENT:
        base, working = net, f": {rate}% of {format_money(net, digits)}"
    elif row.basis == PER_CWT:
        base, working = weight * major, f": {weight:,} lb at {rate}/cwt"
    elif row.basis == PER_PIECE:
        pieces = sum(item.pieces for item in request.items)
        base, working = 100 * pieces * major, f": {counted(pieces, 'piece')} at {rate}"
    else:
        base, working = 100 * major, ""
    amount = percent_of(base, row.rate)
    if amount < row.minimum:
        return row.minimum, f"{working}, raised to its minimum"
    if row.maximum is not None and amount > row.maximum:
        return row.maximum, f"{working}, held to its maximum"
    return amount, working


def fuel_line(tariff: Tariff, request: FreightRequest, facts: FreightFacts, base: int) -> Line:
    """For a tariff that has a fuel table."""
    scale, row = tariff.fuel, tariff.fuel.rows[0]
    percent, why = row.percent, ""
    if scale.needs_price:
        price, why = _diesel_price(scale, request, facts)
        position = bisect_right(scale.rows, price, key=attrgetter("from_price"))
        if not position:
            return Line("fuel", f"No fuel surcharge{why}, below {format_number(row.from_price, 2)}", 0, row.source)
        row = scale.rows[position - 1]
        percent = row.percent
        if scale.step and position == len(scale.rows) and (steps := _full_steps(row.from_price, price, scale.step[0])):
            percent += steps * scale.step[1]
            why += f", {counted(steps, 'step')} above {format_number(row.from_price, 2)}"
    label = f"Fuel: {format_number(percent)}% of {format_money(base, tariff.digits)}{why}"
    return Line("fuel", label, percent_of(base, percent), row.source)


def _full_steps(start: Decimal, price: Decimal, step: Decimal) -> int:
    # In integers, since a request's price can have more digits than Decimal arithmetic keeps.
    numerator, denominator = price.as_integer_ratio()
    return (numerator * 10_000 // denominator - int(start * 10_000)) // int(step * 10_000)


def _diesel_price(scale: FuelScale, request: FreightRequest, facts: FreightFacts) -> tuple[Decimal, str]:
    if request.diesel_price is not None:
        return request.diesel_price, f", with diesel at {format_number(request.diesel_price, 3)}"
    if facts.diesel_price is None or facts.diesel_date is None:
        lack = f"There is no diesel price dated {format_day(facts.day - timedelta(days=scale.lag_days))} or earlier."
    elif (age := (facts.today or facts.day) - facts.diesel_date) > DIESEL_GOOD_FOR:
        lack = (
            f"The diesel price for this pickup would be that of {format_day(facts.diesel_date)}, which is {age.days} "
            f"days old. The limit is {DIESEL_GOOD_FOR.days}."
        )
    else:
        price = facts.diesel_price
        return price, f", with diesel at {format_number(price, 3)} on {format_day(facts.diesel_date)}"
    raise Refusal("no_diesel_price", f"{lack} Add the week's price, or send diesel_price.")
