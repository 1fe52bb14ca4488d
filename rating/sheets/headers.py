"""Finding a sheet's header, on one row or two, and the column behind each of its cells."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

from rating.core.names import fold
from rating.core.problems import TooLarge
from rating.sheets.cells import (
    MAX_COLUMNS,
    MAX_ROWS,
    Cell,
    Grid,
    NumberedRow,
    Sheet,
    Unreadable,
    cell_text,
    column_letters,
    is_blank,
)
from rating.sheets.choices import PASS_OVER, Choices
from rating.sheets.columns import Columns, Target, header_key
from rating.sheets.delimited import HEADER_SEARCH_ROWS
from rating.sheets.units import is_unit, without_unit
from rating.sheets.widgets import Notation


@dataclass(frozen=True, eq=False)
class Heading:
    index: int
    text: str
    label: str  # What a choice calls the column: its header, or 'column C' if that is blank or repeated.
    target: Target | None = None
    rank: int = 0  # See `Columns.named`.
    remark: str = ""
    chosen_as: str | None = None  # The key of `Choices.columns` that is about it.
    passed_over: bool = False


@dataclass(frozen=True)
class HeadedSheet:
    header_row: int
    headings: list[Heading]
    titles: list[NumberedRow]
    rows: Iterator[NumberedRow]  # Below the header, without empty or skipped rows and repeats of the header.
    grid: Grid

    def __getstate__(self) -> dict[str, Any]:
        """Leaves the rows out of the pickle. A process that parses them is sent its own share separately."""
        return vars(self) | {"rows": (), "grid": replace(self.grid, rows=())}


def _texts(cells: Sequence[Cell]) -> list[str]:
    texts = [cell_text(cell)[:500].strip() for cell in cells[:MAX_COLUMNS]]
    while texts and not texts[-1]:
        texts.pop()
    return texts


class HeaderSearch:
    def __init__(self, columns: Columns, choices: Choices, notation: Notation) -> None:
        self._columns, self._choices, self._notation = columns, choices, notation
        self._mapped = {header_key(theirs): ours for theirs, ours in choices.columns.items() if ours != PASS_OVER}

    def _target(self, text: str) -> Target | None:
        return self._columns.named(self._mapped.get(header_key(text), text), self._notation)[0] if text else None

    def _score(self, cells: Sequence[Cell]) -> int:
        known = set(filter(None, map(self._target, set(_texts(cells)))))
        named = sum(target.weight is None for target in known)
        # A row of numbers can look like the headers of breaks, so breaks count only in a row that also names a column.
        if not named:
            return 0
        breaks = len(known) - named
        return named * MAX_COLUMNS + breaks

    def find(self, sheet: Sheet) -> HeadedSheet:
        grid = sheet.open(self._score)
        filled = self._filled(grid)
        head = list(islice(filled, HEADER_SEARCH_ROWS + 1))
        if not head:
            raise Unreadable("The sheet is empty.")
        first, last, texts = self._header(head)
        if not all(map(is_blank, head[last][1][MAX_COLUMNS:])):
            raise TooLarge(f"A sheet may have at most {MAX_COLUMNS:,} columns.")
        texts += [""] * (max(len(_texts(cells)) for _, cells in head[last:]) - len(texts))
        headers = [cells for _, cells in head[first : last + 1]]
        body = _body(chain(head[last + 1 :], filled), headers)
        if grid.may_be_too_long:
            # Counted as a stream first, so that too many rows are refused before they are held in memory.
            deque(body, maxlen=0)
            body = _body(islice(self._filled(sheet.open(self._score)), last + 1, None), headers)
        # In a header of two rows, text above a group of columns is treated as a title of the sheet.
        groups = [(number, [c for c in cells if not self._target(cell_text(c))]) for number, cells in head[first:last]]
        return HeadedSheet(head[last][0], self._headings(texts), head[:first] + groups, body, grid)

    def _filled(self, grid: Grid) -> Iterator[NumberedRow]:
        skipped = set(self._choices.skip_rows)
        rows = (row for row in grid.rows if row[1] and not (is_blank(row[1][0]) and all(map(is_blank, row[1]))))
        return (row for row in rows if row[0] not in skipped) if skipped else rows

    def _header(self, head: list[NumberedRow]) -> tuple[int, int, list[str]]:
        """Finds the header. Returns its first and last row, as indexes into `head`, and its texts."""
        rows = [_texts(cells) for _, cells in head]
        scores = [self._score(row) for row in rows[:HEADER_SEARCH_ROWS]]
        if not any(scores):
            best = max(range(len(scores)), key=lambda index: len(set(rows[index]) - {""}))
            return best, best, rows[best]
        best = scores.index(max(scores))
        for upper in (best, best - 1):
            if 0 <= upper < len(rows) - 1 and head[upper][0] + 1 == head[upper + 1][0]:
                joined = self._joined(rows[upper], rows[upper + 1])
                gain = self._score(joined) - scores[best]
                adds_only_units = (
                    upper == best
                    and rows[upper] != rows[upper + 1]
                    and all(
                        self._target(text) or is_unit(lower)
                        for text, lower in zip(joined, rows[upper + 1], strict=False)
                        if lower
                    )
                )
                if gain > 0 or (gain == 0 and adds_only_units):
                    return upper, upper + 1, joined
        return best, best, rows[best]

    def _joined(self, upper_row: list[str], lower_row: list[str]) -> list[str]:
        texts, group = [], ""
        for upper, lower in zip_longest(upper_row, lower_row, fillvalue=""):
            group = upper or group
            both = f"{group} {lower}".strip()
            if not lower or lower == upper:
                texts.append(upper)
            elif is_unit(lower):
                texts.append(both if lower[0] in "([" else f"{group} ({lower})")
            elif self._target(both) and not (self._target(group) and lower[0].isdigit()):
                texts.append(both)
            elif not upper or (self._target(lower) and self._target(upper) in (None, self._target(lower))):
                texts.append(lower)
            else:
                texts.append(f"{upper}: {lower}" if lower[0].isalpha() else f"{upper} over {lower}")
        return texts

    def _headings(self, texts: list[str]) -> list[Heading]:
        places = [f"column {column_letters(index)}" for index in range(len(texts))]
        chosen: dict[int, str] = {}
        for theirs in self._choices.columns:
            # Punctuation tells '<500' from '500', but need not be typed where nothing depends on it.
            for spell, names in ((fold, texts), (header_key, texts), (header_key, places)):
                if found := [index for index, name in enumerate(names) if name and spell(name) == spell(theirs)]:
                    chosen |= dict.fromkeys(found, theirs)
                    break
        headings, seen = [], {""}
        for index, text in enumerate(texts):
            label = places[index] if fold(text) in seen or texts.count(text) > 1 else text
            seen.add(fold(text))
            if index not in chosen:
                headings.append(Heading(index, text, label, *self._columns.named(text, self._notation)))
            elif self._choices.columns[chosen[index]] == PASS_OVER:
                headings.append(Heading(index, text, label, chosen_as=chosen[index], passed_over=True))
            elif target := self._columns.named(self._choices.columns[chosen[index]], self._notation)[0]:
                headings.append(Heading(index, text, label, target, 0, without_unit(text)[1], chosen[index]))
            else:
                headings.append(Heading(index, text, label, *self._columns.named(text, self._notation)))
        return headings


def _body(rows: Iterable[NumberedRow], headers: list[list[Cell]]) -> Iterator[NumberedRow]:
    for count, row in enumerate(rows):
        if count >= MAX_ROWS:
            raise TooLarge(f"A table may have at most {MAX_ROWS:,} rows.")
        if row[1] not in headers:
            yield row
