"""Strict django-import-export widgets: each reads one cell, from a file or a form, and writes it back.

A value is a str, int, Decimal, bool or date, in one canonical spelling, so that rows compare and hash as they are.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from import_export import widgets

from rating.findings import Finding, fault
from rating.money import MAX_AMOUNT, currency_digits, format_number, to_major
from rating.names import fold, split_list, tidy
from rating.problems import suggest
from rating.sheets.cells import Cell, cell_text
from rating.sheets.dates import read_date, read_when
from rating.sheets.numbers import TYPED, Marks, marks_shown, read_number

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_INVISIBLE = re.compile(r"[\u200b\ufeff\u2060]")
_RESIDUE, _PRECISION = Decimal("1e-9"), Decimal("3e-16")  # What a formula's floats leave behind.
# The currencies that each sign can stand for. A plain $ is any that has none of these.
_SIGNS = {"€": "EUR", "£": "GBP EGP FKP GIP SHP", "¥": "JPY CNY", "₹": "INR", "₩": "KRW"}
_DOLLARS = {"C$": "CAD", "A$": "AUD", "R$": "BRL", "S$": "SGD", "NT$": "TWD"}


@dataclass(frozen=True, slots=True)
class Context:
    """What a cell cannot say for itself. The defaults suit text typed into a form."""

    currency: str = "USD"
    marks: Marks = TYPED
    day_first: bool | None = None
    from_text_file: bool = False

    @property
    def digits(self) -> int:
        return currency_digits(self.currency)


class Widget(widgets.Widget):
    numeric = False  # Its cells show the file's decimal mark, and the admin aligns it right.
    choices: Mapping[str, str] = {}  # Text and label of each value, where the admin should offer a choice.
    multiple = False  # Several of the choices at once, as checkboxes.

    def __init__(self) -> None:
        super().__init__(coerce_to_string=True)  # type: ignore[no-untyped-call]

    def parse(self, cell: Cell, context: Context) -> Any:
        """The value of a cell that is not blank. Raises ValueError with a sentence that quotes the cell."""
        raise NotImplementedError

    def text(self, value: Any, context: Context) -> str:
        """What `parse` reads back as this value."""
        return str(value)

    def cell(self, value: Any, context: Context) -> str | int | Decimal | date:
        """What a workbook should hold."""
        return self.text(value, context)

    def key(self, value: Any) -> str:
        """The value's part in its row's key: equal for spellings that mean the same."""
        return fold(str(value))

    def chosen(self, value: Any) -> list[str]:
        """Which of the `choices` the value is made of."""
        return split_list(self.text(value, Context()), spaces=self.multiple)

    def survey(self, cells: Collection[Cell], context: Context) -> Iterable[tuple[Cell, Finding]]:
        """What only the column's distinct cells together can show, each with a cell that it is about."""
        return ()

    def marks(self, cells: Collection[Cell]) -> set[str]:
        return marks_shown(cells) if self.numeric else set()

    def clean(self, value: Any, row: Any = None, **kwargs: Any) -> Any:
        return self.parse(value, kwargs.get("context", Context()))

    def render(self, value: Any, obj: Any = None, **kwargs: Any) -> str:
        return "" if value in (None, "") else self.text(value, kwargs.get("context", Context()))


class TextWidget(Widget):
    def __init__(self, max_length: int = 100) -> None:
        super().__init__()
        self.max_length = max_length

    def parse(self, cell: Cell, context: Context) -> Any:
        text = tidy(_INVISIBLE.sub("", cell_text(cell)))
        if len(text) > self.max_length:
            raise ValueError(f"'{text[:30]}…' is longer than {self.max_length:,} characters.")
        if not text or _CONTROL.search(text):
            raise ValueError(f"{cell_text(cell)!r} holds a control character.")
        return text


class CodeWidget(TextWidget):
    """A name that is kept in capitals."""

    def parse(self, cell: Cell, context: Context) -> Any:
        return super().parse(cell, context).upper()

    def key(self, value: Any) -> str:
        return str(value)


class ListWidget(Widget):
    """Several values in one cell, kept as text joined by ', '. `names.split_list` takes it apart."""

    def __init__(self, item: Widget | None = None, *, spaces: bool = False) -> None:
        super().__init__()
        self.item, self.spaces = item or TextWidget(), spaces
        self.choices, self.multiple = self.item.choices, bool(self.item.choices)

    def parse(self, cell: Cell, context: Context) -> Any:
        values = [self.item.parse(part, context) for part in split_list(cell_text(cell), spaces=self.spaces)]
        if not values:
            raise ValueError(f"'{cell_text(cell)}' lists nothing.")
        distinct = {self.item.key(value): self.item.text(value, context) for value in values}
        return ", ".join([text for text in self.choices if text in distinct.values()] or distinct.values())

    def key(self, value: Any) -> str:
        return ",".join(sorted(map(self.item.key, split_list(value))))

    def survey(self, cells: Collection[Cell], context: Context) -> Iterable[tuple[Cell, Finding]]:
        holders: dict[Cell, Cell] = {
            part: cell for cell in cells for part in split_list(cell_text(cell), spaces=self.spaces)
        }
        return ((holders[part], finding) for part, finding in self.item.survey(holders, context))


class ChoiceWidget(Widget):
    def __init__(self, *values: str, aliases: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.choices = {value: value for value in values}
        self._spellings = {self._bare(name): value for name, value in {**self.choices, **(aliases or {})}.items()}

    @staticmethod
    def _bare(text: str) -> str:
        return re.sub(r"[-_ ]", "", fold(text))

    def parse(self, cell: Cell, context: Context) -> Any:
        text = cell_text(cell).strip()
        if (value := self._spellings.get(self._bare(text))) is None:
            raise ValueError(f"'{text[:60]}' is not one of {', '.join(self.choices)}.{suggest(text, self.choices)}")
        return value


class BooleanWidget(Widget):
    choices = {"yes": "yes", "no": "no"}
    _WORDS = dict.fromkeys(("yes", "y", "true", "t", "1", "x", "✓"), True) | dict.fromkeys(
        ("no", "n", "false", "f", "0", "-"), False
    )

    def parse(self, cell: Cell, context: Context) -> Any:
        if (value := self._WORDS.get(fold(cell_text(cell)))) is None:
            raise ValueError(f"'{cell_text(cell)[:60]}' is neither yes nor no.")
        return value

    def text(self, value: Any, context: Context) -> str:
        return "yes" if value else "no"


class DateWidget(Widget):
    def parse(self, cell: Cell, context: Context) -> Any:
        return read_date(cell, context.day_first)

    def cell(self, value: Any, context: Context) -> str | date:
        # Spreadsheets disagree about the first two months of 1900.
        return value if value.year > 1900 else str(value)


class WhenWidget(Widget):
    """A date with or without a time, as the ISO text that a request takes."""

    def parse(self, cell: Cell, context: Context) -> Any:
        when: date | datetime = read_when(cell, context.day_first)
        return when.isoformat()


class NumberWidget(Widget):
    numeric = True
    takes_percent = takes_currency = False

    def __init__(
        self, *, places: int = 4, minimum: int | None = 0, maximum: int = 10**9, zero: str | None = None
    ) -> None:
        """`zero` is the reason why zero is refused, if it is."""
        super().__init__()
        self.places, self.minimum, self.maximum, self.zero = places, minimum, maximum, zero

    def decimals(self, context: Context) -> int:
        """How many it may have."""
        return self.places

    def shown_decimals(self, context: Context) -> int:
        return 0

    def parse(self, cell: Cell, context: Context) -> Any:
        written = read_number(cell, context.marks, below_1000=self.maximum < 1000)
        shown = cell_text(cell).strip()
        if written.symbol:
            self.check_symbol(written.symbol, shown, context)
        return self.fit(written.number, shown, context)

    def fit(self, number: Decimal, shown: str, context: Context) -> Any:
        """The number as this column holds it, or ValueError."""
        limit = self.limit(context)
        if not number.is_finite() or abs(number) > limit:
            raise ValueError(f"'{shown}' is above the limit of {limit:,}.")
        if self.minimum is not None and number < self.minimum:
            raise ValueError(f"'{shown}' is {f'less than {self.minimum}' if self.minimum else 'negative'}.")
        decimals = self.decimals(context)
        exact = round(number, decimals)
        if abs(exact - number) > max(_RESIDUE, abs(number) * _PRECISION):
            excess = f"has more than {decimals} decimals" if decimals else "is not a whole number"
            raise ValueError(f"'{shown}' {excess}.")
        if self.zero and not exact:
            raise ValueError(f"'{shown}' is zero. {self.zero}")
        return Decimal(format_number(exact + 0))

    def limit(self, context: Context) -> Decimal | int:
        return self.maximum

    def check_symbol(self, symbol: str, shown: str, context: Context) -> None:
        if not (self.takes_percent if symbol == "%" else self.takes_currency):
            raise ValueError(f"'{shown}' is {'a percentage' if symbol == '%' else 'money'}, but this column is not.")
        if symbol == "$":
            foreign = context.currency in " ".join(_SIGNS.values())
        elif symbol.endswith("$"):
            foreign = not context.currency.startswith(_DOLLARS.get(symbol, symbol[:-1]))
        else:
            foreign = symbol != "%" and context.currency not in _SIGNS.get(symbol, symbol)
        if foreign:
            raise ValueError(f"'{shown}' is not in {context.currency}, the currency in the book's settings.")

    def text(self, value: Any, context: Context) -> str:
        return format_number(Decimal(value), self.shown_decimals(context))

    def cell(self, value: Any, context: Context) -> str | Decimal:
        # A workbook's numbers keep 15 digits.
        text = self.text(value, context)
        return Decimal(text) if len(format_number(Decimal(value)).replace(".", "")) <= 15 else text

    def key(self, value: Any) -> str:
        return format_number(Decimal(value))


class IntegerWidget(NumberWidget):
    def __init__(self, *, minimum: int | None = 0, maximum: int = 10**9, zero: str | None = None) -> None:
        super().__init__(places=0, minimum=minimum, maximum=maximum, zero=zero)

    def fit(self, number: Decimal, shown: str, context: Context) -> Any:
        return int(super().fit(number, shown, context))


class MoneyWidget(NumberWidget):
    """Major units, with the currency's decimals unless `places` allows more."""

    takes_currency = True

    def __init__(
        self, *, places: int = 0, minimum: int | None = 0, maximum: int = MAX_AMOUNT, zero: str | None = None
    ) -> None:
        super().__init__(places=places, minimum=minimum, maximum=maximum, zero=zero)

    def decimals(self, context: Context) -> int:
        return self.places or context.digits

    def shown_decimals(self, context: Context) -> int:
        return context.digits

    def limit(self, context: Context) -> Decimal | int:
        return min(self.maximum, int(to_major(MAX_AMOUNT, context.digits)))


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

    def text(self, value: Any, context: Context) -> str:
        return super().text(value, context) + (
            "%" if 0 < value <= self._fraction_up_to and not self.often_small else ""
        )

    def cell(self, value: Any, context: Context) -> Decimal:
        return Decimal(value)

    def survey(self, cells: Collection[Cell], context: Context) -> Iterable[tuple[Cell, Finding]]:
        """A text file has lost its formats, so a column of fractions may have been percent cells."""
        if self.often_small or not context.from_text_file:
            return
        bare = {}
        for cell in cells:
            with suppress(ValueError):
                if "%" not in cell_text(cell) and (number := self.parse(cell, context)):
                    bare[cell] = number
        # A lone 1 is far more often 1% than 100%, except where 100% is the norm.
        if bare and max(bare.values()) <= self._fraction_up_to and (self.maximum > 100 or set(bare.values()) != {1}):
            for cell, number in bare.items():
                readings = f"{format_number(number * 100)}% or {format_number(number)}%"
                yield cell, fault(f"'{cell}' can be read two ways, as this file has no cell formats. Write {readings}.")


PERCENT = PercentWidget()
