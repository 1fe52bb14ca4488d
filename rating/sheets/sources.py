"""A file that a user gave, opened as sheets."""

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import IO

from tablib import Dataset

from rating.sheets.cells import Grid, Sheet, Unreadable, plain_cell, refuse_large_upload
from rating.sheets.choices import Choices
from rating.sheets.delimited import NOT_A_SHEET, open_delimited

SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".xlsx", ".xlsm", ".xls")
_OTHER_FORMATS = (b"%pdf", b"<?xml", b"<!doctype", b"<html", b"<table", b"{")


@dataclass(frozen=True)
class Source:
    name: str
    file: IO[bytes]
    table: str | None = None  # The table that the file holds, if the user said so.
    choices: Choices = field(default_factory=Choices)

    def sheets(self) -> list[Sheet]:
        """A text file is one sheet, named after the file."""
        refuse_large_upload(self.file.seek(0, os.SEEK_END))
        self.file.seek(0)
        start = self.file.read(64)
        self.file.seek(0)
        path = PurePath(self.name)
        if start.startswith(b"PK\x03\x04"):
            from rating.sheets.xlsx import Workbook  # Here, so that commands start sooner.

            return Workbook(self.file).sheets()
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            from rating.sheets.xls import xls_sheets

            return xls_sheets(self.file)
        if start.lstrip().lower().startswith(_OTHER_FORMATS) or path.suffix.lower() not in ("", *SUFFIXES):
            raise Unreadable(NOT_A_SHEET)
        return [Sheet(path.stem, partial(open_delimited, self.file), is_whole_file=True)]


def dataset_sheet(name: str, dataset: Dataset) -> Sheet:
    rows = [list(map(plain_cell, row)) for row in (dataset.headers or (), *dataset[:])]
    return Sheet(name, lambda _score: Grid(list(enumerate(rows, 1))))
