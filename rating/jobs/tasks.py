"""What a job does: a typed task, what it is given while it runs, and its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from tempfile import TemporaryFile
from typing import IO, ClassVar, cast
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils.module_loading import import_string
from msgspec import Struct, convert

from rating.access.grants import caller_for
from rating.jobs.models import Job
from rating.sheets.choices import Choices
from rating.sheets.sources import Source


class Work:
    """What a running task is given."""

    def __init__(self, job: Job) -> None:
        self.job, self.caller = job, caller_for(job.user, job.permission)

    def progress(self, done: int, total: int) -> None:
        self.job.done, self.job.total = done, total
        self.job.percent = min(100 * done // max(total, 1), 99)

    @contextmanager
    def source(self, choices: Choices, table: str | None = None) -> Iterator[Source]:
        with default_storage.open(self.job.upload) as stored:
            yield Source(self.job.upload_name, cast(IO[bytes], stored.file), table, choices)

    @contextmanager
    def output(self, name: str) -> Iterator[IO[bytes]]:
        """A file for the user to download under that name."""
        with TemporaryFile() as file:
            yield file
            self.job.output = default_storage.save(f"{uuid4().hex}.output", File(file))
            self.job.output_name = name


class Verdict(StrEnum):
    """What came of a job that ran to its end."""

    DONE = "done"
    PARTLY = "partly"
    REFUSED = "refused"
    TO_APPLY = "to_apply"
    NO_CHANGE = "no_change"

    @classmethod
    def of_counts(cls, succeeded: int, failed: int) -> "Verdict":
        return cls.REFUSED if not succeeded else cls.PARTLY if failed else cls.DONE


class JobResult(Struct, kw_only=True):
    """The job's page shows the lines and notices, or goes to the URL."""

    lines: list[str] = []
    notices: list[str] = []
    url: str = ""
    verdict: Verdict = Verdict.DONE
    can_resume: bool = False  # It stopped part of the way, and its upload is still there.


class Task(Struct, kw_only=True):
    """A subclass, at the top of its module, has the job's parameters as its fields."""

    permission: ClassVar[str]  # What seeing the result takes.

    @property
    def stores_in_parts(self) -> bool:
        """Such a task may stop with some of its rows stored, and goes on from there when it is run again."""
        return False

    def run(self, work: Work) -> JobResult:
        """Runs in the worker, outside any transaction. A Problem fails the job with its message."""
        raise NotImplementedError


def task_of(job: Job) -> Task | None:
    """None for a job of an earlier release."""
    return convert(job.parameters, import_string(job.handler)) if job.handler else None
