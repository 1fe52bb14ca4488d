"""django-import-export's `import_data` and `export` for a table of a book.

The library's own go row by row, and keep good rows beside bad ones. These take a whole sheet, column by column, and a
sheet with any fault changes nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from import_export import exceptions
from import_export.results import Error, InvalidRow, Result, RowResult
from tablib import Dataset

from rating.books.content import Content
from rating.books.models import Book
from rating.books.timeline import find_book, version_to_export
from rating.core.breaks import Breaks
from rating.core.callers import COMMAND_LINE
from rating.core.findings import Level
from rating.core.problems import InvalidRequest, Problem
from rating.imports.merging import TableMerge
from rating.imports.service import Import, ImportAsNewDraft, Imported, ImportOptions, book_to_import_into
from rating.kinds import KINDS, AnyKind
from rating.sheets.cells import Sheet
from rating.sheets.columns import Column
from rating.sheets.reader import ReadSheet, SheetReader
from rating.sheets.sources import dataset_sheet
from rating.sheets.widgets import PERCENT, Notation
from rating.sheets.writer import Value
from rating.tables.settings import SettingsTable
from rating.tables.table import Row, ShownColumn, Table

_IMPORT_TYPES = {
    "added": RowResult.IMPORT_TYPE_NEW,
    "changed": RowResult.IMPORT_TYPE_UPDATE,
    "removed": RowResult.IMPORT_TYPE_DELETE,
}


class ImportResult(Result):
    """The library's result, with totals and invalid rows but without an entry for each good row."""

    imported: Imported | None = None  # The draft or version, once there is one.


class TableResource(Table):
    """Subclasses declare `slug`, `noun`, `about` and `Meta.model`, and whatever only sheets need."""

    @property
    def kind(self) -> AnyKind:
        return KINDS[self.model._meta.app_label]

    def describe(self, row: Row, content: Content) -> Iterable[str]:
        """The row as sentences, so that whoever entered it can see what it will do."""
        return ()

    def import_data(  # type: ignore[override]
        self,
        dataset: Dataset | Sheet,
        dry_run: bool = False,
        raise_errors: bool = False,
        *,
        book: str = "",
        into: Import | None = None,
        **options: Any,
    ) -> ImportResult:
        """Read a sheet into a new draft of the book with that code. `options` are those of ImportOptions.

        `into` is an import of several tables, which its caller saves.
        """
        result = ImportResult()  # type: ignore[no-untyped-call]
        sheet = dataset if isinstance(dataset, Sheet) else dataset_sheet(self.slug, dataset)
        if into:
            self._read_into(into, sheet, result)
            return result
        try:
            run = ImportAsNewDraft(self._book_to_import_into(book, dry_run), ImportOptions(**options))
            run.file_names.append("a dataset")
            self._read_into(run, sheet, result)
            run.findings.refuse_faults()
            result.imported = None if dry_run else run.save(COMMAND_LINE)
        except Problem as problem:
            if raise_errors:
                raise exceptions.ImportError(problem) from problem
            result.base_errors.append(Error(problem))
        return result

    def _book_to_import_into(self, code: str, dry_run: bool) -> Book:
        if not code and dry_run and not Book.objects.filter(kind=self.kind.name).exists():
            return Book(kind=self.kind.name)
        return book_to_import_into(self.kind, code or self._only_book())

    def _only_book(self) -> str:
        codes = list(Book.objects.filter(kind=self.kind.name).values_list("code", flat=True))
        if len(codes) != 1:
            raise InvalidRequest(f"Say which book, as in book='{codes[0] if codes else 'acme'}'.")
        return codes[0]

    def _read_into(self, run: Import, sheet: Sheet, result: ImportResult) -> None:
        read = self._read(sheet, run)
        result.total_rows = len(read.numbers)
        run.take(self.slug, TableMerge(self, read, run).rows())
        counts = run.difference.counts(self.slug)
        result.totals.update({_IMPORT_TYPES[outcome]: count for outcome, count in counts.items()})
        result.totals[RowResult.IMPORT_TYPE_SKIP] = max(result.total_rows - counts["added"] - counts["changed"], 0)
        faults: dict[int | None, dict[str, list[str]]] = {}
        for found in run.findings.first(Level.FAULT):
            if found.table == self.slug:
                faults.setdefault(found.row, {}).setdefault(found.column or NON_FIELD_ERRORS, []).append(found.detail)
        result.invalid_rows = [InvalidRow(number, ValidationError(details), ()) for number, details in faults.items()]
        result.totals[RowResult.IMPORT_TYPE_INVALID] = len(faults)

    def _read(self, sheet: Sheet, run: Import) -> ReadSheet:
        reader = SheetReader(
            self,
            run.findings,
            notation=run.difference.new.notation,
            choices=run.choices.get(self.slug),
            may_lack_values=not run.replace,
            shares_choices=True,
        )
        read = reader.read(sheet)
        run.readings[self.slug], run.unused_choices[self.slug] = reader.reading, reader.unused_choices
        return read

    def export(
        self,
        queryset: Iterable[Row] | None = None,
        *,
        book: str = "",
        number: int | None = None,
        notation: Notation | None = None,
        columns: Sequence[ShownColumn] = (),
        as_text: bool = False,
        **_options: Any,
    ) -> Dataset:
        """The given rows, or else those of a book's version: the one in force, unless it is numbered."""
        if queryset is None:
            version = version_to_export(find_book(self.kind, book or self._only_book()), number, timezone.now())
            content = Content.of(version)
            queryset = content.scan(self.slug)
            notation = content.notation
        elif isinstance(queryset, QuerySet):
            queryset = map(self.row_type._make, queryset.values_list(*self.row_type._fields))
        rows = list(queryset)
        columns = columns or self.exported_columns(rows)
        cells = self._cells(rows, columns, notation or Notation(), as_text)
        return Dataset(*cells, headers=[shown.header for shown in columns], title=self.slug)

    def _cells(
        self, rows: list[Row], columns: Sequence[ShownColumn], notation: Notation, as_text: bool
    ) -> Iterable[Sequence[Value]]:
        if as_text and any(column.percent_if for column in self.columns.values()):
            return [self.texts(row, columns, notation) for row in rows]

        def writer(column: Column) -> Callable[[Any], Value]:
            return partial(column.widget.text if as_text else column.widget.cell, notation=notation)

        def cells_of(column: Column) -> Iterable[Value]:
            write = writer(column)
            value_of = attrgetter(column.attribute)
            cells = map(
                cache(lambda value: None if value is None or value == "" else write(value)), map(value_of, rows)
            )
            if not column.percent_if:
                return cells
            return (
                PERCENT.cell(value_of(row), notation) if column.is_percent(row._asdict()) else cell
                for row, cell in zip(rows, cells, strict=True)
            )

        if self.breaks:
            rates_from = Breaks.by_weight(map(attrgetter(self.breaks.attribute), rows), writer(self.breaks))
        filled = (cells_of(each.column) if each.weight is None else rates_from(each.weight) for each in columns)
        return zip(*filled, strict=True)


class SettingsResource(SettingsTable, TableResource):
    """Subclasses declare their Settings."""

    @property
    def kind(self) -> AnyKind:
        return next(kind for kind in KINDS.values() if type(kind.settings_table) is type(self))

    def _read(self, sheet: Sheet, run: Import) -> ReadSheet:
        read = super()._read(sheet, run)
        return self.read_values(read, run.findings) if read.readable else read

    def _cells(
        self, rows: list[Row], columns: Sequence[ShownColumn], notation: Notation, as_text: bool
    ) -> Iterable[Sequence[Value]]:
        return [self.texts(row, columns, notation) if as_text else self.cells(row, notation) for row in rows]
