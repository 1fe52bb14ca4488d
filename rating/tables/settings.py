"""A book's settings: declared as columns, and kept as the rows of a table of its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from rating.core.findings import Findings, fault
from rating.core.money import format_number, is_currency
from rating.core.names import fold
from rating.core.problems import suggest
from rating.sheets.cells import Cell, cell_text
from rating.sheets.columns import Column, Columns
from rating.sheets.reader import ReadSheet
from rating.sheets.widgets import ChoiceWidget, Notation, Widget
from rating.sheets.writer import Value
from rating.tables.models import SettingRow
from rating.tables.table import Row, ShownColumn, Table

OFF = "none"
FIXED = ("currency", "time_zone")


class Setting(Column):
    def __init__(
        self, widget: Widget, note: str, *, default: str | Callable[[Notation], str], optional: bool = False
    ) -> None:
        """`default` is text, as a user would write it. An optional setting can be 'none', which reads as None."""
        super().__init__(widget, note)
        self._default, self.optional = default, optional or default == OFF

    def default_text(self, notation: Notation) -> str:
        return self.stored(self._default if isinstance(self._default, str) else self._default(notation), notation)

    def read(self, cell: Cell, notation: Notation) -> Any:
        if fold(cell_text(cell)) != OFF:
            return super().read(cell, notation)
        if not self.optional:
            raise ValueError(f"{self.column_name} cannot be switched off.")
        return None

    def stored(self, cell: Cell, notation: Notation) -> str:
        value = self.read(cell, notation)
        if value is None:
            return OFF
        return format_number(value) if isinstance(value, Decimal) else self.widget.text(value, notation)


class CurrencyWidget(Widget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        code = cell_text(cell).strip().upper()
        if not is_currency(code):
            raise ValueError(f"'{code[:60]}' is not an ISO 4217 currency code, such as USD or EUR.")
        return code


@cache
def zone_names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


class ZoneWidget(Widget):
    def parse(self, cell: Cell, notation: Notation) -> Any:
        text = cell_text(cell).strip()
        if name := zone_names().get(text.lower().replace(" ", "_")):
            return name
        advice = suggest(text, zone_names().values())
        raise ValueError(f"'{text[:60]}' is not an IANA time zone, such as America/Chicago.{advice}")


class BookSettings(Columns):
    """Each kind adds its own Settings in a subclass."""

    columns: dict[str, Setting]  # type: ignore[assignment]
    slug = "settings"
    currency = Setting(CurrencyWidget(), "ISO 4217 code. Fixed by the first published version.", default="USD")
    time_zone = Setting(ZoneWidget(), "IANA name. Fixed by the first published version.", default="UTC")

    def as_table(self) -> "SettingsTable":
        return SettingsTable(self)


class _UnreadWidget(Widget):
    """Leaves the cell for the widget of its row's setting."""

    numeric = True

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return cell


class SettingsTable(Table):
    slug, noun, about = "settings", "setting", "What holds for the whole book."
    setting = Column(Widget(), "The setting's name.", key=True, aliases=["name", "key"])
    value = Column(_UnreadWidget(), f"Its value. '{OFF}' switches an optional setting off.")

    class Meta:
        model = SettingRow

    def __init__(self, settings: BookSettings) -> None:
        super().__init__()
        self.declared = settings.columns
        self.columns["setting"].widget = ChoiceWidget(*self.declared)

    def with_defaults(self, rows: Mapping[str, Row], fixed: Mapping[str, str]) -> dict[str, Row]:
        """`fixed` is what the book's first version settled, if it has one."""
        texts = {**fixed, **{name: row.value for name, row in rows.items()}}
        notation = Notation(texts.get("currency", "USD"))
        defaults = {name: setting.default_text(notation) for name, setting in self.declared.items()}
        return {name: self.row(setting=name, value=text) for name, text in (defaults | texts).items()}

    def read_values(self, sheet: ReadSheet, findings: Findings) -> ReadSheet:
        """Each value, read by its own setting's widget and in the currency that the sheet names."""
        rows = zip(sheet.numbers, sheet.values["setting"], sheet.values["value"], strict=True)
        notation, good = sheet.notation, []
        for number, name, cell in sorted(rows, key=lambda row: row[1] != "currency"):
            try:
                good.append((number, name, self.declared[name].stored(cell, notation)))
            except ValueError as error:
                findings.add(fault(f"{name}: {error}", table=self.slug, row=number, column="value"))
            else:
                notation = replace(notation, currency=good[-1][2]) if name == "currency" else notation
        numbers, names, texts = zip(*good, strict=True) if good else ((), (), ())
        return replace(sheet, numbers=numbers, values={"setting": names, "value": texts})

    def cells(self, row: Row, notation: Notation) -> list[Value]:
        setting = self.declared[row.setting]
        is_number = setting.widget.numeric and row.value != OFF
        return [row.setting, setting.widget.cell(Decimal(row.value), notation) if is_number else row.value]

    def texts(self, row: Row, columns: Sequence[ShownColumn], notation: Notation) -> list[str]:
        cells: Iterable[Value] = self.cells(row, notation)
        return [f"{cell:f}" if isinstance(cell, Decimal) else str(cell) for cell in cells]
