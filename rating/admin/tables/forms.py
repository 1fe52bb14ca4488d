"""The form of one row, made from its table's columns."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

from django import forms
from django.http import QueryDict

from rating.admin.shell.cells import CellField, CellsForm
from rating.admin.shell.pages import whole_number
from rating.books.checks import row_faults
from rating.core.breaks import Breaks
from rating.core.findings import Finding
from rating.sheets.widgets import Notation
from rating.tables.table import Row, ShownColumn, Table


def _fingerprint(texts: Iterable[tuple[str, str]]) -> str:
    """Of a row as it was shown, from its headers and texts."""
    return sha256(repr(sorted(pair for pair in texts if pair[1])).encode()).hexdigest()[:16]


def row_fingerprint(table: Table, row: Row, notation: Notation) -> str:
    return _fingerprint(table.texts_by_header(row, notation).items())


def posted_columns(table: Table, posted: QueryDict) -> list[ShownColumn]:
    return table.columns_with_breaks(map(whole_number, posted.getlist("weight")))


class RowForm(CellsForm):
    """Once it is valid, `row` is what it holds."""

    key = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)  # Of the row that is being edited.
    seen = forms.CharField(required=False, widget=forms.HiddenInput)  # Its fingerprint when it was shown.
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
            self.initial |= {"key": row.key, "seen": row_fingerprint(table, row, notation)}

    @property
    def row_key(self) -> str:
        return self["key"].value() or ""

    def has_changed(self) -> bool:
        return self.text("seen") != _fingerprint((each.header, self.text(each.input_name)) for each in self.columns)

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
        weight = self.table.weight_of(header)
        if weight is None or rate is None or rates.get(weight) is not None:
            raise forms.ValidationError(
                "For another break, give a lowest weight that the row does not have yet, and its rate."
            )
        return rates | {weight: rate}
