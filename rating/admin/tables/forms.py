"""Form inputs for Columns. What is typed goes through the same widgets as a cell of a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from django.http import QueryDict

from rating.audit.log import row_texts
from rating.books.checks import row_faults
from rating.core.findings import Finding
from rating.sheets.columns import Column, join_bands
from rating.sheets.widgets import DateWidget, Notation
from rating.tables.table import Row, ShownColumn, Table


@dataclass
class Input:
    name: str
    label: str
    column: Column
    text: str = ""
    error: str = ""

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        """The text, label and state of each choice."""
        widget = self.column.widget
        try:
            chosen = widget.chosen(self.column.read(self.text, Notation())) if self.text else []
        except ValueError:
            chosen = []
        return [(text, label, text in chosen) for text, label in widget.choices.items()]

    @property
    def is_date(self) -> bool:
        return isinstance(self.column.widget, DateWidget) and not self.error

    @property
    def is_wide(self) -> bool:
        return self.column.widget.multiple or len(self.text) > 24

    @property
    def width(self) -> int:
        """In characters, for a cell of a grid."""
        return min(max(len(self.text), 4), 60)

    def take(self, form: QueryDict) -> None:
        self.text = ", ".join(form.getlist(self.name)).strip()

    def read(self, notation: Notation) -> Any:
        """The value, or None with `error` set."""
        try:
            return self.column.read(self.text, notation)
        except ValueError as error:
            self.error = str(error) if self.text else "A value is required."
            return None


def fingerprint(texts: Iterable[tuple[str, str]]) -> str:
    """Of a row as it was shown, from its headers and texts."""
    return sha256(repr(sorted(pair for pair in texts if pair[1])).encode()).hexdigest()[:16]


def row_fingerprint(table: Table, row: Row, notation: Notation) -> str:
    return fingerprint((row_texts(table, row, notation) or {}).items())


@dataclass
class RowForm:
    table: Table
    columns: Sequence[ShownColumn]
    notation: Notation
    prefix: str = ""
    key: str = ""  # Of the row that is being edited.
    seen: str = ""  # Its fingerprint when it was shown.
    errors: list[str] = field(default_factory=list)
    remarks: list[Finding] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.inputs = [Input(self.prefix + shown.input_name, shown.label, shown.column) for shown in self.columns]

    def fill(self, row: Row) -> "RowForm":
        self.key, self.seen = row.key, row_fingerprint(self.table, row, self.notation)
        for box, text in zip(self.inputs, self.table.texts(row, self.columns, self.notation), strict=True):
            box.text = text
        return self

    def take(self, form: QueryDict) -> "RowForm":
        self.key, self.seen = form.get(f"{self.prefix}key", ""), form.get(f"{self.prefix}seen", "")
        for box in self.inputs:
            box.take(form)
        return self

    @property
    def is_touched(self) -> bool:
        return self.seen != fingerprint(
            (shown.header, box.text) for shown, box in zip(self.columns, self.inputs, strict=True)
        )

    @property
    def messages(self) -> list[str]:
        return [*(f"{box.label}: {box.error}" for box in self.inputs if box.error), *self.errors]

    def read(self) -> Row | None:
        """The row, or None with the errors set."""
        values = self._values()
        for box in self.inputs:
            box.error = box.error or box.column.misplaced_sign(box.text, values) or ""
            self.remarks += [
                found for _, found in box.column.widget.survey([box.text] if box.text else [], self.notation)
            ]
        if self.messages:
            return None
        row = self.table.row(**values)
        self.errors += [finding.detail for finding in row_faults(self.table, [row], self.notation)]
        return None if self.errors else row

    def _values(self) -> Mapping[str, Any]:
        pairs = list(zip(self.columns, self.inputs, strict=True))
        values = {shown.column.attribute: box.read(self.notation) for shown, box in pairs if shown.weight is None}
        if column := self.table.breaks:
            bands = {
                shown.weight: box.read(self.notation) for shown, box in pairs if shown.weight is not None and box.text
            }
            if not bands and column.required:
                self.errors.append(f"Give at least one of the {column.column_name}.")
            values[column.attribute] = join_bands({band: rate for band, rate in bands.items() if rate is not None})
        return values
