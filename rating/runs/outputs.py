"""The file that is given back: its own rows, each with the cells that a run adds."""

import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import IO, Any, NamedTuple

from rating.core.money import to_major
from rating.core.problems import Problem, TooLarge
from rating.runs.sources.requests import FileRequest, RequestFile
from rating.runs.sources.spool import Spool
from rating.sheets.cells import Broken, Cell, CellRange, cell_text
from rating.sheets.columns import header_key
from rating.sheets.numbers import COMMA, POINT
from rating.sheets.writer import XLSX_CHARACTERS, XLSX_ROWS, Output, Value, Verbatim, csv_line, write_lines, write_xlsx

_YES_OR_NO = {True: "yes", False: "no"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d{1,4})?")
_SIGNED_NUMBER = re.compile(r"[-+][$€£]?[\d.,]+%?")
_SIGNS = ("-", "+")


class Answer(NamedTuple):
    """The cells that are added to a request's rows, by column. One that is left out is blank."""

    first_row: Mapping[Any, Any] = {}  # Amounts stand only there, so that a column of them can be summed.
    every_row: Mapping[Any, Any] = {}


def answer_of(outcome: Mapping[str, Any] | Problem, file: RequestFile) -> Answer:
    """Fills the columns of the layout's `results`, and those for the version, the calculation and the error."""
    if isinstance(outcome, Problem):
        return Answer({}, {"calculation": outcome.extra.get("calculation"), "error": outcome.detail[:XLSX_CHARACTERS]})
    amounts = {
        name: to_major(outcome[name], file.notation.digits) if is_money else outcome[name]
        for name, is_money in file.layout.results.items()
    }
    return Answer(amounts, {"version": outcome["version"], "calculation": outcome["calculation"]})


class AnsweredSheet:
    """Builds the output sheet. Any process can `pack` rows, which leaves little for the one that must `write`."""

    def __init__(self, file: RequestFile, columns: Sequence[Any], file_format: str) -> None:
        """`columns` are added to the file's own, and the text of each is its header."""
        self._columns = columns
        self._headers = list(file.headers)
        self._width = len(file.headers)
        taken = set(map(header_key, file.headers))
        for name in map(str, columns):
            while header_key(name) in taken:
                name = f"rated_{name}"
            self._headers.append(name)
        self._is_workbook = file_format == "xlsx"
        marks = file.notation.marks
        self._separator = "\t" if file_format == "tsv" else file.separator or ","
        self._has_decimal_comma = not self._is_workbook and file.separator in (";", "\t") and marks == COMMA
        numeric = [index for name, index in file.known.items() if file.layout.columns[name].widget.numeric]
        self._typed = numeric if self._is_workbook and marks == POINT else []

    def pack(self, request: FileRequest, answer: Answer) -> Iterator[tuple[int, str | bytes]]:
        """Yields each of the request's rows with the answer added, and with its number."""
        added = {**answer.first_row, **answer.every_row}
        for number, given in request.rows:
            row = self._joined(given, list(map(added.get, self._columns)))
            yield number, pickle.dumps(row) if self._is_workbook else csv_line(row, self._separator)
            added = {**answer.every_row}

    def write(self, target: IO[bytes], packed: Iterable[Any]) -> None:
        if self._is_workbook:
            write_xlsx(target, [Output("rated", self._headers, map(pickle.loads, packed))])
        else:
            write_lines(target, chain([csv_line(self._headers, self._separator)], packed))

    def _joined(self, given: Sequence[Cell], added: Sequence[Any]) -> list[Value]:
        row: list[Any] = [
            cell if type(cell) is str and cell[:1] not in _SIGNS else _carried(cell) for cell in given[: self._width]
        ]
        row += [""] * (self._width - len(row))
        for index in self._typed:
            if isinstance(row[index], str) and _PLAIN_NUMBER.fullmatch(row[index]):
                row[index] = Decimal(row[index])
        row += [_YES_OR_NO[value] if isinstance(value, bool) else value for value in added]
        if self._has_decimal_comma:
            row[self._width :] = map(_with_comma, row[self._width :])
        return row


def refuse_unwritable(file: RequestFile, spool: Spool, file_format: str) -> None:
    if file_format != "xlsx":
        return
    advice = "Nothing was stored. Have the file given back as CSV."
    if file.rows >= XLSX_ROWS:
        raise TooLarge(f"A sheet of a workbook holds at most {XLSX_ROWS:,} rows, with its header. {advice}")
    if spool.row_with_long_cell or max(map(len, file.headers)) > XLSX_CHARACTERS:
        where = f"Row {spool.row_with_long_cell}" if spool.row_with_long_cell else "The header"
        raise TooLarge(f"{where} has a cell of more than {XLSX_CHARACTERS:,} characters, a workbook's limit. {advice}")


def _carried(cell: Cell) -> Value:
    if isinstance(cell, str):
        return Verbatim(cell) if _SIGNED_NUMBER.fullmatch(cell) else cell
    if isinstance(cell, Broken | CellRange):
        return cell_text(cell)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _with_comma(value: Value) -> Value:
    return Verbatim(f"{value:f}".replace(".", ",")) if isinstance(value, Decimal) else value
