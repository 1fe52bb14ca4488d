"""The airports that airportsdata knows, by IATA code."""

import sys
from functools import cache

import airportsdata

from fares.calculator.places import code_of


@cache
def _airports() -> dict[str, tuple[str, str]]:
    """Loads each airport's time zone and country. It runs on first use, as many processes never need it."""
    return {
        code: (sys.intern(airport["tz"]), sys.intern(airport["country"]))
        for code, airport in airportsdata.load("IATA").items()
    }


def looks_like_airport(place: str) -> bool:
    code = code_of(place)
    return len(code) == len(place) == 3 and code.isascii() and code.isalpha()


def _airport(place: str) -> tuple[str, str] | None:
    code = code_of(place)
    return _airports().get(code) if len(code) == 3 else None


def is_airport(place: str) -> bool:
    return _airport(place) is not None


def airport_zone(place: str) -> str | None:
    airport = _airport(place)
    return (airport[0] or None) if airport else None


def airport_country(place: str) -> str | None:
    airport = _airport(place)
    return airport[1] if airport else None


@cache
def countries() -> frozenset[str]:
    return frozenset(country for _, country in _airports().values())
