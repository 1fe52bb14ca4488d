"""A book's settings as a form."""

from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from rating.access.roles import EDIT, VIEW
from rating.admin.shell.navigation import draft_to_edit, find_version, show_version
from rating.admin.shell.pages import caller_of, page
from rating.admin.tables.forms import Input
from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Version
from rating.core.problems import VersionConflict
from rating.tables.settings import FIXED, OFF, zone_names
from rating.tables.table import RowChange


def _setting_texts(version: Version) -> dict[str, str]:
    content = Content.of(version).with_default_settings(version.book)
    table = content.kind.settings_table
    return {name: table.texts(content.rows("settings")[name], (), content.notation)[1] for name in table.declared}


@page(get=VIEW, post=EDIT)
def settings_page(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    declared, seen = version.book.get_kind().settings_table.declared, _setting_texts(version)
    inputs = [Input(name, setting.label, setting, seen[name]) for name, setting in declared.items()]
    fixed = [box for box in inputs if box.name in FIXED and version.book.currency]
    free = [box for box in inputs if box not in fixed]
    if request.method == "POST":
        seen = {name: request.POST.get(f"seen-{name}", "") for name in declared}
        if draft := _save_settings(request, draft_to_edit(request, version), free, seen):
            return redirect("settings", draft.pk if draft.pk else version.pk)
    context = {"fixed": fixed, "inputs": [(box, seen[box.name]) for box in free], "zones": zone_names().values()}
    return show_version(
        request, version, "settings", "rating/settings.html", "Settings", context, 400 if request.POST else 200
    )


def _save_settings(request: HttpRequest, draft: Version, inputs: list[Input], seen: dict[str, str]) -> Version | None:
    content, current = Content.of(draft), _setting_texts(draft)
    table, notation, changes = content.kind.settings_table, content.notation, []
    for box in inputs:
        box.take(request.POST)
        box.text = box.text or (OFF if table.declared[box.name].optional else "")
        value, before = box.read(notation), content.rows("settings").get(box.name)
        # Saving the form counts as naming the currency and the zone, even if they are the defaults.
        if box.error or (box.text == seen[box.name] and (before or box.name not in FIXED)):
            continue
        if current[box.name] != seen[box.name]:
            raise VersionConflict(f"{box.label} was changed in the draft since you opened it, so nothing was saved.")
        notation = replace(notation, currency=value) if box.name == "currency" else notation
        after = table.row(setting=box.name, value=table.declared[box.name].stored(box.text, notation))
        changes += [RowChange(box.name, before, after)] if after != before else []
    if any(box.error for box in inputs):
        messages.error(request, "Nothing was saved. Correct what is marked below.")
        return None
    if changes:
        drafts.edit_rows(draft, caller_of(request), table, changes)
    messages.success(request, f"Saved the settings in {draft}." if changes else "There was nothing to save.")
    return draft
