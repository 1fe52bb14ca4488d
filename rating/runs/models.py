from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

DEAD_AFTER = timedelta(seconds=60)


class Run(models.Model):
    """One upload, or other long work, from its start to its outcome. django-tasks does the work."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        TO_CONFIRM = "to_confirm", "Not applied yet"
        DONE = "done"
        PARTLY = "partly", "Done in part"
        TRIED = "tried", "Only tried"
        NOTHING = "nothing", "Nothing to do"
        REFUSED = "refused"
        FAILED = "failed"  # It did not get to its end, and can be resumed.

    id = models.UUIDField(primary_key=True, default=uuid4)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")  # None: a command.
    title = models.TextField()
    handler = models.CharField(max_length=200)  # The dotted name of a Task, whose fields are the parameters.
    parameters = models.JSONField(default=dict)
    # Whoever has this permission for all of these books may open it. They are the names of a BookSet.
    permission = models.CharField(max_length=100)
    books = models.JSONField(null=True)
    back_url = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State.choices, default=State.WAITING)
    # Raised whenever it is read again, confirmed or resumed. Only the latest attempt may store anything.
    attempt = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    heartbeat = models.DateTimeField(null=True)
    percent = models.PositiveSmallIntegerField(default=0)
    preview = models.JSONField(null=True)
    result = models.JSONField(default=dict)
    # While it stores a file: what names the file's StoredParts, and how many rows the file has.
    digest = models.CharField(max_length=64, blank=True)
    total = models.PositiveIntegerField(default=0)
    # Names in the default storage.
    upload = models.CharField(max_length=200, blank=True)
    output = models.CharField(max_length=200, blank=True)
    # And as the user knows them.
    upload_name = models.TextField(blank=True)
    output_name = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        db_table = "rating_job"
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def is_unfinished(self) -> bool:
        return self.state in (Run.State.WAITING, Run.State.RUNNING)

    @property
    def is_abandoned(self) -> bool:
        """Tells whether its worker has been silent for so long that it may have died."""
        is_silent = self.heartbeat is not None and timezone.now() - self.heartbeat > DEAD_AFTER
        return self.state == Run.State.RUNNING and is_silent

    def this_attempt(self) -> "models.QuerySet[Run]":
        """Selects this run's row. That selects nothing if the run has been started again since it was read."""
        return Run.objects.filter(pk=self.pk, attempt=self.attempt)

    def rows_stored(self) -> int:
        parts = StoredPart.objects.filter(digest=self.digest)
        return int(parts.aggregate(rows=models.Sum("rows", default=0))["rows"])


class StoredPart(models.Model):
    """Some rows of a file that are stored. It is committed with them, and kept until a run has finished the file."""

    digest = models.CharField(max_length=64)  # Of the book, the caller and the file.
    position = models.PositiveIntegerField()
    rows = models.PositiveIntegerField(default=0)
    calculations = models.JSONField(default=list)  # Their ids.

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["digest", "position"], name="one_part_per_position")]


class FileChunk(models.Model):
    """A piece of a file in DatabaseStorage."""

    name = models.CharField(max_length=200)
    position = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["name", "position"], name="one_chunk_per_position")]
