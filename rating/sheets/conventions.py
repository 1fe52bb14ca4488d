"""How a sheet writes numbers and dates, and what else only a whole column can show."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from rating.core.findings import Finding, Level
from rating.sheets.blocks import Block, ColumnIndex
from rating.sheets.cells import Cell
from rating.sheets.choices import Choices
from rating.sheets.columns import Target
from rating.sheets.dates import decide_day_first, orders_shown
from rating.sheets.numbers import COMMA, POINT, UNDECIDED, decide_marks, grouping_shown
from rating.sheets.widgets import Notation, NumberWidget, Widget

_MARKS = {"point": POINT, "comma": COMMA}


class Conventions:
    def __init__(
        self, places: Mapping[Target, ColumnIndex], choices: Choices, notation: Notation, separator: str | None
    ) -> None:
        self._places, self._choices, self._separator = places, choices, separator
        self.typed = replace(notation, day_first=choices.dates == "day-first" if choices.dates else None)
        self._marks: set[str] = set()
        self._grouping: dict[Target, set[str]] = defaultdict(set)
        self._orders: dict[Target, set[bool]] = defaultdict(set)
        # For each widget that surveys its cells: every distinct cell, with the row and column where it first is.
        self._seen: dict[Widget, dict[Cell, tuple[int, str]]] = defaultdict(dict)
        self.notations: dict[Target, Notation] = {}
        self.refused: dict[Widget, dict[Cell, str]] = defaultdict(dict)

    def survey(self, block: Block) -> None:
        for target, place in self._places.items():
            widget = target.column.widget
            cells = block.distinct(*place)
            self._marks |= widget.marks(cells)
            if not widget.numeric:
                self._orders[target] |= orders_shown(cells)
            elif isinstance(widget, NumberWidget) and not widget.decimals(self.typed):
                self._grouping[target] |= grouping_shown(cells)
            if type(widget).survey is not Widget.survey:
                first_rows = block.first_rows(*place)
                for cell in cells:
                    self._seen[widget].setdefault(cell, (first_rows[cell], target.name))

    def settle(self, report: Callable[[Finding], None]) -> Notation:
        """Decides the sheet's notation and returns it. It also puts each column's own notation in `notations`."""
        marks = _MARKS.get(self._choices.decimals or "") or decide_marks(self._marks, self._separator)
        notation = replace(self.typed, marks=marks, from_file=True, from_workbook=self._separator is None)
        for target in self._places:
            own = notation
            if not self._choices.dates:
                own = replace(own, day_first=decide_day_first(self._orders[target], self._orders.values()))
            if marks == UNDECIDED and not self._marks:
                own = replace(own, marks=decide_marks(self._grouping[target], None))
            self.notations[target] = own
        for widget, seen in self._seen.items():
            for cell, finding in widget.survey(seen, notation):
                if finding.level is Level.FAULT:
                    self.refused[widget][cell] = finding.detail
                else:
                    report(finding.located(row=seen[cell][0], column=seen[cell][1]))
        return notation
