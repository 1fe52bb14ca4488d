from base64 import b64encode
from secrets import token_bytes
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

SECRET_PREFIX = "whsec_"


class Undelivered(Exception):
    """Says that a delivery failed. Its text is stored as the attempt's outcome."""

    def __init__(self, outcome: str, *, is_final: bool = False) -> None:
        super().__init__(outcome)
        self.is_final = is_final


def new_secret() -> str:
    return SECRET_PREFIX + b64encode(token_bytes(32)).decode()


class Webhook(models.Model):
    name = models.CharField(max_length=100, help_text="Who receives it, such as 'Data warehouse'.")
    url = models.CharField("URL", max_length=2000)
    events = models.JSONField(default=list)
    secret = models.CharField(max_length=100, default=new_secret)
    is_active = models.BooleanField(
        "active", default=True, help_text="While this is off, nothing is sent and no new event is queued."
    )

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Delivery(models.Model):
    """One message to one webhook or, without one, to one email address."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"

    message_id = models.UUIDField(default=uuid4)  # The same at every attempt, so that a receiver can tell repeats.
    webhook = models.ForeignKey(Webhook, models.CASCADE, null=True, related_name="deliveries")
    address = models.TextField(blank=True)
    subject = models.TextField()  # Of an email, or the type of an event.
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    state = models.CharField(max_length=10, choices=State.choices, default=State.WAITING)
    due_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)
    attempted_at = models.DateTimeField(null=True)
    outcome = models.TextField(blank=True)  # Of the last attempt.

    class Meta:
        default_permissions = ()
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["webhook", "due_at", "id"], name="delivery_due", condition=Q(state="waiting"))]

    def __str__(self) -> str:
        return self.subject


class ToldAlert(models.Model):
    """An alert that has been mailed, and whose cause is still there."""

    url = models.TextField(unique=True)  # Of the page that deals with it. Its words change from day to day.

    class Meta:
        default_permissions = ()
