"""A book's tables as sheets that import again with no change."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from rating.books.content import Content
from rating.books.examples import example_content
from rating.books.settings import SettingsTable
from rating.books.tables import Row, Slot, Table
from rating.kinds import AnyKind
from rating.sheets.widgets import Context
from rating.sheets.writing import Output, Value

TEMPLATE_ROWS = 3


def _note(slot: Slot) -> str:
    column = slot.column
    need = "Required." if column.required and slot.band is None else "May be blank."
    return f"{column.note} {need}{' Part of the key that identifies a row.' if column.key else ''}"


def table_output(table: Table, rows: Callable[[], Iterable[Row]], context: Context, file_format: str) -> Output:
    """`rows` is called twice: once for the bands in use, and once to write."""
    slots = table.slots(rows())
    cells: Iterable[Sequence[Value]]
    if isinstance(table, SettingsTable):
        cells = (table.cells(row, context) for row in rows())
    elif file_format == "csv" and any(column.percent_if for column in table.columns.values()):
        cells = (table.texts(row, slots, context) for row in rows())
    else:
        cells = _cells(table, rows(), slots, context, as_text=file_format == "csv")
    return Output(
        name=table.slug,
        headers=[slot.header for slot in slots],
        rows=cells,
        notes=[_note(slot) for slot in slots],
        text_columns=[index for index, slot in enumerate(slots) if slot.column.key and not slot.column.widget.numeric],
    )


def _cells(
    table: Table, rows: Iterable[Row], slots: list[Slot], context: Context, *, as_text: bool
) -> Iterator[list[Value]]:
    def writer(slot: Slot) -> Callable[[Any], Value]:
        write = slot.column.widget.text if as_text else slot.column.widget.cell
        return cache(lambda value: None if value is None or value == "" else write(value, context))

    writers = [writer(slot) for slot in slots]
    for row in rows:
        yield [write(value) for write, value in zip(writers, table.values(row, slots), strict=True)]


def book_outputs(content: Content, file_format: str) -> Iterator[Output]:
    for slug, table in content.kind.tables.items():
        yield table_output(table, lambda slug=slug: content.scan(slug), content.context, file_format)  # type: ignore[misc]


def template_output(kind: AnyKind, table: Table, file_format: str) -> Output:
    example = example_content(kind)
    rows = example.scan(table.slug)
    shown = list(rows if isinstance(table, SettingsTable) else islice(rows, TEMPLATE_ROWS))
    return table_output(table, lambda: shown, example.context, file_format)
