from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from rating.books.content import Content
from rating.books.timeline import find_book, version_to_export
from rating.imports.exports import write_rates
from rating.kinds import KINDS
from rating.management.base import RatebookCommand, add_book_arguments, replacing
from rating.sheets.sources import SUFFIXES


class Command(RatebookCommand):
    help = "Write a book as a workbook (.xlsx) or as a folder of CSV files."

    def add_arguments(self, parser: CommandParser) -> None:
        add_book_arguments(parser)
        parser.add_argument("path", type=Path)
        parser.add_argument("--number", type=int, help="the version to write (default: the one in force)")

    def run(self, **options: Any) -> None:
        book = find_book(KINDS[options["kind"]], options["code"])
        path = options["path"]
        version = version_to_export(book, options["number"], timezone.now())
        if path.suffix.lower() == ".xlsx":
            with replacing(path) as file:
                write_rates(file, Content.of(version), None, "xlsx")
        elif path.suffix.lower() in (*SUFFIXES, ".ods"):
            raise CommandError("A book has several tables. Name an .xlsx file, or a folder for CSV files.")
        else:
            path.mkdir(parents=True, exist_ok=True)
            for table in book.get_kind().tables.values():
                with replacing(path / f"{table.slug}.csv") as file:
                    write_rates(file, Content.of(version), table, "csv")
        self.stdout.write(f"Wrote {book} {version} to {path}.")
