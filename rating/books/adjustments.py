"""Raising or lowering many rates at once."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, partial
from typing import Any

from rating.books.checks import row_faults
from rating.books.content import Content
from rating.core.breaks import Breaks
from rating.core.findings import Findings, fault
from rating.core.money import format_number
from rating.sheets.columns import Column
from rating.sheets.widgets import MoneyWidget, Notation, NumberWidget
from rating.tables.table import Row, ShownColumn, Table

_PLAIN_DECIMALS = 2  # For a rate that is not money, such as a percentage.


@dataclass(frozen=True)
class RateAdjustment:
    by: Decimal
    is_percent: bool
    columns: Collection[str]  # The attribute names of the columns to change.
    weights: Collection[int] = ()  # The weights of the breaks to change. If it is empty, all breaks change.

    def apply(self, content: Content, table: Table, keys: Iterable[str]) -> Content:
        """Raises `invalid_book` if a rate would leave its column's range."""
        rows = dict(content.rows(table.slug))
        findings = Findings()
        adjusters = {
            name: cache(partial(self._adjusted_rate, table.columns[name], content.notation)) for name in self.columns
        }
        changed = []
        for key in keys:
            try:
                row = rows[key] = self._adjusted(rows[key], adjusters)
            except ValueError as error:
                findings.add(fault(str(error), table=table.slug, key=key))
            else:
                changed.append(row)
        findings.extend(row_faults(table, changed, content.notation))
        findings.refuse_faults()
        return content.with_rows({table.slug: rows})

    def _adjusted(self, row: Row, adjusters: dict[str, Any]) -> Row:
        values = {}
        for name, adjust in adjusters.items():
            value = getattr(row, name)
            if isinstance(value, Breaks):
                rates = value.rates()
                chosen = rates.keys() & self.weights if self.weights else rates
                values[name] = Breaks.of(rates | {weight: adjust(rates[weight]) for weight in chosen})
            elif value is not None:
                values[name] = adjust(value)
        return row._replace(**values)

    def _adjusted_rate(self, column: Column, notation: Notation, value: Decimal | int) -> Any:
        """Returns the adjusted rate.

        A change by a percentage is rounded half up to the minor unit, or to as many decimals as the rate already had
        if that is more.
        """
        widget = column.widget
        assert isinstance(widget, NumberWidget)
        adjusted = value + self.by
        if self.is_percent:
            usual = notation.digits if isinstance(widget, MoneyWidget) else _PLAIN_DECIMALS
            written = len(format_number(Decimal(value)).partition(".")[2])
            decimals = min(max(usual, written), widget.decimals(notation))
            adjusted = (value * (100 + self.by) / 100).quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
        try:
            return widget.fit(adjusted, format_number(adjusted), notation)
        except ValueError as error:
            rate = f"{column.label} of {column.show(value, notation)}"
            raise ValueError(f"{rate} cannot be changed by that much: {error}") from None


def rate_columns(columns: Iterable[ShownColumn]) -> list[ShownColumn]:
    return [shown for shown in columns if shown.column.rate and not shown.column.key]
