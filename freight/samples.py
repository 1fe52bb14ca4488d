"""Shipments made from a tariff's own lanes, for Try it to open on."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from freight.calculator.places import is_postal
from freight.demo import PLAIN_SHIPMENT
from rating.books.content import Content
from rating.core.names import fold, key_part, split_list

_LANES_TRIED = 5
_ZONES_DEEP = 10


def sample_shipments(content: Content) -> Iterator[dict[str, Any]]:
    for lane in islice(content.scan("lanes"), _LANES_TRIED):
        ends = {"origin": lane.origin, "destination": lane.destination}
        shipment = {end: _code_in(content, place) or PLAIN_SHIPMENT[end] for end, place in ends.items()}
        shipment["items"] = [{"weight": max(lane.breaks.weights()[0], 500), "class": lane.freight_class or "70"}]
        yield shipment
        yield shipment | {"diesel_price": "4.000"}  # For a site that has no weekly price yet.


def _code_in(content: Content, place: str) -> str | None:
    for _ in range(_ZONES_DEEP):
        if is_postal(place):
            return place.partition("-")[0]
        if zone := content.rows("zones").get(key_part(fold(place))):
            place = split_list(zone.places)[0]
    return None
