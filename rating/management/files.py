"""The options and the run of a command that takes a sheet of requests."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

from django.core.management.base import CommandError, CommandParser

from rating.management.base import RatebookCommand, progress_bar, replacing
from rating.quotes.files.requests import FileOptions
from rating.quotes.files.runs import FileRun, Summary
from rating.sheets.sources import Source


class FileCommand(RatebookCommand):
    def add_file_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--output", type=Path, help=".xlsx for a workbook (default: text on standard output)")
        parser.add_argument("--column", action="append", default=[], metavar="OURS=THEIRS", help="map a header")
        parser.add_argument("--set", action="append", default=[], metavar="COLUMN=VALUE", help="one value for all rows")
        parser.add_argument("--sheet", help="the sheet of a workbook (default: the first)")

    def target(self, options: dict[str, Any]) -> AbstractContextManager[IO[bytes]]:
        return replacing(options["output"]) if options["output"] else nullcontext(sys.stdout.buffer)

    def run_sheet(self, run: FileRun, options: dict[str, Any]) -> Summary:
        path, suffix = options["file"], options["output"].suffix.lower() if options["output"] else ""
        if suffix in (".xls", ".ods", ".xlsm"):
            raise CommandError("The output can be .xlsx or .csv.")
        run.options = FileOptions(_pairs(options["column"], "--column"), _pairs(options["set"], "--set"))
        with path.open("rb") as file, self.target(options) as target, progress_bar() as bar:
            task = bar.add_task("Rating", total=None)
            run.on_progress = lambda done, total: bar.update(task, completed=done, total=total)
            return run.run(
                Source(path.name, file, sheet=options["sheet"]),
                target,
                suffix[1:] if suffix in (".xlsx", ".tsv") else "csv",
            )

    def report(self, summary: Summary, options: dict[str, Any]) -> None:
        """Exits 1 if any request failed."""
        for line in (*summary.notices, *summary.lines()):
            (self.stdout.write if options["output"] else self.note)(line)
        if summary.failed:
            sys.exit(1)


def _pairs(texts: list[str], option: str) -> dict[str, str]:
    if any("=" not in text for text in texts):
        raise CommandError(f"Write {option} NAME=VALUE.")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts)}
