from django.db import models


class SavedChoices(models.Model):
    """How one sender's files are read, kept under a name for the next of them."""

    name = models.CharField(max_length=100, unique=True)
    choices = models.JSONField()
    reach = models.JSONField(null=True)  # The books of whoever first saved them, as the name may tell of any.
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        default_permissions = ()
        ordering = ["name"]
