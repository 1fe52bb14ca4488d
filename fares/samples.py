"""Trips made from a book's own fares, for Try it to open on."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice, product
from typing import Any

from rating.books.content import Content
from rating.core.names import fold, split_list

_FARES_TRIED = 5
_DAYS_AHEAD = (30, 33, 95, 190)  # Several weekdays and seasons, as a fare's rule may allow only some.


def sample_trips(content: Content, day: date) -> Iterator[dict[str, Any]]:
    fares = (fare for fare in content.scan("fares") if "*" not in fare.origin + fare.destination)
    for ahead, fare in product(_DAYS_AHEAD, islice(fares, _FARES_TRIED)):
        departs = day + timedelta(days=ahead)
        origin, destination = _places_in(content, fare.origin)[0], _places_in(content, fare.destination)[-1]
        outbound = {"origin": origin, "destination": destination, "departs": str(departs)}
        inbound = {"inbound": {"departs": str(departs + timedelta(weeks=1))}} if fare.both_ways else {}
        yield {"passengers": {fare.passenger or "adult": 1}, "cabin": fare.cabin, "outbound": outbound, **inbound}


def _places_in(content: Content, name: str) -> list[str]:
    """Those of a zone, or the place itself."""
    return [row.place for row in content.rows("places").values() if fold(name) in split_list(fold(row.zones))] or [name]
