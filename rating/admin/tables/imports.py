"""Uploading sheets, looking at what they would do, and reading them again differently."""

from functools import partial
from typing import Self

from django import forms
from django.http import HttpRequest, HttpResponse

from rating.access.grants import caller_for
from rating.admin.runs.forms import FileForm
from rating.admin.runs.pages import start_upload
from rating.admin.shell.navigation import (
    edit_target,
    find_version,
    show_version,
    table_url,
    version_of_form,
)
from rating.admin.tables.exports import WHOLE_BOOK, chosen_table
from rating.admin.tables.previews import ChangePreview, ChangeRows
from rating.books.bases import require_readable_bases
from rating.books.content import Content
from rating.books.models import Version
from rating.core.findings import Level
from rating.imports.service import Import
from rating.runs.tasks import Preview, Work
from rating.tables.table import Table


class UploadForm(FileForm):
    table = forms.ChoiceField(label="It holds")
    replace = forms.BooleanField(
        required=False,
        label="Remove the rows that the file lacks",
        help_text="Otherwise the file's rows are added or changed, and all others stay.",
    )


class ImportFile(ChangeRows, kw_only=True):
    replace: bool

    def preview(self, work: Work) -> Preview:
        version = find_version(self.version)
        table, sheets = chosen_table(version, self.table), Import(Content.of(version), self.replace)
        with work.source(self.choices, table.slug if table else None) as source:
            work.progress(1, 10)
            sheets.read([source])
        require_readable_bases(sheets.difference, caller_for(work.user))
        sheets.check_across_rows()
        work.progress(6, 10)
        change = None if sheets.findings.counts[Level.FAULT] else sheets.preview().store(version)
        preview = ChangePreview(change=change, sheets=sheets.sheet_names)
        return preview.with_findings(sheets.findings, *sheets.readings.values())

    def revised_by(self, request: HttpRequest) -> Self:
        self.version = edit_target(request, version_of_form(request, self.version)).pk
        self.table, self.replace = request.POST.get("table", self.table), "replace" in request.POST
        return self


def upload(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    target, tables = edit_target(request, version), version.book.get_kind().tables
    form = UploadForm(request, initial={"table": request.GET.get("table", table.slug)})
    form.fields["table"].choices = [  # type: ignore[attr-defined]
        (WHOLE_BOOK, "Several tables, on sheets named after them"),
        *((slug, each.title) for slug, each in tables.items()),
    ]
    if form.is_valid():
        task = partial(ImportFile, book=target.book_id, version=target.pk)
        return start_upload(request, form, task, f"Import FILE into {version.book}", back=table_url(target, table))
    return show_version(request, version, "", "rating/import.html", "Import", {"form": form, "tables": tables.values()})
