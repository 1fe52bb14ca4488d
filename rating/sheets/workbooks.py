"""What the readers of XLSX and XLS share: reading values with calamine, and reporting a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from rating.core.problems import Problem
from rating.sheets.cells import Cell, MergedCells, Unreadable, error_cell, plain_cell


@contextmanager
def damage_reported() -> Iterator[None]:
    """Spreadsheet libraries raise anything at all on a damaged file."""
    try:
        yield
    except (Problem, Unreadable):
        raise
    except Exception as error:
        raise Unreadable("The workbook is damaged or has a password. Open it and save it again as XLSX.") from error


class WorkbookValues:
    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        self._book = CalamineWorkbook.from_filelike(file)
        self.is_hidden = {
            sheet.name: sheet.visible != SheetVisibleEnum.Visible
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }

    def of(self, name: str) -> tuple[list[list[Cell]], list[MergedCells]]:
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        for row in rows:
            if not {str, float}.issuperset(map(type, row)):
                row[:] = [error_cell(cell.value) if isinstance(cell, CellError) else plain_cell(cell) for cell in row]
        return rows, [start + end for start, end in sheet.merged_cell_ranges]
