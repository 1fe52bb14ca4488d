from typing import Any

from django.core.management.base import CommandError, CommandParser

from rating.books.timeline import find_book
from rating.core.callers import COMMAND_LINE
from rating.imports.options import OPTIONS
from rating.kinds import KINDS
from rating.management.base import add_book_arguments, showing_progress
from rating.management.files import FileCommand
from rating.quotes.bills.runs import RatingRun
from rating.quotes.bills.tolerances import ABOUT, read_tolerance
from rating.quotes.files import json_lines
from rating.sheets.sources import Source


class Command(FileCommand):
    help = "Rate a file of JSON Lines, CSV or XLSX, and store the calculations. Exits 1 if any request fails."

    def add_arguments(self, parser: CommandParser) -> None:
        add_book_arguments(parser)
        self.add_file_arguments(parser)
        parser.add_argument("--tolerance", help=ABOUT.replace("%", "%%"))

    def run(self, **options: Any) -> None:
        book, path = find_book(KINDS[options["kind"]], options["code"]), options["file"]
        tolerance = read_tolerance(options["tolerance"], book)
        if path.suffix.lower() not in json_lines.SUFFIXES:
            summary = self.run_sheet(RatingRun(book, COMMAND_LINE, tolerance), options)
        elif any(options[name] for name in OPTIONS) or (
            options["output"] and options["output"].suffix in (".xlsx", ".csv")
        ):
            raise CommandError("JSON Lines gives JSON Lines, and takes no options on how to read a sheet.")
        else:
            with path.open("rb") as file, showing_progress("Rating") as on_progress:
                source = Source(path.name, file)
                summary = json_lines.rate_json_lines(
                    book, COMMAND_LINE, source, self.target(options), on_progress, tolerance
                )
        self.report(summary, options)
