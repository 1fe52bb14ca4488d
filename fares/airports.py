"""The airports that airportsdata knows, by IATA code."""

import sys
from functools import cache

import airportsdata

from fares.calculator.rates import code_of


@cache
def _zones() -> dict[str, str]:
    """Read on first use, so that only a process that meets an airport pays for it, and only the zones are kept."""
    return {code: sys.intern(airport["tz"]) for code, airport in airportsdata.load("IATA").items()}


def looks_like_airport(place: str) -> bool:
    return len(code := code_of(place)) == len(place) == 3 and code.isascii() and code.isalpha()


def is_airport(place: str) -> bool:
    return looks_like_airport(code := code_of(place)) and code in _zones()


def airport_zone(place: str) -> str | None:
    return (_zones()[code_of(place)] or None) if is_airport(place) else None
