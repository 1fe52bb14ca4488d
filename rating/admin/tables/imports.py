"""Uploading sheets, looking at what they would do, and reading them again differently."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from rating.access.grants import caller_for
from rating.access.roles import EDIT
from rating.admin.shell.navigation import edit_target, find_version, show_version, table_url, version_url
from rating.admin.shell.pages import page
from rating.admin.tables.exports import WHOLE_BOOK, chosen_table
from rating.admin.tables.previews import ALREADY_APPLIED, PreviewResult, PreviewTask, own_preview
from rating.admin.uploads.forms import FileForm
from rating.admin.uploads.steps import choices_form, described, read_again, start_reading
from rating.admin.versions.differences import difference_context
from rating.books.bases import require_readable_bases
from rating.books.content import Content
from rating.books.models import Version
from rating.core.collector import collector_paused
from rating.core.findings import Level
from rating.core.problems import VersionConflict
from rating.imports.service import Import
from rating.jobs.models import Job
from rating.jobs.tasks import Work
from rating.tables.table import Table


class UploadForm(FileForm):
    table = forms.ChoiceField(label="It holds")
    replace = forms.BooleanField(
        required=False,
        label="Remove the rows that the file lacks",
        help_text="Otherwise the file's rows are added or changed, and all others stay.",
    )


class ImportFile(PreviewTask, kw_only=True):
    replace: bool

    @collector_paused()
    def run(self, work: Work) -> PreviewResult:
        version = find_version(self.version)
        table, run = chosen_table(version, self.table), Import(Content.of(version), self.replace)
        with work.source(self.choices, table.slug if table else None) as source:
            work.progress(1, 10)
            findings = run.read([source]).findings
        require_readable_bases(run.difference, caller_for(work.job.user))
        run.check_across_rows()
        work.progress(6, 10)
        return PreviewResult(
            preview=None if findings.counts[Level.FAULT] else run.preview().store(version),
            url=reverse("preview", args=[work.job.pk]),
            sheets=run.sheet_names,
            readings=[reading for reading in run.readings.values() if reading.header_row],
            **described(findings),
        )


def upload(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    target, tables = edit_target(request, version), version.book.get_kind().tables
    form = UploadForm(request, initial={"table": request.GET.get("table", table.slug)})
    form.fields["table"].choices = [  # type: ignore[attr-defined]
        (WHOLE_BOOK, "Several tables, on sheets named after them"),
        *((slug, each.title) for slug, each in tables.items()),
    ]
    if form.is_valid():
        file = form.cleaned_data.pop("file")
        task = ImportFile(version=target.pk, **form.cleaned_data)
        title = f"Import {file.name} into {version.book}"
        return start_reading(request, task, title, file, back=table_url(target, table))
    return show_version(request, version, "", "rating/import.html", "Import", {"form": form, "tables": tables.values()})


@page(get=EDIT, post=EDIT)
def preview(request: HttpRequest, pk: UUID) -> HttpResponse:
    job, task, result = own_preview(request, pk)
    version = find_version(task.version)
    form = choices_form(request, task, result)
    if isinstance(task, ImportFile) and form.is_bound and form.is_valid():
        task.version, task.replace = edit_target(request, version).pk, "replace" in request.POST
        task.table = request.POST.get("table", task.table)
        return read_again(request, job, task, form)
    context: dict[str, Any] = {
        "job": job,
        "task": task,
        "result": result,
        "choices_form": form,
        "confirm_url": version_url(version, "process_import"),
    }
    if job.state == Job.State.APPLIED:
        context["lapsed"] = ALREADY_APPLIED
    elif result.preview:
        try:
            context |= difference_context(request, result.preview.difference_from(version), request.path)
        except VersionConflict as lapsed:
            context["lapsed"] = lapsed.detail
    return show_version(request, version, "", "rating/preview.html", "Preview", context)
