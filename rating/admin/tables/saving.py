"""Saving the rows of a grid or a form to a draft. Whatever goes wrong, the forms come back with what was typed."""

from collections.abc import Sequence

from django.contrib import messages
from django.http import HttpRequest, QueryDict

from rating.admin.shell.navigation import draft_to_edit
from rating.admin.shell.pages import caller_of
from rating.admin.tables.forms import RowForm, posted_columns
from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Version
from rating.core.names import counted
from rating.core.problems import Duplicate, VersionConflict
from rating.tables.table import Row, RowChange, Table


def is_as_seen(form: RowForm, row: Row | None) -> bool:
    return row is not None and form.table.texts_by_header(row, form.notation) == form.seen_texts


def save_rows(
    request: HttpRequest, version: Version, table: Table, form_type: type[RowForm], prefixes: Sequence[str | None]
) -> tuple[Version | None, list[RowForm]]:
    """All of the rows or none. Returns where they went, or None, and the forms with the reasons on them."""
    draft = draft_to_edit(request, version)
    content = Content.of(draft)

    def forms_of(data: QueryDict) -> list[RowForm]:
        return [form_type(table, posted_columns(table, data), content.notation, data, prefix=each) for each in prefixes]

    row_forms = forms_of(request.POST)
    edited = [form for form in row_forms if not form.empty_permitted or form.has_changed()]
    current = content.fetch(table.slug, [form.row_key for form in edited])
    if overtaken := [form for form in edited if form.row_key and not is_as_seen(form, current.get(form.row_key))]:
        data = request.POST.copy()
        news = {form.prefix: form.catch_up(current.get(form.row_key), data) for form in overtaken}
        row_forms = forms_of(data)
        for form in row_forms:
            if form.prefix in news:
                form.add_error(None, news[form.prefix])
        messages.error(request, "Nothing was saved yet. Look at what is marked below, and save again.")
        return None, row_forms
    if any(form.errors for form in edited):
        messages.error(request, "Nothing was saved. Correct what is marked below.")
        return None, row_forms
    pairs = [(current.get(form.row_key), form.row) for form in edited]
    if not (changes := [RowChange(after.key, before, after) for before, after in pairs if after and before != after]):
        messages.info(request, "There was nothing to save.")
        return version, row_forms
    try:
        drafts.edit_rows(draft, caller_of(request), table, changes)
    except (VersionConflict, Duplicate) as problem:
        messages.error(request, problem.detail)
        return None, row_forms
    for remark in (remark for form in edited for remark in form.remarks):
        messages.warning(request, remark.detail)
    messages.success(request, f"Saved {counted(len(changes), 'row')} in {draft}. Prices change once it is published.")
    return draft, row_forms
