"""Names, lists, choices and dates."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from typing import Any

from rating.core.findings import Finding
from rating.core.names import fold, split_list, tidy
from rating.core.problems import suggest
from rating.sheets.cells import Cell, cell_text, quoted
from rating.sheets.dates import read_date, read_when
from rating.sheets.widgets.base import Notation, Widget

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_SCIENTIFIC = re.compile(r"\s*\d(?:[.,]\d+)?[eE]\+\d{1,3}\s*|\d[.,]\d+E\d\d")
_DRESSED_UP = re.compile(r"'(\d+)|(\d{3,})\.0")  # A number as exports guard it, or write it from a float.
_INVISIBLE = re.compile(r"[\u200b\ufeff\u2060]")


def code_text(cell: Cell) -> str:
    """A name or id, unless a spreadsheet has taken it for a number and dropped digits."""
    text = cell_text(cell)
    if (isinstance(cell, float) and abs(cell) >= 1e15) or _SCIENTIFIC.fullmatch(text):
        raise ValueError(
            f"{quoted(cell)} has lost digits, as a spreadsheet took it for a number. "
            "Export the file again, and open it with this column as text or not at all."
        )
    return digits[1] or digits[2] if (digits := _DRESSED_UP.fullmatch(text.strip())) else text


class TextWidget(Widget):
    def __init__(self, max_length: int = 100) -> None:
        super().__init__()
        self.max_length = max_length

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = tidy(_INVISIBLE.sub("", code_text(cell)))
        if len(text) > self.max_length:
            raise ValueError(f"{quoted(cell)} is longer than {self.max_length:,} characters.")
        if not text or _CONTROL.search(text):
            raise ValueError(f"{quoted(cell)} holds a control character, which may not show. Type the text again.")
        return text


class CodeWidget(TextWidget):
    """A name that is kept in capitals."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return super().parse(cell, notation).upper()

    def key(self, value: Any) -> str:
        return str(value)


class ListWidget(Widget):
    """Several values in one cell, kept as text joined by ', '. `names.split_list` takes it apart."""

    is_list = True

    def __init__(self, item: Widget | None = None, *, spaces: bool = False) -> None:
        super().__init__()
        self.item, self.spaces = item or TextWidget(), spaces
        self.choices, self.multiple = self.item.choices, bool(self.item.choices)
        self.ranged = self.item.ranged

    def parse(self, cell: Cell, notation: Notation) -> Any:
        values = [self.item.parse(part, notation) for part in split_list(cell_text(cell), spaces=self.spaces)]
        if not values:
            raise ValueError(f"'{cell_text(cell)}' lists nothing.")
        distinct = {self.item.key(value): self.item.text(value, notation) for value in values}
        return ", ".join([text for text in self.choices if text in distinct.values()] or distinct.values())

    def key(self, value: Any) -> str:
        return ",".join(sorted(map(self.item.key, split_list(value))))

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        holders: dict[Cell, Cell] = {
            part: cell for cell in cells for part in split_list(cell_text(cell), spaces=self.spaces)
        }
        return ((holders[part], finding) for part, finding in self.item.survey(holders, notation))


class ChoiceWidget(Widget):
    def __init__(self, *values: str, aliases: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.choices = {value: value for value in values}
        self._spellings = {self._bare(name): value for name, value in {**self.choices, **(aliases or {})}.items()}

    @staticmethod
    def _bare(text: str) -> str:
        return re.sub(r"[-_ ]", "", fold(text))

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = cell_text(cell).strip()
        if (value := self._spellings.get(self._bare(text))) is None:
            raise ValueError(f"{quoted(cell)} is not one of {', '.join(self.choices)}.{suggest(text, self.choices)}")
        return value


class BooleanWidget(Widget):
    choices = {"yes": "yes", "no": "no"}
    _WORDS = dict.fromkeys(("yes", "y", "true", "t", "1", "x", "✓"), True) | dict.fromkeys(
        ("no", "n", "false", "f", "0", "-"), False
    )

    def parse(self, cell: Cell, notation: Notation) -> Any:
        if (value := self._WORDS.get(fold(cell_text(cell)))) is None:
            raise ValueError(f"{quoted(cell)} is neither yes nor no.")
        return value

    def text(self, value: Any, notation: Notation) -> str:
        return "yes" if value else "no"


class DateWidget(Widget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        return read_date(cell, notation.day_first)

    def cell(self, value: Any, notation: Notation) -> str | date:
        # Spreadsheets disagree about the first two months of 1900.
        return value if value.year > 1900 else str(value)


class WhenWidget(Widget):
    """A date with or without a time, as the ISO text that a request takes."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        when: date | datetime = read_when(cell, notation.day_first)
        return when.isoformat()
