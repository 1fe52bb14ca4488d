"""One row of a table, and a book's settings, as forms."""

from collections.abc import Callable
from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from rating.admin.grid import PAGE_SIZE, posted_bands, row_as_seen, save_forms
from rating.admin.inputs import Input, RowForm
from rating.admin.navigation import draft_to_edit, find_version, show_version, table_url
from rating.admin.pages import caller_of, page
from rating.books import drafts
from rating.books.content import Content
from rating.books.filtering import RowFilter
from rating.books.models import Version
from rating.books.settings import FIXED, OFF, zone_names
from rating.books.tables import Row, RowChange, Table
from rating.problems import InvalidRequest, NotFound, VersionConflict
from rating.roles import EDIT, VIEW

Panel = Callable[[HttpRequest, Version, Row], str]


def row_page(request: HttpRequest, version: Version, table: Table, panel: Panel) -> HttpResponse:
    """Without `key`, a new row, which `like` fills in from another."""
    content, key = Content.of(version), request.GET.get("key")
    model = key or request.GET.get("like", "")
    row = content.fetch(table.slug, [model]).get(model)
    if request.method == "POST":
        posted = _with_new_band(request.POST, table)
        form = RowForm(table, table.slots_for(posted_bands(posted)), content.context).take(posted)
        if (
            draft := _delete(request, version, form)
            if "delete" in posted
            else save_forms(request, version, table, [form])
        ):
            return redirect(table_url(draft, table, "row" if "another" in posted else "changelist"))
    elif key and row is None:
        raise NotFound(f"{str(version).capitalize()} has no {table.noun} {key}.")
    else:
        neighbours = content.fetch(table.slug, RowFilter().keys(content, table)[:PAGE_SIZE]).values()
        form = RowForm(table, table.slots([*neighbours, *filter(None, [row])]), content.context)
        if row:
            form.fill(row).key = key or ""
    pairs = list(zip(form.slots, form.inputs, strict=True))
    context = {
        "table": table,
        "form": form,
        "inputs": [box for slot, box in pairs if slot.band is None],
        "bands": [(slot.band, box) for slot, box in pairs if slot.band is not None],
        "panel": panel(request, version, row) if key and row else "",
        "currency": content.context.currency,
        "urls": {view: table_url(version, table, view) for view in ("changelist", "row")},
    }
    title = f"{table.noun.capitalize()} {key}" if key else f"New {table.noun}"
    return show_version(request, version, table.slug, "rating/row.html", title, context, 400 if request.POST else 200)


def _with_new_band(posted: QueryDict, table: Table) -> QueryDict:
    header, rate = (posted.get(name, "").strip() for name in ("new_band", "new_rate"))
    if not table.bands or not (header or rate):
        return posted
    band = table.bands.band_of(header)
    if band is None or not rate or posted.get(f"{table.bands.attribute}_{band}"):
        raise InvalidRequest("For another break, give a lowest weight that the row does not have yet, and its rate.")
    posted = posted.copy()
    posted.appendlist("band", str(band))
    posted[f"{table.bands.attribute}_{band}"] = rate
    return posted


def _delete(request: HttpRequest, version: Version, form: RowForm) -> Version:
    draft = draft_to_edit(request, version)
    change = RowChange(form.key, row_as_seen(Content.of(draft), form), None)
    drafts.edit_rows(draft, caller_of(request), form.table, [change])
    messages.success(request, f"Removed the {form.table.noun} {form.key} from {draft}.")
    return draft


def _setting_texts(version: Version) -> dict[str, str]:
    content = Content.of(version).with_default_settings(version.book)
    table = content.kind.settings_table
    return {name: table.texts(content.rows("settings")[name], (), content.context)[1] for name in table.declared}


@page(get=VIEW, post=EDIT)
def settings_page(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    declared, seen = version.book.rules.settings_table.declared, _setting_texts(version)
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
    table, context, changes = content.kind.settings_table, content.context, []
    for box in inputs:
        box.take(request.POST)
        box.text = box.text or (OFF if table.declared[box.name].optional else "")
        value, before = box.read(context), content.rows("settings").get(box.name)
        # Saving the form counts as naming the currency and the zone, even if they are the defaults.
        if box.error or (box.text == seen[box.name] and (before or box.name not in FIXED)):
            continue
        if current[box.name] != seen[box.name]:
            raise VersionConflict(f"{box.label} was changed in the draft since you opened it, so nothing was saved.")
        context = replace(context, currency=value) if box.name == "currency" else context
        after = table.row(setting=box.name, value=table.declared[box.name].stored(box.text, context))
        changes += [RowChange(box.name, before, after)] if after != before else []
    if any(box.error for box in inputs):
        messages.error(request, "Nothing was saved. Correct what is marked below.")
        return None
    if changes:
        drafts.edit_rows(draft, caller_of(request), table, changes)
    messages.success(request, f"Saved the settings in {draft}." if changes else "There was nothing to save.")
    return draft
