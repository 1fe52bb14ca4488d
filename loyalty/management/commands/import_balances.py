from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from loyalty.ledger.openings import BalancesImport
from rating.books.timeline import find_book
from rating.core.callers import COMMAND_LINE
from rating.kinds import KINDS
from rating.management.base import showing_progress
from rating.management.files import SheetCommand


class Command(SheetCommand):
    help = "Post members' opening balances from a sheet with member, points and, optionally, last_day and tier."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("code", help="the programme's code")
        parser.add_argument("file", type=Path)
        parser.add_argument("--at", metavar="WHEN", help="the date of the balances (default: now)")
        self.add_reading_arguments(parser)

    def run(self, **options: Any) -> None:
        book = find_book(KINDS["loyalty"], options["code"])
        with self.source(options) as source, showing_progress("Posting") as on_progress:
            summary, notices = BalancesImport(book, COMMAND_LINE, options["at"], on_progress).run(source)
        self.stdout.write("\n".join([*notices, summary]))
