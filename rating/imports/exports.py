"""A book's tables as sheets that import again with no change."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO, cast

from rating.books.content import Content
from rating.db.bulk import chunked
from rating.imports.examples import example_content
from rating.imports.resources import TableResource
from rating.kinds import AnyKind
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output, write_sheet, write_xlsx
from rating.tables.settings import SettingsTable
from rating.tables.table import Row, ShownColumn, Table

TEMPLATE_ROWS = 3
_ROWS_AT_ONCE = 20_000  # So that memory stays flat.


def _note(shown: ShownColumn) -> str:
    column = shown.column
    need = "Required." if column.required and shown.weight is None else "May be blank."
    return f"{column.help_text} {need}{' Part of the key that identifies a row.' if column.key else ''}"


def table_output(
    table: Table,
    rows: Callable[[], Iterable[Row]],
    notation: Notation,
    file_format: str,
    columns: Sequence[ShownColumn] = (),
) -> Output:
    """`rows` is called twice: once for the breaks in use, and once to write."""
    columns = columns or table.exported_columns(rows())
    export = partial(
        cast(TableResource, table).export, notation=notation, columns=columns, as_text=file_format == "csv"
    )
    cells = (row for chunk in chunked(rows(), _ROWS_AT_ONCE) for row in export(chunk)[:])
    return Output(
        name=table.slug,
        headers=[shown.header for shown in columns],
        rows=cells,
        notes=[_note(shown) for shown in columns],
        text_columns=[
            index for index, shown in enumerate(columns) if shown.column.key and not shown.column.widget.numeric
        ],
    )


def write_rates(
    file: IO[bytes], content: Content, table: Table | None, file_format: str, keys: Iterable[str] | None = None
) -> None:
    """One table, or only its rows with those keys. With no table, the whole book as a workbook."""
    if table is None:
        write_xlsx(file, (_output_of(content, each, "xlsx") for each in content.kind.tables.values()))
    else:
        write_sheet(file, _output_of(content, table, file_format, keys), file_format)


def _output_of(content: Content, table: Table, file_format: str, keys: Iterable[str] | None = None) -> Output:
    kept = None if keys is None else sorted(keys)

    def rows() -> Iterator[Row]:
        if kept is None:
            return content.scan(table.slug)
        fetched = (content.fetch(table.slug, some) for some in chunked(kept, _ROWS_AT_ONCE))
        return (found[key] for found in fetched for key in sorted(found))

    return table_output(table, rows, content.notation, file_format)


def template_output(kind: AnyKind, table: Table, file_format: str) -> Output:
    example = example_content(kind)
    rows = example.scan(table.slug)
    shown = list(rows if isinstance(table, SettingsTable) else islice(rows, TEMPLATE_ROWS))
    return table_output(table, lambda: shown, example.notation, file_format, table.shown_columns(shown))
