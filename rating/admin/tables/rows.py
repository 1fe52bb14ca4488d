"""One row of a table: its form and its history."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from rating.admin.shell.navigation import draft_to_edit, show_version, status_of
from rating.admin.shell.pages import caller_of
from rating.admin.shell.suggestions import Suggestions
from rating.admin.tables.forms import WholeRowForm, save_rows
from rating.admin.tables.grid import PAGE_SIZE, grid_url
from rating.admin.versions.differences import cells_beside
from rating.audit.actions import action_labels
from rating.books import drafts
from rating.books.content import Content
from rating.books.filters import RowFilter
from rating.books.models import Version
from rating.books.row_history import row_history
from rating.books.timeline import Timeline
from rating.core.problems import NotFound, VersionConflict
from rating.tables.table import Row, RowChange, Table

Panel = Callable[[HttpRequest, Version, Row], str]


def row_page(request: HttpRequest, version: Version, table: Table, panel: Panel) -> HttpResponse:
    """Shows the row that `key` names. Without a key it shows a new row, copied from `like` if that is given."""
    content = Content.of(version)
    key = request.GET.get("key")
    model = key or request.GET.get("like", "")
    row = content.fetch(table.slug, [model]).get(model)
    if request.method == "POST":
        if "delete" in request.POST:
            return redirect(grid_url(request, _delete(request, version, table), table))
        draft, (form,) = save_rows(request, version, table, WholeRowForm, [None])
        if draft:
            return redirect(grid_url(request, draft, table, "row" if "another" in request.POST else "changelist"))
    elif key and row is None:
        raise NotFound(f"{str(version).capitalize()} has no {table.noun} {key}.")
    else:
        neighbours = content.fetch(table.slug, RowFilter().keys(content, table)[:PAGE_SIZE]).values()
        form = WholeRowForm(table, table.shown_columns([*neighbours, *filter(None, [row])]), content.notation, row=row)
        if not key:
            form.initial["key"] = ""
    suggestions = Suggestions(content).add_to([form])
    cells = [(shown.weight, form[shown.input_name]) for shown in form.columns]
    context = {
        "table": table,
        "suggestions": suggestions,
        "form": form,
        "cells": [cell for weight, cell in cells if weight is None],
        "breaks": [(weight, cell) for weight, cell in cells if weight is not None],
        "panel": panel(request, version, row) if key and row else "",
        "currency": content.notation.currency,
        "urls": {view: grid_url(request, version, table, view) for view in ("changelist", "row", "history")},
    }
    title = f"{table.noun.capitalize()} {key}" if key else f"New {table.noun}"
    return show_version(request, version, table.slug, "rating/row.html", title, context, 400 if request.POST else 200)


def _delete(request: HttpRequest, version: Version, table: Table) -> Version:
    draft = draft_to_edit(request, version)
    content = Content.of(draft)
    form = WholeRowForm(table, [], content.notation, request.POST)
    row = content.fetch(table.slug, [form.row_key]).get(form.row_key)
    if not form.is_as_seen(row):
        raise VersionConflict(f"The {table.noun} {form.row_key} has changed since you opened it, and was not removed.")
    drafts.edit_rows(draft, caller_of(request), table, [RowChange(form.row_key, row, None)])
    messages.success(request, f"Removed the {table.noun} {form.row_key} from {draft}.")
    return draft


def row_history_page(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    key = request.GET.get("key", "")
    timeline = Timeline.of(version.book)
    notation = Content.of(version).notation
    values = []
    for value in row_history(version.book, table, key):
        columns = table.shown_columns(filter(None, (value.before, value.after)), notation)
        cells = cells_beside(table, columns, value.before, value.after, notation) if value.after else []
        filled = [cell for cell in cells if not cell["shown"].column.key and (cell["text"] or cell.get("changed"))]
        values.append((value, status_of(value.version, timeline), filled))
    context = {"table": table, "key": key, "values": values, "actions": action_labels()}
    return show_version(request, version, table.slug, "rating/row_history.html", f"History of {key}", context)
