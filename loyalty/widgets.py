import json
import re
from contextlib import suppress
from datetime import date
from typing import Any

import msgspec

from loyalty.calculator.rates import category_key
from loyalty.calculator.types import TextId
from rating.core.names import fold
from rating.sheets.cells import Cell, cell_text
from rating.sheets.layouts import IdWidget
from rating.sheets.widgets import DateWidget, Notation, NumberWidget, TextWidget

NO_LAST_DAY = "never"
_EXACT = re.compile(r'exact:(".*")')
_NO_ID = re.compile(r"yes|no|y|n|true|false|-|0|-?\d+[.,]\d\d", re.IGNORECASE)
_PLAIN = re.compile(r"(?:\w|[+#]\d).*")


def names_a_total(text: str) -> bool:
    """Whether the text labels a row of totals, which people add under a sheet's numbers."""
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
    """Reads a member's id under the API's rules. An id that a plain cell would alter is written `exact:"as JSON"`."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        exact = _EXACT.fullmatch(cell) if isinstance(cell, str) else None
        code = json.loads(exact[1]) if exact else super().parse(cell, notation)
        if not exact and names_a_total(code):
            raise ValueError(f"'{code}' looks like the sum of the other rows, not a member. Remove this row.")
        try:
            return msgspec.convert(code, TextId)
        except (msgspec.ValidationError, UnicodeError):
            raise ValueError(f"{code[:30]!r} is too long for a member's id, or holds a NUL character.") from None

    def text(self, value: Any, notation: Notation) -> str:
        with suppress(ValueError):
            if _PLAIN.fullmatch(value) and value.isprintable() and self.parse(value, notation) == value:
                return str(value)
        return f"exact:{json.dumps(value)}"


class RefundIdWidget(IdWidget):
    """Reads a refund's id. It refuses flags and amounts, which some exports put under this header for plain orders."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        code = super().parse(cell, notation)
        if _NO_ID.fullmatch(code):
            raise ValueError(f"'{code}' is not a refund's id. Leave it blank for an order, or pass this column over.")
        return code


class LastDayWidget(DateWidget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        return date.max if fold(cell_text(cell)) == NO_LAST_DAY else super().parse(cell, notation)
