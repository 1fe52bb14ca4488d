"""Which sheet of the given files holds which table."""

from collections.abc import Iterator, Mapping, Sequence

from rating.core.findings import Finding, Findings, fault, notice, warning
from rating.core.problems import suggest
from rating.sheets.cells import Sheet, Unreadable, sheet_names, sheets_offered
from rating.sheets.choices import Choices
from rating.sheets.columns import header_key
from rating.sheets.reader import SheetReader
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation
from rating.tables.table import Table


class SheetsByTable(dict[str, tuple[Sheet, Choices]]):
    """Each table's sheet and the choices for reading it. Unclear and unused sheets are reported to `findings`."""

    def __init__(
        self, sources: Sequence[Source], tables: Mapping[str, Table], findings: Findings, notation: Notation
    ) -> None:
        self._tables, self._findings, self._notation = tables, findings, notation
        self.names: list[str] = []  # The names of all the sheets, used or not.
        for source in sources:
            for slug, sheet in self._assign(source):
                first = self.setdefault(slug, (sheet, source.choices))[0]
                if first is not sheet:
                    findings.add(
                        fault(f"'{first.name}' and '{sheet.name}' both hold this table. Keep one.", table=slug)
                    )
        if len(self) > 1 and any(source.choices.skip_rows for source in sources):
            findings.add(fault(f"Say which table's rows to skip, as in {next(iter(self))}:7."))

    def _table_named(self, name: str) -> str | None:
        tables = self._tables
        exact = {header_key(spelling): slug for slug, table in tables.items() for spelling in (table.noun, slug)}
        return exact.get(header_key(name))

    def _table_mentioned(self, name: str) -> str | None:
        """Returns the one table that a file's name mentions, such as lanes in 'acme-lanes-2027.csv'."""
        words = "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
        mentioned = [slug for slug in self._tables if f" {slug.replace('_', ' ')} " in f" {' '.join(words)} "]
        return mentioned[0] if len(mentioned) == 1 else None

    def _assign(self, source: Source) -> Iterator[tuple[str, Sheet]]:
        tables = self._tables
        try:
            sheets = source.sheets()
            self.names += [sheet.name for sheet in sheets]
            if source.table and source.table not in tables:
                raise Unreadable(
                    f"There is no such table. A book has {', '.join(tables)}.{suggest(source.table, tables)}"
                )
            chosen = self._one_table(source, source.table, sheets) if source.table else self._by_name(source, sheets)
        except Unreadable as error:
            self._findings.add(fault(f"{source.name}: {error}", table=source.table, row=error.row))
            return
        for sheet in sheets:
            if all(sheet is not used for _, used in chosen):
                self._findings.add(self._passed_over(sheet, source, dict(chosen)))
        yield from chosen

    def _passed_over(self, sheet: Sheet, source: Source, chosen: Mapping[str, Sheet]) -> Finding:
        slug = self._table_named(sheet.name)
        if slug and source.table:
            return notice(f"The sheet '{sheet.name}' was passed over, as only {source.table} was asked for.")
        if slug and slug not in chosen and sheet.hidden and not source.choices.sheet:
            return warning(f"The sheet '{sheet.name}' is hidden, so it was not read. Unhide it if it should count.")
        hint = "" if slug or source.table else suggest(sheet.name.lower(), self._tables.keys() - chosen.keys())
        noun = "hidden sheet" if sheet.hidden else "sheet"
        return notice(f"The {noun} '{sheet.name}' was passed over.{hint}")

    def _one_table(self, source: Source, slug: str, sheets: list[Sheet]) -> list[tuple[str, Sheet]]:
        offered = sheets_offered(sheets, source.choices.sheet)
        reader = SheetReader(self._tables[slug], Findings(), notation=self._notation, choices=source.choices)
        fitting = [sheet for sheet in offered if self._table_named(sheet.name) == slug]
        fitting = fitting or (offered if len(offered) == 1 else list(filter(reader.fits, offered)))
        if len(fitting) != 1:
            raise Unreadable(f"It is not clear which sheet to read. The file has {sheet_names(sheets)}. Pick one.")
        return [(slug, fitting[0])]

    def _by_name(self, source: Source, sheets: list[Sheet]) -> list[tuple[str, Sheet]]:
        offered = sheets_offered(sheets, source.choices.sheet)
        chosen = [(slug, sheet) for sheet in offered if (slug := self._table_named(sheet.name))]
        mentioned = self._table_mentioned(source.name)
        if mentioned and not chosen:
            chosen = self._one_table(source, mentioned, sheets)
        if not chosen:
            tables = ", ".join(self._tables)
            raise Unreadable(f"Say which table this is, or name the file or its sheets after the tables: {tables}.")
        return chosen
