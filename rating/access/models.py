from typing import Any, ClassVar

from django.conf import settings
from django.db import models
from rest_framework_api_key.models import AbstractAPIKey, BaseAPIKeyManager


class ApiKeyManager(BaseAPIKeyManager):
    def assign_key(self, obj: Any) -> str:
        key = super().assign_key(obj)
        # The library's own primary key holds the hash, which would end up in the admin's URLs.
        obj.id = None
        return key


class ApiKey(AbstractAPIKey):
    id = models.BigAutoField(primary_key=True)  # type: ignore[assignment]
    scopes = models.JSONField(default=list)
    books = models.JSONField(default=list, blank=True)
    customers = models.JSONField(default=list, blank=True)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True, help_text="Leave blank for no limit.")

    objects: ClassVar[ApiKeyManager] = ApiKeyManager()  # type: ignore[assignment]

    class Meta(AbstractAPIKey.Meta):
        default_permissions = ("view", "add", "change")


class Grant(models.Model):
    """A role for one kind or one book. A role for everything is the user's group."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="grants")
    role = models.ForeignKey("auth.Group", models.CASCADE, related_name="+")
    limit = models.CharField(max_length=100)  # A name in a BookSet.

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "role", "limit"], name="grant_once")]

    def __str__(self) -> str:
        return f"{self.user} as {self.role} of {self.limit}"


class KeyUsage(models.Model):
    """Counts a key's requests in the current minute. It is stored so that a limit holds across servers."""

    key = models.OneToOneField(ApiKey, models.CASCADE, primary_key=True)
    minute = models.BigIntegerField()
    requests = models.IntegerField()

    class Meta:
        default_permissions = ()


class Submission(models.Model):
    """Records that a form of the admin was sent, so that sending it twice acts only once."""

    fingerprint = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)
    led_to = models.TextField(blank=True)  # The URL of its outcome. Blank until it has one.

    class Meta:
        default_permissions = ()
