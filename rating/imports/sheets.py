"""Which sheet of the given files holds which table."""

from collections.abc import Iterator, Mapping, Sequence

from rating.core.findings import Findings, fault, notice
from rating.core.problems import suggest
from rating.sheets.cells import Sheet, Unreadable
from rating.sheets.columns import header_key
from rating.sheets.reader import SheetReader
from rating.sheets.sources import Source
from rating.tables.table import Table


class SheetsByTable(dict[str, Sheet]):
    """What is unclear or passed over goes to `findings`."""

    def __init__(self, sources: Sequence[Source], tables: Mapping[str, Table], findings: Findings) -> None:
        self._tables, self._findings = tables, findings
        self.names: list[str] = []  # Of every sheet, used or not.
        for source in sources:
            for slug, sheet in self._assign(source):
                if self.setdefault(slug, sheet) is not sheet:
                    findings.add(fault(f"'{self[slug].name}' and '{sheet.name}' both hold it.", table=slug))

    def _table_named(self, name: str) -> str | None:
        tables = self._tables
        exact = {header_key(spelling): slug for slug, table in tables.items() for spelling in (table.noun, slug)}
        return exact.get(header_key(name))

    def _table_mentioned(self, name: str) -> str | None:
        """As in 'acme-lanes-2027.csv'."""
        words = "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
        mentioned = [word for word in words if word in self._tables]
        return mentioned[0] if len(set(mentioned)) == 1 else None

    def _assign(self, source: Source) -> Iterator[tuple[str, Sheet]]:
        tables = self._tables
        try:
            sheets = source.sheets()
            self.names += [sheet.name for sheet in sheets]
            if source.table and source.table not in tables:
                raise Unreadable(
                    f"There is no such table. A book has {', '.join(tables)}.{suggest(source.table, tables)}"
                )
            chosen = self._one_table(source, sheets) if source.table else self._by_name(source, sheets)
        except Unreadable as error:
            self._findings.add(fault(f"{source.name}: {error}", table=source.table, row=error.row))
            return
        for sheet in sheets:
            if all(sheet is not used for _, used in chosen):
                self._findings.add(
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
        return SheetReader(self._tables[slug], Findings()).read(sheet).readable

    def _by_name(self, source: Source, sheets: list[Sheet]) -> list[tuple[str, Sheet]]:
        chosen = [(slug, sheet) for sheet in sheets if (slug := self._table_named(sheet.name))]
        if not chosen and len(sheets) == 1 and (slug := self._table_mentioned(source.name)):
            chosen = [(slug, sheets[0])]
        if not chosen:
            tables = ", ".join(self._tables)
            raise Unreadable(f"Say which table this is, or name the file or its sheets after the tables: {tables}.")
        return chosen
