"""A file's rows on disk, so that those of one request can be gathered from anywhere in it with flat memory."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from io import SEEK_END
from itertools import chain, groupby
from operator import itemgetter, length_hint
from typing import IO, Any, NamedTuple, TypeVar

from django.utils import timezone

from rating.core.problems import TooLarge
from rating.db.bulk import chunked
from rating.sheets.cells import MAX_UNPACKED_BYTES, NumberedRow
from rating.sheets.writer import XLSX_CHARACTERS

T = TypeVar("T")
Packed = list[bytes]  # The rows of one reference. Each entry has some that stood together in the file.
REQUESTS_AT_ONCE = 500
_first = itemgetter(0)
_second = itemgetter(1)


class Part(NamedTuple):
    """Some of a file's requests, which any process can rate."""

    position: int
    now: datetime  # Its calculations' ids are made from it, so the history has them in the file's order.
    items: list[Any]


def parts_of(items: Iterable[Any], size: int = REQUESTS_AT_ONCE) -> Iterator[Part]:
    return (Part(position, timezone.now(), chunk) for position, chunk in enumerate(chunked(items, size)))


def likely_requests(file: IO[bytes]) -> int:
    """Estimates from its size how many requests a file holds, before it is read."""
    size = file.seek(0, SEEK_END)
    file.seek(0)
    return size // 60


def unpack(reference: Packed) -> list[NumberedRow]:
    return list(chain.from_iterable(map(pickle.loads, reference)))


class Spool:
    def __init__(self) -> None:
        self._size = self._answered_below = 0
        self.row_with_long_cell: int | None = None  # The first that a workbook could not hold.
        # With no name, SQLite makes a private temporary file and deletes it on closing.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE input (number INTEGER PRIMARY KEY, reference, rows BLOB);
            CREATE TABLE queue (position TEXT, item BLOB);
            CREATE TABLE output (number INTEGER PRIMARY KEY, row);
            """
        )

    def close(self) -> None:
        self._database.close()

    def add(self, references: Iterable[str | None], rows: Sequence[NumberedRow]) -> None:
        """Stores rows under their references. A row with no reference is a request by itself."""
        self._measure(rows)
        named = [(reference or row[0], row) for reference, row in zip(references, rows, strict=True)]
        runs = [(reference, list(map(_second, run))) for reference, run in groupby(named, _first)]
        packed = [(run[0][0], reference, pickle.dumps(run)) for reference, run in runs]
        self._database.executemany("INSERT INTO input VALUES (?, ?, ?)", packed)

    def _measure(self, rows: Sequence[NumberedRow]) -> None:
        # A workbook keeps a text once, however many rows have it, but the output repeats it.
        lengths = list(map(length_hint, chain.from_iterable(map(_second, rows))))
        self._size += sum(lengths) + len(lengths)
        if self._size > MAX_UNPACKED_BYTES:
            raise TooLarge(f"The rows of a file may hold at most {MAX_UNPACKED_BYTES // 2**30} GB of text in all.")
        if not self.row_with_long_cell and max(lengths) > XLSX_CHARACTERS:
            self.row_with_long_cell = next(row for row, cells in rows if max(map(length_hint, cells)) > XLSX_CHARACTERS)

    def references(self) -> Iterator[Packed]:
        """Yields the rows of each reference together, in the order in which the references first appear."""
        self._database.execute("CREATE INDEX IF NOT EXISTS by_reference ON input (reference)")
        runs = self._database.execute(
            """
            SELECT first.number, each.rows FROM input first JOIN input each USING (reference)
            WHERE first.number = (SELECT min(number) FROM input WHERE reference = first.reference)
            ORDER BY first.number, each.number
            """
        )
        return (list(map(_second, own)) for _, own in groupby(runs, _first))

    def sorted(self, items: Iterable[T], key: Callable[[T], str]) -> Iterator[T]:
        self._database.executemany(
            "INSERT INTO queue VALUES (?, ?)", ((key(item), pickle.dumps(item)) for item in items)
        )
        return (
            pickle.loads(item) for (item,) in self._database.execute("SELECT item FROM queue ORDER BY position, rowid")
        )

    def answer(self, rows: Iterable[tuple[int, str | bytes]]) -> None:
        self._database.executemany("INSERT INTO output VALUES (?, ?)", rows)

    def answered(self, below: int = 2**62) -> Iterator[Any]:
        """The output's next rows, in the file's order."""
        span, self._answered_below = (self._answered_below, below), below
        rows = self._database.execute("SELECT row FROM output WHERE number >= ? AND number < ? ORDER BY number", span)
        return map(_first, rows)
