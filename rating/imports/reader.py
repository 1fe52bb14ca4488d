"""Files to a book's tables, in memory: nothing here writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rating.books.checks import row_faults
from rating.books.content import Content, Rows
from rating.books.difference import Difference
from rating.books.models import Book
from rating.core.findings import Finding, Findings, Level, fault, notice
from rating.core.names import counted
from rating.core.problems import suggest
from rating.sheets.cells import Sheet, Unreadable
from rating.sheets.columns import header_key
from rating.sheets.reader import ReadSheet, SheetReader
from rating.sheets.sources import Source
from rating.tables.settings import SettingsTable
from rating.tables.table import Table


@dataclass
class Import:
    """What these files would make of a book's content."""

    book: Book
    base: Content
    replace: bool = False
    mapping: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # By table: their header to ours.
    findings: Findings = field(default_factory=Findings)
    sheet_names: list[str] = field(default_factory=list)
    unknown_headers: dict[str, list[str]] = field(default_factory=dict)  # For each table that was read.
    _row_numbers: dict[str, dict[str, int]] = field(default_factory=dict)

    def read(self, sources: Sequence[Source]) -> Difference:
        sheets: dict[str, Sheet] = {}
        for source in sources:
            for slug, sheet in self._assign(source):
                if sheets.setdefault(slug, sheet) is not sheet:
                    self.findings.add(fault(f"'{sheets[slug].name}' and '{sheet.name}' both hold it.", table=slug))
        content = self.base
        # Settings come first, because the currency says how money is read.
        for slug in sorted(sheets, key=lambda slug: slug != "settings"):
            rows = self._merged(self.base.kind.tables[slug], sheets[slug], content.notation.currency)
            if rows != self.base.rows(slug):
                content = content.with_rows({slug: rows})
            if slug == "settings" and self.book.currency:
                content = content.with_default_settings(self.book)
        return Difference(self.base, content)

    def locate(self, finding: Finding) -> Finding:
        """Give a finding about a key the number of that row in the file."""
        row = self._row_numbers.get(finding.table or "", {}).get(finding.key or "")
        return finding.located(row=row) if row and not finding.row else finding

    def warnings(self) -> list[dict[str, Any]]:
        return [finding.as_json() for finding in self.findings.first(Level.WARNING)]

    def _table_named(self, name: str) -> str | None:
        tables = self.base.kind.tables
        exact = {header_key(spelling): slug for slug, table in tables.items() for spelling in (table.noun, slug)}
        return exact.get(header_key(name))

    def _table_mentioned(self, name: str) -> str | None:
        """As in 'acme-lanes-2027.csv'."""
        words = "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
        mentioned = [word for word in words if word in self.base.kind.tables]
        return mentioned[0] if len(set(mentioned)) == 1 else None

    def _assign(self, source: Source) -> Iterator[tuple[str, Sheet]]:
        tables = self.base.kind.tables
        try:
            sheets = source.sheets()
            self.sheet_names += [sheet.name for sheet in sheets]
            if source.table and source.table not in tables:
                raise Unreadable(
                    f"There is no such table. A book has {', '.join(tables)}.{suggest(source.table, tables)}"
                )
            chosen = self._one_table(source, sheets) if source.table else self._by_name(source, sheets)
        except Unreadable as error:
            self.findings.add(fault(f"{source.name}: {error}", table=source.table, row=error.row))
            return
        for sheet in sheets:
            if all(sheet is not used for _, used in chosen):
                self.findings.add(
                    notice(f"The sheet '{sheet.name}' was passed over.{suggest(sheet.name.lower(), tables)}")
                )
        yield from chosen

    def _one_table(self, source: Source, sheets: list[Sheet]) -> list[tuple[str, Sheet]]:
        assert source.table
        if source.sheet:
            fitting = [sheet for sheet in sheets if sheet.name == source.sheet]
        else:
            fitting = [sheet for sheet in sheets if self._table_named(sheet.name) == source.table]
            fitting = fitting or (sheets if len(sheets) == 1 else [s for s in sheets if self._fits(s, source.table)])
        if len(fitting) != 1:
            names = ", ".join(f"'{sheet.name}'" for sheet in sheets)
            raise Unreadable(f"It is not clear which sheet to read of {names}. Name it '{source.table}'.")
        return [(source.table, fitting[0])]

    def _fits(self, sheet: Sheet, slug: str) -> bool:
        return SheetReader(self.base.kind.tables[slug], Findings()).read(sheet).readable

    def _by_name(self, source: Source, sheets: list[Sheet]) -> list[tuple[str, Sheet]]:
        chosen = [(slug, sheet) for sheet in sheets if (slug := self._table_named(sheet.name))]
        if not chosen and len(sheets) == 1 and (slug := self._table_mentioned(source.name)):
            chosen = [(slug, sheets[0])]
        if not chosen:
            tables = ", ".join(self.base.kind.tables)
            raise Unreadable(f"Say which table this is, or name the file or its sheets after the tables: {tables}.")
        return chosen

    def _merged(self, table: Table, sheet: Sheet, currency: str) -> Rows:
        reader = SheetReader(
            table,
            self.findings,
            currency=currency,
            mapping=self.mapping.get(table.slug),
            may_lack_values=not self.replace,
        )
        read = reader.read(sheet)
        self.unknown_headers[table.slug] = read.unknown_headers
        old = self.base.rows(table.slug)
        if not read.readable:
            return old
        if isinstance(table, SettingsTable):
            read = table.read_values(read, self.findings)
        rows = self._distinct(table, read)
        if read.lacking and (not rows or rows.keys() - old.keys()):
            self.findings.extend(read.lacking)
            return old
        lacking = [name for name, column in table.columns.items() if name not in read.values and not column.key]
        if lacking and not self.replace:
            for key in rows.keys() & old.keys():
                rows[key] = rows[key]._replace(**{name: getattr(old[key], name) for name in lacking})
        self.findings.extend(map(self.locate, row_faults(table, rows.values(), read.notation)))
        if self.replace:
            return rows
        if (kept := len(old.keys() - rows.keys())) and not isinstance(table, SettingsTable):
            detail = f"Kept {counted(kept, 'row')} that the file lacks. Import with replace to remove such rows."
            self.findings.add(notice(detail, table=table.slug))
        return old | rows

    def _distinct(self, table: Table, read: ReadSheet) -> Rows:
        rows: Rows = {}
        numbers = self._row_numbers[table.slug] = {}
        for number, row in zip(read.numbers, table.build_rows(read.values, len(read.numbers)), strict=True):
            if row.key not in rows:
                rows[row.key], numbers[row.key] = row, number
                continue
            place = {"table": table.slug, "row": number, "key": row.key}
            differing = [
                column.column_name
                for name, column in table.columns.items()
                if not column.key and getattr(rows[row.key], name) != getattr(row, name)
            ]
            if differing:
                detail = (
                    f"Row {numbers[row.key]} is also the {table.noun} {row.key}, with other {', '.join(differing)}."
                )
                self.findings.add(fault(detail, column=differing[0], **place))
            else:
                self.findings.add(notice(f"This row repeats row {numbers[row.key]} and counts once.", **place))
        return rows
