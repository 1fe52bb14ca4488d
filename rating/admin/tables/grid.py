"""A table as a grid that is edited in place."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from rating.admin.shell.navigation import draft_to_edit, show_version, table_url
from rating.admin.shell.pages import caller_of, whole_number
from rating.admin.tables.forms import Input, RowForm, row_fingerprint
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


def posted_bands(form: QueryDict) -> list[int]:
    return [whole_number(text) for text in form.getlist("band")]


def grid(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    content, chosen = Content.of(version), row_filter(request.GET)
    number = max(whole_number(request.GET.get("page")), 1)
    start = (number - 1) * PAGE_SIZE
    keys = list(chosen.keys(content, table)[start : start + PAGE_SIZE + 1])
    if request.method == "POST":
        columns = table.columns_with_breaks(posted_bands(request.POST))
        places = [place for place in range(PAGE_SIZE) if f"{place}-key" in request.POST]
        forms = [RowForm(table, columns, content.notation, f"{place}-").take(request.POST) for place in places]
        if draft := save_forms(request, version, table, [form for form in forms if form.is_touched]):
            query = request.GET.copy()
            query["version"] = str(draft.pk)
            return redirect(f"{request.path}?{query.urlencode()}")
    else:
        found = content.fetch(table.slug, keys[:PAGE_SIZE])
        rows = [found[key] for key in keys if key in found]
        columns = table.shown_columns(rows)
        forms = [RowForm(table, columns, content.notation, f"{place}-").fill(row) for place, row in enumerate(rows)]
    context = {
        "table": table,
        "columns": columns,
        "rate_columns": rate_columns(columns),
        "rows": list(zip(forms, _before(version, table, forms, content), strict=True)),
        "currency": content.notation.currency,
        "filter": chosen,
        "filters": [
            Input(_FILTER + column.attribute, column.label, column, chosen.values.get(column.attribute, ""))
            for column in filterable(table)
        ],
        "size": content.size(table.slug),
        "paging": {"number": number, "first": start + 1, "last": start + len(forms), "more": len(keys) > PAGE_SIZE},
        "urls": {view: table_url(version, table, view) for view in ("changelist", "row", "import", "export", "adjust")},
    }
    return show_version(
        request, version, table.slug, "rating/grid.html", table.title, context, 400 if request.POST else 200
    )


def _before(version: Version, table: Table, forms: list[RowForm], content: Content) -> list[dict[str, str] | None]:
    """For each row of a draft, the text that each changed input had in the draft's base. None for a new row."""
    if (
        not version.is_draft
        or not version.base
        or version.base.row_sets.get(table.slug) == content.row_sets.get(table.slug)
    ):
        return [{}] * len(forms)
    old = Content(content.kind, version.base.row_sets).fetch(table.slug, [form.key for form in forms])
    return [
        {
            box.name: text or "blank"
            for box, text in zip(form.inputs, table.texts(old[form.key], form.columns, content.notation), strict=True)
            if text != box.text
        }
        if form.key in old
        else None
        for form in forms
    ]


def row_as_seen(content: Content, form: RowForm) -> Row:
    row = content.fetch(form.table.slug, [form.key]).get(form.key)
    if row is None or row_fingerprint(form.table, row, content.notation) != form.seen:
        raise VersionConflict(
            f"The {form.table.noun} {form.key} was changed in the draft since you opened it, so nothing was saved. "
            "Open the draft again to see that change."
        )
    return row


def save_forms(request: HttpRequest, version: Version, table: Table, forms: list[RowForm]) -> Version | None:
    """All of the rows or none. Returns where they went, or None with the reasons on the forms and in messages."""
    rows = [form.read() for form in forms]
    if None in rows:
        messages.error(request, "Nothing was saved. Correct what is marked below.")
        return None
    draft = draft_to_edit(request, version)
    content = Content.of(draft)
    try:
        pairs = [(row_as_seen(content, form) if form.key else None, row) for form, row in zip(forms, rows, strict=True)]
        changes = [RowChange(after.key, before, after) for before, after in pairs if after and before != after]
        if not changes:
            messages.info(request, "There was nothing to save.")
            return version
        drafts.edit_rows(draft, caller_of(request), table, changes)
    except (VersionConflict, Duplicate) as problem:
        messages.error(request, problem.detail)
        return None
    for remark in (remark for form in forms for remark in form.remarks):
        messages.warning(request, remark.detail)
    messages.success(request, f"Saved {counted(len(changes), 'row')} in {draft}. Prices change once it is published.")
    return draft
