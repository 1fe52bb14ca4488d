"""A sheet of orders, shipments or trips, read into requests."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from rating.core.findings import Level
from rating.core.problems import InvalidRequest, Problem, suggest
from rating.db.bulk import chunked
from rating.quotes.files.layouts import FileLayout, Values
from rating.quotes.files.spool import Spool
from rating.sheets.cells import Cell, NumberedRow, Unreadable, cell_text, is_blank
from rating.sheets.columns import Column, header_key
from rating.sheets.dates import decide_day_first, orders_shown
from rating.sheets.headers import Heading, find_headers, named_column
from rating.sheets.numbers import decide_marks
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation

_SURVEY_CHUNK = 10_000


@dataclass(frozen=True)
class FileOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # Our name to the file's header.
    values: Mapping[str, str] = field(default_factory=dict)  # Our name to the text that all rows get.


@dataclass
class FileRequest:
    numbers: list[int]  # Its rows.
    whole: Values = field(default_factory=dict)
    body: Values = field(default_factory=dict)
    problem: Problem | None = None


class RequestFile:
    """Reads the whole sheet once on creation, since any cell may decide how numbers and dates are written."""

    def __init__(
        self, layout: FileLayout, source: Source, options: FileOptions, notation: Notation, spool: Spool
    ) -> None:
        self.layout, self._spool = layout, spool
        self.notices: list[str] = []
        self.rows = 0
        self._fixed = self._read_fixed(options.values, notation)
        mapping = {theirs: self._column(ours).column_name for ours, theirs in options.columns.items()}
        try:
            headed = find_headers(source.one_sheet(self.notices.append), layout, mapping, notation)
            self.headers, self.separator = [heading.text for heading in headed.headings], headed.separator
            self.known = self._choose_columns(headed.headings, mapping)
            # A cell with an unquoted comma spills over, and puts a value past the last header.
            self._named_width = 1 + max(index for index, text in enumerate(self.headers) if text)
            self.notation = notation
            self._readers = self._survey(headed.rows)
        except Unreadable as error:
            raise InvalidRequest(f"{source.name}{f', row {error.row}' if error.row else ''}: {error}") from None

    def has(self, attribute: str) -> bool:
        return attribute in self.known or attribute in self._fixed

    def _column(self, name: str) -> Column:
        if column := self.layout.by_header.get(header_key(name)):
            return column
        names = [column.column_name for column in self.layout.columns.values()]
        raise InvalidRequest(f"There is no column '{name}'.{suggest(name, names)} The columns are {', '.join(names)}.")

    def _read_fixed(self, texts: Mapping[str, str], notation: Notation) -> Values:
        values = {}
        for name, text in texts.items():
            column = self._column(name)
            try:
                values[column.attribute] = column.read(text, notation)
            except ValueError as error:
                raise InvalidRequest.of(name, str(error)) from None
        return {name: value for name, value in values.items() if value is not None}

    def _choose_columns(self, headings: list[Heading], mapping: Mapping[str, str]) -> dict[str, int]:
        mapped = {header_key(theirs) for theirs in mapping}
        for theirs in mapping:
            if header_key(theirs) not in map(header_key, self.headers):
                raise Unreadable(f"There is no header '{theirs}'.{suggest(theirs, self.headers)}")

        def rank(heading: Heading) -> int:
            """A mapped header beats our own name, which beats an alias."""
            assert heading.column
            key = header_key(heading.text)
            return 0 if key in mapped else 1 if key == header_key(heading.column.column_name) else 2

        chosen: dict[str, Heading] = {}
        for heading in sorted((heading for heading in headings if heading.column), key=rank):
            assert heading.column
            first = chosen.setdefault(heading.column.attribute, heading)
            if first is not heading and rank(first) == rank(heading):
                raise Unreadable(
                    f"Both '{first.text}' and '{heading.text}' could be {heading.column.column_name}. Map one."
                )
        known = {name: heading.index for name, heading in chosen.items() if name not in self._fixed}
        for index, text in enumerate(self.headers):
            column = named_column(self.layout, text[:200])[0]
            if column and not headings[index].column and column.attribute not in {*known, *self._fixed}:
                raise Unreadable(
                    f"'{text}' names a unit or currency that {column.column_name} is not in. {column.help_text}"
                )
        if missing := self.layout.missing({*known, *self._fixed}):
            advice = (
                "Add it, map a header to it (--column OURS=THEIRS), or give all rows one value (--set COLUMN=VALUE)."
            )
            raise Unreadable(f"There is no column for {', '.join(missing)}. {advice}")
        if carried := [text for index, text in enumerate(self.headers) if text and index not in known.values()]:
            self.notices.append(f"Carried through, but not used: {', '.join(carried)}.")
        return known

    def _survey(self, rows: Iterator[NumberedRow]) -> list[tuple[Column, int, Callable[[Cell], Any]]]:
        columns = {self.layout.columns[name]: index for name, index in self.known.items()}
        marks: set[str] = set()
        orders: dict[Column, set[bool]] = {column: set() for column in columns}
        remarks: dict[tuple[Column, Level], str] = {}
        for chunk in chunked(rows, _SURVEY_CHUNK):
            for _, cells in chunk:
                cells.extend([""] * (len(self.headers) - len(cells)))
            for column, index in columns.items():
                distinct = [cell for cell in dict.fromkeys(cells[index] for _, cells in chunk) if not is_blank(cell)]
                marks |= column.widget.marks(distinct)
                orders[column] |= set() if column.widget.numeric else orders_shown(distinct)
                for _, finding in column.widget.survey(distinct, self.notation):
                    remarks.setdefault((column, finding.level), f"{column.column_name}: {finding.detail}")
            self._spool.add((number, self._reference(cells), cells) for number, cells in chunk)
            self.rows += len(chunk)
        self.notices += remarks.values()
        self.notation = replace(self.notation, marks=decide_marks(marks, self.separator))
        contexts = {
            column: replace(self.notation, day_first=decide_day_first(orders[column], orders.values()))
            for column in columns
        }
        return [
            (column, index, lru_cache(10_000)(partial(_read_cell, column, contexts[column])))
            for column, index in columns.items()
        ]

    def _reference(self, cells: list[Cell]) -> str | None:
        if "reference" not in self.known:
            return self._fixed.get("reference")
        return self.layout.columns["reference"].widget.parse(cells[self.known["reference"]], self.notation) or None

    def requests(self, book: str) -> Iterator[FileRequest]:
        for rows in self._spool.requests():
            request = FileRequest([number for number, _ in rows])
            try:
                request.whole, lines = self.layout.combine([self._values(number, cells) for number, cells in rows])
                request.body = self.layout.body(book, request.whole, lines, self.notation)
            except Problem as problem:
                request.problem = problem.with_traceback(None)
            yield request

    def _values(self, number: int, cells: list[Cell]) -> Values:
        for cell in cells[self._named_width :]:
            if not is_blank(cell):
                raise InvalidRequest(f"Row {number}: '{cell_text(cell)[:60]}' is under no header.")
        values = dict(self._fixed)
        for column, index, read in self._readers:
            try:
                if (value := read(cells[index])) is not None:
                    values[column.attribute] = value
            except ValueError as error:
                raise InvalidRequest(f"Row {number}, {column.column_name}: {error}") from None
        return values


def _read_cell(column: Column, notation: Notation, cell: Cell) -> Any:
    # Another row of the request may give its value.
    return None if column.per_request and is_blank(cell) else column.read(cell, notation)
