"""How a kind's requests are laid out as rows, in a file to rate and in the admin's "Try it" form."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from rating.core.problems import InvalidRequest
from rating.sheets.cells import Cell, quoted
from rating.sheets.columns import Column, Columns
from rating.sheets.numbers import COMMA
from rating.sheets.widgets import MoneyWidget, Notation, WhenWidget, Widget, code_text

Values = dict[str, Any]  # By attribute. A blank cell is left out.
BILLED_HEADERS = ["billed amount", "amount billed", "billed total", "total billed", "invoice amount", "invoice total"]
_ONE_SALE = timedelta(minutes=15)
_GUARD = re.compile(r"^'(?=\d)")  # What keeps a spreadsheet from taking an id for a number.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.\u00a0\u202f])\d{3})+(?:[.,]00?)?")
_FLOAT_ID = re.compile(r"(\d+)[.,]00?")


class ReferenceWidget(Widget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        if isinstance(cell, date):
            raise ValueError(f"{quoted(cell)} is a date, which a spreadsheet has made of an id. Format it as text.")
        text = code_text(cell).strip()
        grouped = _GROUPED.fullmatch(text)
        if grouped and (grouped[1] != "." or notation.marks == COMMA):
            raise ValueError(f"{quoted(cell)} is an id that was formatted as an amount. Write its digits alone.")
        return _GUARD.sub("", text)


class IdWidget(ReferenceWidget):
    """A caller's own id. It is exact, but for the '.0' that exports put after a number."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = super().parse(cell, notation)
        whole = _FLOAT_ID.fullmatch(text)
        return whole[1] if whole else text


@dataclass(frozen=True)
class Words:
    noun: str = "request"
    verb: str = "rate"


class FileLayout(Columns):
    """Subclasses add their Columns. One without `per_request` belongs to a single line of the request."""

    slug = "file"
    line_noun = "line"
    words = Words()  # For the summary.
    # Rows with the same values in these columns are one request, provided that the first is filled in.
    identity: tuple[str, ...] = ("reference",)
    # The result's fields that are added to the output, and whether each is money. `total` is among them.
    results: Mapping[str, bool] = {"total": True}
    # Amounts of the whole request that some files give line by line. Each maps to the line's own column, or to None if
    # the lines' amounts are added up.
    by_line: Mapping[str, str | None] = {}
    deductions: tuple[str, ...] = ()  # The amounts of a result that are deducted. Bills write them with either sign.
    personal_columns: tuple[str, ...] = ()  # The page "Try it" shows these only to users who may see calculations.
    form_fields: Mapping[str, str] = {}  # The column for a field of the request, where their names differ.
    unread_are = "Carried through, but not used"

    reference = Column(
        ReferenceWidget(), "Rows that share it are one request.", default=None, per_request=True, aliases=["ref"]
    )
    at = Column(
        WhenWidget(), "The date, which picks the version.", per_request=True, aliases=["date"], other_units="utc|gmt"
    )
    billed = Column(
        MoneyWidget(),
        "What was charged, to compare with.",
        default=None,
        per_request=True,
        summed=True,
        last_resorts=BILLED_HEADERS,
    )

    def request(self, whole: Values, lines: list[Values], notation: Notation) -> Values:
        """The request's JSON, without `book`, `reference` and `at`. May raise InvalidRequest."""
        raise NotImplementedError

    def cells_of(self, request: Values, notation: Notation) -> tuple[Values, list[Values]]:
        """The reverse of `request`, as text for the form."""
        raise NotImplementedError

    def combine(self, rows: Sequence[Values], by_line: Collection[str] = ()) -> tuple[Values, list[Values]]:
        """Splits the rows of one request into the values of the whole request and the values of each line."""
        whole: Values = {}
        lines: list[Values] = []
        for row in rows:
            line = {}
            for name, value in row.items():
                if not self.columns[name].per_request:
                    line[name] = value
                elif name in by_line:
                    own = self.by_line[name]
                    holder = line if own else whole
                    holder[own or name] = holder.get(own or name, 0) + value
                elif whole.setdefault(name, value) != value:
                    whole[name] = self._reconcile(name, whole[name], value)
            lines.append(line)
        for name, column in self.columns.items():
            if column.per_request and column.required and name not in whole:
                raise InvalidRequest.of(column.column_name, "A value is required.")
        return whole, lines

    def _reconcile(self, name: str, first: Any, second: Any) -> Any:
        column = self.columns[name]
        # A till stamps each line as it is rung up, so one order can span minutes.
        if name == "at" and first[:10] == second[:10] and _are_close(first, second):
            return min(first, second)
        if not isinstance(column.widget, IdWidget) and column.widget.key(first) == column.widget.key(second):
            return first
        raise InvalidRequest.of(column.column_name, f"The rows of this reference disagree: {first} and {second}.")

    def body(self, book: str, whole: Values, lines: list[Values], notation: Notation) -> Values:
        common: Values = {name: whole[name] for name in ("reference", "at") if name in whole}
        return {"book": book, **common, **self.request(whole, lines, notation)}


def _are_close(first: str, second: str) -> bool:
    if len(first) != len(second):
        return False
    return abs(datetime.fromisoformat(first) - datetime.fromisoformat(second)) <= _ONE_SALE
