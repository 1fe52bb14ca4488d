"""Which of the rows under a header belong to the table."""

import re
from collections.abc import Callable, Iterator

from rating.core.findings import Finding, notice, warning
from rating.core.names import counted
from rating.sheets.cells import Cell, NumberedRow, cell_text, is_blank, quoted
from rating.sheets.choices import Choices
from rating.sheets.headers import HeadedSheet

_NOTE_START = re.compile(r"(?:[*†‡#]+|\(\w\)|\d\))\s*[^\W\d]|(?:notes?|sources?|n\.?b\.?)\s*[:.]", re.IGNORECASE)
_LISTED = 10


def listed(numbers: list[int]) -> str:
    more = f" and {len(numbers) - _LISTED:,} more" if len(numbers) > _LISTED else ""
    return ", ".join(map(str, numbers[:_LISTED])) + more


def _is_note(cells: list[Cell], stands_apart: bool) -> bool:
    """Whether a row is a remark and not an unfinished row: a single text, perhaps merged, that reads as a note."""
    if len(set(cells)) > 3:
        return False
    texts = {cell for cell in cells if not is_blank(cell)}
    text = texts.pop() if len(texts) == 1 else None
    if not isinstance(text, str):
        return False
    words = len(re.findall(r"[^\W\d]{2,}\S*", text[:500]))
    return bool(_NOTE_START.match(text.strip())) or words >= (2 if stands_apart else 4)


class TableRows:
    """The table's rows, to be iterated once. Footnotes and skipped rows are reported when the iteration ends."""

    def __init__(
        self, headed: HeadedSheet, choices: Choices, report: Callable[[Finding], None], *, may_have_notes: bool
    ) -> None:
        """`may_have_notes` is false where one value makes a whole row, since a row then looks just like a note."""
        self._may_have_notes = may_have_notes
        self._headed, self._choices, self._report = headed, choices, report
        self._footnotes: list[NumberedRow] = []

    def __iter__(self) -> Iterator[NumberedRow]:
        notes, last = self._footnotes, self._headed.header_row
        leaves_out = self._headed.grid.hidden_rows or self._choices.skip_rows
        rows = self._chosen_rows() if leaves_out else self._headed.rows
        for row in rows:
            number, cells = row
            is_sparse = len(cells) < 2 or not cells[0] or not cells[1] or cells[0] == cells[1]
            if is_sparse and self._may_have_notes and _is_note(cells, bool(notes) or number > last + 1):
                notes.append(row)
                continue
            if notes:
                yield from notes
                notes.clear()
            last = number
            yield row
        for number, cells in notes:
            self._report(notice(f"The note {quoted(_sentence(cells))} was passed over.", row=number))

    def _chosen_rows(self) -> Iterator[NumberedRow]:
        hidden_rows, choice, hidden = self._headed.grid.hidden_rows, self._choices.hidden, []
        for row in self._headed.rows:
            if row[0] in hidden_rows:
                hidden.append(row[0])
                if choice == "skip":
                    continue
            yield row
        if skipped := sorted({*self._choices.skip_rows, *(hidden if choice == "skip" else ())}):
            self._report(notice(f"Skipped {counted(len(skipped), 'row')}: {listed(skipped)}."))
        if hidden and not choice:
            detail = f"The sheet hides {counted(len(hidden), 'row')} that would count like any other: {listed(hidden)}."
            self._report(warning(f"{detail} Say whether hidden rows are read or skipped.", row=hidden[0]))

    def remarks(self) -> list[tuple[int, str]]:
        """The titles and footnotes, by row."""
        rows = (*self._headed.titles, *self._footnotes)
        return [(number, _sentence(cells)) for number, cells in rows]


def _sentence(cells: list[Cell]) -> str:
    texts = (cell_text(cell)[:2_000].strip().rstrip(":") for cell in dict.fromkeys(cells) if not is_blank(cell))
    return ": ".join(texts)[:2_000]
