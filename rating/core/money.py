"""Exact arithmetic on integer minor units, and the way amounts are written for people."""

from collections.abc import Mapping
from decimal import Decimal
from functools import cache, lru_cache

from iso4217 import Currency

MAX_AMOUNT = 10**13


@cache
def currency_digits(code: str) -> int:
    """How many decimals the currency has. Raises ValueError for anything that is not money in ISO 4217."""
    digits: int | None = Currency(code).exponent
    if digits is None:
        raise ValueError(code)
    return digits


def is_currency(code: str) -> bool:
    try:
        currency_digits(code)
    except ValueError:
        return False
    return True


def divide_half_up(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


def percent_of(amount: int, percent: Decimal, *, unit: int = 1) -> int:
    """A percentage of minor units, rounded half up to a multiple of `unit`."""
    numerator, denominator = percent.as_integer_ratio()
    return divide_half_up(amount * numerator, denominator * 100 * unit) * unit


def apportion(amount: int, weights: Mapping[str, int]) -> dict[str, int]:
    """Splits an amount by weight into whole parts that add up to it. If all weights are zero, it splits evenly."""
    whole = sum(weights.values())
    parts = {}
    reached = 0
    given = 0
    for name, weight in weights.items():
        reached += weight if whole else 1
        parts[name] = divide_half_up(amount * reached, whole or len(weights)) - given
        given += parts[name]
    return parts


def to_minor(major: Decimal, digits: int) -> int:
    return int(major.scaleb(digits))


def to_major(minor: int, digits: int) -> Decimal:
    return Decimal(minor).scaleb(-digits)


@lru_cache(maxsize=4096)
def format_money(minor: int, digits: int) -> str:
    """125050 is '1,250.50'."""
    if not digits:
        return f"{minor:,}"
    whole, part = divmod(abs(minor), 10**digits)
    return f"{'-' if minor < 0 else ''}{whole:,}.{part:0{digits}}"


def format_number(number: Decimal, decimals: int = 0) -> str:
    """No exponent, and no trailing zeros beyond `decimals`."""
    whole, _, part = f"{number:f}".partition(".")
    part = part.rstrip("0").ljust(decimals, "0")
    return f"{whole}.{part}" if part else whole


def format_move(old: Decimal | int, new: Decimal | int, decimals: int = 1) -> str:
    """Writes the change as a percentage, such as '+5.9%'. It is blank if the old value is zero."""
    return f"{(new - old) * Decimal(100) / old:+,.{decimals}f}%" if old else ""
