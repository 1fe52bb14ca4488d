"""Starting jobs, running them, and noticing those whose worker died."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from uuid import uuid4

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import Error, connection, transaction
from django.utils import timezone
from django_tasks import task
from django_tasks_db.models import DBTaskResult
from msgspec import to_builtins

from rating.audit.log import log_change
from rating.core.callers import Caller
from rating.core.problems import Forbidden, Problem
from rating.db.outages import logged_outage
from rating.jobs.access import may_see, note_reach
from rating.jobs.models import Job
from rating.jobs.tasks import JobResult, Task, Work, task_of
from rating.quotes.files.interruptions import FileAction, Interrupted
from rating.sheets.cells import refuse_large_upload

HEARTBEAT_SECONDS = 1
DEAD_AFTER = timedelta(seconds=60)
KEPT_FOR = timedelta(days=7)
logger = logging.getLogger("ratebook")


def start_job(what: Task, job: Job, *, upload: "UploadedFile | None" = None, small: bool = False) -> Job:
    """A small job is run at once, which spares its user the wait for a worker."""
    job.handler = f"{type(what).__module__}.{type(what).__qualname__}"
    job.parameters, job.permission = to_builtins(what), what.permission
    note_reach(job)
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
            if not may_see(job.user, job):
                raise Forbidden("Your roles have changed since you started this job.")
            what = task_of(job)
            assert what
            state, result = Job.State.DONE, what.run(Work(job))
        except Exception as error:
            state, result = Job.State.FAILED, _failure(job, error)
    with transaction.atomic():
        jobs.update(
            state=state, result=to_builtins(result), output=job.output, output_name=job.output_name, percent=100
        )


def _failure(job: Job, error: Exception) -> JobResult:
    if not connection.in_atomic_block:
        connection.close_if_unusable_or_obsolete()
    if isinstance(error, Interrupted):
        return JobResult(lines=[error.detail], can_resume=True)
    if problem := error if isinstance(error, Problem) else logged_outage(error):
        return JobResult(lines=[problem.detail], notices=problem.particulars())
    logger.error("Job %s failed", job.pk, exc_info=error)
    return JobResult(lines=["Something went wrong. The server's log has the details."])


@contextmanager
def _beating(job: Job) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            with suppress(Error), transaction.atomic():
                progress = {"percent": job.percent, "done": job.done, "total": job.total}
                Job.objects.filter(pk=job.pk).update(heartbeat=timezone.now(), **progress)
            connection.close_if_unusable_or_obsolete()
        connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def fail_dead_jobs(now: datetime) -> None:
    """They are not run again by themselves, as the job may be what killed its worker."""
    silent = now - DEAD_AFTER
    unfinished = Job.objects.filter(state=Job.State.RUNNING, heartbeat__lt=silent)
    # A worker can also die after taking the task and before touching its job.
    taken = DBTaskResult.objects.exclude(status="READY").filter(started_at__lt=silent, started_at__gt=now - KEPT_FOR)
    waiting = Job.objects.filter(state=Job.State.WAITING, created_at__lt=silent)
    if waiting.exists():
        unfinished |= waiting.filter(pk__in=[call["args"][0] for call in taken.values_list("args_kwargs", flat=True)])
    for job in unfinished:
        with transaction.atomic():
            if Job.objects.filter(pk=job.pk, state=job.state).update(state=Job.State.FAILED):
                Job.objects.filter(pk=job.pk).update(result=to_builtins(_abandoned(job)))


def _abandoned(job: Job) -> JobResult:
    what = task_of(job)
    if not what or not what.stores_in_parts:
        return JobResult(lines=["The worker stopped during this job. Start it again."])
    count = f"at least {job.done:,} of {job.total:,} rows" if job.done else "few rows or none"
    how_far = f"The worker stopped after {count}."
    log_change(
        Caller.of_user(job.user), FileAction.INTERRUPTED, subject=job.upload_name, note=f"{job.title}. {how_far}"
    )
    return JobResult(lines=[f"{how_far} Resume it to finish: nothing is stored twice."], can_resume=True)


def forget_old_jobs(now: datetime) -> None:
    for job in Job.objects.filter(created_at__lt=now - KEPT_FOR):
        job.delete()
        for name in filter(None, (job.upload, job.output)):
            # A preview that was run again with other choices shares its upload.
            if not Job.objects.filter(upload=name).exists():
                default_storage.delete(name)
    DBTaskResult.objects.filter(enqueued_at__lt=now - KEPT_FOR).delete()
