from functools import partial
from typing import Any

from django.core.management.base import CommandError, CommandParser

from rating.bills.layouts import ABOUT, read_tolerance
from rating.books.timeline import find_book
from rating.core.callers import COMMAND_LINE
from rating.imports.options import OPTIONS
from rating.kinds import KINDS
from rating.management.base import add_book_arguments
from rating.management.files import FileCommand
from rating.runs.pipeline import write_report
from rating.runs.reports import json_lines
from rating.runs.reports.rating import RatingReport


class Command(FileCommand):
    help = "Rate a file of JSON Lines, CSV or XLSX, and store the calculations. Exits 1 if any request fails."

    def add_arguments(self, parser: CommandParser) -> None:
        add_book_arguments(parser)
        self.add_file_arguments(parser)
        parser.add_argument("--tolerance", help=ABOUT.replace("%", "%%"))

    def run(self, **options: Any) -> None:
        book = find_book(KINDS[options["kind"]], options["code"])
        path = options["file"]
        report = RatingReport(book, COMMAND_LINE, read_tolerance(options["tolerance"], book))
        wants_sheet = options["output"] and options["output"].suffix in (".xlsx", ".csv")
        if path.suffix.lower() not in json_lines.SUFFIXES:
            result = self.answer_sheet("Rate a file", book, options, partial(write_report, report))
        elif wants_sheet or any(options[name] for name in OPTIONS):
            raise CommandError("JSON Lines gives JSON Lines, and takes no options on how to read a sheet.")
        else:
            with self.source(options) as source:
                rate = partial(json_lines.rate_json_lines, report, source, self.target(options))
                result = self.as_run("Rate a file", book, options, rate)
        self.show(result, options)
