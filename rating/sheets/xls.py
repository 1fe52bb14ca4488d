"""The old binary format, through xlrd, which alone shows its percent formats."""

import io
from functools import partial
from typing import IO, Any

import xlrd

from rating.sheets.cells import (
    Cell,
    Grid,
    HeaderScore,
    Sheet,
    error_cell,
    fill_merged,
    plain_cell,
)
from rating.sheets.formats import shown_by
from rating.sheets.xlsx import damage_reported


def xls_sheets(file: IO[bytes]) -> list[Sheet]:
    with damage_reported():
        book = xlrd.open_workbook(file_contents=file.read(), formatting_info=True, logfile=io.StringIO())
    return [Sheet(sheet.name, partial(_open, book, sheet)) for sheet in book.sheets()]


def _open(book: Any, sheet: Any, _score: HeaderScore) -> Grid:
    with damage_reported():
        rows = [[_read(book, cell) for cell in row] for row in sheet.get_rows()]
        fill_merged(rows, ((top, left, bottom - 1, right - 1) for top, bottom, left, right in sheet.merged_cells))
    return Grid(enumerate(rows, 1))


def _read(book: Any, cell: Any) -> Cell:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return error_cell(xlrd.error_text_from_code[cell.value])
    if cell.ctype == xlrd.XL_CELL_DATE:
        return plain_cell(xlrd.xldate_as_datetime(cell.value, book.datemode))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return plain_cell(bool(cell.value))
    number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
    if cell.ctype == xlrd.XL_CELL_NUMBER:
        return show(cell.value) if (show := shown_by(number_format)) else cell.value
    return plain_cell(cell.value)
