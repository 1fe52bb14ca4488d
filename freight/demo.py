"""Made-up shipments and diesel prices: for the demo, and from any tariff's own lanes for Try it to open on."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from math import sin
from random import Random
from typing import Any

from freight.calculator.geography import abroad, postal_place
from freight.calculator.places import ANYWHERE, place_key
from freight.calculator.types import PALLET
from freight.models import DieselPrice
from rating.books.content import Content
from rating.core.names import split_list

_ORIGINS = ("27606", "27606", "27606", "28208", "30318", "60632", "07114", "75212", "43228")
_DESTINATIONS = (
    "32606",
    "32606",
    "33166",
    "33040",
    "02134",
    "10001",
    "19153",
    "37210",
    "55413",
    "80216",
    "90058",
    "98108",
)
_CLASSES = ("50", "55", "60", "65", "70", "70", "77.5", "85", "92.5", "100", "125", "150", "250")
_ACCESSORIALS = ("liftgate", "residential", "inside", "appointment", "hazmat", "guarantee", "sort")
_UNSERVED = "99501"  # Anchorage.

PLAIN_SHIPMENT: dict[str, Any] = {"origin": "27606", "destination": "32606", "items": [{"weight": 900, "class": "70"}]}
_LANES_TRIED = 5
_ZONES_DEEP = 10


def example_shipment(random: Random) -> dict[str, Any]:
    """Makes up a shipment. About one in twenty goes where no lane does."""
    shipment: dict[str, Any] = {
        "destination": _UNSERVED if random.random() < 0.05 else random.choice(_DESTINATIONS),
        "origin": random.choice(_ORIGINS),
        "items": [_item(random) for _ in range(random.choice((1, 1, 1, 2, 3)))],
    }
    if customer := random.choice((None, None, "acme", "acme", "Harbor Foods")):
        shipment["customer"] = customer
    if accessorials := random.sample(_ACCESSORIALS, random.choice((0, 0, 1, 1, 2))):
        shipment["accessorials"] = accessorials
    return shipment


def _item(random: Random) -> dict[str, Any]:
    pieces = random.choice((1, 1, 1, 2, 2, 4))
    item: dict[str, Any] = {"weight": pieces * random.randrange(120, 1100, 5), "pieces": pieces}
    if random.random() < 0.3:
        return item | {"length": 48, "width": 40, "height": random.randrange(24, 72, 6)}
    return item | {"class": random.choice(_CLASSES)}


_DEMO_WEEKS = 75


def make_up_prices(now: datetime) -> None:
    """Gives the demo a diesel price for each recent Monday that has none."""
    monday = now.date() - timedelta(days=now.weekday())
    days = [monday - timedelta(weeks=weeks) for weeks in range(_DEMO_WEEKS)]
    prices = [
        DieselPrice(date=day, price=Decimal(3800 + round(280 * sin(day.toordinal() / 45))) / 1000) for day in days
    ]
    DieselPrice.objects.bulk_create(prices, ignore_conflicts=True)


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
