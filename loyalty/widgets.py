from typing import Any

import msgspec

from loyalty.calculator.rates import category_key
from loyalty.calculator.types import OwnId
from rating.core.names import fold
from rating.quotes.files.layouts import IdWidget
from rating.sheets.cells import Cell
from rating.sheets.widgets import Notation, NumberWidget, TextWidget


def names_a_total(text: str) -> bool:
    """The line that people add under a sheet's numbers."""
    return fold(text).rstrip(":") in ("total", "totals", "grand total", "subtotal", "sum")


class CategoryWidget(TextWidget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        category = super().parse(cell, notation)
        if not category_key(category):
            raise ValueError(f"'{category}' names no category.")
        return category

    def key(self, value: Any) -> str:
        return category_key(value)


class MultiplierWidget(NumberWidget):
    """Marketing writes 2 as '2x' or 'x2'."""

    def __init__(self) -> None:
        super().__init__(minimum=1, maximum=999)

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return super().parse(self._number(cell), notation)

    def marks(self, cells: Any) -> set[str]:
        return super().marks([self._number(cell) for cell in cells])

    @staticmethod
    def _number(cell: Cell) -> Cell:
        return (cell.strip().strip("xX\u00d7") or cell) if isinstance(cell, str) else cell


class MemberWidget(IdWidget):
    """An id that the API would take too."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        code = super().parse(cell, notation)
        if names_a_total(code):
            raise ValueError(f"'{code}' looks like the sum of the other rows, not a member. Remove this row.")
        try:
            return msgspec.convert(code, OwnId)
        except msgspec.ValidationError:
            raise ValueError(f"{code[:30]!r} is too long for a member's id, or holds a NUL character.") from None
