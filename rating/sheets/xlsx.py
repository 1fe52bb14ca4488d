"""XLSX: values from calamine, which is fast, and what it cannot see from openpyxl, only where there is any."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import IO, Any
from warnings import catch_warnings
from zipfile import ZipFile

import openpyxl
from openpyxl.utils import column_index_from_string
from python_calamine import CalamineWorkbook, CellError

from rating.core.problems import Problem, TooLarge
from rating.sheets.cells import (
    MAX_UNPACKED_BYTES,
    Broken,
    Cell,
    Grid,
    HeaderScore,
    Sheet,
    Unreadable,
    error_cell,
    fill_merged,
    plain_cell,
)
from rating.sheets.delimited import NOT_A_SHEET
from rating.sheets.formats import shown_by

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>(?!</)')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_RECALCULATES = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_SMALL_AREA = 5_000_000  # calamine takes 32 bytes for each cell of the rectangle that holds all values.
_UNCALCULATED = Broken("=…", "The formula has no stored value. Open the file in a spreadsheet and save it again.")


@contextmanager
def damage_reported() -> Iterator[None]:
    """Spreadsheet libraries raise anything at all on a damaged file."""
    try:
        with catch_warnings(action="ignore"):
            yield
    except (Problem, Unreadable):
        raise
    except Exception as error:
        raise Unreadable("The workbook is damaged or has a password. Open it and save it again as XLSX.") from error


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        with damage_reported():
            self._archive = ZipFile(file)
            if sum(part.file_size for part in self._archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge(f"A workbook may unpack to at most {MAX_UNPACKED_BYTES // 2**30} GB.")
            if "xl/workbook.xml" not in self._archive.namelist():
                raise Unreadable(NOT_A_SHEET)
            self._recalculates = bool(_RECALCULATES.search(self._archive.read("xl/workbook.xml")))
            self._formulas = openpyxl.load_workbook(file, read_only=True, keep_links=False)

    def sheets(self) -> list[Sheet]:
        return [Sheet(sheet.title, partial(self._open, sheet)) for sheet in self._formulas.worksheets]

    @cached_property
    def _values(self) -> CalamineWorkbook:
        self._file.seek(0)
        return CalamineWorkbook.from_filelike(self._file)

    @cached_property
    def _meaningful_styles(self) -> list[bytes]:
        """The attributes by which a sheet's XML gives a cell a telling format."""
        book: Any = self._formulas
        custom = {164 + index for index, code in enumerate(book._number_formats) if shown_by(code)}
        return [
            b' s="%d"' % index for index, style in enumerate(book._cell_styles) if style.numFmtId in {9, 10, *custom}
        ]

    def _open(self, sheet: Any, _score: HeaderScore) -> Grid:
        with damage_reported():
            last_row, needs_formats = self._survey(sheet)
            values = self._values.get_sheet_by_name(sheet.title)
            rows: list[list[Any]] = values.to_python(skip_empty_area=False, preserve_errors=True)
            for row in rows:
                if not {str, float}.issuperset(map(type, row)):
                    row[:] = [
                        error_cell(cell.value) if isinstance(cell, CellError) else plain_cell(cell) for cell in row
                    ]
            if needs_formats:
                self._apply_formats(sheet, rows, last_row)
            fill_merged(rows, (start + end for start, end in values.merged_cell_ranges))
        return Grid(enumerate(rows, 1))

    def _survey(self, sheet: Any) -> tuple[int | None, bool]:
        """The last row with a value, and whether any cell has a formula or a telling format."""
        filled, last_row, needs_formats = 0, 0, False
        columns: dict[bytes, bytes] = {}
        with sheet._get_source() as xml:
            tail = b""
            while block := xml.read(2**22):
                block, tail = tail + block, block[-200:]
                if cells := _FILLED_CELL.findall(block):
                    filled, last_row, last_column = filled + len(cells), int(cells[-1][1]), cells[-1][0]
                    columns.update(cells)
                needs_formats = (
                    needs_formats or bool(_FORMULA.search(block)) or any(s in block for s in self._meaningful_styles)
                )
        if not filled:
            return None, needs_formats
        rightmost = max(columns, key=lambda letters: (len(letters), letters))
        width = column_index_from_string(rightmost.decode())
        if last_row * width > max(_SMALL_AREA, 10 * filled):
            column, row = (rightmost, int(columns[rightmost])) if width > 256 else (last_column, last_row)
            raise Unreadable(f"Cell {column.decode()}{row} holds a value far outside the table. Delete it.", row)
        return last_row, needs_formats

    def _apply_formats(self, sheet: Any, rows: list[list[Cell]], last_row: int | None) -> None:
        sheet.reset_dimensions()
        empty_formulas = set()
        for top, cells in enumerate(sheet.iter_rows(max_row=last_row)):
            for left, cell in enumerate(cells):
                if cell.value is None:
                    continue
                value = rows[top][left] if top < len(rows) and left < len(rows[top]) else ""
                if cell.data_type == "f" and value == "":
                    empty_formulas.add((top, left))
                elif cell.data_type == "f" and value == 0 and self._recalculates:
                    rows[top][left] = _UNCALCULATED
                elif isinstance(value, int | float):
                    rows[top][left] = show(value) if (show := shown_by(cell.number_format)) else value
        for top, left in empty_formulas and empty_formulas - self._empty_texts(sheet.title, last_row):
            rows.extend([] for _ in range(top + 1 - len(rows)))
            rows[top].extend([""] * (left + 1 - len(rows[top])))
            rows[top][left] = _UNCALCULATED

    def _empty_texts(self, title: str, last_row: int | None) -> set[tuple[int, int]]:
        """Formulas that were calculated and gave "", which is a blank."""
        sheet: Any = openpyxl.load_workbook(self._file, read_only=True, data_only=True, keep_links=False)[title]
        sheet.reset_dimensions()
        rows = sheet.iter_rows(max_row=last_row)
        return {(cell.row - 1, cell.column - 1) for row in rows for cell in row if cell.data_type in ("str", "s")}
