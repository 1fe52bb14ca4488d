"""Numbers, money and percentages."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from rating.core.findings import Finding, fault, warning
from rating.core.money import MAX_AMOUNT, format_number
from rating.sheets.cells import Cell, Percentage, cell_text
from rating.sheets.numbers import read_number
from rating.sheets.units import can_mean
from rating.sheets.widgets.base import Notation, Widget

_RESIDUE, _PRECISION = Decimal("1e-9"), Decimal("3e-16")  # What a formula's floats leave behind.


class NumberWidget(Widget):
    numeric = True
    takes_percent = takes_currency = False

    def __init__(
        self, *, places: int = 4, minimum: int | None = 0, maximum: int = 10**9, zero: str | None = None
    ) -> None:
        """`zero` is the reason why zero is refused, if it is."""
        super().__init__()
        self.places, self.minimum, self.maximum, self.zero = places, minimum, maximum, zero

    def decimals(self, notation: Notation) -> int:
        """How many it may have."""
        return self.places

    def shown_decimals(self, notation: Notation) -> int:
        return 0

    def parse(self, cell: Cell, notation: Notation) -> Any:
        written = read_number(cell, notation.marks, below_1000=self.maximum < 1000)
        shown = cell_text(cell).strip()
        if written.symbol:
            self.check_symbol(written.symbol, shown, notation)
        return self.fit(written.number, shown, notation)

    def fit(self, number: Decimal, shown: str, notation: Notation) -> Any:
        """The number as this column holds it, or ValueError."""
        limit = self.limit(notation)
        if not number.is_finite() or abs(number) > limit:
            raise ValueError(f"'{shown}' is above the limit of {limit:,}.")
        if self.minimum is not None and number < self.minimum:
            raise ValueError(f"'{shown}' is {f'less than {self.minimum}' if self.minimum else 'negative'}.")
        decimals = self.decimals(notation)
        exact = round(number, decimals)
        if exact != number and abs(exact - number) > max(_RESIDUE, abs(number) * _PRECISION):
            excess = f"has more than {decimals} decimals" if decimals else "is not a whole number"
            raise ValueError(f"'{shown}' {excess}.")
        if self.zero and not exact:
            raise ValueError(f"'{shown}' is zero. {self.zero}")
        return Decimal(whole) if (whole := int(exact)) == exact else exact.normalize()

    def limit(self, notation: Notation) -> Decimal | int:
        return self.maximum

    def check_symbol(self, symbol: str, shown: str, notation: Notation) -> None:
        if not (self.takes_percent if symbol == "%" else self.takes_currency):
            raise ValueError(f"'{shown}' is {'a percentage' if symbol == '%' else 'money'}, but this column is not.")
        if symbol != "%" and not can_mean(symbol, notation.currency):
            raise ValueError(f"'{shown}' is not in {notation.currency}, the currency in the book's settings.")

    def text(self, value: Any, notation: Notation) -> str:
        return format_number(Decimal(value), self.shown_decimals(notation))

    def cell(self, value: Any, notation: Notation) -> str | Decimal:
        # A workbook's numbers keep 15 digits.
        text = self.text(value, notation)
        return Decimal(text) if len(format_number(Decimal(value)).replace(".", "")) <= 15 else text

    def key(self, value: Any) -> str:
        return format_number(Decimal(value))


class IntegerWidget(NumberWidget):
    def __init__(self, *, minimum: int | None = 0, maximum: int = 10**9, zero: str | None = None) -> None:
        super().__init__(places=0, minimum=minimum, maximum=maximum, zero=zero)

    def fit(self, number: Decimal, shown: str, notation: Notation) -> Any:
        return int(super().fit(number, shown, notation))


class MoneyWidget(NumberWidget):
    """Major units, with the currency's decimals unless `places` allows more."""

    takes_currency = True

    def __init__(
        self, *, places: int = 0, minimum: int | None = 0, maximum: int = MAX_AMOUNT, zero: str | None = None
    ) -> None:
        super().__init__(places=places, minimum=minimum, maximum=maximum, zero=zero)

    def decimals(self, notation: Notation) -> int:
        return self.places or notation.digits

    def shown_decimals(self, notation: Notation) -> int:
        return notation.digits

    def limit(self, notation: Notation) -> Decimal | int:
        return min(self.maximum, MAX_AMOUNT // 10**notation.digits)


class BreakWidget(MoneyWidget):
    """One rate of a row's Breaks, which a sheet spreads over a column for each weight."""

    usual_weights: tuple[int, ...] = (0,)  # For a table that has no rows yet.

    def weight_of(self, header: str, notation: Notation) -> int | None:
        """The lowest weight that a header stands for, if it stands for one."""
        raise NotImplementedError

    def doubt(self, weights: Collection[int], titles: str) -> str | None:
        """Why the numbers that head a sheet's breaks may not be lowest weights."""
        return None

    def label_of(self, weight: int, notation: Notation) -> str:
        return f"{weight:,}"


class MoneyOrPercentWidget(MoneyWidget):
    """A rate whose row says which of the two it is. See `Column.percent_if`."""

    takes_percent = True

    def __init__(self) -> None:
        super().__init__(places=4)


class PercentWidget(NumberWidget):
    """12.5 means 12.5%."""

    takes_percent = True

    def __init__(self, *, maximum: int = 100, often_small: bool = False) -> None:
        super().__init__(maximum=maximum)
        self.often_small = often_small
        self._fraction_up_to = 1 if maximum <= 100 else 5  # What 100%, or 500%, is without its format.

    def text(self, value: Any, notation: Notation) -> str:
        return super().text(value, notation) + (
            "%" if 0 < value <= self._fraction_up_to and not self.often_small else ""
        )

    def cell(self, value: Any, notation: Notation) -> Decimal:
        return Percentage(value) if self.text(value, notation).endswith("%") else Decimal(value)

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        """Bare fractions may be percent cells that lost their format."""
        if self.often_small or not notation.from_file:
            return
        bare = {}
        for cell in cells:
            with suppress(ValueError):
                if "%" not in cell_text(cell) and (number := self.parse(cell, notation)):
                    bare[cell] = number
        fractions = {cell: number for cell, number in bare.items() if number <= self._fraction_up_to}
        others = [number for cell, number in bare.items() if cell not in fractions]
        # A lone 1 is far more often 1% than 100%, except where 100% is the norm.
        is_one = self.maximum <= 100 and set(fractions.values()) == {1}
        if is_one or (others and min(others) < 10 * self._fraction_up_to):
            return
        for cell, number in fractions.items():
            large, small = f"{format_number(number * 100)}%", f"{format_number(number)}%"
            detail = f"'{cell_text(cell)}' can be read two ways, as it has no percent sign. Write {large} or {small}."
            # Beside larger numbers, or where a format could have shown the sign, it may be meant as it stands.
            is_plausible = others or notation.from_workbook
            yield cell, warning(f"{detail} It was read as {small}.") if is_plausible else fault(detail)


PERCENT = PercentWidget()
