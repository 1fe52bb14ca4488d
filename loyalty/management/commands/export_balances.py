from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from loyalty.ledger.exports import balances_sheet
from rating.books.timeline import Timeline, find_book
from rating.kinds import KINDS
from rating.management.base import RatebookCommand, replacing, showing_progress
from rating.sheets.writer import write_sheet


class Command(RatebookCommand):
    help = "Write every member's points, with their last days and tier, as a sheet that import_balances reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("code", help="the programme's code")
        parser.add_argument("path", type=Path, help="a .csv or .xlsx file")

    def run(self, **options: Any) -> None:
        book = find_book(KINDS["loyalty"], options["code"])
        path = options["path"]
        suffix = path.suffix.lower()
        if suffix in (".xls", ".ods", ".xlsm", ".tsv"):
            raise CommandError("The file can be .xlsx or .csv.")
        with replacing(path) as file, showing_progress("Exporting") as on_progress:
            sheet = balances_sheet(Timeline.of(book), timezone.now(), on_progress)
            write_sheet(file, sheet, "xlsx" if suffix == ".xlsx" else "csv")
        self.note(f"Wrote the balances of {book} to {path}.")
