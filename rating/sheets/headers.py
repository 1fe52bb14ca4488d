"""Finding a sheet's header row, and the column behind each header."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

from rating.core.problems import TooLarge
from rating.sheets.cells import MAX_COLUMNS, MAX_ROWS, Cell, Grid, NumberedRow, Sheet, Unreadable, cell_text, is_blank
from rating.sheets.columns import Column, Columns, header_key
from rating.sheets.delimited import HEADER_SEARCH_ROWS
from rating.sheets.widgets import Notation

_WITH_UNIT = re.compile(r"(.+?)([(\[].*[)\]]|[A-Z]{0,2}\$|[%€£¥₹₩])", re.DOTALL)
PASS_OVER = "-"  # What a header is mapped to when the user wants its column ignored.


@dataclass(frozen=True)
class Heading:
    index: int
    text: str
    column: Column | None
    weight: int | None = None  # Of a break.


@dataclass(frozen=True)
class HeadedSheet:
    header_row: int
    headings: list[Heading]
    rows: Iterator[NumberedRow]  # Below the header, without empty rows and repeats of the header.
    separator: str | None


def named_column(columns: Columns, header: str) -> tuple[Column | None, str]:
    """The column that a header names, and what it says besides, such as a unit."""
    parts = _WITH_UNIT.fullmatch(header)
    if parts and (column := columns.by_header.get(header_key(parts[1]))):
        return column, parts[2]
    return columns.by_header.get(header_key(header)), ""


def _recognise(
    columns: Columns, header: Cell, mapping: Mapping[str, str], notation: Notation
) -> tuple[Column | None, int | None]:
    name = mapping.get(header_key(header), cell_text(header)[:200].strip())
    column, remark = named_column(columns, name)
    if column:
        return column if column.is_in(remark, notation) else None, None
    if (weight := columns.weight_of(name)) is not None:
        return columns.breaks, weight
    return None, None


def find_headers(sheet: Sheet, columns: Columns, mapping: Mapping[str, str], notation: Notation) -> HeadedSheet:
    """`mapping` gives our name for some of the file's headers."""
    mapping = {header_key(theirs): ours for theirs, ours in mapping.items()}

    def score(cells: list[Cell]) -> int:
        known = {_recognise(columns, cell, mapping, notation) for cell in cells[:MAX_COLUMNS] if cell != ""}
        named = sum(column is not None and weight is None for column, weight in known)
        # A row of data can look like breaks, so they count only beside a name.
        return named and named * MAX_COLUMNS + sum(weight is not None for _, weight in known)

    grid = sheet.open(score)
    filled = _filled(grid)
    head = list(islice(filled, HEADER_SEARCH_ROWS))
    if not head:
        raise Unreadable("The sheet is empty.")
    best = max(range(len(head)), key=lambda index: (score(head[index][1]), -index))
    number, headers = head[best]
    if len(headers) > MAX_COLUMNS and not all(map(is_blank, headers[MAX_COLUMNS:])):
        raise TooLarge(f"A sheet may have at most {MAX_COLUMNS:,} columns.")
    headings = [
        Heading(index, cell_text(header).strip(), *_recognise(columns, header, mapping, notation))
        for index, header in enumerate(headers[:MAX_COLUMNS])
    ]
    body = _body(chain(head[best + 1 :], filled), headers)
    if grid.may_be_too_long:
        # Counted as a stream first, so that too many rows are refused before they are held in memory.
        deque(body, maxlen=0)
        body = _body(islice(_filled(sheet.open(score)), best + 1, None), headers)
    return HeadedSheet(number, headings, body, grid.separator)


def _filled(grid: Grid) -> Iterator[NumberedRow]:
    return (row for row in grid.rows if not all(map(is_blank, row[1])))


def _body(rows: Iterator[NumberedRow], headers: list[Cell]) -> Iterator[NumberedRow]:
    for count, row in enumerate(rows):
        if count >= MAX_ROWS:
            raise TooLarge(f"A table may have at most {MAX_ROWS:,} rows.")
        if row[1] != headers:
            yield row
