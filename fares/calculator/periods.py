"""Weekdays, hours, dates, seasons and stays, each read from the one spelling in which a book keeps it."""

from datetime import date, time, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from rating.core.names import counted, split_list
from rating.core.times import MONTHS, add_months, format_day

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
SHORT_WEEKDAYS = tuple(name[:3] for name in WEEKDAYS)
_SHORT_MONTHS = tuple(name[:3] for name in MONTHS)
SUNDAY = "sunday"
_DAY = timedelta(days=1)


class Span(NamedTuple):
    first: date
    last: date

    def __str__(self) -> str:
        first, last = map(format_day, self)
        return f"on {first}" if first == last else f"from {first} to {last}"


class Hours(NamedTuple):
    """Both minutes are included. They cross midnight if the last is the earlier."""

    first: time
    last: time

    def include(self, minute: time) -> bool:
        if self.first <= self.last:
            return self.first <= minute <= self.last
        return minute >= self.first or minute <= self.last

    def __str__(self) -> str:
        return f"{self.first:%H:%M}-{self.last:%H:%M}"


class MonthDay(NamedTuple):
    month: int
    day: int

    def __str__(self) -> str:
        return f"{_SHORT_MONTHS[self.month - 1]} {self.day}"


@lru_cache(maxsize=256)
def read_weekdays(text: str) -> frozenset[int]:
    """'Sat, Sun' as `date.weekday` counts. Blank is every day."""
    return frozenset(map(SHORT_WEEKDAYS.index, split_list(text) or SHORT_WEEKDAYS))


@lru_cache(maxsize=256)
def read_spans(text: str) -> tuple[Span, ...]:
    """'2027-07-04, 2027-12-20..2027-12-31'."""
    return tuple(Span(date.fromisoformat(part[:10]), date.fromisoformat(part[-10:])) for part in split_list(text))


def read_hours(text: str) -> tuple[Hours, ...]:
    """'10:00-15:59, 19:00-04:29'."""
    return tuple(Hours(*map(time.fromisoformat, part.split("-"))) for part in split_list(text))


def is_within(clock: time, times: tuple[Hours, ...]) -> bool:
    minute = time(clock.hour, clock.minute)
    return any(hours.include(minute) for hours in times)


def hours_in_words(times: tuple[Hours, ...]) -> str:
    return f"for departures {listed([f'from {first:%H:%M} to {last:%H:%M}' for first, last in times])}"


def read_month_day(text: str) -> MonthDay:
    """'Oct 1'."""
    return MonthDay(_SHORT_MONTHS.index(text[:3]) + 1, int(text[4:]))


def span_holding(day: date, spans: tuple[Span, ...]) -> Span | None:
    for span in spans:
        if span.first <= day <= span.last:
            return span
    return None


@lru_cache(maxsize=4096)
def end_of_stay(stay: str, outbound: date) -> date:
    """The day on which a stay of '3d', '3m' or 'sunday' is reached."""
    if stay == SUNDAY:
        days_since_sunday = outbound.isoweekday() % 7
        return outbound + (7 - days_since_sunday) * _DAY
    count = int(stay[:-1])
    if stay[-1] == "d":
        return outbound + count * _DAY
    if (outbound + _DAY).day == 1:
        # A month's last day leads to a last day, so 30 April plus three months is 31 July.
        return add_months(outbound + _DAY, count) - _DAY
    return add_months(outbound, count)


def stay_in_words(stay: str) -> str:
    if stay == SUNDAY:
        return "a Saturday night"
    return counted(int(stay[:-1]), "day" if stay[-1] == "d" else "month")


@cache
def weekdays_in_words(weekdays: frozenset[int]) -> str:
    return listed([f"{WEEKDAYS[weekday]}s" for weekday in sorted(weekdays)])


def listed(words: list[str]) -> str:
    """'a, b and c'."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
