"""Uploading sheets, looking at what they would do, and reading them again differently."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from rating.access.roles import EDIT
from rating.admin.shell.jobs import SMALL_UPLOAD_BYTES, run_as_job
from rating.admin.shell.navigation import edit_target, find_version, show_version, table_url, version_url
from rating.admin.shell.pages import page
from rating.admin.tables.exports import WHOLE_BOOK, chosen_table
from rating.admin.tables.previews import ALREADY_APPLIED, PreviewResult, PreviewTask, own_preview
from rating.admin.versions.differences import difference_context
from rating.books.content import Content
from rating.books.models import Version
from rating.core.findings import Level
from rating.core.problems import NotFound, VersionConflict
from rating.imports.service import Import
from rating.jobs.models import Job
from rating.jobs.runner import start_job
from rating.jobs.tasks import Work
from rating.sheets.choices import PASS_OVER, Choices
from rating.tables.table import Table


class UploadForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV, XLSX or XLS, up to 200 MB.")
    table = forms.ChoiceField(label="It holds")
    replace = forms.BooleanField(
        required=False,
        label="Remove the rows that the file lacks",
        help_text="Otherwise the file's rows are added or changed, and all others stay.",
    )


class ImportFile(PreviewTask, kw_only=True):
    replace: bool
    is_small: bool
    sheet: str | None = None
    mapping: dict[str, dict[str, str]] = {}

    def run(self, work: Work) -> PreviewResult:
        version = find_version(self.version)
        table, run = chosen_table(version, self.table), Import(Content.of(version), self.replace)
        choices = Choices(sheet=self.sheet, tables={slug: Choices(columns=own) for slug, own in self.mapping.items()})
        with work.source(choices, table.slug if table else None) as source:
            work.progress(1, 10)
            findings = run.read([source]).findings
        run.check_across_rows()
        work.progress(6, 10)
        return PreviewResult(
            preview=None if findings.counts[Level.FAULT] else run.preview().store(version),
            url=reverse("preview", args=[work.job.pk]),
            findings={level.value: list(map(str, findings.first(level))) for level in Level},
            counts={level.value: count for level, count in findings.counts.items()},
            sheets=run.sheet_names,
            unknown_headers=[
                (slug, c.label) for slug, each in run.readings.items() for c in each.columns if not c.meaning
            ],
        )


def upload(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    target, tables = edit_target(request, version), version.book.get_kind().tables
    form = UploadForm(
        request.POST or None, request.FILES or None, initial={"table": request.GET.get("table", table.slug)}
    )
    form.fields["table"].choices = [  # type: ignore[attr-defined]
        (WHOLE_BOOK, "Several tables, on sheets named after them"),
        *((slug, each.title) for slug, each in tables.items()),
    ]
    if form.is_valid():
        file = form.cleaned_data.pop("file")
        task = ImportFile(version=target.pk, is_small=file.size <= SMALL_UPLOAD_BYTES, **form.cleaned_data)
        title = f"Import {file.name} into {version.book}"
        return run_as_job(request, task, title, back=table_url(target, table), upload=file)
    return show_version(request, version, "", "rating/import.html", "Import", {"form": form, "tables": tables.values()})


@page(get=EDIT, post=EDIT)
def preview(request: HttpRequest, pk: UUID) -> HttpResponse:
    job, task, result = own_preview(request, pk)
    version = find_version(task.version)
    if request.method == "POST":
        return _read_again(request, job, task, result)
    tables = version.book.get_kind().tables
    context: dict[str, Any] = {
        "job": job,
        "task": task,
        "result": result,
        "confirm_url": version_url(version, "process_import"),
        "pass_over": PASS_OVER,
        "unknown": [
            (header, [shown.header for shown in tables[slug].shown_columns([])])
            for slug, header in result.unknown_headers
        ],
    }
    if job.state == Job.State.APPLIED:
        context["lapsed"] = ALREADY_APPLIED
    elif result.preview:
        try:
            context |= difference_context(request, result.preview.difference_from(version), request.path)
        except VersionConflict as lapsed:
            context["lapsed"] = lapsed.detail
    return show_version(request, version, "", "rating/preview.html", "Preview", context)


def _read_again(request: HttpRequest, job: Job, task: PreviewTask, result: PreviewResult) -> HttpResponse:
    """The same upload, with the sheet and the headers as the user has now chosen."""
    if not isinstance(task, ImportFile):
        raise NotFound("Only a file can be read again.")
    for place, (slug, header) in enumerate(result.unknown_headers):
        if ours := request.POST.get(f"header-{place}"):
            task.mapping.setdefault(slug, {})[header] = ours
    task.version = edit_target(request, find_version(task.version)).pk
    task.table, task.sheet = request.POST.get("table", task.table), request.POST.get("sheet") or None
    task.replace = "replace" in request.POST
    again = Job(user=job.user, title=job.title, back_url=job.back_url, upload=job.upload, upload_name=job.upload_name)
    return redirect("job", start_job(task, again, small=task.is_small).pk)
