"""Columns, declared the django-import-export way."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from django.db.models import NOT_PROVIDED
from import_export import fields, resources

from rating.core.money import is_currency
from rating.core.names import fold
from rating.sheets.cells import Broken, Cell, cell_text, is_blank
from rating.sheets.widgets import BreakWidget, Notation, NumberWidget, Widget

_SYMBOL = re.compile(r"[A-Z]{0,2}\$|[%€£¥₹₩]|\b[A-Z]{3}\b")
_SCALED = r"cents?|pence|minor units|'?000s?|thousands?|k"


def header_key(header: Cell) -> str:
    """Letter case, spacing and punctuation do not tell headers apart."""
    return re.sub(r"[\W_]", "", fold(cell_text(header)[:200]).replace("%", "percent")) or cell_text(header).strip()


class Column(fields.Field):
    widget: Widget
    attribute: str
    column_name: str
    default: Any

    def __init__(
        self,
        widget: Widget,
        help_text: str,
        *,
        name: str | None = None,
        default: Any = NOT_PROVIDED,
        key: bool = False,
        aliases: Iterable[str] = (),
        rate: bool = False,
        ends: bool = False,
        percent_if: tuple[str, str] | None = None,
        per_request: bool = False,
        other_units: str = "",
    ) -> None:
        """
        help_text: one sentence for templates and forms.
        name: the header, if it is not the attribute's name.
        default: what a blank cell means. Without it the column is required.
        aliases: other headers that it is known by.
        key: part of the row's natural key.
        rate: a price. It can be raised in bulk, and a large move is a warning.
        ends: a last day, which the home page announces.
        percent_if: the attribute and value for which a percent sign belongs in this column.
        per_request: in a file to rate, a value of the whole request and not of one line.
        other_units: a pattern of units that this column is not in, should a header name one in brackets.
        """
        super().__init__(column_name=name, widget=widget, default=default)  # type: ignore[no-untyped-call]
        self.help_text, self.key, self.aliases = help_text, key, tuple(aliases)
        self.rate, self.ends, self.percent_if, self.per_request = rate, ends, percent_if, per_request
        self._other_units = re.compile(
            rf"(?<!\w)({'|'.join(filter(None, (_SCALED, other_units)))})(?!\w)", re.IGNORECASE
        )

    def is_in(self, remark: str, notation: Notation) -> bool:
        """Whether what a header says beside the column's name can be passed over."""
        if self._other_units.search(remark):
            return False
        if not isinstance(self.widget, NumberWidget):
            return True
        try:
            for symbol in _SYMBOL.findall(remark):
                if not symbol.isalpha() or (self.widget.takes_currency and is_currency(symbol)):
                    self.widget.check_symbol(symbol, symbol, notation)
        except ValueError:
            return False
        return True

    @property
    def required(self) -> bool:
        return self.default is NOT_PROVIDED

    @property
    def label(self) -> str:
        return self.column_name.replace("_", " ").capitalize()

    def read(self, cell: Cell, notation: Notation) -> Any:
        if isinstance(cell, Broken):
            raise ValueError(cell.reason)
        if not is_blank(cell):
            return self.widget.clean(cell, notation=notation)
        if self.required:
            raise ValueError("This cell is blank, but a value is required.")
        return self.default

    def show(self, value: Any, notation: Notation) -> str:
        return self.widget.render(value, notation=notation)

    def is_percent(self, values: Mapping[str, Any]) -> bool:
        """Whether a column that holds money or a percent holds a percent in this row."""
        return self.percent_if is not None and values.get(self.percent_if[0]) == self.percent_if[1]

    def misplaced_sign(self, cell: Cell, values: Mapping[str, Any]) -> str | None:
        if not self.percent_if or not isinstance(cell, str):
            return None
        attribute, is_percent = self.percent_if[0], self.is_percent(values)
        if attribute in values and re.search(r"[$€£¥]" if is_percent else "%", cell):
            return (
                f"'{cell}' is {'money' if is_percent else 'a percentage'}, but the {attribute} is {values[attribute]}."
            )
        return None


class Columns(resources.Resource):
    """A set of columns, declared as class attributes."""

    slug: str

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @cached_property
    def columns(self) -> dict[str, Column]:
        """By attribute, in the order declared."""
        for attribute, column in self.fields.items():
            column.attribute = attribute
        return {attribute: column for attribute, column in self.fields.items() if isinstance(column, Column)}

    @cached_property
    def breaks(self) -> Column | None:
        return next((column for column in self.columns.values() if isinstance(column.widget, BreakWidget)), None)

    def weight_of(self, header: str) -> int | None:
        """The weight of the break that a header stands for, if it stands for one."""
        widget = self.breaks and self.breaks.widget
        return widget.weight_of(header) if header and isinstance(widget, BreakWidget) else None

    @cached_property
    def by_header(self) -> dict[str, Column]:
        plain = [column for column in self.columns.values() if column is not self.breaks]
        aliases = {header_key(alias): column for column in plain for alias in column.aliases}
        return aliases | {header_key(column.column_name): column for column in plain}
