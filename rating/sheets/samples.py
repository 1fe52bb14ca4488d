"""Filling in a Reading: each column's meaning, and its first cells as they stand and as read."""

from rating.sheets.blocks import Block
from rating.sheets.cells import Cell, cell_text, is_blank
from rating.sheets.choices import PASS_OVER
from rating.sheets.columns import Column
from rating.sheets.habits import Habits
from rating.sheets.headers import Heading
from rating.sheets.meanings import Meanings
from rating.sheets.readings import ReadColumn, Reading
from rating.sheets.widgets import Notation

_LENGTH = 60


def describe(reading: Reading, first: Block, meanings: Meanings, habits: Habits) -> None:
    headed, targets = meanings.headed, meanings.columns.targets
    reading.header_row, reading.rows = headed.header_row, first.numbers
    reading.has_hidden = bool(headed.grid.hidden_rows or headed.grid.hidden_columns)
    reading.names = [target.name for target in targets]
    reading.constants = {target.name: text for target, text in meanings.constants.items()}
    reading.absent = {
        each.name: each.column.help_text for each in targets if not each.upper and each not in meanings.read
    }
    shown = (each for each in headed.headings if each.text or each.chosen_as or first.distinct(each.index))
    reading.columns = [_column(heading, first, meanings, habits) for heading in shown]


def _column(heading: Heading, first: Block, meanings: Meanings, habits: Habits) -> ReadColumn:
    column = ReadColumn(
        label=heading.label,
        header=heading.text,
        meaning="",
        about="Checked against the book." if heading in meanings.stating else "Not read.",
        chosen=PASS_OVER if heading.passed_over else "",
        cells=[cell_text(cell)[:_LENGTH] for cell in first.cells(heading.index)],
        values=[],
    )
    target = heading.target
    if target and heading.chosen_as:
        column.chosen = target.name
    if target and meanings.read.get(target) is heading:
        column.meaning, column.about = target.name, target.column.help_text
        cells = () if target.upper else first.cells(*meanings.places[target])
        column.values = [_as_read(target.column, cell, habits.notations[target]) for cell in cells]
    return column


def _as_read(column: Column, cell: Cell, notation: Notation) -> str | None:
    try:
        return "" if is_blank(cell) else column.show(column.read(cell, notation), notation)[:_LENGTH]
    except ValueError:
        return None
