from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from freight.services.diesel import read_cell
from freight.services.diesel_files import read_prices
from rating.core.callers import COMMAND_LINE
from rating.management.files import SheetCommand


class Command(SheetCommand):
    help = "Adds or corrects weekly diesel prices from a sheet with the columns date and price, or the EIA's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--series", default="", help="the one series to change (default: the file's, or national)")
        self.add_reading_arguments(parser)
        parser.add_argument("--accept-warnings", action="store_true", help="keep prices that jump or are dated ahead")

    def run(self, **options: Any) -> None:
        with self.source(options) as source:
            changes = read_prices(source, read_cell("series", options["series"]))
            changes.save(COMMAND_LINE, accept_warnings=options["accept_warnings"], is_publisher=True, note=source.name)
        for finding in changes.findings:
            self.note(f"{finding.level.capitalize()}: {finding}")
        self.stdout.write(f"Diesel prices: {changes.summary()}.")
