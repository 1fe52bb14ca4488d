from typing import Any

from django.core.management.base import CommandParser

from loyalty.ledger.imports import PastOrdersRun
from rating.books.timeline import find_book
from rating.core.callers import COMMAND_LINE
from rating.kinds import KINDS
from rating.management.files import FileCommand


class Command(FileCommand):
    help = "Post a sheet of past orders to a loyalty programme's ledger, each once. Exits 1 if any order fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("code", help="the programme's code")
        self.add_file_arguments(parser)
        # Entries cannot be deleted, so neither is a default.
        purpose = parser.add_mutually_exclusive_group(required=True)
        purpose.add_argument("--earn", action="store_true", help="credit their points, and count them toward tiers")
        purpose.add_argument("--tiers-only", action="store_true", help="count them toward tiers, and credit nothing")

    def run(self, **options: Any) -> None:
        book = find_book(KINDS["loyalty"], options["code"])
        self.report(self.run_sheet(PastOrdersRun(book, COMMAND_LINE, earn=options["earn"]), options), options)
