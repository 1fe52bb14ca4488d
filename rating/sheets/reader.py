"""The one reader: a sheet's cells to typed values, column by column, so that each distinct cell is parsed once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from rating.core.breaks import Breaks
from rating.core.findings import Finding, Findings, Level, fault, notice
from rating.sheets.blocks import Block
from rating.sheets.cells import (
    Cell,
    NumberedRow,
    Sheet,
    Unreadable,
    cell_text,
    column_letters,
    is_blank,
    quoted,
    sheet_names,
    sheets_offered,
)
from rating.sheets.choices import PASS_OVER, Choices
from rating.sheets.columns import Column, Columns, Target
from rating.sheets.habits import Habits
from rating.sheets.headers import HeaderSearch, Heading
from rating.sheets.meanings import Meanings
from rating.sheets.readings import ROWS_SHOWN, ReadColumn, Reading
from rating.sheets.rows import TableRows
from rating.sheets.sources import Source
from rating.sheets.widgets import PERCENT, Notation

_BAD: Any = object()


@dataclass
class ReadSheet:
    """The rows that were read without a fault."""

    numbers: Sequence[int] = ()
    values: dict[str, Sequence[Any]] = field(default_factory=dict)  # By attribute, for the columns that the sheet has.
    notation: Notation = field(default_factory=Notation)
    readable: bool = False
    faulty: int = 0  # How many other rows there are.
    weights: Sequence[int] = ()  # Of the breaks that have a column.
    ends: Mapping[int, Decimal] = field(default_factory=dict)  # By row: where the sheet says that its band ends.
    lacking: list[Finding] = field(default_factory=list)  # See `may_lack_values`.


@dataclass
class Parsed:
    """A block's values by attribute, and the faults of each row by its place in the block."""

    values: dict[str, Sequence[Any]] = field(default_factory=dict)
    faults: dict[int, list[Finding]] = field(default_factory=lambda: defaultdict(list))


class SheetReader:
    """Reads one sheet, and adds whatever is wrong with it to `findings`.

    `read` does it all in memory. For flat memory: `open`, `survey` each block, `settle`, then `parse` each block.
    Every row is surveyed first, since any cell may decide how numbers and dates are written.
    """

    def __init__(
        self,
        columns: Columns,
        findings: Findings,
        *,
        notation: Notation | None = None,
        choices: Choices | None = None,
        may_lack_values: bool = False,
        shares_choices: bool = False,
    ) -> None:
        """
        may_lack_values: the faults for required columns outside the key are left to the caller.
        shares_choices: so are those for choices that fit nothing here, as they may be meant for another table.
        """
        self.columns, self.findings, self.notation = columns, findings, notation or Notation()
        self.choices = (choices or Choices()).of(columns.slug)
        self._may_lack_values, self._shares_choices = may_lack_values, shares_choices
        self.reading = Reading(table=columns.slug, sheet="", has_breaks=bool(columns.breaks))
        self.unused_choices: dict[str, Finding] = {}
        self._lacking: list[Finding] = []
        self._first: Block | None = None

    def pick(self, sheets: Sequence[Sheet]) -> Sheet:
        """The one that the user named, or else the first visible one that has the columns."""
        self.reading.sheets = [sheet.name for sheet in sheets]
        names, offered = sheet_names(sheets), sheets_offered(sheets, self.choices.sheet)
        chosen = next(filter(self.fits, offered), None) if offered[1:] else offered[0]
        if chosen is None:
            chosen = max(offered, key=lambda sheet: len(self._present_in(sheet)))
            self._report(fault(f"No sheet has all the columns. '{chosen.name}' comes nearest, of {names}."))
        elif sheets[1:]:
            self._report(notice(f"Only the sheet '{chosen.name}' was read, of {names}."))
        return chosen

    def fits(self, sheet: Sheet) -> bool:
        return not self.columns.missing(self._present_in(sheet))

    def _present_in(self, sheet: Sheet) -> set[str]:
        try:
            headed = HeaderSearch(self.columns, self.choices, self.notation).find(sheet)
        except Unreadable:
            return set()
        named = {heading.target.column.attribute for heading in headed.headings if heading.target}
        return named | Meanings(headed, self.columns, self.choices, self.notation).present

    def read(self, sheet: Sheet | Source) -> ReadSheet:
        try:
            block = self.survey(list(self.open(sheet)))
        except Unreadable as error:
            self._report(fault(str(error), row=error.row))
            return ReadSheet()
        readable, parsed = self.settle(), self.parse(block)
        for faults in parsed.faults.values():
            self.findings.extend(faults)
        if not readable:
            return ReadSheet(notation=self.notation)
        numbers, values = block.numbers, parsed.values
        if parsed.faults:
            good = [place for place in range(len(numbers)) if place not in parsed.faults]
            numbers = [numbers[place] for place in good]
            values = {name: [column[place] for place in good] for name, column in values.items()}
        ends = self._ends(block, parsed)
        weights = [t.weight for t in (*self.meanings.read, *self._constants) if t.weight is not None]
        return ReadSheet(numbers, values, self.notation, True, len(parsed.faults), weights, ends, self._lacking)

    def _ends(self, block: Block, parsed: Parsed) -> dict[int, Decimal]:
        target = next((each for each in self.meanings.places if each.column.attribute == self.columns.scale), None)
        if not target:
            return {}
        notation, cells = self._habits.notations[target], block.cells(*self.meanings.places[target])
        ends = (
            (block.numbers[place], target.column.end_of(cell, notation))
            for place, cell in enumerate(cells)
            if place not in parsed.faults and not is_blank(cell)
        )
        return {number: end for number, end in ends if end is not None}

    def open(self, sheet: Sheet | Source) -> Iterator[NumberedRow]:
        """The table's rows. Both this and they may raise Unreadable."""
        sheet = self.pick(sheet.sheets()) if isinstance(sheet, Source) else sheet
        self.reading.sheet = sheet.name
        self.headed = HeaderSearch(self.columns, self.choices, self.notation).find(sheet)
        self.meanings = Meanings(self.headed, self.columns, self.choices, self.notation)
        self._habits = Habits(self.meanings.places, self.choices, self.notation, self.headed.grid.separator)
        needed = self.columns.missing({target.column.attribute for target in self.meanings.constants})
        self._rows = TableRows(self.headed, self.choices, self._report, may_have_notes=len(needed) > 1)
        return iter(self._rows)

    def block(self, rows: Sequence[NumberedRow]) -> Block:
        return Block(rows, len(self.headed.headings))

    def survey(self, rows: Sequence[NumberedRow]) -> Block:
        block = self.block(rows)
        self._first = self._first or self.block(rows[:ROWS_SHOWN])
        self.meanings.survey(block)
        self._habits.survey(block)
        return block

    def settle(self) -> bool:
        """Whether the sheet has the columns that its rows need."""
        self.notation = self._habits.settle(self._report)
        self.unused_choices = self.meanings.unused_choices()
        own = [] if self._shares_choices else self.unused_choices.values()
        for finding in (*own, *self.meanings.findings(self._rows.remarks())):
            self._report(finding)
        if self.headed.grid.lacks_formats:
            self._report(notice("The cells' formats cannot be read. Check percentages, currencies and hidden rows."))
        sound = self._read_constants()
        self._describe()
        return self._has_required() and sound

    def _report(self, finding: Finding) -> None:
        self.findings.add(finding.located(table=self.columns.slug))

    def _read_constants(self) -> bool:
        self._constants: dict[Target, Any] = {}
        typed = self._habits.typed
        for target, text in self.meanings.constants.items():
            try:
                self._constants[target] = _value(target, text, typed)
            except ValueError as error:
                self._constants[target] = _BAD
                self._report(fault(f"The value for all rows: {error}", column=target.name))
        return _BAD not in self._constants.values()

    def _has_required(self) -> bool:
        by_name = {column.column_name: column for column in self.columns.columns.values()}
        missing = self.columns.missing(self.meanings.present)
        faults = [
            fault(
                f"This column is missing. {by_name[name].help_text + ' ' if name in by_name else ''}"
                "Add it, map a header to it, or give all rows one value.",
                table=self.columns.slug,
                row=self.headed.header_row,
                column=name,
            )
            for name in missing
        ]
        has_values = any(not self.columns.columns[name].key for name in self.meanings.present)
        if self._may_lack_values and has_values and not any(by_name[name].key for name in missing):
            self._lacking, faults = faults, []
        self.findings.extend(faults)
        return not faults

    def parse(self, block: Block) -> Parsed:
        parsed = Parsed()
        columns = {t: self._parse(t, block, parsed) for t in self.meanings.places}
        columns |= {target: [value] * len(block.numbers) for target, value in self._constants.items()}
        parsed.values = {t.column.attribute: values for t, values in columns.items() if t.weight is None}
        if parts := {target.weight: values for target, values in columns.items() if target.weight is not None}:
            self._join(parts, block, parsed)
        for target, place in self.meanings.places.items():
            if target.column.percent_if:
                self._check_signs(target.column, block.cells(*place), block, parsed)
        for heading in self.meanings.stating:
            details = {cell: self.meanings.contradiction(heading, cell) for cell in block.distinct(heading.index)}
            self._blame(details, block.cells(heading.index), heading.text, block, parsed)
        separator = self.headed.grid.separator
        hint = f" If a cell holds a '{separator}', put that cell in quotes." if separator in (",", ";") else ""
        for row, cell in block.outside(self.meanings.headed) if self.meanings.read else ():
            self._fault(row, None, f"{quoted(cell)} is under no header.{hint}", block, parsed)
        return parsed

    def _fault(self, place: int, column: str | None, detail: str, block: Block, parsed: Parsed) -> None:
        parsed.faults[place].append(fault(detail, table=self.columns.slug, row=block.numbers[place], column=column))

    def _blame(self, details: dict[Cell, Any], cells: Sequence[Cell], name: str, block: Block, parsed: Parsed) -> None:
        for place, cell in enumerate(cells if any(details.values()) else ()):
            if detail := details.get(cell):
                self._fault(place, name, detail, block, parsed)

    def _parse(self, target: Target, block: Block, parsed: Parsed) -> list[Any]:
        place, notation = self.meanings.places[target], self._habits.notations[target]
        cells = block.cells(*place)
        known: dict[Cell, Any] = dict.fromkeys(block.first_rows(*place))
        refused, faults = self._habits.refused.get(target.column.widget, {}), {}
        for cell in known:
            try:
                known[cell] = _value(target, cell, notation)
            except ValueError as error:
                whole = "" if is_blank(cell) or quoted(cell)[1:-1] in str(error) else f"In {quoted(cell)}: "
                known[cell], faults[cell] = _BAD, f"{whole}{error}"
            if cell in refused:
                faults[cell] = refused[cell]
        name = target.name if target.weight is None else self.meanings.read[target].text
        self._blame(faults, cells, name, block, parsed)
        values = list(map(known.__getitem__, cells))
        if target.column.summed and self.headed.grid.merged:
            self._count_once(target.column, place[0], values, block, parsed)
        return values

    def _count_once(self, column: Column, index: int, values: list[Any], block: Block, parsed: Parsed) -> None:
        places = {number: place for place, number in enumerate(block.numbers)}
        for top, left, bottom, right in self.headed.grid.merged:
            if not left <= index <= right or top == bottom:
                continue
            for place in (places[number] for number in range(top + 2, bottom + 2) if number in places):
                if column.per_request:
                    values[place] = None
                elif values[place] is not None:
                    name = f"{column_letters(left)}{top + 1}:{column_letters(right)}{bottom + 1}"
                    detail = f"The merged cell {name} would count once for each row. Give each row its own share."
                    self._fault(place, column.column_name, detail, block, parsed)

    def _join(self, parts: dict[int, list[Any]], block: Block, parsed: Parsed) -> None:
        column = self.columns.breaks
        assert column
        rows = zip(*(parts[weight] for weight in sorted(parts)), strict=True)
        is_sound, faults = _BAD not in self._constants.values(), parsed.faults
        joined = [Breaks.joined(row) if is_sound and n not in faults else None for n, row in enumerate(rows)]
        for place, breaks in enumerate(joined):
            if breaks == "" and column.required:
                self._fault(place, column.column_name, f"This row has no {column.column_name}.", block, parsed)
        parsed.values[column.attribute] = joined

    def _check_signs(self, column: Column, cells: Sequence[Cell], block: Block, parsed: Parsed) -> None:
        rows = [{name: values[place] for name, values in parsed.values.items()} for place in range(len(cells))]
        percents = {cell for cell, row in zip(cells, rows, strict=True) if column.is_percent(row)}
        doubts = dict(PERCENT.survey(percents, self.notation))
        for place, (cell, row) in enumerate(zip(cells, rows, strict=True)):
            sign = column.misplaced_sign(cell, row)
            found = fault(sign) if sign else doubts.get(cell) if column.is_percent(row) else None
            if found and found.level is not Level.FAULT:
                self._report(found.located(row=block.numbers[place], column=column.column_name))
            elif found and place not in parsed.faults:
                self._fault(place, column.column_name, found.detail, block, parsed)

    def _describe(self) -> None:
        first, reading, grid = self._first or self.block([]), self.reading, self.headed.grid
        reading.header_row, reading.rows = self.headed.header_row, first.numbers
        reading.has_hidden = bool(grid.hidden_rows or grid.hidden_columns)
        reading.names = [target.name for target in self.columns.targets]
        reading.constants = {target.name: text for target, text in self.meanings.constants.items()}
        reading.absent = {
            target.name: target.column.help_text
            for target in self.columns.targets
            if not target.upper and target not in self.meanings.read
        }
        shown = (h for h in self.headed.headings if h.text or h.chosen_as or first.distinct(h.index))
        reading.columns = [self._described(heading, first) for heading in shown]

    def _described(self, heading: Heading, first: Block) -> ReadColumn:
        target = heading.target if heading in self.meanings.read.values() else None
        values = []
        for cell in first.cells(*self.meanings.places[target]) if target and not target.upper else ():
            assert target
            try:
                value = None if is_blank(cell) else target.column.read(cell, self._habits.notations[target])
                values.append(target.column.show(value, self.notation)[:60])
            except ValueError:
                values.append("?")
        unread = "Checked against the book." if heading in self.meanings.stating else "Not read."
        return ReadColumn(
            label=heading.label,
            header=heading.text,
            meaning=target.name if target else "",
            about=target.column.help_text if target else unread,
            chosen=PASS_OVER
            if heading.passed_over
            else heading.target.name
            if heading.target and heading.chosen_as
            else "",
            cells=[cell_text(cell)[:60] for cell in first.cells(heading.index)],
            values=values,
        )


def _value(target: Target, cell: Cell, notation: Notation) -> Any:
    if target.weight is not None:
        return Breaks.part(target.weight, None if is_blank(cell) else target.column.read(cell, notation))
    # Another row of the request may give its value.
    return None if target.column.per_request and is_blank(cell) else target.column.read(cell, notation)
