from django.db import models


class SavedChoices(models.Model):
    """How one sender's files are read, kept under a name for the next of them."""

    name = models.CharField(max_length=100, unique=True)
    choices = models.JSONField()
    # The books of whoever first saved the choices. The name could reveal any of them, so it is listed only to callers
    # who have them all.
    reach = models.JSONField(null=True)
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        default_permissions = ()
        ordering = ["name"]
