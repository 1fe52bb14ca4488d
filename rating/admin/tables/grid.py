"""A table as a grid that is edited in place."""

from collections.abc import Sequence

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from rating.admin.shell.navigation import draft_to_edit, show_version, table_url
from rating.admin.shell.offers import Offers
from rating.admin.shell.pages import caller_of, whole_number
from rating.admin.tables.forms import GridRowForm, RowForm, posted_columns, row_fingerprint
from rating.books import drafts
from rating.books.adjustments import rate_columns
from rating.books.content import Content
from rating.books.filters import RowFilter, filterable
from rating.books.models import Version
from rating.core.names import counted
from rating.core.problems import Duplicate, VersionConflict
from rating.tables.table import Row, RowChange, Table

PAGE_SIZE = 50
_FILTER = "by_"


def row_filter(query: QueryDict) -> RowFilter:
    values = {name.removeprefix(_FILTER): str(text).strip() for name, text in query.items() if name.startswith(_FILTER)}
    return RowFilter(query.get("q", "").strip(), {name: text for name, text in values.items() if text})


class FilterForm(forms.Form):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)

    def __init__(self, table: Table, query: QueryDict) -> None:
        super().__init__(initial=query.dict(), auto_id="%s")
        for column in filterable(table):
            hint = f"{'' if column.widget.numeric else 'How it starts. '}A hyphen finds blanks."
            choices = column.widget.choices
            widget = (
                forms.Select(choices=[("", "Any"), *choices.items()]) if choices else forms.TextInput({"title": hint})
            )
            self.fields[_FILTER + column.attribute] = forms.CharField(label=column.label, required=False, widget=widget)


def grid(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    content, chosen = Content.of(version), row_filter(request.GET)
    number = max(whole_number(request.GET.get("page")), 1)
    start = (number - 1) * PAGE_SIZE
    keys = list(chosen.keys(content, table)[start : start + PAGE_SIZE + 1])
    if request.method == "POST":
        columns = posted_columns(table, request.POST)
        places = [place for place in range(PAGE_SIZE) if f"{place}-key" in request.POST]
        row_forms = [GridRowForm(table, columns, content.notation, request.POST, prefix=str(place)) for place in places]
        if draft := save_forms(request, version, table, [form for form in row_forms if form.has_changed()]):
            query = request.GET.copy()
            query["version"] = str(draft.pk)
            return redirect(f"{request.path}?{query.urlencode()}")
    else:
        found = content.fetch(table.slug, keys[:PAGE_SIZE])
        rows = [found[key] for key in keys if key in found]
        columns = table.shown_columns(rows)
        row_forms = [
            GridRowForm(table, columns, content.notation, row=row, prefix=str(place)) for place, row in enumerate(rows)
        ]
    context = {
        "table": table,
        "offers": Offers(content).add_to(row_forms),
        "columns": columns,
        "rate_columns": rate_columns(columns),
        "rows": list(zip(row_forms, _before(version, table, row_forms, content), strict=True)),
        "currency": content.notation.currency,
        "filter": chosen,
        "filters": FilterForm(table, request.GET),
        "size": content.size(table.slug),
        "paging": {"number": number, "first": start + 1, "last": start + len(row_forms), "more": len(keys) > PAGE_SIZE},
        "urls": {view: table_url(version, table, view) for view in ("changelist", "row", "import", "export", "adjust")},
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


def row_as_seen(content: Content, form: RowForm) -> Row:
    row = content.fetch(form.table.slug, [form.row_key]).get(form.row_key)
    if row is None or row_fingerprint(form.table, row, content.notation) != form.text("seen"):
        raise VersionConflict(
            f"The {form.table.noun} {form.row_key} was changed in the draft since you opened it, so nothing was saved. "
            "Open the draft again to see that change."
        )
    return row


def save_forms(request: HttpRequest, version: Version, table: Table, row_forms: Sequence[RowForm]) -> Version | None:
    """All of the rows or none. Returns where they went, or None with the reasons on the row_forms and in messages."""
    if any(form.errors for form in row_forms):
        messages.error(request, "Nothing was saved. Correct what is marked below.")
        return None
    draft = draft_to_edit(request, version)
    content = Content.of(draft)
    try:
        pairs = [(row_as_seen(content, form) if form.row_key else None, form.row) for form in row_forms]
        changes = [RowChange(after.key, before, after) for before, after in pairs if after and before != after]
        if not changes:
            messages.info(request, "There was nothing to save.")
            return version
        drafts.edit_rows(draft, caller_of(request), table, changes)
    except (VersionConflict, Duplicate) as problem:
        messages.error(request, problem.detail)
        return None
    for remark in (remark for form in row_forms for remark in form.remarks):
        messages.warning(request, remark.detail)
    messages.success(request, f"Saved {counted(len(changes), 'row')} in {draft}. Prices change once it is published.")
    return draft
