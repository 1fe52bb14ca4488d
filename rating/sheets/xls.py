"""The old binary format, through xlrd, which alone shows its formats and what is hidden."""

import io
from functools import partial
from struct import pack_into, unpack_from
from typing import IO, Any

import xlrd
from xlrd.compdoc import CompDoc

from rating.sheets.cells import UNCALCULATED, Cell, Grid, HeaderScore, Sheet, error_cell, fill_merged, plain_cell
from rating.sheets.formats import Show, shown_by
from rating.sheets.workbooks import WorkbookValues, damage_reported

_FORMULA, _SHARED_TEXTS, _TEXT_CELL = 0x0006, 0x00FC, 0x00FD
_NO_RESULT = bytes.fromhex("03ff00000000ffff")  # What xlwt and its ports write, and xlrd would take for a blank.
_NO_RESULT_ERROR = bytes.fromhex("0200fe000000ffff")  # An error that no spreadsheet has.
_EMPTY = (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)


def xls_sheets(file: IO[bytes]) -> list[Sheet]:
    try:
        book = xlrd.open_workbook(
            file_contents=_records(file.read()), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
        codes = (getattr(book.format_map.get(style.format_key), "format_str", None) for style in book.xf_list)
        shows = {number: show for number, code in enumerate(codes) if (show := shown_by(code or ""))}
    except Exception:
        with damage_reported():
            values = WorkbookValues(file)
        return [Sheet(name, partial(_open_bare, values, name), hidden) for name, hidden in values.is_hidden.items()]
    return [Sheet(sheet.name, partial(_open, sheet, shows), bool(sheet.visibility)) for sheet in book.sheets()]


def _records(data: bytes) -> bytes:
    """Returns the workbook's stream, mended for xlrd.

    Formulas that have no stored value are marked, and the count of shared texts is set to the number in use.
    """
    document = CompDoc(data, logfile=io.StringIO(), ignore_workbook_corruption=True)
    stream = bytearray(document.get_named_stream("Workbook") or document.get_named_stream("Book"))
    position, count_at, used = 0, 0, 0
    while position + 18 <= len(stream):
        kind, size = unpack_from("<HH", stream, position)
        if kind == _TEXT_CELL:
            used = max(used, unpack_from("<I", stream, position + 10)[0] + 1)
        elif kind == _SHARED_TEXTS:
            count_at = position + 8
        elif kind == _FORMULA and stream[position + 10 : position + 18] == _NO_RESULT:
            stream[position + 10 : position + 18] = _NO_RESULT_ERROR
        position += 4 + size
    if count_at:
        pack_into("<I", stream, count_at, used)  # Some writers overstate it, which xlrd takes for damage.
    return bytes(stream)


def _open(sheet: Any, shows: dict[int, Show], _score: HeaderScore) -> Grid:
    with damage_reported():
        rows = [_row(sheet, index, shows) for index in range(sheet.nrows)]
        merged = [(top, left, bottom - 1, right - 1) for top, bottom, left, right in sheet.merged_cells]
        fill_merged(rows, merged)
    return Grid(
        enumerate(rows, 1),
        hidden_rows={index + 1 for index, row in sheet.rowinfo_map.items() if row.hidden},
        hidden_columns={index for index, column in sheet.colinfo_map.items() if column.hidden},
        merged=merged,
    )


def _open_bare(values: WorkbookValues, name: str, _score: HeaderScore) -> Grid:
    with damage_reported():
        rows, merged = values.of(name)
        fill_merged(rows, merged)
    return Grid(enumerate(rows, 1), merged=merged, lacks_formats=True)


def _row(sheet: Any, index: int, shows: dict[int, Show]) -> list[Cell]:
    width = len(bytes(sheet.row_types(index)).rstrip(bytes(_EMPTY)))
    return [_read(cell, shows, sheet.book.datemode) for cell in sheet.row_slice(index, 0, width)]


def _read(cell: Any, shows: dict[int, Show], date_mode: int) -> Cell:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        text = xlrd.error_text_from_code.get(cell.value)
        return error_cell(text) if text else UNCALCULATED
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_900_000:
        return plain_cell(xlrd.xldate_as_datetime(cell.value, date_mode))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return plain_cell(bool(cell.value))
    show = shows.get(cell.xf_index)
    if show and cell.ctype == xlrd.XL_CELL_NUMBER:
        return show(cell.value)
    return plain_cell(cell.value)
