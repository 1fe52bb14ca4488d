from django.conf import settings
from django.db import models

LONGEST_SUBJECT = 255  # OpenID Connect's own limit.


class Identity(models.Model):
    """Who a user is at the provider. Names and addresses change hands, and a subject never does."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=LONGEST_SUBJECT)

    class Meta:
        default_permissions = ()
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_once")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"
