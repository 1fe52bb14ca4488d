"""A table as a grid that is edited in place."""

from collections.abc import Sequence
from math import ceil
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from rating.admin.shell.navigation import show_version, table_url
from rating.admin.shell.pages import whole_number
from rating.admin.shell.suggestions import Suggestions
from rating.admin.tables.forms import GridRowForm, RowForm, save_rows
from rating.books.adjustments import rate_columns
from rating.books.content import Content
from rating.books.filters import RowFilter, filterable
from rating.books.models import Version
from rating.tables.table import Table

PAGE_SIZE = 50
_FILTER = "by_"
_MOST_TO_LEAVE_OUT = 500


def row_filter(query: QueryDict) -> RowFilter:
    values = {name.removeprefix(_FILTER): str(text).strip() for name, text in query.items() if name.startswith(_FILTER)}
    return RowFilter(query.get("q", "").strip(), {name: text for name, text in values.items() if text})


class FilterForm(forms.Form):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)

    def __init__(self, table: Table, query: QueryDict) -> None:
        super().__init__(initial=query.dict(), auto_id="%s")
        for column in filterable(table):
            hint = f"The whole value{'' if column.widget.numeric else ', or how it starts and then *'}. - finds blanks."
            choices = column.widget.choices
            widget = (
                forms.Select(choices=[("", "Any"), *choices.items()]) if choices else forms.TextInput({"title": hint})
            )
            self.fields[_FILTER + column.attribute] = forms.CharField(label=column.label, required=False, widget=widget)


def grid_url(request: HttpRequest, version: Version, table: Table, view: str = "changelist", **changed: str) -> str:
    """Returns the grid's URL, keeping the filter and the page that the user came with."""
    kept = {name: text for name, text in request.GET.items() if name in ("q", "page") or name.startswith(_FILTER)}
    query = urlencode({name: text for name, text in (kept | changed).items() if text})
    return table_url(version, table, view) + (query and f"&{query}")


def grid(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    content = Content.of(version)
    chosen = row_filter(request.GET)
    number = max(whole_number(request.GET.get("page")), 1)
    start = (number - 1) * PAGE_SIZE
    all_keys = chosen.keys(content, table)
    matching = list(all_keys[: _MOST_TO_LEAVE_OUT + 1])
    end = start + PAGE_SIZE + 1
    keys = list((matching if end <= len(matching) or len(matching) <= _MOST_TO_LEAVE_OUT else all_keys)[start:end])
    if request.method == "POST":
        places = [str(place) for place in range(PAGE_SIZE) if f"{place}-key" in request.POST]
        draft, row_forms = save_rows(request, version, table, GridRowForm, places)
        if draft:
            return redirect(grid_url(request, draft, table))
        columns = list(row_forms[0].columns)
    elif number > 1 and not keys:
        last = ceil(len(all_keys) / PAGE_SIZE)
        return redirect(grid_url(request, version, table, page=str(last)))
    else:
        found = content.fetch(table.slug, keys[:PAGE_SIZE])
        rows = [found[key] for key in keys if key in found]
        columns = table.shown_columns(rows, content.notation)
        row_forms = [
            GridRowForm(table, columns, content.notation, row=row, prefix=str(place)) for place, row in enumerate(rows)
        ]
    context = {
        "table": table,
        "suggestions": Suggestions(content).add_to(row_forms),
        "columns": columns,
        "rate_columns": rate_columns(columns),
        "rows": list(zip(row_forms, _before(version, table, row_forms, content), strict=True)),
        "currency": content.notation.currency,
        "filter": chosen,
        "filters": FilterForm(table, request.GET),
        "size": content.size(table.slug),
        "paging": {"number": number, "first": start + 1, "last": start + len(row_forms), "more": len(keys) > PAGE_SIZE},
        "urls": {view: table_url(version, table, view) for view in ("changelist", "import", "export")},
        "row_url": grid_url(request, version, table, "row"),
        "matching": {"listed": matching[:_MOST_TO_LEAVE_OUT], "more": len(matching) > _MOST_TO_LEAVE_OUT},
    }
    return show_version(
        request, version, table.slug, "rating/grid.html", table.title, context, 400 if request.POST else 200
    )


def _before(
    version: Version, table: Table, row_forms: Sequence[RowForm], content: Content
) -> list[dict[str, str] | None]:
    """For each row of a draft, the text that each changed input had in the draft's base. None for a new row."""
    if (
        not version.is_draft
        or not version.base
        or version.base.row_sets.get(table.slug) == content.row_sets.get(table.slug)
    ):
        return [{}] * len(row_forms)
    old = Content(version.book, version.base.row_sets).fetch(table.slug, [form.row_key for form in row_forms])
    return [
        {
            cell.name: text or "blank"
            for cell, text in zip(
                form.cells(), table.texts(old[form.row_key], form.columns, content.notation), strict=True
            )
            if text != form.text(cell.name)
        }
        if form.row_key in old
        else None
        for form in row_forms
    ]
