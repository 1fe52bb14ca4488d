"""Trips made from a book's own fares, for Try it to open on."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice, product
from typing import Any

from rating.books.content import Content

_FARES_TRIED = 5
_DAYS_AHEAD = (30, 33, 95, 190)  # Several weekdays and seasons, as a fare's rule may allow only some.


def sample_trips(content: Content, day: date) -> Iterator[dict[str, Any]]:
    for ahead, fare in product(_DAYS_AHEAD, islice(content.scan("fares"), _FARES_TRIED)):
        departs = day + timedelta(days=ahead)
        outbound = {"origin": fare.origin, "destination": fare.destination, "departs": str(departs)}
        inbound = {"inbound": {"departs": str(departs + timedelta(weeks=1))}} if fare.both_ways else {}
        yield {"passengers": {"adult": 1}, "cabin": fare.cabin, "outbound": outbound, **inbound}
