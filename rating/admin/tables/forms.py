"""The form of one row, made from its table's columns."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django import forms
from django.http import QueryDict

from rating.admin.shell.cells import CellField, CellsForm
from rating.admin.shell.pages import whole_number
from rating.books.checks import row_faults
from rating.core.breaks import Breaks
from rating.core.codec import decode
from rating.core.findings import Finding
from rating.sheets.widgets import Notation
from rating.tables.table import Row, ShownColumn, Table


def posted_columns(table: Table, posted: QueryDict) -> list[ShownColumn]:
    return table.columns_with_breaks(map(whole_number, posted.getlist("weight")))


class RowForm(CellsForm):
    """Once it is valid, `row` is what it holds."""

    key = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)  # Of the row that is being edited.
    seen = forms.CharField(required=False, widget=forms.HiddenInput)  # Its texts when it was shown, as JSON.
    in_table = False

    def __init__(
        self,
        table: Table,
        columns: Sequence[ShownColumn],
        notation: Notation,
        data: QueryDict | None = None,
        *,
        row: Row | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        columns = [replace(shown, notation=notation) for shown in columns]
        self.table, self.columns, self.notation, self.row = table, columns, notation, row
        self.remarks: list[Finding] = []
        for shown in columns:
            required = shown.column.required and shown.weight is None
            self.fields[shown.input_name] = CellField(
                shown.column, notation, label=shown.label, in_table=self.in_table, required=required
            )
        if row:
            names = [shown.input_name for shown in columns]
            self.initial = dict(zip(names, table.texts(row, columns, notation), strict=True))
            self.initial |= {"key": row.key, "seen": json.dumps(table.texts_by_header(row, notation))}

    @property
    def row_key(self) -> str:
        return self["key"].value() or ""

    @property
    def seen_texts(self) -> dict[str, str]:
        """By header, without the blank ones."""
        return decode(self.text("seen") or "{}", dict[str, str])

    def edited_texts(self) -> dict[str, str]:
        seen, typed = self.seen_texts, {each.header: self.text(each.input_name) for each in self.columns}
        return {header: text for header, text in typed.items() if text != seen.get(header, "")}

    def has_changed(self) -> bool:
        return bool(self.edited_texts())

    def catch_up(self, row: Row | None, data: QueryDict) -> str:
        """Puts into `data` the row as it now is, under what was typed, and says what had changed."""
        if row is None:
            data[self.add_prefix("key")] = data[self.add_prefix("seen")] = ""
            return f"This {self.table.noun} was removed since you opened it. Save again to bring it back."
        current, seen, edited = self.table.texts_by_header(row, self.notation), self.seen_texts, self.edited_texts()
        weights = {each.weight for each in self.table.shown_columns([row]) if each.weight is not None}
        data.setlist("weight", sorted({*data.getlist("weight"), *map(str, weights)}))
        data[self.add_prefix("seen")] = json.dumps(current)
        theirs = []
        for shown in posted_columns(self.table, data):
            text = current.get(shown.header, "")
            data[self.add_prefix(shown.input_name)] = edited.get(shown.header, text)
            if text != seen.get(shown.header, ""):
                theirs.append(f"{shown.label} to {text or 'blank'}")
        advice = "The form has that too, but for the cells that you edited. Save again to keep it as it is shown."
        return f"This {self.table.noun} was changed since you opened it: {', '.join(theirs)}. {advice}"

    def break_rates(self) -> dict[int, Any]:
        return {each.weight: self.cleaned_data[each.input_name] for each in self.columns if each.weight is not None}

    def clean(self) -> None:
        values = {name: self.cleaned_data[name] for name in self.table.columns if name in self.cleaned_data}
        for shown in self.columns:
            if text := self.text(shown.input_name):
                self.remarks += [finding for _, finding in shown.column.widget.survey([text], self.notation)]
                if detail := shown.column.misplaced_sign(text, values):
                    self.add_error(shown.input_name, detail)
        if self.errors:
            return
        if column := self.table.breaks:
            values[column.attribute] = Breaks.of(self.break_rates())
            if column.required and not values[column.attribute]:
                raise forms.ValidationError(f"Give at least one of the {column.column_name}.")
        self.row = self.table.row(**values)
        for finding in row_faults(self.table, [self.row], self.notation):
            self.add_error(None, finding.detail)


class GridRowForm(RowForm):
    """One that was not touched is not checked."""

    in_table = True

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, empty_permitted=True, **options)
        self.fit_to_texts()
        for cell in self.cells():
            cell.field.widget.attrs["aria-label"] = f"{cell.label} of {self.row_key}"


class WholeRowForm(RowForm):
    """On a page of its own, where a row can also gain a break."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if column := self.table.breaks:
            self.fields["new_weight"] = forms.CharField(
                label="Another break, from", required=False, widget=forms.TextInput({"class": "num"})
            )
            self.fields["new_rate"] = CellField(column, self.notation, label="Its rate", required=False)

    def break_rates(self) -> dict[int, Any]:
        rates, header, rate = super().break_rates(), self.cleaned_data["new_weight"], self.cleaned_data["new_rate"]
        if not header and rate is None:
            return rates
        try:
            weight = self.table.weight_of(header, self.notation)
        except ValueError as error:
            raise forms.ValidationError({"new_weight": str(error)}) from None
        if weight is None or rates.get(weight) is not None:
            raise forms.ValidationError({"new_weight": "Give a lowest weight that the row does not have yet."})
        if rate is None:
            raise forms.ValidationError({"new_rate": "Give the new break's rate."})
        return rates | {weight: rate}
