"""What a file is read into, whatever its format."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from rating.core.problems import TooLarge

MAX_UPLOAD_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
_PADDED = re.compile(r"0{3,}|00000\\?-0000")


@dataclass(frozen=True, slots=True)
class Broken:
    """A cell that has no value to read: an error, or a formula that was never calculated."""

    shown: str
    reason: str


class Unreadable(Exception):
    """The file or sheet as a whole cannot be read."""

    def __init__(self, detail: str, row: int | None = None) -> None:
        super().__init__(detail)
        self.row = row


# An empty cell is "". A cell formatted as a percentage is the text "12.5%", and a Boolean "TRUE" or "FALSE".
Cell = str | int | float | Decimal | date | datetime | Broken
NumberedRow = tuple[int, list[Cell]]
# How many of these headers are known. It picks the separator of a text file and the header row of any sheet.
HeaderScore = Callable[[list[Cell]], int]


@dataclass(frozen=True)
class Grid:
    rows: Iterator[NumberedRow]
    separator: str | None = None  # None in a workbook.
    may_be_too_long: bool = False


@dataclass(frozen=True)
class Sheet:
    name: str
    open: Callable[[HeaderScore], Grid] = field(repr=False)


def cell_text(cell: Cell) -> str:
    """The cell as a spreadsheet would show it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, Broken):
        return cell.shown
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return str(cell)


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def error_cell(shown: str) -> Broken:
    return Broken(shown, f"The cell holds the error {shown}.")


def changes_meaning(number_format: str) -> bool:
    """Whether a number means something else as this format shows it: a percentage, or a code padded with zeros."""
    # A quoted or escaped percent sign is only decoration: it does not multiply the value by 100.
    bare = "".join(number_format.replace("\\%", "").replace("_%", "").split('"')[::2])
    return "%" in bare or bool(_PADDED.fullmatch(number_format))


def as_shown(number: float, number_format: str) -> Cell:
    if not changes_meaning(number_format):
        return number
    if "%" in number_format:
        return f"{number * 100:.15g}%"
    return f"{number:0{number_format.count('0')}.0f}" if number % 1 == 0 else number


def plain_cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date()
    return value if isinstance(value, str | int | float | Decimal | date) else "" if value is None else str(value)


def fill_merged(rows: list[list[Cell]], ranges: Iterable[tuple[int, int, int, int]]) -> None:
    """Ranges are top, left, bottom and right as inclusive indexes into `rows`."""
    # An empty row stays empty, although a merged cell crosses it.
    for top, left, bottom, right in ranges:
        if 0 <= top < len(rows) and 0 <= left < len(rows[top]):
            value = rows[top][left]
            for row in rows[top : bottom + 1]:
                if not all(map(is_blank, row)):
                    row[left : right + 1] = [value] * len(row[left : right + 1])


def refuse_large_upload(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise TooLarge(f"A file may be at most {MAX_UPLOAD_BYTES // 2**20} MB.")
