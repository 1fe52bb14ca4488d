"""The options of every command that reads a sheet, and the run of one that takes a sheet of requests."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from threading import current_thread, main_thread
from typing import IO, Any

from django.core.management.base import CommandError, CommandParser
from django.db import transaction
from django.utils import timezone

from rating.access.roles import EDIT
from rating.books.models import Book
from rating.core.callers import COMMAND_LINE, BookSet
from rating.core.findings import Rejected
from rating.imports.options import OPTIONS, chosen
from rating.management.base import RatebookCommand, replacing, showing_progress
from rating.runs.models import Run
from rating.runs.pipeline import OutputFile
from rating.runs.runner import carry_out
from rating.runs.tasks import RunResult, Work
from rating.sheets.choices import Choices
from rating.sheets.readings import UnclearFile
from rating.sheets.sources import Source

WriteAnswers = Callable[[Source, OutputFile, str, Work], RunResult]
_HINT = " To read the file differently, see --column, --pass-over, --set, --skip-row, --hidden and --help."


class SheetCommand(RatebookCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        # Like Ctrl+C, so that a run which is told to stop can say how far it got.
        earlier = (
            signal.signal(signal.SIGTERM, signal.default_int_handler) if main_thread() is current_thread() else None
        )
        try:
            super().handle(*args, **options)
        finally:
            if earlier is not None:
                signal.signal(signal.SIGTERM, earlier)

    def add_reading_arguments(self, parser: CommandParser) -> None:
        group = parser.add_argument_group("how the file is read")
        for name, option in OPTIONS.items():
            flag = f"--{name.replace('_', '-')}"
            action = "append" if option.repeats else "store"
            group.add_argument(flag, action=action, metavar=option.form, help=option.about)

    @contextmanager
    def choices(self, options: dict[str, Any], tables: Sequence[str] = ()) -> Iterator[Choices]:
        texts = {name: options[name] if OPTIONS[name].repeats else [options[name]] for name in OPTIONS if options[name]}
        try:
            with chosen(texts, tables) as choices:
                yield choices
        except (Rejected, UnclearFile) as refusal:
            refusal.detail += _HINT
            raise

    def as_run(self, verb: str, book: Book, options: dict[str, Any], do: Callable[[Work], RunResult]) -> RunResult:
        """Does a command's work as a run, so that the admin lists it with the others."""
        name = options["file"].name
        books = BookSet.of([book.kind]).stored
        run = Run(title=f"{verb}: {name} with {book}", upload_name=name, permission=EDIT, books=books)
        run.state = Run.State.RUNNING
        run.heartbeat = timezone.now()
        with transaction.atomic():
            run.save()
        with showing_progress(verb) as on_progress:
            return carry_out(Work(run, COMMAND_LINE, on_progress), do)

    def show(self, result: RunResult, options: dict[str, Any]) -> None:
        """Prints the result, and exits with 1 if any request failed."""
        is_piping_rows = "output" in options and not options["output"]
        for line in (*result.notices, *result.lines):
            (self.note if is_piping_rows else self.stdout.write)(line)
        if result.failed:
            sys.exit(1)

    @contextmanager
    def source(self, options: dict[str, Any]) -> Iterator[Source]:
        with options["file"].open("rb") as file, self.choices(options) as choices:
            yield Source(options["file"].name, file, choices=choices)


class FileCommand(SheetCommand):
    def add_file_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--output", type=Path, help=".xlsx for a workbook (default: text on standard output)")
        self.add_reading_arguments(parser)

    def target(self, options: dict[str, Any]) -> AbstractContextManager[IO[bytes]]:
        output = options["output"]
        if not output:
            return nullcontext(sys.stdout.buffer)
        inputs = (path for name, path in options.items() if name != "output" and isinstance(path, Path))
        if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
            raise CommandError(f"{output} is the input, which the output would replace. Name another file.")
        return replacing(output)

    def answer_sheet(self, verb: str, book: Book, options: dict[str, Any], write: WriteAnswers) -> RunResult:
        suffix = options["output"].suffix.lower() if options["output"] else ""
        if suffix in (".xls", ".ods", ".xlsm"):
            raise CommandError("The output can be .xlsx or .csv.")
        file_format = suffix[1:] if suffix in (".xlsx", ".tsv") else "csv"
        with self.source(options) as source:
            return self.as_run(verb, book, options, partial(write, source, self.target(options), file_format))
