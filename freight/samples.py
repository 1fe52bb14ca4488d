"""Shipments made from a tariff's own lanes, for Try it to open on."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from freight.calculator.geography import abroad, postal_place
from freight.calculator.places import ANYWHERE, place_key
from freight.calculator.types import PALLET
from freight.demo import PLAIN_SHIPMENT
from rating.books.content import Content
from rating.core.names import split_list

_LANES_TRIED = 5
_ZONES_DEEP = 10


def sample_shipments(content: Content) -> Iterator[dict[str, Any]]:
    size = (
        {"length": 120, "width": 80, "height": 100}
        if content.notation.metric
        else {"length": 48, "width": 40, "height": 36}
    )
    item = size if content.settings.weight_per_volume else {}
    holder = content.bases.get(content.settings.base, content)
    items = [
        (holder, lane, {"weight": max(lane.breaks.weights()[0], 500), "class": lane.freight_class or "70"})
        for lane in islice(holder.scan("lanes"), _LANES_TRIED)
    ] + [
        (content, row, {"weight": 100 * row.from_pallets, "pieces": row.from_pallets, "packaging": PALLET})
        for row in islice(content.scan("pallets"), _LANES_TRIED)
    ]
    for owner, row, own in items:
        ends = {"origin": row.origin, "destination": row.destination}
        shipment: dict[str, Any] = {
            end: _code_in(owner, place) or _anywhere(content, end) for end, place in ends.items()
        }
        shipment["items"] = [own | item]
        yield shipment
        yield shipment | {"diesel_price": "4.000"}  # For a site that has no weekly price yet.


def _code_in(content: Content, place: str) -> str | None:
    for _ in range(_ZONES_DEEP):
        zone = content.rows("zones").get(place_key(place))
        if zone and place_key(first := split_list(zone.places)[0]) != zone.key:
            place = first
        elif (found := postal_place(place, abroad(content.settings.country))) and ANYWHERE not in found:
            return found.partition("-")[0]
    return None


def _anywhere(content: Content, end: str) -> str:
    return "B1 1AA" if content.settings.country == "GB" else str(PLAIN_SHIPMENT[end])
