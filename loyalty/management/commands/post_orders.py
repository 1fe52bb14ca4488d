import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from loyalty.ledger.openings import BalancesFile
from loyalty.ledger.past_orders import OrdersImport
from rating.books.timeline import find_book
from rating.core.callers import COMMAND_LINE
from rating.kinds import KINDS
from rating.management.files import FileCommand
from rating.sheets.sources import Source


class Command(FileCommand):
    help = "Post a sheet of past orders and refunds to a programme's ledger, each once. Exits 1 if any fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("code", help="the programme's code")
        self.add_file_arguments(parser)
        purpose = parser.add_mutually_exclusive_group()
        purpose.add_argument("--earn", action="store_true", help="credit their points, and count them toward tiers")
        purpose.add_argument("--tiers-only", action="store_true", help="count them toward tiers, and credit nothing")
        parser.add_argument("--dry-run", action="store_true", help="work out every row, and post nothing")
        parser.add_argument(
            "--compare", type=Path, metavar="FILE", help="with --dry-run: list who would differ from these balances"
        )

    def run(self, **options: Any) -> None:
        # Entries cannot be deleted, so only a dry run has a default.
        if not (options["earn"] or options["tiers_only"] or options["dry_run"]):
            raise CommandError("Choose --earn or --tiers-only: should these orders credit points?")
        book = find_book(KINDS["loyalty"], options["code"])
        old = None
        if path := options["compare"]:
            if not options["dry_run"]:
                raise CommandError("--compare goes with --dry-run.")
            with path.open("rb") as file:
                old = BalancesFile(book, Source(path.name, file))
            old.refuse_faults()
            options["output"] = options["output"] or Path(os.devnull)  # The list takes the place of the rows.
        orders = OrdersImport(book, COMMAND_LINE, earn=not options["tiers_only"])
        result = self.answer_sheet("Past orders", book, options, orders.try_out if options["dry_run"] else orders.post)
        if old:
            for line in orders.differences(old):
                self.stdout.write(line)
        self.show(result, options)
