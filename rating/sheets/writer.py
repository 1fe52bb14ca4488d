"""Rows to CSV or XLSX, as a stream. Numbers stay numbers and text stays text."""

import csv
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from io import TextIOWrapper
from itertools import chain, islice
from shutil import copyfileobj
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import IO, Any

from rating.core.problems import TooLarge
from rating.core.scratch import scratch_folder
from rating.sheets.cells import Marked, Percentage, cell_text
from rating.sheets.delimited import FORMULA_STARTS, escape_formula

XLSX_ROWS = 1_048_576
XLSX_CHARACTERS = 32_767
Value = str | int | float | Decimal | date | datetime | Marked | None


class Verbatim(str):
    """A number that came from a text file, and goes back as it was written."""


@dataclass(frozen=True)
class Output:
    name: str
    headers: Sequence[str]
    rows: Iterable[Sequence[Value]]
    notes: Sequence[str] = ()  # One for each header, shown by a workbook only.
    text_columns: Sequence[int] = ()  # Formatted as text, so that a code typed there keeps its zeros.


def _csv_text(value: Value) -> str:
    if type(value) is str:
        return escape_formula(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, Marked):
        return escape_formula(cell_text(value)) if value.before else cell_text(value)
    return "" if value is None else str(value)


@cache
def _line_writer(separator: str) -> Callable[[list[Value]], str]:
    return csv.writer(SimpleNamespace(write=str), delimiter=separator).writerow  # It returns what `write` does.


def csv_line(row: Sequence[Value], separator: str = ",") -> str:
    return _line_writer(separator)(
        [
            value
            if value is None or type(value) is int or (type(value) is str and value[:1] not in FORMULA_STARTS)
            else _csv_text(value)
            for value in row
        ]
    )


def write_csv(file: IO[bytes], output: Output, *, separator: str = ",") -> None:
    write_lines(file, (csv_line(row, separator) for row in chain([output.headers], output.rows)))


def write_lines(file: IO[bytes], lines: Iterable[str]) -> None:
    with TemporaryFile() as written, TextIOWrapper(written, "utf-8", newline="") as text:
        text.writelines(lines)
        text.seek(0)
        # Excel needs the byte order mark to read UTF-8, and many programs take it for part of the first header.
        if not all(block.isascii() for block in iter(lambda: written.read(2**20), b"")):
            file.write(BOM_UTF8)
        written.seek(0)
        copyfileobj(written, file)


def write_xlsx(file: IO[bytes], outputs: Iterable[Output]) -> None:
    import xlsxwriter  # Here, so that commands start sooner.

    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    with scratch_folder() as folder, xlsxwriter.Workbook(file, {**options, "tmpdir": folder}) as workbook:
        writer = _SheetWriter(workbook)
        for output in outputs:
            writer.write(output)


def write_sheet(file: IO[bytes], output: Output, file_format: str) -> None:
    if file_format == "xlsx":
        write_xlsx(file, [output])
    else:
        write_csv(file, output)


class _SheetWriter:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._header = workbook.add_format({"bold": True, "bg_color": "#E5E7EB", "bottom": 1, "num_format": "@"})
        self._text = workbook.add_format({"num_format": "@"})
        self._marked = cache(self._marked_format)
        self._date = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._time = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._decimals = [None, *(workbook.add_format({"num_format": f"0.{'0' * count}"}) for count in range(1, 10))]

    def _marked_format(self, before: str, after: str) -> Any:
        literals = ("".join(f"\\{letter}" for letter in text[:30]) for text in (before, after))
        return self._workbook.add_format({"num_format": "General".join(literals)})

    def write(self, output: Output) -> None:
        sheet = self._workbook.add_worksheet(output.name)
        rows = iter(output.rows)
        first = list(islice(rows, 200))
        sheet.freeze_panes(1, 0)
        for index, header in enumerate(output.headers):
            longest = max([len(header), *(len(_csv_text(row[index])) for row in first if index < len(row))])
            style = self._text if index in output.text_columns else None
            sheet.set_column(index, index, min(max(longest + 3, 10), 60), style)
            sheet.write_string(0, index, header, self._header)
        for index, note in enumerate(output.notes):
            sheet.write_comment(0, index, note, {"x_scale": 2, "y_scale": 1.5})
        for number, row in enumerate(chain(first, rows), 1):
            if number >= XLSX_ROWS:
                raise TooLarge(f"A sheet of a workbook holds at most {XLSX_ROWS:,} rows. Use CSV.")
            for index, value in enumerate(row):
                if value is not None and value != "":
                    self._cell(sheet, number, index, value)

    def _cell(self, sheet: Any, row: int, column: int, value: Value) -> None:
        if isinstance(value, Percentage):
            sheet.write_number(row, column, value, self._marked("", "%"))
        elif isinstance(value, Marked):
            sheet.write_number(row, column, value.number, self._marked(value.before, value.after))
        elif isinstance(value, Decimal):
            sheet.write_number(row, column, value, self._decimals[min(max(-int(value.as_tuple().exponent), 0), 9)])
        elif isinstance(value, str):
            self._string(sheet, row, column, value)
        elif isinstance(value, date):
            sheet.write_datetime(row, column, value, self._time if isinstance(value, datetime) else self._date)
        else:
            sheet.write_number(row, column, value)

    def _string(self, sheet: Any, row: int, column: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such text into the file as XML.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], self._text)
        elif sheet.write_string(row, column, text, self._text):
            raise TooLarge(f"A cell of a workbook holds at most {XLSX_CHARACTERS:,} characters. Use CSV.")
