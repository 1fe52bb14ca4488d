from django.db import models

from rating.db.guards import UNCHECKED


class FirstReply(models.Model):
    """The reply that a request with an Idempotency-Key got, which is sent again if the request is repeated."""

    key = models.ForeignKey("rating.ApiKey", models.PROTECT, **UNCHECKED)
    token = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    body = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["key", "token"], name="one_reply_per_idempotency_key")]
