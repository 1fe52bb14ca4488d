"""Made-up trips: for the demo, and from any book's own fares for Try it to open on."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice, product
from random import Random
from typing import Any

from rating.books.content import Content
from rating.core.names import fold, split_list

# The example airline's markets, with the hub through which each may be flown.
_EXAMPLE_MARKETS = ("MIA ATL LGA", "MIA ATL BOS", "MIA ATL ORD", "LGA ORD LAX", "MIA SJU", "ATL LGA", "ATL DEN")
_FARES_TRIED = 5
_DAYS_AHEAD = (30, 33, 95, 190)  # Several weekdays and seasons, as a fare's rule may allow only some.


def example_trip(random: Random, day: date) -> dict[str, Any]:
    origin, *hub, destination = random.choice(_EXAMPLE_MARKETS).split()
    if random.random() < 0.4:
        origin, destination = destination, origin
    departs = day + timedelta(days=random.choice((2, 5, 9, 16, 24, 45, 70)) + random.randrange(7))
    outbound = {"origin": origin, "destination": destination, "departs": str(departs)}
    via = {"via": hub} if hub and random.random() < 0.3 else {}
    parties = ({"adult": 1}, {"adult": 2}, {"adult": 2, "child": 2}, {"adult": 2, "child": 1, "infant": 1})
    request: dict[str, Any] = {"passengers": random.choices(parties, (5, 4, 2, 1))[0], "outbound": outbound | via}
    if random.random() < 0.75:
        request["inbound"] = {"departs": str(departs + timedelta(days=random.choice((1, 2, 3, 4, 7, 7, 14))))} | via
    # The airline has no first class, so the history also shows what a refusal looks like.
    wishes: tuple[dict[str, Any], ...] = ({"cabin": "first"}, {}, {"cabin": "business"}, {"refundable": True})
    request |= random.choices(wishes, (1, 16, 2, 1))[0]
    if random.random() < 0.3:
        request["outbound"]["extras"] = [{"code": "bag", "quantity": random.choice((1, 1, 2))}]
    return request


def sample_trips(content: Content, day: date) -> Iterator[dict[str, Any]]:
    fares = (fare for fare in content.scan("fares") if "*" not in fare.origin + fare.destination)
    for ahead, fare in product(_DAYS_AHEAD, islice(fares, _FARES_TRIED)):
        departs = day + timedelta(days=ahead)
        origin = _places_in(content, fare.origin)[0]
        destination = _places_in(content, fare.destination)[-1]
        outbound = {"origin": origin, "destination": destination, "departs": str(departs)}
        inbound = {"inbound": {"departs": str(departs + timedelta(weeks=1))}} if fare.both_ways else {}
        yield {"passengers": {fare.passenger or "adult": 1}, "cabin": fare.cabin, "outbound": outbound, **inbound}


def _places_in(content: Content, name: str) -> list[str]:
    """Returns the places of a zone or, if the name is not a zone's, that name alone."""
    return [row.place for row in content.rows("places").values() if fold(name) in split_list(fold(row.zones))] or [name]
