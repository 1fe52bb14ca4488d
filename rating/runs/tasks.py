"""What a run does: a typed task, what it is given while it works, and its result."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO, ClassVar, Self, cast

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.utils.module_loading import import_string
from msgspec import Struct, convert

from rating.access.roles import EDIT
from rating.core.callers import BookSet, Caller
from rating.core.findings import Findings, Level
from rating.runs.models import Run
from rating.sheets.choices import Choices
from rating.sheets.readings import Reading, UnclearFile
from rating.sheets.sources import Source

Progress = Callable[[int, int], None]  # Takes how many are done, and of how many.
State = Run.State


class RunResult(Struct, kw_only=True):
    state: State = State.DONE
    lines: list[str] = []
    notices: list[str] = []
    failed: int = 0  # Requests, for which a command exits 1.
    page_url: str = ""  # Of a page that shows it better than its lines can.
    next_url: str = ""  # Where its user will want to go on.


def state_of(succeeded: int, failed: int) -> State:
    if succeeded:
        return State.PARTLY if failed else State.DONE
    return State.REFUSED if failed else State.NOTHING


class Preview(Struct, kw_only=True):
    """What confirming a run would do, and how its file was read."""

    lines: list[str] = []
    sample: list[list[str]] = []  # A row of headers, and the first of what the file holds.
    findings: dict[str, list[str]] = {}  # By level, like the counts.
    counts: dict[str, int] = {}
    sheets: list[str] = []
    readings: list[Reading] = []
    has_work: bool = True

    def with_findings(self, findings: Findings, *readings: Reading) -> Self:
        self.findings = {level.value: list(map(str, findings.first(level))) for level in Level}
        self.counts = {level.value: count for level, count in findings.counts.items()}
        self.sheets = self.sheets or [name for reading in readings for name in reading.sheets]
        self.readings = [reading for reading in readings if reading.header_row]
        return self

    @property
    def state(self) -> State:
        if self.counts.get(Level.FAULT):
            return State.REFUSED
        return State.TO_CONFIRM if self.has_work else State.NOTHING


@dataclass
class Work:
    """What a run's code is given, in the worker or in a command."""

    run: Run
    caller: Caller
    on_progress: Progress = lambda done, total: None

    @property
    def user(self) -> User:
        """The user who started the run. Do not ask this of a command's run, which has none."""
        assert self.run.user
        return self.run.user

    def progress(self, done: int, total: int) -> None:
        self.run.percent = min(100 * done // max(total, 1), 99)
        self.on_progress(done, total)

    @contextmanager
    def source(self, choices: Choices, table: str | None = None) -> Iterator[Source]:
        with default_storage.open(self.run.upload) as stored:
            yield Source(self.run.upload_name, cast(IO[bytes], stored.file), table, choices)

    @contextmanager
    def output(self, name: str) -> Iterator[IO[bytes]]:
        """Yields a file to write, which the user can then download under that name."""
        with TemporaryFile() as file:
            yield file
            self.run.output = default_storage.save(output_name(self.run, self.run.attempt), File(file))
            self.run.output_name = name

    def output_for_upload(self, suffix: str, file_format: str) -> AbstractContextManager[IO[bytes]]:
        return self.output(f"{PurePath(self.run.upload_name).stem}-{suffix}.{file_format}")


def output_name(run: Run, attempt: int) -> str:
    """Names an attempt's output after its run, so that the file of an attempt that died is deleted too."""
    return f"{run.pk.hex}-{attempt}.output"


class Task(Struct, kw_only=True):
    """What a run does. A subclass has the run's parameters as fields, and must be importable by its name."""

    permission: ClassVar[str]  # What opening the run takes.

    def books(self, own: BookSet) -> BookSet:
        """Returns all books that the run may show anything of. `own` are those where its user has the permission."""
        raise NotImplementedError

    def run(self, work: Work) -> RunResult | Preview:
        """Runs outside any transaction. A Problem ends the run with its message."""
        raise NotImplementedError


class PreviewedTask(Task, kw_only=True):
    """Runs to show what it would do, again after each change of choices, and once more when that is confirmed."""

    permission = EDIT
    button: ClassVar[str]
    consent: ClassVar[str] = ""  # What a user must tick to go on in spite of warnings.
    applies_at_once: ClassVar[bool] = False  # The preview has done the long work.
    choices: Choices = Choices()
    earlier_choices: Choices | None = None
    is_small: bool = False
    confirmed: bool = False

    def preview(self, work: Work) -> Preview:
        """Changes nothing that anyone uses. May raise UnclearFile."""
        raise NotImplementedError

    def apply(self, work: Work) -> RunResult:
        raise NotImplementedError

    def run(self, work: Work) -> RunResult | Preview:
        if self.confirmed:
            return self.apply(work)
        try:
            return self.preview(work)
        except UnclearFile as unclear:
            return Preview().with_findings(unclear.as_faults(), unclear.reading)


def task_of(run: Run) -> Task | None:
    """Rebuilds a run's task. A command's run has none, so only that command can go on with it."""
    return convert(run.parameters, import_string(run.handler)) if run.handler else None
