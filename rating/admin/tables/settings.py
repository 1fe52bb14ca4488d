"""A book's settings as a form."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from rating.access.roles import EDIT, VIEW
from rating.admin.shell.cells import CellField, CellsForm
from rating.admin.shell.navigation import draft_to_edit, show_version, version_of_form
from rating.admin.shell.pages import caller_of, page
from rating.books.content import Content
from rating.books.models import Version
from rating.books.starters import edit_settings
from rating.tables.settings import FIXED, OFF, zone_names
from rating.tables.table import RowChange


class SettingsForm(CellsForm):
    def __init__(self, version: Version, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self._content, shown = Content.of(version), Content.of(version).with_default_settings()
        self._table, self._notation = shown.kind.settings_table, shown.notation
        self._settings: dict[str, CellField] = {}
        for name, setting in self._table.declared.items():
            row = shown.rows("settings").get(name)
            self.initial[name] = self._table.texts(row, (), self._notation)[1] if row else ""
            self.fields[name] = self._settings[name] = CellField(
                setting,
                self._notation,
                required=False,
                disabled=name in self._content.fixed_settings,
                help_text=setting.help_text + (f" Blank or “{OFF}” switches it off." if setting.optional else ""),
            )
            self.fields[f"seen-{name}"] = forms.CharField(
                required=False, widget=forms.HiddenInput, initial=self.initial[name]
            )
        self.fields["time_zone"].widget.attrs["list"] = "zones"

    def clean_currency(self) -> str:
        """It comes first, and says how the amounts are read."""
        currency: str = self.cleaned_data["currency"]
        self._notation = self._notation.in_currency(currency or self._notation.currency)
        for field in self._settings.values():
            field.notation = self._notation
        return currency

    def clean(self) -> None:
        self.changes: list[RowChange] = []
        for name, field in self._settings.items():
            if not field.disabled and name not in self.errors:
                self._take(name)

    def _take(self, name: str) -> None:
        setting, seen, before = (
            self._table.declared[name],
            self.text(f"seen-{name}"),
            self._content.rows("settings").get(name),
        )
        if not (text := self.text(name) or (OFF if setting.optional else "")):
            if seen:
                self.add_error(name, "A value is required.")
        # Saving the form counts as naming the currency and the zone, even if they are the defaults.
        elif text == seen and (before or name not in FIXED):
            return
        elif self.initial[name] != seen:
            self.add_error(name, f"Changed to {self.initial[name]} since you opened it. Save again to replace it.")
            self.data[f"seen-{name}"] = self.initial[name]  # type: ignore[index]
        elif (after := self._table.row(setting=name, value=setting.stored(text, self._notation))) != before:
            self.changes.append(RowChange(name, before, after))


@page(get=VIEW, post=EDIT)
def settings_page(request: HttpRequest, pk: int) -> HttpResponse:
    version = version_of_form(request, pk)
    if request.method == "POST":
        draft = draft_to_edit(request, version)
        form = SettingsForm(draft, request.POST.copy())
        if form.is_valid():
            if form.changes:
                edit_settings(draft, caller_of(request), form.changes)
            messages.success(
                request, f"Saved the settings in {draft}." if form.changes else "There was nothing to save."
            )
            return redirect("settings", draft.pk or version.pk)
        messages.error(request, "Nothing was saved. Correct what is marked below.")
    else:
        form = SettingsForm(version)
    context = {"form": form, "zones": zone_names().values()}
    return show_version(
        request, version, "settings", "rating/settings.html", "Settings", context, 400 if request.POST else 200
    )
