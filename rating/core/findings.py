"""Faults, warnings and notices about a book or a file, and the refusals that carry them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from rating.core.names import counted
from rating.core.problems import Refusal

SHOWN = 100


class Level(StrEnum):
    FAULT = "fault"  # Blocks.
    WARNING = "warning"  # Needs to be accepted.
    NOTICE = "notice"


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    detail: str
    table: str | None = None
    key: str | None = None
    column: str | None = None
    row: int | None = None  # As the spreadsheet numbers it.

    def located(self, **place: Any) -> "Finding":
        return replace(self, **place)

    def as_json(self) -> dict[str, Any]:
        return {"table": self.table, "row": self.row, "key": self.key, "column": self.column, "detail": self.detail}

    def __str__(self) -> str:
        row = f"row {self.row}" if self.row else self.key
        place = ", ".join(filter(None, (self.table, row, self.column and f"column {self.column}")))
        return f"{place}: {self.detail}" if place else self.detail


def fault(detail: str, **place: Any) -> Finding:
    return Finding(Level.FAULT, detail, **place)


def warning(detail: str, **place: Any) -> Finding:
    return Finding(Level.WARNING, detail, **place)


def notice(detail: str, **place: Any) -> Finding:
    return Finding(Level.NOTICE, detail, **place)


class Findings:
    """Counts all findings, and keeps the first SHOWN of each level, ordered by table and then by row."""

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        self._kept: dict[Level, list[Finding]] = {level: [] for level in Level}
        self._tables: dict[str | None, int] = {}
        self.counts = dict.fromkeys(Level, 0)
        self.extend(findings)

    def add(self, finding: Finding) -> None:
        self.counts[finding.level] += 1
        self._tables.setdefault(finding.table, len(self._tables))
        kept = self._kept[finding.level]
        kept.append(finding)
        if len(kept) > 20 * SHOWN:
            kept[:] = self.first(finding.level)

    def extend(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.add(finding)

    def first(self, level: Level) -> list[Finding]:
        return sorted(self._kept[level], key=lambda found: (self._tables[found.table], found.row or 0))[:SHOWN]

    def __iter__(self) -> Iterator[Finding]:
        return (finding for level in Level for finding in self.first(level))

    def refuse_faults(self) -> None:
        if self.counts[Level.FAULT]:
            raise Rejected("invalid_book", self, Level.FAULT, "Nothing was changed.")

    def refuse_warnings(self) -> None:
        if self.counts[Level.WARNING]:
            refusal = Rejected("warnings", self, Level.WARNING, "Nothing was changed, as warnings must be accepted.")
            refusal.option = "accept_warnings"
            raise refusal


class Rejected(Refusal):
    def __init__(self, code: str, findings: Findings, level: Level, advice: str) -> None:
        self.findings = findings.first(level)
        count = findings.counts[level]
        listed = f"; the first {SHOWN} are listed" if count > SHOWN else ""
        errors = [finding.as_json() for finding in self.findings]
        super().__init__(code, f"Found {counted(count, level)}{listed}. {advice}", errors=errors, count=count)

    def particulars(self) -> list[str]:
        return [str(finding) for finding in self.findings]
