"""The options of every command that reads a sheet, and the run of one that takes a sheet of requests."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import current_thread, main_thread
from typing import IO, Any

from django.core.management.base import CommandError, CommandParser

from rating.core.findings import Rejected
from rating.imports.options import OPTIONS, chosen
from rating.management.base import RatebookCommand, replacing, showing_progress
from rating.quotes.files.runs import FileRun, S
from rating.quotes.files.summaries import Summary
from rating.sheets.choices import Choices
from rating.sheets.readings import UnclearFile
from rating.sheets.sources import Source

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
            flag, action = f"--{name.replace('_', '-')}", "append" if option.repeats else "store"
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

    def run_sheet(self, run: FileRun[S], options: dict[str, Any]) -> S:
        suffix = options["output"].suffix.lower() if options["output"] else ""
        if suffix in (".xls", ".ods", ".xlsm"):
            raise CommandError("The output can be .xlsx or .csv.")
        file_format = suffix[1:] if suffix in (".xlsx", ".tsv") else "csv"
        with self.source(options) as source, showing_progress("Rating") as on_progress:
            return run.run(source, self.target(options), file_format, on_progress)

    def report(self, summary: Summary, options: dict[str, Any]) -> None:
        """Exits 1 if any request failed."""
        for line in (*summary.notices, *summary.lines()):
            (self.stdout.write if options["output"] else self.note)(line)
        if summary.failed:
            sys.exit(1)
