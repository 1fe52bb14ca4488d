"""Dates and times as callers write them, and calendar arithmetic."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from rating.core.problems import InvalidRequest

FIRST_YEAR, LAST_YEAR = 1900, 2999
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WHEN_PATTERN = r"^\d{4}-\d\d-\d\d([Tt ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?([Zz]|[+-]\d\d(:?\d\d)?)?)?$"
_WHEN = re.compile(WHEN_PATTERN, re.ASCII)


def parse_when(text: str, field: str) -> date | datetime:
    """A date, or a datetime that has an offset only if the text has one."""
    try:
        if not _WHEN.fullmatch(text):
            raise ValueError(text)
        when = date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text.upper())
    except ValueError:
        detail = f"'{text[:40]}' is not a date or time. Write 2027-03-05, 2027-03-05T14:30 or 2027-03-05T14:30:00Z."
        raise InvalidRequest.of(field, detail) from None
    if not FIRST_YEAR <= when.year <= LAST_YEAR:
        raise InvalidRequest.of(field, f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")
    return when


def start_of(when: date | datetime, zone: tzinfo) -> datetime:
    """The instant in UTC. A bare date is the start of that day."""
    if not isinstance(when, datetime):
        when = datetime.combine(when, time.min)
    return (when if when.tzinfo else when.replace(tzinfo=zone)).astimezone(UTC)


def end_of(when: date | datetime, zone: tzinfo) -> datetime:
    """The instant in UTC. A bare date is the last microsecond of that day."""
    if isinstance(when, datetime):
        return start_of(when, zone)
    return start_of(when + timedelta(days=1), zone) - timedelta(microseconds=1)


def add_months(day: date, months: int) -> date:
    """Returns the same day so many months later, or the last day of that month if it is shorter."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def format_day(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1][:3]} {day.year}"


def format_time(instant: datetime, zone: tzinfo) -> str:
    local = instant.astimezone(zone)
    return f"{format_day(local)} {local:%H:%M %Z}"
