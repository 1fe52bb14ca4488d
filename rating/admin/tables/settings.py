"""A book's settings as a form."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from rating.access.roles import EDIT, VIEW
from rating.admin.shell.forms import CellField
from rating.admin.shell.navigation import draft_to_edit, show_version, version_of_form
from rating.admin.shell.pages import page
from rating.admin.tables.editing import EditForm, save_changes
from rating.books.content import Content
from rating.books.models import Version
from rating.tables.settings import FIXED, OFF, zone_names
from rating.tables.table import RowChange


class SettingsForm(EditForm):
    def __init__(self, version: Version, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self._content = Content.of(version)
        shown = Content.of(version).with_default_settings()
        self.table, self._notation = shown.kind.settings_table, shown.notation
        self._settings: dict[str, CellField] = {}
        for name, setting in self.table.declared.items():
            self.fields[name] = self._settings[name] = CellField(
                setting,
                self._notation,
                required=False,
                disabled=name in self._content.fixed_settings,
                help_text=setting.help_text + (f" Blank or “{OFF}” switches it off." if setting.optional else ""),
            )
        self.fields["time_zone"].widget.attrs["list"] = "zones"
        rows = shown.rows("settings")
        self._current = {name: self.table.texts(row, (), self._notation)[1] for name, row in rows.items()}
        self.show(self._current)

    def clean_currency(self) -> str:
        """The currency is cleaned first, because it decides how the amounts are read."""
        currency: str = self.cleaned_data["currency"]
        self._notation = self._notation.in_currency(currency or self._notation.currency)
        for field in self._settings.values():
            field.notation = self._notation
        return currency

    def clean(self) -> None:
        self._edits = self.edits_to_save(self._current)
        for name in self._edits:
            if not self.text(name) and not self.table.declared[name].optional:
                self.add_error(name, "A value is required.")

    def changes(self) -> list[RowChange]:
        rows = self._content.rows("settings")
        changes = []
        # Saving the form counts as naming the currency and the zone, even if they are the defaults.
        unnamed = [name for name in FIXED if name not in rows and not self.fields[name].disabled]
        for name in dict.fromkeys([*unnamed, *self._edits]):
            value = self.table.declared[name].stored(self.text(name) or OFF, self._notation)
            after = self.table.row(setting=name, value=value)
            if after != rows.get(name):
                changes.append(RowChange(name, rows.get(name), after))
        return changes


@page(get=VIEW, post=EDIT)
def settings_page(request: HttpRequest, pk: int) -> HttpResponse:
    version = version_of_form(request, pk)
    if request.method == "POST":
        draft = draft_to_edit(request, version)
        form = SettingsForm(draft, request.POST.copy())
        if saved_in := save_changes(request, draft, form.table, [form], form.changes):
            return redirect("settings", saved_in.pk)
    else:
        form = SettingsForm(version)
    context = {"form": form, "zones": zone_names().values()}
    return show_version(
        request, version, "settings", "rating/settings.html", "Settings", context, 400 if request.POST else 200
    )
