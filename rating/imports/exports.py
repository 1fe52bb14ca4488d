"""A book's tables as sheets that import again with no change."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from rating.books.content import Content
from rating.imports.examples import example_content
from rating.kinds import AnyKind
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output, Value
from rating.tables.settings import SettingsTable
from rating.tables.table import Row, ShownColumn, Table

TEMPLATE_ROWS = 3


def _note(shown: ShownColumn) -> str:
    column = shown.column
    need = "Required." if column.required and shown.weight is None else "May be blank."
    return f"{column.help_text} {need}{' Part of the key that identifies a row.' if column.key else ''}"


def table_output(table: Table, rows: Callable[[], Iterable[Row]], notation: Notation, file_format: str) -> Output:
    """`rows` is called twice: once for the bands in use, and once to write."""
    columns = table.shown_columns(rows())
    cells: Iterable[Sequence[Value]]
    if isinstance(table, SettingsTable):
        cells = (table.cells(row, notation) for row in rows())
    elif file_format == "csv" and any(column.percent_if for column in table.columns.values()):
        cells = (table.texts(row, columns, notation) for row in rows())
    else:
        cells = _cells(table, rows(), columns, notation, as_text=file_format == "csv")
    return Output(
        name=table.slug,
        headers=[shown.header for shown in columns],
        rows=cells,
        notes=[_note(shown) for shown in columns],
        text_columns=[
            index for index, shown in enumerate(columns) if shown.column.key and not shown.column.widget.numeric
        ],
    )


def _cells(
    table: Table, rows: Iterable[Row], columns: list[ShownColumn], notation: Notation, *, as_text: bool
) -> Iterator[list[Value]]:
    def writer(shown: ShownColumn) -> Callable[[Any], Value]:
        write = shown.column.widget.text if as_text else shown.column.widget.cell
        return cache(lambda value: None if value is None or value == "" else write(value, notation))

    writers = [writer(shown) for shown in columns]
    for row in rows:
        yield [write(value) for write, value in zip(writers, table.values(row, columns), strict=True)]


def book_outputs(content: Content, file_format: str) -> Iterator[Output]:
    for slug, table in content.kind.tables.items():
        yield table_output(table, lambda slug=slug: content.scan(slug), content.notation, file_format)  # type: ignore[misc]


def template_output(kind: AnyKind, table: Table, file_format: str) -> Output:
    example = example_content(kind)
    rows = example.scan(table.slug)
    shown = list(rows if isinstance(table, SettingsTable) else islice(rows, TEMPLATE_ROWS))
    return table_output(table, lambda: shown, example.notation, file_format)
