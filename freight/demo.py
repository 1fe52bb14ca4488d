"""Shipments for the example book `demo`."""

from datetime import datetime, timedelta
from decimal import Decimal
from math import sin
from random import Random
from typing import Any

from freight.models import DieselPrice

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


def example_shipment(random: Random) -> dict[str, Any]:
    """About one in twenty goes where no lane does, as in life."""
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
    """For the demo: a price for each recent Monday that has none."""
    monday = now.date() - timedelta(days=now.weekday())
    days = [monday - timedelta(weeks=weeks) for weeks in range(_DEMO_WEEKS)]
    prices = [
        DieselPrice(date=day, price=Decimal(3800 + round(280 * sin(day.toordinal() / 45))) / 1000) for day in days
    ]
    DieselPrice.objects.bulk_create(prices, ignore_conflicts=True)
