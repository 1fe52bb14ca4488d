"""Some rows of a sheet, seen column by column."""

from collections.abc import Container, Iterator, Sequence
from itertools import islice

from rating.sheets.cells import Cell, CellRange, NumberedRow, is_blank

# A column's index and, if the upper ends of its ranges stand in another column, that column's index.
ColumnIndex = tuple[int, int | None]


class Block:
    """Some rows, which may differ in length. Short rows are not padded, so one very wide row costs little."""

    def __init__(self, rows: Sequence[NumberedRow], width: int) -> None:
        self.numbers: list[int] = [number for number, _ in rows]
        lists: list[list[Cell]] = [cells for _, cells in rows]
        self._full: list[Sequence[Cell]] = list(islice(zip(*lists, strict=False), width))
        full = len(self._full)
        self._longer = {place: cells for place, cells in enumerate(lists) if len(cells) > full}
        self._first_rows: dict[ColumnIndex, dict[Cell, int]] = {}
        self._distinct: dict[ColumnIndex, list[Cell]] = {}

    def cells(self, index: int, upper: int | None = None) -> Sequence[Cell]:
        if upper is not None:
            ends = zip(self.cells(index), self.cells(upper), strict=True)
            return [low if is_blank(high) else CellRange(low, high) for low, high in ends]
        if index < len(self._full):
            return self._full[index]
        column: list[Cell] = [""] * len(self.numbers)
        for place, cells in self._longer.items():
            if index < len(cells):
                column[place] = cells[index]
        return column

    def distinct(self, index: int, upper: int | None = None) -> list[Cell]:
        """Returns the column's distinct cells, leaving out the blank ones."""
        if (index, upper) not in self._distinct:
            self._distinct[index, upper] = [cell for cell in self.first_rows(index, upper) if not is_blank(cell)]
        return self._distinct[index, upper]

    def first_rows(self, index: int, upper: int | None = None) -> dict[Cell, int]:
        """Each distinct cell, with the number of the first row that has it."""
        if (index, upper) not in self._first_rows:
            found = self._first_rows[index, upper] = {}
            for cell, number in zip(self.cells(index, upper), self.numbers, strict=True):
                found.setdefault(cell, number)
        return self._first_rows[index, upper]

    def outside(self, indexes: Container[int]) -> Iterator[tuple[int, Cell]]:
        """Yields the filled cells that are in none of these columns, each with its row's position in the block."""
        for index, column in enumerate(self._full):
            if index not in indexes and self.distinct(index):
                yield from ((place, cell) for place, cell in enumerate(column) if not is_blank(cell))
        start = len(self._full)
        for place, cells in self._longer.items():
            for index, cell in enumerate(cells[start:], start):
                if cell != "" and index not in indexes and not is_blank(cell):
                    yield place, cell
