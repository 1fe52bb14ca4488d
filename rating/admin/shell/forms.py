"""Form fields: a Column as a field, which reads what is typed as it reads a cell, and days and times."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict

from rating.core.names import fold, split_list
from rating.core.problems import InvalidRequest
from rating.core.times import FIRST_YEAR, LAST_YEAR, parse_when, start_of
from rating.sheets.columns import Column
from rating.sheets.widgets import DateWidget, ListWidget, Notation


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and not FIRST_YEAR <= value.year <= LAST_YEAR:
            raise forms.ValidationError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")


def typed_time(posted: QueryDict, name: str, zone: ZoneInfo, label: str) -> datetime | None:
    """Reads the inputs of rating/parts/when.html in a book's time zone. A day without a time means its start."""
    day, clock = (posted.get(part, "").strip() for part in (name, f"{name}_time"))
    if clock and not day:
        raise InvalidRequest.of(label, "Give a day with the time, or leave both blank.")
    if not day:
        return None
    return start_of(parse_when(f"{day}T{clock}" if clock else day, label), zone)


def time_inputs(at: datetime | None, zone: ZoneInfo) -> tuple[str, str]:
    """Returns the day and the time as the inputs of rating/parts/when.html show them."""
    if at is None:
        return "", ""
    local = at.astimezone(zone)
    clock = local.time().isoformat("seconds" if local.second else "minutes")
    return local.date().isoformat(), "" if clock == "00:00" else clock


class CellField(forms.Field):
    """A field for one cell. Its initial value is text, and it is cleaned just as a sheet's cell would be."""

    def __init__(
        self, column: Column, notation: Notation, *, label: str = "", in_table: bool = False, **options: Any
    ) -> None:
        self.column = column
        self.notation = notation
        self.in_table = in_table
        label = label or column.label
        options = {"required": column.required, "help_text": column.help_text, **options}
        super().__init__(label=label, widget=_input_for(column, label, in_table), **options)

    def offer_as_ticks(self, names: Sequence[str], chosen: Sequence[str]) -> None:
        """Shows the names as tick boxes. A name that is already chosen keeps its box, even if the book lacks it."""
        choices = {fold(name): (name, name) for name in (*names, *chosen)}
        self.widget = forms.CheckboxSelectMultiple({"class": "rb-checks"}, list(choices.values()))

    def to_python(self, value: Any) -> Any:
        text = typed_text(value)
        if not text:
            return None if self.column.required else self.column.default
        try:
            return self.column.read(text, self.notation)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def validate(self, value: Any) -> None:
        if value is None and self.required:
            raise forms.ValidationError("A value is required.")

    def prepare_value(self, value: Any) -> Any:
        """Matches the value with one of the choices, even if it was spelt differently."""
        if isinstance(self.widget, forms.widgets.ChoiceWidget) and typed_text(value):
            with suppress(ValueError):
                cell = self.column.widget
                read = self.column.read(typed_text(value), self.notation)
                return cell.chosen(read) if cell.choices else split_list(typed_text(value))
        return value


def typed_text(value: str | list[str] | None) -> str:
    return (", ".join(value) if isinstance(value, list) else value or "").strip()


class _ListInput(forms.TextInput):
    """Also reads what was sent from tick boxes, which a page may have offered in its place."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return typed_text(forms.CheckboxSelectMultiple().value_from_datadict(data, files, name))


def _input_for(column: Column, label: str, in_table: bool) -> forms.Widget:
    cell, attributes = column.widget, {"aria-label": label}
    if cell.multiple and not in_table:
        return forms.CheckboxSelectMultiple({"class": "rb-checks"}, list(cell.choices.items()))
    if cell.choices and not cell.multiple:
        return forms.Select(attributes, [("", ""), *cell.choices.items()])
    if cell.numeric:
        attributes |= {"class": "num", "inputmode": "decimal"}
    if isinstance(cell, DateWidget) and not in_table:
        attributes["type"] = "date"
    return (_ListInput if isinstance(cell, ListWidget) else forms.TextInput)({**attributes, "autocomplete": "off"})


class CellsForm(forms.Form):
    """A form whose fields are added when it is made, since they depend on a table or a file layout."""

    # The server says what is missing, in the same words as for a file.
    use_required_attribute = False

    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(data, auto_id="%s", **options)

    def cells(self) -> list[forms.BoundField]:
        return [self[name] for name, field in self.fields.items() if isinstance(field, CellField)]

    def text(self, name: str) -> str:
        """Returns a field's text as it was typed or, before the form is sent, as it is first shown."""
        return typed_text(self[name].data if self.is_bound else self.initial.get(name))

    def fit_to_texts(self) -> None:
        """Makes each input as wide as its text, for a form that is shown as a row of a table."""
        for cell in self.cells():
            if isinstance(cell.field.widget, forms.TextInput):
                cell.field.widget.attrs["size"] = min(max(len(self.text(cell.name)), 4), 60)
