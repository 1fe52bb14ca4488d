from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from loyalty.ledger.openings import BalancesImport
from rating.books.timeline import find_book
from rating.core.callers import COMMAND_LINE
from rating.kinds import KINDS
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
        balances = BalancesImport(book, COMMAND_LINE, options["at"])
        with self.source(options) as source:
            result = self.as_run("Opening balances", book, options, partial(balances.post, source))
        self.show(result, options)
