"""How each kind of cell is read and written."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from import_export import widgets

from rating.core.findings import Finding, fault, warning
from rating.core.money import MAX_AMOUNT, currency_digits, format_number, is_currency
from rating.core.names import fold, split_list, tidy
from rating.core.problems import suggest
from rating.sheets.cells import Cell, Percentage, cell_text, quoted
from rating.sheets.dates import read_date, read_when
from rating.sheets.numbers import TYPED, Marks, marks_shown, read_number
from rating.sheets.units import can_mean

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_SCIENTIFIC = re.compile(r"\s*\d(?:[.,]\d+)?[eE]\+\d{1,3}\s*|\d[.,]\d+E\d\d")
_DRESSED_UP = re.compile(r"'(\d+)|(\d{3,})\.0")  # A number with a guarding apostrophe, or with a float's '.0'.
_INVISIBLE = re.compile(r"[\u200b\ufeff\u2060]")
# The absolute and the relative error that a spreadsheet formula's floats may leave in a number.
_RESIDUE, _PRECISION = Decimal("1e-9"), Decimal("3e-16")


@dataclass(frozen=True, slots=True)
class Notation:
    """How amounts and dates are written, which a cell cannot say for itself. The defaults suit a form."""

    currency: str = "USD"
    decimals: int | None = None  # The currency's decimals, if a published book has fixed them.
    marks: Marks = TYPED
    day_first: bool | None = None
    from_file: bool = False  # In a file, a percentage may have lost its format and look like a fraction.
    from_workbook: bool = False
    metric: bool = False  # Whether the book's measures are metric.
    rate_per: int = 100  # The weight that a break's rate is for.
    country: str = ""  # The country of the book's places that do not name one.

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
    ranged = False  # It reads ranges, so a sheet may give each end of a range its own column.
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
        """Yields findings that show only in a column's distinct cells together, each with the cell that it is about.

        Columns that share one widget are surveyed together.
        """
        return ()

    def end_of(self, cell: Cell, notation: Notation) -> Decimal | None:
        """Returns the upper end of the range in a cell, if it has one. `parse` returns the lower end."""
        return None

    def marks(self, cells: Collection[Cell]) -> set[str]:
        return marks_shown(cells) if self.numeric else set()

    def clean(self, value: Any, row: Any = None, **kwargs: Any) -> Any:
        return self.parse(value, kwargs.get("notation") or Notation())

    def render(self, value: Any, obj: Any = None, **kwargs: Any) -> str:
        return "" if value in (None, "") else self.text(value, kwargs.get("notation") or Notation())


def code_text(cell: Cell) -> str:
    """Returns a cell as a name or id. Raises ValueError if a spreadsheet took it for a number and dropped digits."""
    text = cell_text(cell)
    if (isinstance(cell, float) and abs(cell) >= 1e15) or _SCIENTIFIC.fullmatch(text):
        raise ValueError(
            f"{quoted(cell)} has lost digits, as a spreadsheet took it for a number. "
            "Export the file again, and open it with this column as text or not at all."
        )
    digits = _DRESSED_UP.fullmatch(text.strip())
    return digits[1] or digits[2] if digits else text


class TextWidget(Widget):
    def __init__(self, max_length: int = 100) -> None:
        super().__init__()
        self.max_length = max_length

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = tidy(_INVISIBLE.sub("", code_text(cell)))
        if len(text) > self.max_length:
            raise ValueError(f"{quoted(cell)} is longer than {self.max_length:,} characters.")
        if not text or _CONTROL.search(text):
            raise ValueError(f"{quoted(cell)} holds a control character, which may not show. Type the text again.")
        return text


class ListWidget(Widget):
    """Several values in one cell, kept as text joined by ', '. `names.split_list` takes it apart."""

    is_list = True

    def __init__(self, item: Widget | None = None, *, spaces: bool = False) -> None:
        super().__init__()
        self.item = item or TextWidget()
        self.spaces = spaces
        self.choices = self.item.choices
        self.multiple = bool(self.item.choices)
        self.ranged = self.item.ranged

    def parse(self, cell: Cell, notation: Notation) -> Any:
        values = [self.item.parse(part, notation) for part in split_list(cell_text(cell), spaces=self.spaces)]
        if not values:
            raise ValueError(f"'{cell_text(cell)}' lists nothing.")
        distinct = {self.item.key(value): self.item.text(value, notation) for value in values}
        return ", ".join([text for text in self.choices if text in distinct.values()] or distinct.values())

    def key(self, value: Any) -> str:
        return ",".join(sorted(map(self.item.key, split_list(value))))

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        holders: dict[Cell, Cell] = {
            part: cell for cell in cells for part in split_list(cell_text(cell), spaces=self.spaces)
        }
        return ((holders[part], finding) for part, finding in self.item.survey(holders, notation))


class ChoiceWidget(Widget):
    def __init__(self, *values: str, aliases: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.choices = {value: value for value in values}
        self._spellings = {self._bare(name): value for name, value in {**self.choices, **(aliases or {})}.items()}

    @staticmethod
    def _bare(text: str) -> str:
        return re.sub(r"[-_ ]", "", fold(text))

    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = cell_text(cell).strip()
        value = self._spellings.get(self._bare(text))
        if value is None:
            raise ValueError(f"{quoted(cell)} is not one of {', '.join(self.choices)}.{suggest(text, self.choices)}")
        return value


class BooleanWidget(Widget):
    choices = {"yes": "yes", "no": "no"}
    _WORDS = dict.fromkeys(("yes", "y", "true", "t", "1", "x", "✓"), True) | dict.fromkeys(
        ("no", "n", "false", "f", "0", "-"), False
    )

    def parse(self, cell: Cell, notation: Notation) -> Any:
        value = self._WORDS.get(fold(cell_text(cell)))
        if value is None:
            raise ValueError(f"{quoted(cell)} is neither yes nor no.")
        return value

    def text(self, value: Any, notation: Notation) -> str:
        return "yes" if value else "no"


class DateWidget(Widget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        return read_date(cell, notation.day_first)

    def cell(self, value: Any, notation: Notation) -> str | date:
        # Spreadsheets disagree about the first two months of 1900.
        return value if value.year > 1900 else str(value)


class WhenWidget(Widget):
    """A date with or without a time, as the ISO text that a request takes."""

    def parse(self, cell: Cell, notation: Notation) -> Any:
        when: date | datetime = read_when(cell, notation.day_first)
        return when.isoformat()


class NumberWidget(Widget):
    numeric = True
    takes_percent = takes_currency = False

    def __init__(
        self, *, places: int = 4, minimum: int | None = 0, maximum: int = 10**9, zero: str | None = None
    ) -> None:
        """`zero` is the reason why zero is refused, if it is."""
        super().__init__()
        self.places = places
        self.minimum = minimum
        self.maximum = maximum
        self.zero = zero

    def decimals(self, notation: Notation) -> int:
        """How many decimals a value may have."""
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
            too_low = f"less than {self.minimum}" if self.minimum else "negative"
            raise ValueError(f"'{shown}' is {too_low}.")
        decimals = self.decimals(notation)
        exact = round(number, decimals)
        if exact != number and abs(exact - number) > max(_RESIDUE, abs(number) * _PRECISION):
            excess = f"has more than {decimals} decimals" if decimals else "is not a whole number"
            raise ValueError(f"'{shown}' {excess}.")
        if self.zero and not exact:
            raise ValueError(f"'{shown}' is zero. {self.zero}")
        whole = int(exact)
        return Decimal(whole) if whole == exact else exact.normalize()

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
        """Returns a warning if the numbers in the breaks' headers may not be the lowest weights of those breaks."""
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
        text = super().text(value, notation)
        looks_like_fraction = 0 < value <= self._fraction_up_to and not self.often_small
        return f"{text}%" if looks_like_fraction else text

    def cell(self, value: Any, notation: Notation) -> Decimal:
        return Percentage(value) if self.text(value, notation).endswith("%") else Decimal(value)

    def survey(self, cells: Collection[Cell], notation: Notation) -> Iterable[tuple[Cell, Finding]]:
        """Bare fractions may be percent cells that lost their format."""
        if self.often_small or not notation.from_file:
            return
        bare = {}
        for cell in cells:
            with suppress(ValueError):
                number = None if "%" in cell_text(cell) else self.parse(cell, notation)
                if number:
                    bare[cell] = number
        fractions = {cell: number for cell, number in bare.items() if number <= self._fraction_up_to}
        others = [number for cell, number in bare.items() if cell not in fractions]
        # A lone 1 is far more often 1% than 100%, except where 100% is the norm.
        is_one = self.maximum <= 100 and set(fractions.values()) == {1}
        if is_one or (others and min(others) < 10 * self._fraction_up_to):
            return
        for cell, number in fractions.items():
            large = f"{format_number(number * 100)}%"
            small = f"{format_number(number)}%"
            detail = f"'{cell_text(cell)}' can be read two ways, as it has no percent sign. Write {large} or {small}."
            # Beside larger numbers, or where a format could have shown the sign, it may be meant as it stands.
            is_plausible = others or notation.from_workbook
            yield cell, warning(f"{detail} It was read as {small}.") if is_plausible else fault(detail)


PERCENT = PercentWidget()
