"""Dates as people write them, without guessing which number is the day."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time

from rating.core.times import FIRST_YEAR, LAST_YEAR, MONTHS
from rating.sheets.cells import Cell, cell_text

_ISO = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(0\d|1[0-2])([0-3]\d)")
_NUMERIC = re.compile(r"(?<![\d/-])(?<!\d\.)(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d/])")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})", r"(?P<year>\d{4}|\d\d)"
_NAMED = [
    re.compile(rf"{_WEEKDAY}{first}[-./\s]*{second}\.?(?:[-/,\s]+{_YEAR})?", re.IGNORECASE)
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_CLOCK = re.compile(
    r"(.+?)[T,\s]+(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)?\s*([ap]m)?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?", re.IGNORECASE
)


def orders_shown(cells: Iterable[Cell]) -> set[bool]:
    """True for each date that must have its day first, False for each that must have its month first."""
    dates = (found for cell in cells if isinstance(cell, str) for found in _NUMERIC.finditer(cell))
    return {int(found[1]) > 12 for found in dates if (int(found[1]) > 12) != (int(found[3]) > 12)}


def decide_day_first(in_column: set[bool], in_sheet: Iterable[set[bool]]) -> bool | None:
    """Whether the day comes first, judging by the column's dates or else by the whole sheet's. None if unclear."""
    shown = in_column or set().union(*in_sheet)
    return next(iter(shown)) if len(shown) == 1 else None


def named_date(text: str) -> tuple[int | None, int, int] | None:
    """Reads '5 Mar 2027', 'March 5, 2027' or 'Oct 1' as year, month and day. The year is None if it is left out."""
    for pattern in _NAMED:
        if found := pattern.fullmatch(text):
            for month, name in enumerate(MONTHS, 1):
                if name.lower().startswith(found["month"].lower()):
                    return _full_year(found["year"]) if found["year"] else None, month, int(found["day"])
    return None


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year < 70 else 1900)


def _parts(text: str, day_first: bool | None) -> tuple[int, int, int]:
    if found := _ISO.fullmatch(text) or _COMPACT.fullmatch(text):
        return int(found[1]), int(found[2]), int(found[3])
    if found := _NUMERIC.fullmatch(text):
        if found[2] == "-" and len(found[4]) == 2:
            raise ValueError(f"'{text}' can be read two ways: its year may come first or last. Write all four digits.")
        first = int(found[1])
        second = int(found[3])
        year = _full_year(found[4])
        if max(first, second) > 12 or first == second:
            day_first = first > 12
        if day_first is None:
            raise ValueError(
                f"'{text}' can be read two ways, and no other date in the sheet settles which is the day. "
                f"Write {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}, or say which comes first."
            )
        return (year, second, first) if day_first else (year, first, second)
    named = named_date(text)
    if named and named[0]:
        return named[0], named[1], named[2]
    raise ValueError(f"'{text}' is not a date. Write it as 2027-03-05 or 5 Mar 2027.")


def read_when(cell: Cell, day_first: bool | None) -> date | datetime:
    """A date, or a datetime where the cell has a time of day."""
    text = cell_text(cell).strip()
    clock = _CLOCK.fullmatch(text) if len(text) < 80 else None
    parts = _parts(clock[1] if clock else text[:80], day_first)
    if not FIRST_YEAR <= parts[0] <= LAST_YEAR:
        raise ValueError(f"'{text}' is not in the years {FIRST_YEAR} to {LAST_YEAR}.")
    try:
        return datetime.combine(date(*parts), _time_of(clock)) if clock else date(*parts)
    except ValueError:
        raise ValueError(f"'{text}' is not in the calendar.") from None


def _time_of(clock: re.Match[str]) -> time:
    _, hour, minute, second, fraction, half, offset = clock.groups("")
    hours = int(hour)
    if half:
        hours = hours % 12 + (12 if half.lower() == "pm" else 0)
    zone = "Z" if offset.isalpha() else offset
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}.{fraction or 0}{zone}")


def read_date(cell: Cell, day_first: bool | None) -> date:
    when = read_when(cell, day_first)
    if not isinstance(when, datetime):
        return when
    if when.time() not in (time.min, time(23, 59), time(23, 59, 59)):
        raise ValueError(f"'{cell_text(cell)}' has a time of day, but this column holds whole days.")
    return when.date()
