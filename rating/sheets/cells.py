"""What a file is read into, whatever its format."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from rating.core.names import fold
from rating.core.problems import TooLarge

MAX_UPLOAD_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
_QUOTED = 200


@dataclass(frozen=True, slots=True)
class Broken:
    """A cell that has no value to read: an error, or a formula that was never calculated."""

    shown: str
    reason: str


UNCALCULATED = Broken("=…", "The formula has no stored value. Open the file in a spreadsheet and save it again.")


class Marked(NamedTuple):
    """A number with what its format shows around it, such as a currency. 12.5% is 12.5 with '%' after it."""

    number: float
    before: str
    after: str


class Percentage(Decimal):
    """A percentage that is small enough to be mistaken for a fraction, and so is written with a percent sign."""


class CellRange(NamedTuple):
    """A range whose ends stand in two columns."""

    low: "Cell"
    high: "Cell"


class Unreadable(Exception):
    """The file or sheet as a whole cannot be read."""

    def __init__(self, detail: str, row: int | None = None) -> None:
        super().__init__(detail)
        self.row = row


# An empty cell is "". A code that its format pads is text, and a Boolean is "TRUE" or "FALSE".
Cell = str | int | float | Decimal | date | datetime | Broken | Marked | CellRange
MergedCells = tuple[int, int, int, int]  # Top, left, bottom and right, as inclusive indexes from 0.
NumberedRow = tuple[int, list[Cell]]
# Scores a row by how many known headers it has. The best score picks a text file's separator and any sheet's header
# row.
HeaderScore = Callable[[list[Cell]], int]


@dataclass(frozen=True)
class Grid:
    rows: Iterable[NumberedRow]
    separator: str | None = None  # None in a workbook.
    may_be_too_long: bool = False
    hidden_rows: Collection[int] = ()  # By number.
    hidden_columns: Collection[int] = ()  # By index.
    merged: Sequence[MergedCells] = ()
    lacks_formats: bool = False


@dataclass(frozen=True)
class Sheet:
    name: str
    open: Callable[[HeaderScore], Grid] = field(repr=False)
    hidden: bool = False
    is_whole_file: bool = False


def sheet_names(sheets: Iterable[Sheet]) -> str:
    return ", ".join(f"'{sheet.name}' (hidden)" if sheet.hidden else f"'{sheet.name}'" for sheet in sheets)


def sheets_offered(sheets: Sequence[Sheet], name: str | None) -> list[Sheet]:
    """Returns the sheet that the user named or, without a name, the visible sheets."""
    named = [sheet for sheet in sheets if sheet.is_whole_file or (name and fold(sheet.name) == fold(name))]
    offered = named if name else [sheet for sheet in sheets if not sheet.hidden]
    if not offered:
        wanted = f"sheet {name!r}" if name else "visible sheet"
        raise Unreadable(f"There is no {wanted}. Pick one of {sheet_names(sheets)}.")
    return offered


def cell_text(cell: Cell) -> str:
    """The cell as a spreadsheet would show it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, Marked):
        return f"{cell.before}{cell_text(cell.number)}{cell.after}"
    if isinstance(cell, CellRange):
        return "-".join(dict.fromkeys(filter(None, (cell_text(end).strip() for end in cell))))
    if isinstance(cell, Broken):
        return cell.shown
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return str(cell)


def quoted(cell: Cell) -> str:
    """Quotes a cell for a message, cutting it short if it is very long."""
    text = cell_text(cell).strip()
    return f"'{text[:_QUOTED]}…'" if len(text) > _QUOTED else f"'{text}'"


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and (not cell or cell.isspace())


def error_cell(shown: str) -> Broken:
    return Broken(shown, f"The cell holds the error {shown}.")


def plain_cell(value: Any) -> Cell:
    if isinstance(value, Percentage):
        return Marked(float(value), "", "%")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date()
    if isinstance(value, str | int | float | Decimal | date):
        return value
    return "" if value is None else str(value)


def fill_merged(rows: list[list[Cell]], ranges: Iterable[MergedCells]) -> None:
    # An empty row stays empty, although a merged cell crosses it.
    for top, left, bottom, right in ranges:
        if 0 <= top < len(rows) and 0 <= left < len(rows[top]) and not is_blank(rows[top][left]):
            value = rows[top][left]
            for row in rows[top : bottom + 1]:
                if not all(map(is_blank, row)):
                    row.extend([""] * (left - len(row)))
                    row[left : right + 1] = [value] * (min(right, MAX_COLUMNS) + 1 - left)


def refuse_large_upload(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise TooLarge(f"A file may be at most {MAX_UPLOAD_BYTES // 2**20} MB.")
