"""A file's rows on disk, so that those of one request can be gathered from anywhere in it with flat memory."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from rating.core.problems import TooLarge
from rating.sheets.cells import MAX_UNPACKED_BYTES, Cell, NumberedRow, cell_text
from rating.sheets.writer import XLSX_CHARACTERS

T = TypeVar("T")


class Spool:
    def __init__(self) -> None:
        self._size = 0
        self.row_with_long_cell: int | None = None  # The first that a workbook could not hold.
        # With no name, SQLite makes a private temporary file and deletes it on closing.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE input (number INTEGER PRIMARY KEY, reference TEXT, cells BLOB);
            CREATE TABLE queue (position TEXT, item BLOB);
            CREATE TABLE added (number INTEGER PRIMARY KEY, cells BLOB);
            """
        )

    def close(self) -> None:
        self._database.close()

    def add(self, rows: Iterable[tuple[str | None, NumberedRow]]) -> None:
        packed = ((number, reference, self._packed(number, cells)) for reference, (number, cells) in rows)
        self._database.executemany("INSERT INTO input VALUES (?, ?, ?)", packed)

    def _packed(self, number: int, cells: list[Cell]) -> bytes:
        # A workbook keeps a text once, however many rows have it, but the output repeats it.
        packed = pickle.dumps(cells)
        self._size += len(packed)
        if self._size > MAX_UNPACKED_BYTES:
            raise TooLarge(f"The rows of a file may hold at most {MAX_UNPACKED_BYTES // 2**30} GB of text in all.")
        if len(packed) > XLSX_CHARACTERS and any(len(cell_text(cell)) > XLSX_CHARACTERS for cell in cells):
            self.row_with_long_cell = self.row_with_long_cell or number
        return packed

    def requests(self) -> Iterator[list[NumberedRow]]:
        """In the order of their first rows. A row with no reference stands alone."""
        rows = self._database.execute(
            """
            SELECT min(number) OVER (PARTITION BY coalesce(reference, number)) AS first, number, cells
            FROM input ORDER BY first, number
            """
        )
        for _, group in groupby(rows, itemgetter(0)):
            yield [(number, pickle.loads(cells)) for _, number, cells in group]

    def sorted(self, items: Iterable[T], key: Callable[[T], str]) -> Iterator[T]:
        self._database.executemany(
            "INSERT INTO queue VALUES (?, ?)", ((key(item), pickle.dumps(item)) for item in items)
        )
        return (
            pickle.loads(item) for (item,) in self._database.execute("SELECT item FROM queue ORDER BY position, rowid")
        )

    def answer(self, rows: Iterable[tuple[int, list[Any]]]) -> None:
        packed = ((number, pickle.dumps(cells)) for number, cells in rows)
        self._database.executemany("INSERT INTO added VALUES (?, ?)", packed)

    def answered(self) -> Iterator[tuple[list[Cell], list[Any]]]:
        rows = self._database.execute(
            "SELECT input.cells, added.cells FROM input JOIN added USING (number) ORDER BY number"
        )
        return ((pickle.loads(given), pickle.loads(added)) for given, added in rows)
