from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from import_export import widgets

from rating.core.findings import Finding
from rating.core.money import currency_digits, is_currency
from rating.core.names import fold, split_list
from rating.sheets.cells import Cell
from rating.sheets.numbers import TYPED, Marks, marks_shown


@dataclass(frozen=True, slots=True)
class Notation:
    """How amounts and dates are written, which a cell cannot say for itself. The defaults suit a form."""

    currency: str = "USD"
    decimals: int | None = None  # The currency's, where a published book has fixed them.
    marks: Marks = TYPED
    day_first: bool | None = None
    from_file: bool = False  # Where a percentage may have lost its format.
    from_workbook: bool = False
    metric: bool = False  # Whether the book's measures are.
    rate_per: int = 100  # The weight that a break's rate is for.
    country: str = ""  # Of the book's places that name none.

    @property
    def digits(self) -> int:
        if self.decimals is not None:
            return self.decimals
        # A draft may name a currency that has since been withdrawn. It still opens, and publishing refuses it.
        return currency_digits(self.currency) if is_currency(self.currency) else 2

    def in_currency(self, code: str) -> "Notation":
        return self if code == self.currency else replace(self, currency=code, decimals=None)


class Widget(widgets.Widget):
    numeric = False  # Its cells show the file's decimal mark, and the admin aligns it right.
    choices: Mapping[str, str] = {}  # Text and label of each value, where the admin should offer a choice.
    multiple = False  # Several of the choices at once, as checkboxes.
    is_list = False  # It holds several values, which `split_list` takes apart.
    ranged = False  # It reads a Span, so a sheet may give each end of a range a column.
    upper_headers: Collection[str] = ()  # What sheets call the column of upper ends, besides 'NAME to' and the like.

    def __init__(self) -> None:
        super().__init__(coerce_to_string=True)  # type: ignore[no-untyped-call]

    def parse(self, cell: Cell, notation: Notation) -> Any:
        """The value of a cell that is not blank. Raises ValueError with a sentence that quotes the cell."""
        raise NotImplementedError

    def text(self, value: Any, notation: Notation) -> str:
        """What `parse` reads back as this value."""
        return str(value)

    def cell(self, value: Any, notation: Notation) -> str | int | Decimal | date:
        """What a workbook should hold."""
        return self.text(value, notation)

    def key(self, value: Any) -> str:
        """The value's part in its row's key: equal for spellings that mean the same."""
        return fold(str(value))

    def chosen(self, value: Any) -> list[str]:
        """Which of the `choices` the value is made of."""
        return split_list(self.text(value, Notation()), spaces=self.multiple)

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        """What only the column's distinct cells together can show, each with a cell that it is about.

        Columns that share one widget are surveyed together.
        """
        return ()

    def end_of(self, cell: Cell, notation: Notation) -> Decimal | None:
        """The upper end of a range of which `parse` gives the lower."""
        return None

    def marks(self, cells: Collection[Cell]) -> set[str]:
        return marks_shown(cells) if self.numeric else set()

    def clean(self, value: Any, row: Any = None, **kwargs: Any) -> Any:
        return self.parse(value, kwargs.get("notation") or Notation())

    def render(self, value: Any, obj: Any = None, **kwargs: Any) -> str:
        return "" if value in (None, "") else self.text(value, kwargs.get("notation") or Notation())
