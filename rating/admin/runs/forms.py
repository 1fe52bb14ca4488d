"""The forms of an upload: the file, and then how it is read."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict
from msgspec.structs import replace

from rating.access.grants import books_allowed
from rating.access.roles import EDIT
from rating.core.problems import InvalidRequest
from rating.imports.options import saved_choices, saved_names
from rating.sheets.choices import PASS_OVER, Choices, row_numbers
from rating.sheets.readings import ReadColumn, Reading

_AS_SHOWN = "", "As the sheet shows"


class FileForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV, XLSX or XLS, up to 200 MB.")
    choices = forms.ChoiceField(label="Read it with", required=False, help_text="Choices saved from an earlier file.")

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(*(request.POST, request.FILES) if request.method == "POST" else (), **options)
        self.allowed = books_allowed(request.user, EDIT)
        names = saved_names(self.allowed)
        self.fields["choices"].choices = [("", "No saved choices"), *zip(names, names, strict=True)]  # type: ignore[attr-defined]
        if not names:
            self.fields["choices"].widget = forms.HiddenInput()

    def clean_choices(self) -> Choices:
        name = self.cleaned_data["choices"]
        return saved_choices(name, self.allowed) if name else Choices()


@dataclass
class ColumnRow:
    column: ReadColumn
    meaning: forms.BoundField
    weight: forms.BoundField | None
    samples: list[tuple[str, str | None]]  # As it stands, and as read.


class ReadingForm(forms.Form):
    """Asks how one sheet should be read. Blanking a field undoes its choice."""

    skip_rows = forms.CharField(label="Skip rows", required=False, help_text="By number, as in 7, 12-14.")
    dates = forms.ChoiceField(
        label="03/04/2027 is", required=False, choices=[_AS_SHOWN, ("day-first", "3 April"), ("month-first", "March 4")]
    )
    decimals = forms.ChoiceField(
        label="The decimal mark is", required=False, choices=[_AS_SHOWN, ("point", "A point"), ("comma", "A comma")]
    )
    hidden = forms.ChoiceField(
        label="Hidden rows and columns", required=False, choices=[("", "Ask"), ("read", "Read"), ("skip", "Skip")]
    )

    def __init__(self, reading: Reading, choices: Choices, data: QueryDict | None = None) -> None:
        self.reading = reading
        own = choices.of(reading.table)
        initial = {"dates": own.dates, "decimals": own.decimals, "hidden": own.hidden}
        super().__init__(
            data, prefix=reading.table, initial=initial | {"skip_rows": ", ".join(map(str, own.skip_rows))}
        )
        if not reading.has_hidden:
            self.fields["hidden"].widget = forms.HiddenInput()
        self.options = [self[name] for name in self.fields]
        self.columns = [self._column_row(place, column) for place, column in enumerate(reading.columns)]
        for name, about in reading.absent.items():
            self.fields[f"value-{name}"] = forms.CharField(
                label=name, required=False, initial=reading.constants.get(name), help_text=about
            )
        self.constants = [self[f"value-{name}"] for name in reading.absent]

    def _column_row(self, place: int, column: ReadColumn) -> ColumnRow:
        is_break = column.chosen.isdecimal()
        name = f"break {column.meaning}" if column.meaning.isdecimal() else column.meaning
        found = "As found" if column.chosen else f"As found: {name or 'not read'}"
        meaning = f"column-{place}"
        weight = f"break-{place}"
        self.fields[meaning] = forms.ChoiceField(
            required=False,
            choices=[("", found), (PASS_OVER, "Pass over"), *((name, name) for name in self.reading.names)],
            initial="" if is_break else column.chosen,
            widget=forms.Select({"aria-label": f"Meaning of {column.label}"}),
        )
        if self.reading.has_breaks:
            self.fields[weight] = forms.IntegerField(
                required=False,
                min_value=0,
                max_value=10**9,
                initial=column.chosen if is_break else None,
                widget=forms.NumberInput({"aria-label": f"Break of {column.label}", "placeholder": "weight"}),
            )
        samples = list(zip_longest(column.cells, column.values, fillvalue=""))
        return ColumnRow(column, self[meaning], self[weight] if self.reading.has_breaks else None, samples)

    def clean_skip_rows(self) -> list[int]:
        try:
            return row_numbers(self.cleaned_data["skip_rows"])
        except InvalidRequest as problem:
            raise forms.ValidationError(problem.detail) from None

    def choices(self) -> Choices:
        given, columns = self.cleaned_data, {}
        for place, column in enumerate(self.reading.columns):
            meaning = given[f"column-{place}"]
            weight = given.get(f"break-{place}")
            # If a column has both a meaning and a weight, the one that was just entered holds.
            if weight is not None and meaning in ("", column.chosen):
                columns[column.label] = str(weight)
            elif meaning:
                columns[column.label] = meaning
        values = {name: given[f"value-{name}"] for name in self.reading.absent if given[f"value-{name}"]}
        return Choices(
            columns=columns,
            values={name: text for name, text in values.items() if name not in columns.values()},
            skip_rows=given["skip_rows"],
            dates=given["dates"] or None,
            decimals=given["decimals"] or None,
            hidden=given["hidden"] or None,
        )


class ChoicesForm(forms.Form):
    """Asks how a whole file should be read. It has a ReadingForm for each sheet that was read."""

    sheet = forms.ChoiceField(required=False)
    save_as = forms.CharField(
        label="Save these choices as",
        required=False,
        max_length=100,
        help_text="For the next file. Skipped rows are not saved.",
    )

    def __init__(self, readings: list[Reading], sheets: list[str], choices: Choices, data: QueryDict | None) -> None:
        super().__init__(data, initial={"sheet": choices.sheet if choices.sheet in sheets else ""})
        self._before = choices
        self.fields["sheet"].choices = [("", "Whichever fits"), *zip(sheets, sheets, strict=True)]  # type: ignore[attr-defined]
        if len(sheets) < 2:
            del self.fields["sheet"]
        self.parts = [ReadingForm(reading, choices, data) for reading in readings]

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(part.is_valid() for part in self.parts)])

    def choices(self) -> Choices:
        sheet = self.cleaned_data.get("sheet") or None
        tables = {}
        for part in self.parts:
            own = part.choices()
            # Another sheet has other rows and headers.
            is_same = sheet in (self._before.sheet, part.reading.sheet)
            tables[part.reading.table] = own if is_same else replace(own, columns={}, skip_rows=[])
        return Choices(sheet=sheet, tables=tables)
