"""Turns a block's cells into typed values. It goes column by column, so that each distinct cell is parsed once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from rating.core.breaks import Breaks
from rating.core.findings import Finding, Level, fault
from rating.sheets.blocks import Block
from rating.sheets.cells import Cell, column_letters, is_blank, quoted
from rating.sheets.columns import Column, Target
from rating.sheets.conventions import Conventions
from rating.sheets.meanings import Meanings
from rating.sheets.widgets import PERCENT, Notation

BAD: Any = object()  # In place of the value of a cell that cannot be read.


def value_of(target: Target, cell: Cell, notation: Notation) -> Any:
    if target.weight is not None:
        return Breaks.part(target.weight, None if is_blank(cell) else target.column.read(cell, notation))
    # Another row of the request may give its value.
    return None if target.column.per_request and is_blank(cell) else target.column.read(cell, notation)


class ParsedBlock:
    def __init__(
        self, block: Block, meanings: Meanings, conventions: Conventions, constants: Mapping[Target, Any]
    ) -> None:
        self._block, self._meanings, self._conventions = block, meanings, conventions
        self._grid = meanings.headed.grid
        self.faults: dict[int, list[Finding]] = defaultdict(list)  # By the row's place in the block.
        self.warnings: list[Finding] = []
        columns = {target: self._parse(target) for target in meanings.places}
        columns |= {target: [value] * len(block.numbers) for target, value in constants.items()}
        self.values: dict[str, Sequence[Any]] = {
            target.column.attribute: values for target, values in columns.items() if target.weight is None
        }
        parts = {target.weight: values for target, values in columns.items() if target.weight is not None}
        if parts and meanings.columns.breaks and BAD not in constants.values():
            self._join(meanings.columns.breaks, parts)
        for target in meanings.places:
            if target.column.percent_if:
                self._check_signs(target)
        self._check_other_cells()

    def ends(self) -> dict[int, Decimal]:
        """Returns the upper end of each row's band, by row number, where the sheet gives one."""
        ends = (
            (self._block.numbers[row], target.column.end_of(cell, self._conventions.notations[target]))
            for target, place in self._meanings.places.items()
            if target.column.attribute == self._meanings.columns.scale
            for row, cell in enumerate(self._block.cells(*place))
            if row not in self.faults and not is_blank(cell)
        )
        return {number: end for number, end in ends if end is not None}

    def _fault(self, row: int, column: str | None, detail: str) -> None:
        table = self._meanings.columns.slug
        self.faults[row].append(fault(detail, table=table, row=self._block.numbers[row], column=column))

    def _blame(self, details: Mapping[Cell, str | None], cells: Sequence[Cell], column: str) -> None:
        if not any(details.values()):
            return
        for row, cell in enumerate(cells):
            if detail := details.get(cell):
                self._fault(row, column, detail)

    def _parse(self, target: Target) -> list[Any]:
        place, notation = self._meanings.places[target], self._conventions.notations[target]
        cells = self._block.cells(*place)
        known: dict[Cell, Any] = dict.fromkeys(self._block.first_rows(*place))
        refused = self._conventions.refused.get(target.column.widget, {})
        faults = {}
        for cell in known:
            try:
                known[cell] = value_of(target, cell, notation)
            except ValueError as error:
                whole = "" if is_blank(cell) or quoted(cell)[1:-1] in str(error) else f"In {quoted(cell)}: "
                known[cell] = BAD
                faults[cell] = f"{whole}{error}"
            if refused and cell in refused:
                faults[cell] = refused[cell]
        self._blame(faults, cells, target.name if target.weight is None else self._meanings.read[target].text)
        values = [known[cell] for cell in cells]
        if target.column.summed and self._grid.merged:
            self._count_once(target.column, place[0], values)
        return values

    def _count_once(self, column: Column, index: int, values: list[Any]) -> None:
        rows = {number: row for row, number in enumerate(self._block.numbers)}
        for top, left, bottom, right in self._grid.merged:
            below = range(top + 2, bottom + 2) if left <= index <= right else ()
            for row in (rows[number] for number in below if number in rows):
                if column.per_request:
                    values[row] = None
                elif values[row] is not None:
                    name = f"{column_letters(left)}{top + 1}:{column_letters(right)}{bottom + 1}"
                    detail = f"The merged cell {name} would count once for each row. Give each row its own share."
                    self._fault(row, column.column_name, detail)

    def _join(self, column: Column, parts: dict[int, list[Any]]) -> None:
        rows = zip(*(parts[weight] for weight in sorted(parts)), strict=True)
        faults = self.faults
        joined = [None if row in faults else Breaks.joined(own) for row, own in enumerate(rows)]
        if column.required and "" in joined:
            for row, breaks in enumerate(joined):
                if breaks == "":
                    self._fault(row, column.column_name, f"This row has no {column.column_name}.")
        self.values[column.attribute] = joined

    def _check_signs(self, target: Target) -> None:
        column = target.column
        cells = self._block.cells(*self._meanings.places[target])
        rows = [{name: values[row] for name, values in self.values.items()} for row in range(len(cells))]
        percents = {cell for cell, values in zip(cells, rows, strict=True) if column.is_percent(values)}
        doubts = dict(PERCENT.survey(percents, self._conventions.notations[target]))
        for row, (cell, values) in enumerate(zip(cells, rows, strict=True)):
            sign = column.misplaced_sign(cell, values)
            doubt = doubts.get(cell) if column.is_percent(values) else None
            found = fault(sign) if sign else doubt
            if found and found.level is not Level.FAULT:
                self.warnings.append(found.located(row=self._block.numbers[row], column=column.column_name))
            elif found and row not in self.faults:
                self._fault(row, column.column_name, found.detail)

    def _check_other_cells(self) -> None:
        block, meanings, separator = self._block, self._meanings, self._grid.separator
        for heading in meanings.stating:
            details = {cell: meanings.contradiction(heading, cell) for cell in block.distinct(heading.index)}
            self._blame(details, block.cells(heading.index), heading.text)
        hint = f" If a cell holds a '{separator}', put that cell in quotes." if separator in (",", ";") else ""
        if meanings.read:
            for row, cell in block.outside(meanings.accounted_for):
                self._fault(row, None, f"{quoted(cell)} is under no header.{hint}")
