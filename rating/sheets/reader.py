"""The one reader: from a sheet and its user's choices to typed values, and findings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from rating.core.findings import Finding, Findings, fault, notice
from rating.sheets.blocks import Block
from rating.sheets.cells import NumberedRow, Sheet, Unreadable, sheet_names, sheets_offered
from rating.sheets.choices import Choices
from rating.sheets.columns import Columns, Target
from rating.sheets.conventions import Conventions
from rating.sheets.headers import HeaderSearch
from rating.sheets.meanings import Meanings
from rating.sheets.parsing import BAD, ParsedBlock, value_of
from rating.sheets.readings import ROWS_SHOWN, Reading, describe
from rating.sheets.rows import TableRows
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation


@dataclass
class ReadSheet:
    """The rows that were read without a fault."""

    numbers: Sequence[int] = ()
    values: dict[str, Sequence[Any]] = field(default_factory=dict)  # By attribute, for the columns that the sheet has.
    notation: Notation = field(default_factory=Notation)
    readable: bool = False
    faulty: int = 0  # How many rows were left out for a fault.
    weights: Sequence[int] = ()  # The weights of the breaks that the sheet gives.
    ends: Mapping[int, Decimal] = field(default_factory=dict)  # The upper end of each band, by row number.
    lacking: list[Finding] = field(default_factory=list)  # See `may_lack_values`.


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
        may_lack_values: a missing column outside the key is not reported here, but handed to the caller.
        shares_choices: a choice that fits nothing is not reported either, as it may be meant for another table.
        """
        self.columns = columns
        self.findings = findings
        self.notation = notation or Notation()
        self.choices = (choices or Choices()).of(columns.slug)
        self._may_lack_values, self._shares_choices = may_lack_values, shares_choices
        self.reading = Reading(table=columns.slug, sheet="", has_breaks=bool(columns.breaks))
        self.unused_choices: dict[str, Finding] = {}
        self._lacking: list[Finding] = []
        self._first: Block | None = None

    def pick(self, sheets: Sequence[Sheet]) -> Sheet:
        """The one that the user named, or else the first visible one that has the columns."""
        self.reading.sheets = [sheet.name for sheet in sheets]
        names = sheet_names(sheets)
        offered = sheets_offered(sheets, self.choices.sheet)
        chosen = next(filter(self.fits, offered), None) if len(offered) > 1 else offered[0]
        if chosen is None:
            chosen = max(offered, key=lambda sheet: len(self._present_in(sheet)))
            self._report(fault(f"No sheet has all the columns. '{chosen.name}' comes nearest, of {names}."))
        elif len(sheets) > 1:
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
        readable = self.settle()
        parsed = self.parse(block)
        for faults in parsed.faults.values():
            self.findings.extend(faults)
        for warning in parsed.warnings:
            self._report(warning)
        if not readable:
            return ReadSheet(notation=self.notation)
        numbers, values = block.numbers, parsed.values
        if parsed.faults:
            good = [place for place in range(len(numbers)) if place not in parsed.faults]
            numbers = [numbers[place] for place in good]
            values = {name: [column[place] for place in good] for name, column in values.items()}
        weights = [t.weight for t in (*self.meanings.read, *self._constants) if t.weight is not None]
        return ReadSheet(
            numbers=numbers,
            values=values,
            notation=self.notation,
            readable=True,
            faulty=len(parsed.faults),
            weights=weights,
            ends=parsed.ends(),
            lacking=self._lacking,
        )

    def open(self, sheet: Sheet | Source) -> Iterator[NumberedRow]:
        """Finds the header and returns the table's rows. Both the call and the iteration may raise Unreadable."""
        sheet = self.pick(sheet.sheets()) if isinstance(sheet, Source) else sheet
        self.reading.sheet = sheet.name
        self.headed = HeaderSearch(self.columns, self.choices, self.notation).find(sheet)
        self.meanings = Meanings(self.headed, self.columns, self.choices, self.notation)
        self._conventions = Conventions(self.meanings.places, self.choices, self.notation, self.headed.grid.separator)
        needed = self.columns.missing({target.column.attribute for target in self.meanings.constants})
        self._rows = TableRows(self.headed, self.choices, self._report, may_have_notes=len(needed) > 1)
        return iter(self._rows)

    def block(self, rows: Sequence[NumberedRow]) -> Block:
        return Block(rows, len(self.headed.headings))

    def survey(self, rows: Sequence[NumberedRow]) -> Block:
        block = self.block(rows)
        self._first = self._first or self.block(rows[:ROWS_SHOWN])
        self.meanings.survey(block)
        self._conventions.survey(block)
        return block

    def settle(self) -> bool:
        """Decides how the surveyed sheet is read and reports its findings. Returns whether its rows can be used."""
        self.notation = self._conventions.settle(self._report)
        self.unused_choices = self.meanings.unused_choices()
        own = [] if self._shares_choices else self.unused_choices.values()
        for finding in (*own, *self.meanings.findings(self._rows.remarks())):
            self._report(finding)
        if self.headed.grid.lacks_formats:
            self._report(notice("The cells' formats cannot be read. Check percentages, currencies and hidden rows."))
        sound = self._read_constants()
        describe(self.reading, self._first or self.block([]), self.meanings, self._conventions)
        return self._has_required() and sound

    def _report(self, finding: Finding) -> None:
        self.findings.add(finding.located(table=self.columns.slug))

    def _read_constants(self) -> bool:
        self._constants: dict[Target, Any] = {}
        typed = self._conventions.typed
        for target, text in self.meanings.constants.items():
            try:
                self._constants[target] = value_of(target, text, typed)
            except ValueError as error:
                self._constants[target] = BAD
                self._report(fault(f"The value for all rows: {error}", column=target.name))
        return BAD not in self._constants.values()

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

    def parse(self, block: Block) -> ParsedBlock:
        return ParsedBlock(block, self.meanings, self._conventions, self._constants)
