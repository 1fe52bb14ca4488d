"""What the XML of an XLSX sheet says besides its values: formats, formulas, and what is hidden."""

import re
from collections.abc import Mapping
from functools import cache
from typing import IO
from xml.parsers.expat import ParserCreate

from rating.sheets.cells import MAX_COLUMNS, UNCALCULATED, Cell, Unreadable
from rating.sheets.formats import Show

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>(?!</)')
_SIGNS = [rb"<(?:\w+:)?f[ >/]", rb"""hidden=["'](?:1|true)""", rb""" ht=["']0["']"""]
_SMALL_AREA = 5_000_000  # calamine takes 32 bytes for each cell of the rectangle that holds all values.
_NUMBER = (float, int)
_TRUE = ("1", "true")


@cache
def _column_index(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1


def has_markup(xml: IO[bytes], shows: Mapping[str, Show]) -> bool:
    """Whether the sheet has formulas, hidden rows or columns, or formats that matter, judging by a quick pass.

    The pass also refuses a sheet that is mostly empty space, before calamine allocates memory for all of it.
    """
    styled = [rb""" s=["'](?:%s)["']""" % "|".join(shows).encode()] if shows else []
    signs = [re.compile(sign) for sign in (*_SIGNS, *styled)]
    filled = 0
    last = (b"A", b"0")
    found = "0" in shows
    tail = b""
    columns: dict[bytes, bytes] = {}
    while block := xml.read(2**22):
        block, tail = tail + block, block[-200:]
        if cells := _FILLED_CELL.findall(block):
            filled += len(cells)
            last = cells[-1]
            columns.update(cells)
        found = found or any(sign.search(block) for sign in signs)
    rightmost = max(columns, key=lambda letters: (len(letters), letters), default=b"A")
    width = _column_index(rightmost.decode()) + 1
    if int(last[1]) * width > max(_SMALL_AREA, 10 * filled):
        column, row = (rightmost, columns[rightmost]) if width > 256 else last
        raise Unreadable(f"Cell {(column + row).decode()} holds a value far outside the table. Delete it.", int(row))
    return found


class Markup:
    def __init__(self, shows: Mapping[str, Show], recalculates: bool) -> None:
        """A workbook that `recalculates` on opening has zero in place of its formulas' values."""
        self._shows = {style: cache(show) for style, show in shows.items()}
        self._recalculates = recalculates
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self._row, self._column, self._type = -1, -1, ""

    def apply(self, xml: IO[bytes], rows: list[list[Cell]]) -> None:
        self._rows = rows
        parser = ParserCreate()
        parser.StartElementHandler = self._start
        parser.ParseFile(xml)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if tag == "c":
            place = attributes.get("r")
            self._column = _column_index(place.rstrip("0123456789")) if place else self._column + 1
            self._type = attributes.get("t", "")
            show = self._shows.get(attributes.get("s", "0"))
            value = self._value() if show else None
            if show and isinstance(value, _NUMBER):
                self._rows[self._row][self._column] = show(value)
        elif tag == "f":
            value = self._value()
            if value == "" or (self._recalculates and getattr(value, "number", value) == 0):
                self._set(UNCALCULATED)
        elif tag == "v" and self._type == "str" and not self._recalculates and self._value() is UNCALCULATED:
            self._set("")  # The formula was calculated, and gave no text.
        elif tag == "row":
            self._row = int(attributes.get("r", self._row + 2)) - 1
            self._column = -1
            if attributes.get("hidden") in _TRUE or attributes.get("ht") == "0":
                self.hidden_rows.add(self._row + 1)
        elif tag == "col" and attributes.get("hidden") in _TRUE:
            self.hidden_columns.update(range(int(attributes["min"]) - 1, min(int(attributes["max"]), MAX_COLUMNS)))

    def _value(self) -> Cell:
        try:
            return self._rows[self._row][self._column]
        except IndexError:
            return ""

    def _set(self, cell: Cell) -> None:
        rows = self._rows
        if self._row >= len(rows):
            rows.extend([] for _ in range(self._row + 1 - len(rows)))
        row = rows[self._row]
        if self._column >= len(row):
            row.extend([""] * (self._column + 1 - len(row)))
        row[self._column] = cell
