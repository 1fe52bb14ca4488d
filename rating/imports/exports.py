"""A book's tables as sheets that import again with no change."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import cast

from rating.books.content import Content
from rating.db.bulk import chunked
from rating.imports.examples import example_content
from rating.imports.resources import TableResource
from rating.kinds import AnyKind
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output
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


def book_outputs(content: Content, file_format: str) -> Iterator[Output]:
    for slug, table in content.kind.tables.items():
        yield table_output(table, lambda slug=slug: content.scan(slug), content.notation, file_format)  # type: ignore[misc]


def template_output(kind: AnyKind, table: Table, file_format: str) -> Output:
    example = example_content(kind)
    rows = example.scan(table.slug)
    shown = list(rows if isinstance(table, SettingsTable) else islice(rows, TEMPLATE_ROWS))
    return table_output(table, lambda: shown, example.notation, file_format, table.shown_columns(shown))
