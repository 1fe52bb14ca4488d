from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from freight.services.diesel import read_prices
from rating.core.callers import COMMAND_LINE
from rating.management.base import RatebookCommand
from rating.sheets.sources import Source


class Command(RatebookCommand):
    help = "Adds or corrects weekly diesel prices from a sheet with the columns date and price."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--sheet", help="the sheet of a workbook (default: the first that has both columns)")
        parser.add_argument("--accept-warnings", action="store_true", help="keep prices that jump by more than 25%%")

    def run(self, **options: Any) -> None:
        path = options["file"]
        with path.open("rb") as file:
            changes = read_prices(Source(path.name, file, sheet=options["sheet"]))
        changes.save(COMMAND_LINE, accept_warnings=options["accept_warnings"], note=path.name)
        for finding in changes.findings:
            self.note(f"{finding.level.capitalize()}: {finding}")
        self.stdout.write(f"Diesel prices: {changes.summary()}.")
