from typing import Any

from django.core.management.base import CommandError, CommandParser

from rating.books.timeline import find_book
from rating.core.callers import COMMAND_LINE
from rating.imports.options import OPTIONS
from rating.kinds import KINDS
from rating.management.base import add_book_arguments, progress_bar
from rating.management.files import FileCommand
from rating.quotes.files import json_lines
from rating.quotes.files.runs import FileRun, quote_with


class Command(FileCommand):
    help = "Rate a file of JSON Lines, CSV or XLSX, and store the calculations. Exits 1 if any request fails."

    def add_arguments(self, parser: CommandParser) -> None:
        add_book_arguments(parser)
        self.add_file_arguments(parser)

    def run(self, **options: Any) -> None:
        book, path = find_book(KINDS[options["kind"]], options["code"]), options["file"]
        if path.suffix.lower() not in json_lines.SUFFIXES:
            summary = self.run_sheet(
                FileRun(book, book.get_kind().file_layout, quote_with(book, COMMAND_LINE)), options
            )
        elif any(options[name] for name in OPTIONS) or (
            options["output"] and options["output"].suffix in (".xlsx", ".csv")
        ):
            raise CommandError("JSON Lines gives JSON Lines, and takes no options on how to read a sheet.")
        else:
            with path.open("rb") as file, self.target(options) as target, progress_bar() as bar:
                task = bar.add_task("Rating", total=path.stat().st_size)
                summary = json_lines.rate_json_lines(
                    book, COMMAND_LINE, file, target, lambda: bar.update(task, completed=file.tell())
                )
        self.report(summary, options)
