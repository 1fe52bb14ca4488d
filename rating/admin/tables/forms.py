"""The form of one row, made from its table's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, QueryDict

from rating.admin.shell.forms import CellField
from rating.admin.shell.navigation import draft_to_edit
from rating.admin.shell.pages import whole_number
from rating.admin.tables.editing import EditForm, save_changes
from rating.books.checks import row_faults
from rating.books.content import Content
from rating.books.models import Version
from rating.core.breaks import Breaks
from rating.core.findings import Finding
from rating.sheets.widgets import Notation
from rating.tables.table import Row, RowChange, ShownColumn, Table


def posted_columns(table: Table, posted: QueryDict) -> list[ShownColumn]:
    return table.columns_with_breaks(map(whole_number, posted.getlist("weight")))


class RowForm(EditForm):
    """Edits one row of a table. Once it is valid, `row` is the edited row."""

    key = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)  # Of the row that is being edited.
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
        self.table = table
        self.columns = columns
        self.notation = notation
        self.row = row
        self.remarks: list[Finding] = []
        for shown in columns:
            required = shown.column.required and shown.weight is None
            self.fields[shown.input_name] = CellField(
                shown.column, notation, label=shown.label, in_table=self.in_table, required=required
            )
        if row:
            self.initial["key"] = row.key
            self.show(self.texts_of(row))

    def texts_of(self, row: Row) -> dict[str, str]:
        columns = self.table.shown_columns([row])
        names = [shown.input_name for shown in columns]
        return dict(zip(names, self.table.texts(row, columns, self.notation), strict=True))

    def is_as_seen(self, row: Row | None) -> bool:
        return row is not None and not self.changed_by_others(self.texts_of(row))

    @property
    def row_key(self) -> str:
        return self["key"].value() or ""

    def has_changed(self) -> bool:
        return bool(self.edited())

    def catch_up_with(self, row: Row | None) -> str:
        """Takes in the row as it now is, and says what had changed. It may have new breaks, so make the form anew."""
        data: Any = self.data
        if row is None:
            data[self.add_prefix("key")] = data[self.add_prefix("seen")] = ""
            return f"This {self.table.noun} was removed since you opened it. Save again to bring it back."
        weights = [str(shown.weight) for shown in self.table.shown_columns([row]) if shown.weight is not None]
        data.setlist("weight", sorted({*data.getlist("weight"), *weights}))
        labels = {shown.input_name: shown.label for shown in posted_columns(self.table, data)}
        current = self.texts_of(row)
        theirs = [
            f"{labels.get(name, name)} to {current.get(name) or 'blank'}" for name in self.changed_by_others(current)
        ]
        self.catch_up(current)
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
    """Edits one row in the grid. A row that was not touched is not validated."""

    in_table = True

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, empty_permitted=True, **options)
        self.fit_to_texts()
        for cell in self.cells():
            cell.field.widget.attrs["aria-label"] = f"{cell.label} of {self.row_key}"


class WholeRowForm(RowForm):
    """Edits one row on a page of its own, where it can also gain a weight break."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if column := self.table.breaks:
            self.fields["new_weight"] = forms.CharField(
                label="Another break, from", required=False, widget=forms.TextInput({"class": "num"})
            )
            self.fields["new_rate"] = CellField(column, self.notation, label="Its rate", required=False)

    def break_rates(self) -> dict[int, Any]:
        rates = super().break_rates()
        header = self.cleaned_data["new_weight"]
        rate = self.cleaned_data["new_rate"]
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


def save_rows(
    request: HttpRequest, version: Version, table: Table, form_type: type[RowForm], prefixes: Sequence[str | None]
) -> tuple[Version | None, list[RowForm]]:
    """Saves the rows. Returns the version that got them, or None if refused, and the forms with any errors."""
    draft = draft_to_edit(request, version)
    data = request.POST.copy()
    content = Content.of(draft)

    def bound_forms() -> list[RowForm]:
        return [form_type(table, posted_columns(table, data), content.notation, data, prefix=each) for each in prefixes]

    row_forms = bound_forms()
    edited = [form for form in row_forms if not form.empty_permitted or form.has_changed()]
    current = content.fetch(table.slug, [form.row_key for form in edited])
    overtaken = [form for form in edited if form.row_key and not form.is_as_seen(current.get(form.row_key))]
    if overtaken:
        reasons = {form.prefix: form.catch_up_with(current.get(form.row_key)) for form in overtaken}
        row_forms = bound_forms()
        edited = [form for form in row_forms if form.prefix in reasons]
        for form in edited:
            form.add_error(None, reasons[form.prefix])

    def changes() -> list[RowChange]:
        pairs = [(current.get(form.row_key), form.row) for form in edited]
        return [RowChange(after.key, before, after) for before, after in pairs if after and before != after]

    saved_in = save_changes(request, draft, table, edited, changes)
    if saved_in:
        for form in edited:
            for remark in form.remarks:
                messages.warning(request, remark.detail)
    return saved_in, row_forms
