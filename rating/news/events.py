"""Queuing events for the webhooks that want them."""

import json
from collections.abc import Callable
from typing import Any

from django.db import connections
from django.db.models import TextChoices
from django.utils import timezone

from rating.core.codec import encode
from rating.news.models import Delivery


class Event(TextChoices):
    """An app lists its own events in a subclass. Receivers rely on the values, so those never change."""


def event_labels() -> dict[str, str]:
    return {event.value: str(event.label) for events in Event.__subclasses__() for event in events}


def announce(event: Event, data: Callable[[], Any]) -> None:
    """Queues the event for webhooks. Call it in the event's transaction. `data` is called only if one wants it."""
    connection = connections["default"]
    # The lock keeps a webhook from being removed under its new delivery.
    lock = "FOR KEY SHARE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        # This is plain SQL for speed, as every posting to a ledger comes by here.
        cursor.execute(f"SELECT id, events FROM rating_webhook WHERE is_active {lock}")
        wanting = [pk for pk, events in cursor.fetchall() if event in json.loads(events)]
    if wanting:
        body = encode({"type": event.value, "timestamp": timezone.now(), "data": data()}).decode()
        Delivery.objects.bulk_create(Delivery(webhook_id=pk, subject=event.value, body=body) for pk in wanting)
