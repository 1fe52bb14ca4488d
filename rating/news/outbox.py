"""Sending what is queued, at least once. Each webhook has a thread, and so has email: none waits for another."""

import logging
import threading
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from rating.news.emails import send_email
from rating.news.models import Delivery, Undelivered, Webhook
from rating.news.webhooks import send_webhook

# How long to wait after each failed attempt. Once these are used up, the delivery is given up.
PAUSES = (
    *(timedelta(seconds=5), timedelta(minutes=1), timedelta(minutes=5), timedelta(minutes=30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)
KEPT_FOR = timedelta(days=30)
CLAIMED_FOR = timedelta(minutes=3)  # Longer than any attempt. If its worker dies, the message is due again then.
_FORGOTTEN_AT_ONCE = 5_000
logger = logging.getLogger("ratebook")


def _due(webhook_id: int | None) -> QuerySet[Delivery]:
    waiting = Delivery.objects.filter(webhook=webhook_id, state=Delivery.State.WAITING, due_at__lte=timezone.now())
    return waiting.filter(webhook__is_active=True) if webhook_id else waiting


def send_due(webhook_id: int | None) -> None:
    """Sends what is due for a webhook or, without one, the emails. It stops at a failure, to spare the receiver."""
    while delivery := _due(webhook_id).select_related("webhook").order_by("due_at", "pk").first():
        if _claim(delivery) and not _attempt(delivery):
            return


def _claim(delivery: Delivery) -> bool:
    """Claims the delivery for this worker. Returns False if another worker was quicker."""
    now = timezone.now()
    unclaimed = Delivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at)
    with transaction.atomic():
        is_mine = unclaimed.update(due_at=now + CLAIMED_FOR, attempted_at=now, attempts=F("attempts") + 1)
    delivery.due_at = now + CLAIMED_FOR
    delivery.attempts = delivery.attempts + 1
    return bool(is_mine)


def _attempt(delivery: Delivery) -> bool:
    state, due_at = Delivery.State.DELIVERED, delivery.due_at
    try:
        outcome = send_webhook(delivery, delivery.webhook) if delivery.webhook else send_email(delivery)
    except Undelivered as failure:
        state = Delivery.State.FAILED
        outcome = str(failure)
        if not failure.is_final and delivery.attempts <= len(PAUSES):
            state = Delivery.State.WAITING
            due_at = timezone.now() + PAUSES[delivery.attempts - 1]
        else:
            logger.warning("Gave up on delivery %s: %s", delivery.pk, outcome)
    with transaction.atomic():
        # Unless it was sent again meanwhile.
        still_mine = Delivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at)
        still_mine.update(state=state, due_at=due_at, outcome=outcome.replace("\0", "")[:500])
    return state == Delivery.State.DELIVERED


def resend(deliveries: QuerySet[Delivery]) -> int:
    with transaction.atomic():
        return deliveries.update(state=Delivery.State.WAITING, due_at=timezone.now(), attempts=0)


def forget_old_deliveries(now: datetime) -> None:
    old = Delivery.objects.filter(created_at__lt=now - KEPT_FOR, due_at__lt=now - KEPT_FOR)
    while chunk := list(old.exclude(state=Delivery.State.WAITING).values_list("pk", flat=True)[:_FORGOTTEN_AT_ONCE]):
        Delivery.objects.filter(pk__in=chunk).delete()


class Dispatcher:
    EVERY_SECONDS = 1

    def __init__(self) -> None:
        self._threads: dict[int | None, threading.Thread] = {}

    def __call__(self) -> None:
        self._threads = {lane: thread for lane, thread in self._threads.items() if thread.is_alive()}
        email = [None] if settings.RATEBOOK_SENDS_EMAIL else []
        for lane in (*email, *Webhook.objects.filter(is_active=True).values_list("pk", flat=True)):
            if lane not in self._threads and _due(lane).exists():
                self._threads[lane] = threading.Thread(target=_send_in_thread, args=[lane], daemon=True)
                self._threads[lane].start()


def _send_in_thread(webhook_id: int | None) -> None:
    try:
        send_due(webhook_id)
    except Exception:
        logger.exception("Sending news failed, and will be tried again")
    finally:
        connection.close()
