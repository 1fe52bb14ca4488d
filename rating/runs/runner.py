"""Starting runs, carrying them out, and noticing those whose worker died."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import TypeVar

import django_tasks
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import Error, connection, transaction
from django.utils import timezone
from django_tasks_db.models import DBTaskResult
from msgspec import json, to_builtins

from rating.access.grants import Person, books_allowed, caller_for
from rating.audit.log import log_change
from rating.core.callers import COMMAND_LINE, BookSet, Caller
from rating.core.names import counted
from rating.core.problems import Forbidden, Problem, VersionConflict
from rating.runs.models import DEAD_AFTER, Run, StoredPart
from rating.runs.storing import FileAction, Interrupted, cause_in_words
from rating.runs.tasks import Preview, PreviewedTask, RunResult, State, Task, Work, output_name, task_of
from rating.sheets.cells import refuse_large_upload

HEARTBEAT_SECONDS = 1
KEPT_FOR = timedelta(days=7)
R = TypeVar("R", bound=RunResult | Preview)
logger = logging.getLogger("ratebook")


def may_open(user: Person, run: Run) -> bool:
    """This is the one rule for who may open a run's pages and files. It holds for the run's own user too."""
    return books_allowed(user, run.permission).includes(BookSet.of(run.books))


def start_run(run: Run, task: Task, *, upload: UploadedFile | None = None, at_once: bool = False) -> Run:
    """Saves the run and queues it. With `at_once` it is done now, so that a small one waits for no worker."""
    run.handler = f"{type(task).__module__}.{type(task).__qualname__}"
    run.parameters, run.permission, run.books = to_builtins(task), task.permission, _books_of(run, task)
    if upload:
        refuse_large_upload(upload.size or 0)
        run.upload = default_storage.save(f"{run.pk.hex}.upload", upload)
        run.upload_name = upload.name or ""
    with _handing_over(run, at_once):
        run.save()
    return run


def start_again(run: Run, task: Task, *, at_once: bool) -> None:
    """Restarts a run, to read its file anew, apply it or resume it. If two ask at once, one is refused."""
    fields = {"parameters": to_builtins(task), "result": {}, "percent": 0, "heartbeat": timezone.now()}
    if isinstance(task, PreviewedTask) and not task.confirmed:
        fields |= {"preview": None, "books": _books_of(run, task)}
    with _handing_over(run, at_once):
        # An abandoned run is still stored as running. If its worker has finished it after all, it is left alone.
        as_seen = run.this_attempt().filter(state__in=[run.state, State.RUNNING])
        if not as_seen.update(state=State.WAITING, attempt=run.attempt + 1, **fields):
            raise changed_meanwhile()
        run.refresh_from_db()


def changed_meanwhile() -> VersionConflict:
    return VersionConflict("This run has changed since that page was shown, so nothing more was done.")


def _books_of(run: Run, task: Task) -> list[str] | None:
    assert run.user
    return task.books(books_allowed(run.user, task.permission)).stored


@contextmanager
def _handing_over(run: Run, at_once: bool) -> Iterator[None]:
    with transaction.atomic():
        yield
        if not at_once:
            take_run.enqueue(str(run.pk), run.attempt)
    if at_once:
        take_run.call(str(run.pk), run.attempt)
        run.refresh_from_db()


@django_tasks.task()
def take_run(pk: str, attempt: int) -> None:
    waiting = Run.objects.filter(pk=pk, attempt=attempt, state=State.WAITING)
    with transaction.atomic():
        if not waiting.update(state=State.RUNNING, heartbeat=timezone.now()):
            return
        run = Run.objects.get(pk=pk)
    assert run.user
    with suppress(Exception):  # The run's page says what went wrong, and the log has what was unexpected.
        carry_out(Work(run, caller_for(run.user, run.permission)), _do_its_task)


def _do_its_task(work: Work) -> RunResult | Preview:
    if not may_open(work.user, work.run):
        raise Forbidden("Your roles do not cover the books of this run.")
    its_task = task_of(work.run)
    assert its_task
    return its_task.run(work)


def carry_out(work: Work, do: Callable[[Work], R]) -> R:
    """Keeps the run's heartbeat going, and records what came of it. A failure is recorded and raised again."""
    run = work.run
    try:
        with _beating(run):
            outcome = do(work)
        _record(run, outcome)
    except BaseException as error:
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        with suppress(Error):
            _record(run, _failure(run, error))
        raise
    return outcome


def _record(run: Run, outcome: RunResult | Preview) -> None:
    """Stores the outcome. A finished file's parts are deleted in the same transaction, and no sooner."""
    is_finished = outcome.state != State.FAILED
    fields = {name: getattr(run, name) for name in ("books", "output", "output_name")}
    # It may quote any cell of the file, and PostgreSQL cannot store the character NUL.
    storable = json.decode(json.encode(outcome).replace(rb"\u0000", rb"\ufffd"))
    fields["preview" if isinstance(outcome, Preview) else "result"] = storable
    fields["digest"] = "" if is_finished else run.digest
    with transaction.atomic():
        is_latest_attempt = run.this_attempt().update(state=outcome.state, **fields)
        if is_latest_attempt and is_finished:
            StoredPart.objects.filter(digest=run.digest).delete()


def _failure(run: Run, error: BaseException) -> RunResult:
    if isinstance(error, Problem):
        is_final = not run.digest and not isinstance(error, Interrupted)
        state = State.REFUSED if is_final else State.FAILED
        return RunResult(state=state, lines=[error.detail], notices=error.particulars())
    if not run.user:
        return RunResult(state=State.FAILED, lines=["The command stopped, and said why where it was run."])
    return RunResult(state=State.FAILED, lines=[cause_in_words(error)])


@contextmanager
def _beating(run: Run) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            with suppress(Error), transaction.atomic():
                run.this_attempt().update(heartbeat=timezone.now(), percent=run.percent)
            connection.close_if_unusable_or_obsolete()
        connection.close()

    if not connection.in_atomic_block:  # In a transaction, the thread could not see the run.
        threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def as_it_stands(run: Run) -> Run:
    """Shows an abandoned run as failed without saving it, as there may be no worker left to record that."""
    if run.is_abandoned:
        run.state, run.result = State.FAILED, to_builtins(_abandoned(run))
    return run


def _abandoned(run: Run) -> RunResult:
    how_far = f"after {run.rows_stored():,} of {counted(run.total, 'row')}" if run.digest else "during this run"
    return RunResult(state=State.FAILED, lines=[f"The worker stopped {how_far}."])


def fail_dead_runs(now: datetime) -> None:
    """Marks runs whose worker died as failed. They are not resumed, as the run may be what killed the worker."""
    silent = now - DEAD_AFTER
    dead = list(Run.objects.filter(state=State.RUNNING, heartbeat__lt=silent))
    # A worker can also die after taking the task and before touching its run.
    if waiting := Run.objects.filter(state=State.WAITING):
        taken = DBTaskResult.objects.exclude(status="READY").filter(started_at__lt=silent)
        calls = [call["args"] for call in taken.values_list("args_kwargs", flat=True)]
        dead += [run for run in waiting if [str(run.pk), run.attempt] in calls]
    for run in dead:
        result = _abandoned(run)
        with transaction.atomic():
            is_dead = run.this_attempt().filter(state=run.state).update(state=result.state, result=to_builtins(result))
            if is_dead and run.digest:
                by = Caller.of_user(run.user) if run.user else COMMAND_LINE
                log_change(by, FileAction.INTERRUPTED, subject=run.upload_name, note=f"{run.title}. {result.lines[0]}")


def forget_old_runs(now: datetime) -> None:
    for run in Run.objects.filter(created_at__lt=now - KEPT_FOR).exclude(heartbeat__gt=now - DEAD_AFTER):
        outputs = [output_name(run, attempt) for attempt in range(run.attempt + 1)]
        for name in filter(None, {run.upload, run.output, *outputs}):
            default_storage.delete(name)
        run.delete()
    StoredPart.objects.exclude(digest__in=Run.objects.values("digest")).delete()
    DBTaskResult.objects.filter(enqueued_at__lt=now - KEPT_FOR).delete()
