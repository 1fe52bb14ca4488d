"""One row of a table, and a book's settings, as forms."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from rating.admin.shell.navigation import draft_to_edit, show_version, table_url
from rating.admin.shell.offers import Offers
from rating.admin.shell.pages import caller_of
from rating.admin.tables.forms import RowForm, WholeRowForm, posted_columns
from rating.admin.tables.grid import PAGE_SIZE, row_as_seen, save_forms
from rating.books import drafts
from rating.books.content import Content
from rating.books.filters import RowFilter
from rating.books.models import Version
from rating.core.problems import NotFound
from rating.tables.table import Row, RowChange, Table

Panel = Callable[[HttpRequest, Version, Row], str]


def row_page(request: HttpRequest, version: Version, table: Table, panel: Panel) -> HttpResponse:
    """Without `key`, a new row, which `like` fills in from another."""
    content, key = Content.of(version), request.GET.get("key")
    model = key or request.GET.get("like", "")
    row = content.fetch(table.slug, [model]).get(model)
    if request.method == "POST":
        posted = request.POST
        form = WholeRowForm(table, posted_columns(table, posted), content.notation, posted)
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
        form = WholeRowForm(table, table.shown_columns([*neighbours, *filter(None, [row])]), content.notation, row=row)
        if not key:
            form.initial["key"] = ""
    offers = Offers(content).add_to([form])
    cells = [(shown.weight, form[shown.input_name]) for shown in form.columns]
    context = {
        "table": table,
        "offers": offers,
        "form": form,
        "cells": [cell for weight, cell in cells if weight is None],
        "breaks": [(weight, cell) for weight, cell in cells if weight is not None],
        "panel": panel(request, version, row) if key and row else "",
        "currency": content.notation.currency,
        "urls": {view: table_url(version, table, view) for view in ("changelist", "row")},
    }
    title = f"{table.noun.capitalize()} {key}" if key else f"New {table.noun}"
    return show_version(request, version, table.slug, "rating/row.html", title, context, 400 if request.POST else 200)


def _delete(request: HttpRequest, version: Version, form: RowForm) -> Version:
    draft = draft_to_edit(request, version)
    change = RowChange(form.row_key, row_as_seen(Content.of(draft), form), None)
    drafts.edit_rows(draft, caller_of(request), form.table, [change])
    messages.success(request, f"Removed the {form.table.noun} {form.row_key} from {draft}.")
    return draft
