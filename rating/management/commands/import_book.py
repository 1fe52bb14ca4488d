from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from rating.core.callers import COMMAND_LINE
from rating.imports.service import ImportOptions, import_book
from rating.kinds import KINDS
from rating.management.base import add_book_arguments
from rating.management.files import SheetCommand
from rating.sheets.sources import SUFFIXES, Source


class Command(SheetCommand):
    help = "Read a workbook, files named after their tables, or a folder of them into a new draft."

    def add_arguments(self, parser: CommandParser) -> None:
        add_book_arguments(parser)
        parser.add_argument("paths", nargs="+", type=Path, metavar="path")
        parser.add_argument("--table", help="the table that the file holds, if its name does not say")
        parser.add_argument("--replace", action="store_true", help="remove the rows that the file lacks")
        parser.add_argument("--publish", action="store_true")
        parser.add_argument("--effective", metavar="WHEN", help="a date or timestamp (default: now)")
        parser.add_argument("--reason", default="")
        parser.add_argument(
            "--merge", action="store_true", help="also carry the change into later versions that changed other rows"
        )
        parser.add_argument("--force", action="store_true", help="publish although it conflicts with another version")
        parser.add_argument("--accept-warnings", action="store_true")
        self.add_reading_arguments(parser)

    def run(self, **options: Any) -> None:
        chosen = ImportOptions(**{option.name: options[option.name] for option in fields(ImportOptions)})
        with ExitStack() as files, self.choices(options, list(KINDS[options["kind"]].tables)) as choices:
            sources = [
                Source(path.name, files.enter_context(path.open("rb")), options["table"], choices)
                for given in options["paths"]
                for path in (self._sheets_in(given) if given.is_dir() else [given])
            ]
            done = import_book(KINDS[options["kind"]], options["code"], sources, chosen, COMMAND_LINE)
        for label, texts in (("Notice", done.notices), ("Warning", done.warnings)):
            for text in texts:
                self.stdout.write(f"{label}: {text}")
        if done.published:
            outcome = f"Published version {done.version}"
        elif done.version:
            outcome = f"Version {done.version} already has these rates"
        elif done.submitted:
            outcome = f"This book needs a second person's approval. Submitted draft {done.draft}"
        else:
            outcome = f"Saved draft {done.draft}, to publish in the admin"
        self.stdout.write(f"{outcome}: {done.added:,} added, {done.changed:,} changed, {done.removed:,} removed.")

    def _sheets_in(self, folder: Path) -> list[Path]:
        # Spreadsheets and file managers leave lock files and the like, which start with a dot or a tilde.
        visible = sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] not in ".~")
        sheets = [path for path in visible if path.suffix.lower() in SUFFIXES]
        for path in visible:
            if path not in sheets:
                self.stdout.write(f"Notice: {path.name} was passed over: it is not CSV, TSV, XLSX or XLS.")
        if not sheets:
            raise CommandError(f"{folder} holds no CSV, TSV, XLSX or XLS file.")
        return sheets
