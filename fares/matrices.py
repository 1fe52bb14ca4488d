"""Fares as operators print them, origins down the side and destinations across, read as the list they stand for."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

from fares.calculator.places import code_of
from rating.core.findings import Finding, notice, warning
from rating.sheets.cells import Cell, Grid, HeaderScore, NumberedRow, Sheet, cell_text, is_blank
from rating.sheets.choices import Choices
from rating.sheets.columns import Columns, header_key
from rating.sheets.delimited import HEADER_SEARCH_ROWS
from rating.sheets.widgets import Notation

CORNER = "from / to"
_FROM_TO, _TO_FROM = ("fromto", "origindestination"), ("tofrom", "destinationorigin")
_NO_FARE = re.compile(r"[-\u2010-\u2015]+|x|n/?a|", re.IGNORECASE)
_WORDS_OF_A_NOTE, _CELLS_OF_A_TITLE = 4, 2


@dataclass(frozen=True)
class _Header:
    number: int
    cells: list[Cell]
    side: int  # The column of places.
    named: dict[int, str]  # The columns that are the table's own, such as fare_basis.

    @property
    def corner(self) -> str:
        return header_key(self.cells[self.side])

    def places(self) -> set[str]:
        across = (cell for index, cell in enumerate(self.cells) if index > self.side and index not in self.named)
        return set(map(_place, across)) - {""}


def _place(cell: Cell) -> str:
    return code_of(cell_text(cell))


class MatrixReader:
    def __init__(self, table: Columns, choices: Choices, report: Callable[[Finding], None]) -> None:
        self._table, self._choices, self._report = table, choices, report
        self._mapped = {header_key(theirs): ours for theirs, ours in choices.columns.items()}

    def as_list(self, sheet: Sheet) -> Sheet:
        """Turns a matrix into a list of fares, each with its cell's row number. Any other sheet stays as it is."""
        return replace(sheet, open=lambda score: self._open(sheet, score))

    def _open(self, sheet: Sheet, score: HeaderScore) -> Grid:
        grid = sheet.open(score)
        rows = iter(grid.rows)
        head = list(islice(rows, 2 * HEADER_SEARCH_ROWS))
        header = self._header(head)
        if not header:
            return replace(grid, rows=chain(head, rows))
        return replace(grid, rows=self._fares(header, chain(head, rows), grid), hidden_columns=(), merged=())

    def _header(self, head: list[NumberedRow]) -> _Header | None:
        """Finds the first row with a corner such as 'from / to', or with places that also stand down the side."""
        for position, (number, cells) in enumerate(head[:HEADER_SEARCH_ROWS]):
            named = {index: name for index, cell in enumerate(cells) if (name := self._column_named(cell))}
            if len(set(named.values())) > 1 and {"destination", "amount"} & set(named.values()):
                return None
            sides = [index for index, name in named.items() if name == "origin"]
            sides = sides or [index for index in range(len(cells)) if named.get(index) in (None, "amount")]
            for side in sides[:2]:  # A sheet may start with an empty column.
                header = _Header(number, cells, side, {index: name for index, name in named.items() if index != side})
                down = {_place(row[side]) for _, row in head[position + 1 :] if len(row) > side}
                across = header.places()
                if across and (header.corner in _FROM_TO + _TO_FROM or (len(across) > 1 and across & down)):
                    return header
            if len({cell for cell in cells if not is_blank(cell)}) > _CELLS_OF_A_TITLE:
                break  # Any later row holds data.
        return None

    def _column_named(self, cell: Cell) -> str | None:
        text = self._mapped.get(header_key(cell), cell_text(cell).strip())
        target = self._table.named(text, Notation())[0] if text else None
        return target.column.attribute if target else None

    def _fares(self, header: _Header, rows: Iterator[NumberedRow], grid: Grid) -> Iterator[NumberedRow]:
        ends: list[Cell] = ["destination", "origin"] if header.corner in _TO_FROM else ["origin", "destination"]
        skipped = {header.side, *header.named, *(grid.hidden_columns if self._choices.hidden == "skip" else ())}
        markets = set()
        for number, cells in rows:
            if number < header.number:
                yield number, cells
            elif cells == header.cells:
                yield number, [*ends, "amount", *(cells[index] for index in header.named)]
            else:
                pairs = list(zip_longest(header.cells, cells, fillvalue=""))
                side = pairs[header.side][1]
                shared = [pairs[index][1] for index in header.named]
                filled = [
                    (top, cell)
                    for index, (top, cell) in enumerate(pairs)
                    if index not in skipped and not is_blank(cell)
                ]
                if not filled and len(cell_text(side).split()) >= _WORDS_OF_A_NOTE:
                    yield number, [side]
                for top, cell in filled:
                    # Some charts have each place's name on the diagonal.
                    is_name = (
                        isinstance(cell, str) and _place(cell) == _place(top) == _place(side) and cell[:1].isalpha()
                    )
                    if not is_name and not _NO_FARE.fullmatch(cell_text(cell).strip()):
                        markets.add((_place(side), _place(top)))
                        yield number, [side, top, cell, *shared]
        self._report(notice(f"Read as a matrix, with the {ends[0]}s down the side.", row=header.number))
        self._warn(header, markets, grid)

    def _warn(self, header: _Header, markets: set[tuple[str, str]], grid: Grid) -> None:
        if grid.hidden_columns and not self._choices.hidden:
            detail = "The matrix has hidden columns, which count like any other. Say whether they are read or skipped."
            self._report(warning(detail, row=header.number))
        says_which_way = "both_ways" in (*header.named.values(), *self._choices.values)
        journeys = {(start, end) for start, end in markets if start != end}
        if journeys and not says_which_way and all((end, start) not in journeys for start, end in journeys):
            detail = "The matrix has each fare in one direction only. Give all rows the value yes or no for both_ways."
            self._report(warning(detail, row=header.number))
