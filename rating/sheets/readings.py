"""How a sheet was read, for its user to check and correct."""

from msgspec import Struct

from rating.core.findings import Findings, Level
from rating.core.problems import InvalidRequest

ROWS_SHOWN = 3
SAMPLE_SIZE = 20


class ReadColumn(Struct, kw_only=True):
    label: str  # What a choice calls it.
    header: str
    meaning: str  # Our name or a break's weight. Blank if it is not read.
    about: str
    chosen: str  # What the user mapped it to.
    cells: list[str]  # The first ones, as they stand.
    values: list[str | None]  # And as they were read, or None for one that cannot be.


class Reading(Struct, kw_only=True):
    table: str
    sheet: str
    sheets: list[str] = []  # All that the file has.
    header_row: int | None = None
    rows: list[int] = []  # The numbers of those that are shown.
    columns: list[ReadColumn] = []
    names: list[str] = []  # What a column can be mapped to, besides a break.
    absent: dict[str, str] = {}  # Each name that no column was read as, with what it is for.
    constants: dict[str, str] = {}
    has_breaks: bool = False
    has_hidden: bool = False


class UnclearFile(InvalidRequest):
    """A file that is used at once, so that nobody could accept a warning about it: one stops it, like a fault."""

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
