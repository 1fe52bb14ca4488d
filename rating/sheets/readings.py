"""How a sheet was read, for its user to check and correct."""

from msgspec import Struct

from rating.core.findings import Findings, Level
from rating.core.problems import InvalidRequest
from rating.sheets.blocks import Block
from rating.sheets.cells import Cell, cell_text, is_blank
from rating.sheets.choices import PASS_OVER
from rating.sheets.columns import Column
from rating.sheets.conventions import Conventions
from rating.sheets.headers import Heading
from rating.sheets.meanings import Meanings
from rating.sheets.widgets import Notation

ROWS_SHOWN = 3
SAMPLE_SIZE = 20
_LENGTH = 60


class ReadColumn(Struct, kw_only=True):
    label: str  # What a choice calls it.
    header: str
    meaning: str  # Our name or a break's weight. Blank if it is not read.
    about: str
    chosen: str  # What the user mapped it to.
    cells: list[str]  # The column's first cells, as the file has them.
    values: list[str | None]  # The same cells as they were read, with None for one that cannot be read.


class Reading(Struct, kw_only=True):
    table: str
    sheet: str
    sheets: list[str] = []  # The names of all the file's sheets.
    header_row: int | None = None
    rows: list[int] = []  # The numbers of the rows that are shown.
    columns: list[ReadColumn] = []
    names: list[str] = []  # What a column can be mapped to, besides a break.
    absent: dict[str, str] = {}  # Each name that no column was read as, with what it is for.
    constants: dict[str, str] = {}
    has_breaks: bool = False
    has_hidden: bool = False


class UnclearFile(InvalidRequest):
    """Refuses a file that is used at once. Nobody can accept a warning about it, so a warning stops it like a fault."""

    def __init__(self, findings: Findings, reading: Reading) -> None:
        self.findings, self.reading = findings, reading
        self._stops = [*findings.first(Level.FAULT), *findings.first(Level.WARNING)]
        super().__init__("The file cannot be read as it is. Nothing was changed.")

    @classmethod
    def refuse(cls, findings: Findings, reading: Reading) -> None:
        if findings.counts[Level.FAULT] or findings.counts[Level.WARNING]:
            raise cls(findings, reading)

    def as_faults(self) -> Findings:
        findings = Findings(found.located(level=Level.FAULT) for found in self._stops)
        findings.counts[Level.FAULT] = self.findings.counts[Level.FAULT] + self.findings.counts[Level.WARNING]
        findings.extend(self.findings.first(Level.NOTICE))
        return findings

    def particulars(self) -> list[str]:
        return [str(finding) for finding in self._stops]


def describe(reading: Reading, first: Block, meanings: Meanings, conventions: Conventions) -> None:
    headed, targets = meanings.headed, meanings.columns.targets
    reading.header_row, reading.rows = headed.header_row, first.numbers
    reading.has_hidden = bool(headed.grid.hidden_rows or headed.grid.hidden_columns)
    reading.names = [target.name for target in targets]
    reading.constants = {target.name: text for target, text in meanings.constants.items()}
    reading.absent = {
        each.name: each.column.help_text for each in targets if not each.upper and each not in meanings.read
    }
    shown = (each for each in headed.headings if each.text or each.chosen_as or first.distinct(each.index))
    reading.columns = [_column(heading, first, meanings, conventions) for heading in shown]


def _column(heading: Heading, first: Block, meanings: Meanings, conventions: Conventions) -> ReadColumn:
    column = ReadColumn(
        label=heading.label,
        header=heading.text,
        meaning="",
        about="Checked against the book." if heading in meanings.stating else "Not read.",
        chosen=PASS_OVER if heading.passed_over else "",
        cells=[cell_text(cell)[:_LENGTH] for cell in first.cells(heading.index)],
        values=[],
    )
    target = heading.target
    if target and heading.chosen_as:
        column.chosen = target.name
    if target and meanings.read.get(target) is heading:
        column.meaning, column.about = target.name, target.column.help_text
        cells = () if target.upper else first.cells(*meanings.places[target])
        column.values = [_as_read(target.column, cell, conventions.notations[target]) for cell in cells]
    return column


def _as_read(column: Column, cell: Cell, notation: Notation) -> str | None:
    try:
        return "" if is_blank(cell) else column.show(column.read(cell, notation), notation)[:_LENGTH]
    except ValueError:
        return None
