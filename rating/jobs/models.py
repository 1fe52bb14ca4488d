from uuid import uuid4

from django.conf import settings
from django.db import models


class Job(models.Model):
    """Long work that someone started in the admin. django-tasks runs it; this row has its progress and outcome."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        APPLIED = "applied"  # A preview that was confirmed.

    id = models.UUIDField(primary_key=True, default=uuid4)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    title = models.TextField()
    handler = models.CharField(max_length=200)  # The dotted name of a Task, whose fields are the parameters.
    parameters = models.JSONField(default=dict)
    permission = models.CharField(max_length=100)  # What seeing the outcome takes.
    reach = models.JSONField(null=True)  # By permission, the books that its user had at the start. All may be in it.
    back_url = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State.choices, default=State.WAITING)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    heartbeat = models.DateTimeField(null=True)
    percent = models.PositiveSmallIntegerField(default=0)
    done = models.PositiveIntegerField(default=0)  # Rows, as of the last heartbeat.
    total = models.PositiveIntegerField(default=0)
    result = models.JSONField(default=dict)
    # Names in the default storage.
    upload = models.CharField(max_length=200, blank=True)
    output = models.CharField(max_length=200, blank=True)
    # And as the user knows them.
    upload_name = models.TextField(blank=True)
    output_name = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["-created_at"]

    @property
    def is_unfinished(self) -> bool:
        return self.state in (Job.State.WAITING, Job.State.RUNNING)


class FileChunk(models.Model):
    """A piece of a file in DatabaseStorage."""

    name = models.CharField(max_length=200)
    position = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["name", "position"], name="one_chunk_per_position")]
