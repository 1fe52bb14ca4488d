"""When a direction leaves, by the calendar at its own airport.

This reads zone rules, which change, so it is for the look-up and the calendar. `calculate` has the stored facts.
"""

from datetime import UTC, date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from msgspec import Struct

from fares.calculator.types import LocalDeparture
from rating.core.times import end_of, parse_when, start_of

# No two time zones are this far apart, so dates with such a gap are in order wherever they are.
_BEYOND_ANY_OFFSET = timedelta(days=3)


@cache
def zone_named(name: str) -> ZoneInfo:
    """ZoneInfo itself keeps only eight zones, and reads the others from disk each time."""
    return ZoneInfo(name)


class Departure(Struct, gc=False):
    day: date
    when: date | datetime  # A time has a zone only if the caller gave an offset.
    zone: ZoneInfo

    @classmethod
    def of(cls, departs: str, zone: ZoneInfo) -> "Departure":
        when = parse_when(departs, "departs")
        if not isinstance(when, datetime):
            return cls(when, when, zone)
        local = when.astimezone(zone) if when.tzinfo else when
        return cls(local.date(), local, zone)

    def as_fact(self) -> LocalDeparture:
        clock = self.when.time() if isinstance(self.when, datetime) else None
        return LocalDeparture(self.day, start_of(self.when, self.zone), clock)

    def moved(self, by: timedelta) -> "Departure":
        """At the same time by the airport's clock."""
        return Departure(self.day + by, self.when + by, self.zone) if by else self

    def instants(self) -> list[datetime]:
        """The earliest and the latest that it can mean, in either order."""
        when, zone = self.when, self.zone
        if not isinstance(when, datetime):
            return [start_of(when, zone), end_of(when, zone)]
        if when.tzinfo:
            return [when.astimezone(UTC)]
        # When the clocks go back, a local time happens twice.
        return [start_of(when.replace(fold=fold), zone) for fold in (0, 1)]

    def can_follow(self, earlier: "Departure") -> bool:
        gap = self.day - earlier.day
        if abs(gap) >= _BEYOND_ANY_OFFSET:
            return gap.days > 0
        return max(self.instants()) > min(earlier.instants())
