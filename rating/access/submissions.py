from django.db import models


class Submission(models.Model):
    """A form of the admin that has been acted on, or is being."""

    fingerprint = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)
    led_to = models.TextField(blank=True)  # The URL of its outcome. Blank until it has one.

    class Meta:
        default_permissions = ()
