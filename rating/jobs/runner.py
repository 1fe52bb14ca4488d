"""Starting jobs, running them, and noticing those whose worker died."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from tempfile import TemporaryFile
from typing import IO, Any, cast
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django_tasks import task
from django_tasks_db.models import DBTaskResult

from rating.core.callers import Caller
from rating.core.problems import Problem
from rating.jobs.models import Job
from rating.sheets.cells import refuse_large_upload
from rating.sheets.sources import Source

HEARTBEAT_SECONDS = 1
DEAD_AFTER = timedelta(seconds=60)
KEPT_FOR = timedelta(days=7)
logger = logging.getLogger("ratebook")


class Work:
    """What a handler is given."""

    def __init__(self, job: Job) -> None:
        self.job, self.parameters, self.caller = job, job.parameters, Caller.of_user(job.user)

    def progress(self, done: int, total: int) -> None:
        self.job.percent = min(100 * done // max(total, 1), 99)

    @contextmanager
    def source(self, **choices: str | None) -> Iterator[Source]:
        with default_storage.open(self.job.upload) as stored:
            yield Source(self.parameters["file_name"], cast(IO[bytes], stored.file), **choices)

    @contextmanager
    def output(self, name: str) -> Iterator[IO[bytes]]:
        """A file for the user to download under that name."""
        with TemporaryFile() as file:
            yield file
            self.job.output = default_storage.save(f"{uuid4().hex}.output", File(file))
            self.parameters["output_name"] = name


# A function at the top of its module. The job's page shows the `lines` and `notices` that it returns,
# or goes to its `url`.
Handler = Callable[[Work], dict[str, Any]]


def start_job(handler: Handler, job: Job, *, upload: "UploadedFile | None" = None, small: bool = False) -> Job:
    """A small job is run at once, which spares its user the wait for a worker."""
    job.handler = f"{handler.__module__}.{handler.__qualname__}"
    if upload:
        refuse_large_upload(upload.size or 0)
        job.upload = default_storage.save(f"{uuid4().hex}.upload", upload)
        job.parameters["file_name"] = upload.name
    with transaction.atomic():
        job.save()
        if not small:
            run_job.enqueue(str(job.pk))
    if small:
        run_job.call(str(job.pk))
        job.refresh_from_db()
    return job


@task()
def run_job(pk: str) -> None:
    jobs = Job.objects.filter(pk=pk)
    with transaction.atomic():
        if not jobs.filter(state=Job.State.WAITING).update(state=Job.State.RUNNING, heartbeat=timezone.now()):
            return
    job = jobs.get()
    with _beating(job):
        try:
            state, result = Job.State.DONE, import_string(job.handler)(Work(job))
        except Problem as problem:
            state, result = Job.State.FAILED, {"lines": [problem.detail], "notices": problem.particulars()}
        except Exception:
            logger.exception("Job %s failed", pk)
            state, result = Job.State.FAILED, {"lines": ["Something went wrong. The server's log has the details."]}
    with transaction.atomic():
        jobs.update(state=state, result=result, output=job.output, parameters=job.parameters, percent=100)


@contextmanager
def _beating(job: Job) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            with suppress(DatabaseError), transaction.atomic():
                Job.objects.filter(pk=job.pk).update(heartbeat=timezone.now(), percent=job.percent)
        connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def fail_dead_jobs(now: datetime) -> None:
    """They are not run again by themselves: a file that was half rated would be stored twice."""
    silent = now - DEAD_AFTER
    unfinished = Job.objects.filter(state=Job.State.RUNNING, heartbeat__lt=silent)
    # A worker can also die after taking the task and before touching its job.
    taken = DBTaskResult.objects.exclude(status="READY").filter(started_at__lt=silent, started_at__gt=now - KEPT_FOR)
    waiting = Job.objects.filter(state=Job.State.WAITING, created_at__lt=silent)
    if waiting.exists():
        unfinished |= waiting.filter(pk__in=[call["args"][0] for call in taken.values_list("args_kwargs", flat=True)])
    if unfinished.exists():
        with transaction.atomic():
            unfinished.update(
                state=Job.State.FAILED, result={"lines": ["The worker stopped during this job. Start it again."]}
            )


def forget_old_jobs(now: datetime) -> None:
    for job in Job.objects.filter(created_at__lt=now - KEPT_FOR):
        job.delete()
        for name in filter(None, (job.upload, job.output)):
            # A preview that was run again with other choices shares its upload.
            if not Job.objects.filter(upload=name).exists():
                default_storage.delete(name)
    DBTaskResult.objects.filter(enqueued_at__lt=now - KEPT_FOR).delete()
