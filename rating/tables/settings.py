"""A book's settings: declared like columns, and kept as the rows of a table of their own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache, cached_property
from typing import Any
from zoneinfo import available_timezones

from rating.core.findings import Findings, fault
from rating.core.money import format_number, is_currency
from rating.core.names import fold
from rating.core.problems import suggest
from rating.sheets.cells import Cell, cell_text
from rating.sheets.columns import Column
from rating.sheets.reader import ReadSheet
from rating.sheets.widgets import ChoiceWidget, Notation, Widget
from rating.sheets.writer import Value
from rating.tables.bases import BaseWidget
from rating.tables.models import SettingRow
from rating.tables.table import Row, ShownColumn, Table

OFF = "none"
FIXED = ("currency", "time_zone")


class Setting(Column):
    def __init__(
        self,
        widget: Widget,
        help_text: str,
        *,
        default: str | Callable[[Notation], str],
        optional: bool = False,
        fixed: bool = False,
    ) -> None:
        """`default` is text, as a user would write it. An optional setting can be 'none', which reads as None.

        With a blank default it stays unset until the user or `Loader.settled_settings` gives it a value.
        A fixed one keeps the value that it has in the book's first version.
        """
        super().__init__(widget, help_text)
        self._default = default
        self.optional = optional or default == OFF
        self.fixed = fixed

    def default_text(self, notation: Notation) -> str:
        text = self._default if isinstance(self._default, str) else self._default(notation)
        return text and self.stored(text, notation)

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
        # A published book keeps its currency, even after ISO 4217 has withdrawn it.
        if not is_currency(code) and (code != notation.currency or notation.decimals is None):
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


class _UnreadWidget(Widget):
    """Leaves the cell for the widget of its row's setting."""

    numeric = True

    def parse(self, cell: Cell, notation: Notation) -> Any:
        return cell


class SettingsTable(Table):
    """Each kind adds its own Settings in a subclass."""

    slug, noun, about = "settings", "setting", "What holds for the whole book."
    other_headers = {"setting": ["name", "key"]}

    currency = Setting(CurrencyWidget(), "ISO 4217 code. Fixed by the first published version.", default="USD")
    time_zone = Setting(ZoneWidget(), "IANA name. Fixed by the first published version.", default="UTC")

    class Meta(Table.Meta):
        model = SettingRow

    def __init__(self) -> None:
        super().__init__()
        # A resource gathers the Settings among its fields, but they are this table's rows and not its columns.
        self.declared = {name: field for name, field in self.fields.items() if isinstance(field, Setting)}
        for name, setting in self.declared.items():
            setting.attribute = name
            del self.fields[name]
        self.columns["setting"].widget = ChoiceWidget(*self.declared)
        self.columns["value"].widget = _UnreadWidget()

    def notation_of(self, rows: Mapping[str, Row], notation: Notation) -> Notation:
        """How the sheets and forms of a book with these settings are read."""
        return notation.in_currency(rows["currency"].value) if "currency" in rows else notation

    @cached_property
    def base_columns(self) -> list[str]:
        return ["value"] if any(isinstance(each.widget, BaseWidget) for each in self.declared.values()) else []

    def base_of(self, row: Row) -> str | None:
        return row.value if isinstance(self.declared[row.setting].widget, BaseWidget) and row.value != OFF else None

    def with_defaults(self, rows: Mapping[str, Row], fixed: Mapping[str, str], notation: Notation) -> dict[str, Row]:
        """Fills in missing settings: from `fixed`, which the first version settled, or else with their defaults."""
        texts = {name: setting.default_text(notation) for name, setting in self.declared.items()}
        texts |= {**fixed, **{name: row.value for name, row in rows.items()}}
        return {name: self.row(setting=name, value=text) for name, text in texts.items() if text}

    def read_values(self, sheet: ReadSheet, findings: Findings) -> ReadSheet:
        """Reads each value with its own setting's widget, in the currency that the sheet names."""
        rows = zip(sheet.numbers, sheet.values["setting"], sheet.values["value"], strict=True)
        notation, good = sheet.notation, []
        for number, name, cell in sorted(rows, key=lambda row: row[1] != "currency"):
            try:
                text = self.declared[name].stored(cell, notation)
            except ValueError as error:
                findings.add(fault(f"{name}: {error}", table=self.slug, row=number, column="value"))
                continue
            good.append((number, name, text))
            if name == "currency":
                notation = notation.in_currency(text)
        numbers, names, texts = zip(*good, strict=True) if good else ((), (), ())
        return replace(sheet, numbers=numbers, values={"setting": names, "value": texts})

    def cells(self, row: Row, notation: Notation) -> list[Value]:
        setting = self.declared[row.setting]
        is_number = setting.widget.numeric and row.value != OFF
        return [row.setting, setting.widget.cell(Decimal(row.value), notation) if is_number else row.value]

    def texts(self, row: Row, columns: Sequence[ShownColumn], notation: Notation) -> list[str]:
        cells: Iterable[Value] = self.cells(row, notation)
        return [f"{cell:f}" if isinstance(cell, Decimal) else str(cell) for cell in cells]
