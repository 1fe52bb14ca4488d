import io

import xlsxwriter

from rating.books.content import Content
from rating.books.models import Book
from rating.core.findings import Level
from rating.imports.service import Import
from rating.sheets.choices import Choices
from rating.sheets.sources import Source


class Read:
    """One table of a new book: its rows as an export has them, and the findings as text."""

    def __init__(self, data, table="lanes", kind="freight", **choices):
        file = io.BytesIO(data.encode() if isinstance(data, str) else data)
        run = Import(Content(Book(kind=kind), {})).read([Source("file", file, table, Choices(**choices))])
        content = run.difference.new
        texts = (content.kind.tables[table].texts_by_header(row, content.notation) for row in content.scan(table))
        self.rows = [" ".join(f"{header}={text}" for header, text in row.items()) for row in texts]
        self.faults, self.warnings, self.notices = ("\n".join(map(str, run.findings.first(level))) for level in Level)

    def clean(self):
        assert (self.faults, self.warnings) == ("", "")
        return self.rows


def xlsx(*rows, prepare=lambda sheet: None):
    """A cell is a value, or a value and its number format."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for top, row in enumerate(rows):
            for left, cell in enumerate(row):
                value, code = cell if isinstance(cell, tuple) else (cell, None)
                sheet.write(top, left, value, code and book.add_format({"num_format": code}))
        prepare(sheet)
    return file.getvalue()
