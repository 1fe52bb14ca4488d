"""A sheet's cells to typed values, column by column, so that each distinct cell is parsed once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from rating.core.breaks import Breaks
from rating.core.findings import Finding, Findings, Level, fault, notice
from rating.core.problems import suggest
from rating.sheets.cells import Cell, Sheet, Unreadable, cell_text, is_blank
from rating.sheets.columns import Column, Columns, header_key
from rating.sheets.dates import decide_day_first, orders_shown
from rating.sheets.headers import PASS_OVER, HeadedSheet, Heading, find_headers, named_column
from rating.sheets.numbers import decide_marks
from rating.sheets.widgets import PERCENT, Notation

_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks"}
_BAD: Any = object()


@dataclass
class ReadSheet:
    """The rows that were read without a fault."""

    numbers: Sequence[int] = ()
    values: dict[str, Sequence[Any]] = field(default_factory=dict)  # By attribute, for the columns that the sheet has.
    header_row: int = 1
    notation: Notation = field(default_factory=Notation)
    unknown_headers: list[str] = field(default_factory=list)
    readable: bool = False
    lacking: list[Finding] = field(default_factory=list)  # See `may_lack_values`.


class SheetReader:
    """Reads one sheet, and adds whatever is wrong with it to `findings`."""

    def __init__(
        self,
        columns: Columns,
        findings: Findings,
        *,
        notation: Notation | None = None,
        mapping: Mapping[str, str] | None = None,
        may_lack_values: bool = False,
    ) -> None:
        """With `may_lack_values`, the faults for required columns outside the key are left to the caller."""
        self._columns, self._findings, self._notation = columns, findings, notation or Notation()
        self._mapping, self._may_lack_values = mapping or {}, may_lack_values
        self._numbers: Sequence[int] = ()
        self._bad: set[int] = set()

    def read(self, sheet: Sheet) -> ReadSheet:
        try:
            headed = find_headers(sheet, self._columns, self._mapping, self._notation)
            body = list(headed.rows)
        except Unreadable as error:
            self._report(fault(str(error)), error.row)
            return ReadSheet()
        self._numbers = [number for number, _ in body]
        cells: list[Sequence[Cell]] = list(zip_longest(*(row for _, row in body), fillvalue=""))
        del body
        cells += [[""] * len(self._numbers)] * (len(headed.headings) - len(cells))
        result = ReadSheet(header_row=headed.header_row)
        known = self._sort_headings(headed, cells, result)
        self._check_required(known, result)
        self._read_columns({heading: cells[heading.index] for heading in known}, headed.separator, result)
        good = [index for index in range(len(self._numbers)) if index not in self._bad] if result.readable else []
        if len(good) < len(self._numbers):
            result.values = {name: [values[index] for index in good] for name, values in result.values.items()}
        result.numbers = [self._numbers[index] for index in good]
        return result

    def _report(self, finding: Finding, row: int | None, column: str | None = None) -> None:
        self._findings.add(finding.located(table=self._columns.slug, row=row, column=column))

    def _fault(self, index: int, column: str | None, detail: str) -> None:
        self._bad.add(index)
        self._report(fault(detail), self._numbers[index], column)

    def _sort_headings(self, headed: HeadedSheet, cells: list[Sequence[Cell]], result: ReadSheet) -> list[Heading]:
        known: dict[tuple[Column, int | None], Heading] = {}
        ignored = _REMARKS | {header_key(theirs) for theirs, ours in self._mapping.items() if ours == PASS_OVER}
        any_known = any(heading.column for heading in headed.headings)
        for index, column_cells in enumerate(cells):
            heading = headed.headings[index] if index < len(headed.headings) else Heading(index, "", None)
            if heading.column:
                first = known.setdefault((heading.column, heading.weight), heading)
                if first is not heading and cells[first.index] != column_cells and not all(map(is_blank, column_cells)):
                    detail = f"'{first.text}' and '{heading.text}' are the same column. Keep one of them."
                    self._report(fault(detail), headed.header_row, heading.text)
            elif all(map(is_blank, column_cells)):
                continue
            elif not heading.text:
                self._report_headless(column_cells if any_known else (), headed.separator)
            elif header_key(heading.text) in ignored:
                self._report(notice("This column was passed over."), None, heading.text)
            else:
                result.unknown_headers.append(heading.text)
                self._report(fault(self._unknown(heading.text)), headed.header_row, heading.text)
        return list(known.values())

    def _report_headless(self, cells: Sequence[Cell], separator: str | None) -> None:
        hint = f" If a cell holds a '{separator}', put that cell in quotes." if separator in (",", ";") else ""
        for index, cell in enumerate(cells):
            if not is_blank(cell):
                self._fault(index, None, f"'{cell_text(cell)[:60]}' is under no header.{hint}")

    def _unknown(self, header: str) -> str:
        names = [column.column_name for column in self._columns.by_header.values()]
        if named_column(self._columns, header[:200])[0]:
            return f"'{header[:60]}' names a unit or currency that this column is not in. Convert its values."
        advice = suggest(header.lower(), names) or f" It has {', '.join(dict.fromkeys(names))}."
        return f"{self._columns.slug} has no column '{header[:60]}'.{advice}"

    def _check_required(self, known: list[Heading], result: ReadSheet) -> None:
        present = {heading.column for heading in known}
        missing = [column for column in self._columns.columns.values() if column.required and column not in present]
        place = {"table": self._columns.slug, "row": result.header_row}
        faults = [
            fault(f"This column is missing. {column.help_text}", column=column.column_name, **place)
            for column in missing
        ]
        has_values = any(column and not column.key for column in present)
        if self._may_lack_values and has_values and not any(column.key for column in missing):
            result.lacking, faults = faults, []
        self._findings.extend(faults)
        result.readable = not faults

    def _read_columns(self, cells: dict[Heading, Sequence[Cell]], separator: str | None, result: ReadSheet) -> None:
        distinct = {heading: dict.fromkeys(column_cells) for heading, column_cells in cells.items()}
        shown = set().union(*(h.column.widget.marks(distinct[h]) for h in cells if h.column))
        result.notation = replace(
            self._notation, marks=decide_marks(shown, separator), from_text_file=separator is not None
        )
        orders = {h: set() if h.column and h.column.widget.numeric else orders_shown(distinct[h]) for h in cells}
        break_parts: dict[int, Sequence[str]] = {}
        for heading, column_cells in cells.items():
            assert heading.column
            notation = replace(result.notation, day_first=decide_day_first(orders[heading], orders.values()))
            values = self._parse(heading, heading.column, column_cells, distinct[heading], notation)
            if heading.weight is None:
                result.values[heading.column.attribute] = values
            else:
                break_parts[heading.weight] = values
        if self._columns.breaks and break_parts:
            result.values[self._columns.breaks.attribute] = self._join(self._columns.breaks, break_parts)
        for heading, column_cells in cells.items():
            if heading.column and heading.column.percent_if:
                self._check_signs(heading.column, column_cells, result)

    def _parse(
        self, heading: Heading, column: Column, cells: Sequence[Cell], distinct: dict[Cell, Any], notation: Notation
    ) -> list[Any]:
        faults: dict[Cell, str] = {}
        for cell in distinct:
            try:
                if heading.weight is None:
                    distinct[cell] = column.read(cell, notation)
                else:
                    distinct[cell] = Breaks.part(
                        heading.weight, None if is_blank(cell) else column.read(cell, notation)
                    )
            except ValueError as error:
                distinct[cell], faults[cell] = _BAD, str(error)
        name = column.column_name if heading.weight is None else heading.text
        for cell, finding in column.widget.survey([cell for cell in distinct if not is_blank(cell)], notation):
            if finding.level is Level.FAULT:
                faults[cell] = finding.detail
            else:
                self._report(finding, self._numbers[cells.index(cell)], name)
        for index, cell in enumerate(cells if faults else ()):
            if cell in faults:
                self._fault(index, name, faults[cell])
        return list(map(distinct.__getitem__, cells))

    def _join(self, column: Column, parts: dict[int, Sequence[str]]) -> list[Breaks | None]:
        rows = zip(*(parts[weight] for weight in sorted(parts)), strict=True)
        joined = [None if index in self._bad else Breaks.joined(row) for index, row in enumerate(rows)]
        for index, breaks in enumerate(joined):
            if breaks == "" and column.required:
                self._fault(index, column.column_name, f"This row has no {column.column_name}.")
        return joined

    def _check_signs(self, column: Column, cells: Sequence[Cell], sheet: ReadSheet) -> None:
        rows = [{name: values[index] for name, values in sheet.values.items()} for index in range(len(cells))]
        percents = {cell for cell, row in zip(cells, rows, strict=True) if column.is_percent(row)}
        fractions = {cell: finding.detail for cell, finding in PERCENT.survey(percents, sheet.notation)}
        for index, (cell, row) in enumerate(zip(cells, rows, strict=True)):
            detail = column.misplaced_sign(cell, row) or (column.is_percent(row) and fractions.get(cell))
            if detail and index not in self._bad:
                self._fault(index, column.column_name, detail)
