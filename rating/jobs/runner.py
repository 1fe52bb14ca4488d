"""Starting jobs, running them, and noticing those whose worker died."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from uuid import uuid4

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, connection, transaction
from django.utils import timezone
from django_tasks import task
from django_tasks_db.models import DBTaskResult
from msgspec import to_builtins

from rating.core.problems import Problem
from rating.jobs.models import Job
from rating.jobs.tasks import JobResult, Task, Work, task_of
from rating.sheets.cells import refuse_large_upload

HEARTBEAT_SECONDS = 1
DEAD_AFTER = timedelta(seconds=60)
KEPT_FOR = timedelta(days=7)
logger = logging.getLogger("ratebook")


def start_job(what: Task, job: Job, *, upload: "UploadedFile | None" = None, small: bool = False) -> Job:
    """A small job is run at once, which spares its user the wait for a worker."""
    job.handler = f"{type(what).__module__}.{type(what).__qualname__}"
    job.parameters, job.permission = to_builtins(what), what.permission
    if upload:
        refuse_large_upload(upload.size or 0)
        job.upload = default_storage.save(f"{uuid4().hex}.upload", upload)
        job.upload_name = upload.name or ""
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
            what = task_of(job)
            assert what
            state, result = Job.State.DONE, what.run(Work(job))
        except Problem as problem:
            state, result = Job.State.FAILED, JobResult(lines=[problem.detail], notices=problem.particulars())
        except Exception:
            logger.exception("Job %s failed", pk)
            state, result = (
                Job.State.FAILED,
                JobResult(lines=["Something went wrong. The server's log has the details."]),
            )
    with transaction.atomic():
        jobs.update(
            state=state, result=to_builtins(result), output=job.output, output_name=job.output_name, percent=100
        )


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
