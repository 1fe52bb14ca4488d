"""Imports and bulk changes: a job stages them, a page shows them, and confirming applies what was shown."""

from decimal import Decimal
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from rating.access.roles import EDIT
from rating.admin.shell.jobs import SMALL_UPLOAD_BYTES, own_job, run_as_job
from rating.admin.shell.navigation import edit_target, find_version, show_version, table_url, version_url
from rating.admin.shell.pages import caller_of, cleaned, page, whole_number
from rating.admin.tables.exports import AT_ONCE_UP_TO, WHOLE_BOOK, chosen_table
from rating.admin.tables.grid import row_filter
from rating.admin.versions.differences import difference_context
from rating.books.adjustments import Adjustment, rate_columns
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.filters import RowFilter
from rating.books.models import Version
from rating.core.findings import Level
from rating.core.problems import InvalidRequest, NotFound, VersionConflict
from rating.imports import previews
from rating.imports.reader import Import
from rating.jobs.models import Job
from rating.jobs.runner import Work
from rating.sheets.headers import PASS_OVER
from rating.sheets.numbers import TYPED, read_number
from rating.tables.table import Table


class UploadForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV, XLSX or XLS, up to 200 MB.")
    table = forms.ChoiceField(label="It holds")
    replace = forms.BooleanField(
        required=False,
        label="Remove the rows that the file lacks",
        help_text="Otherwise the file's rows are added or changed, and all others stay.",
    )


class ConfirmForm(forms.Form):
    job = forms.UUIDField()


def _new_job(title: str, target: Version, **parameters: Any) -> Job:
    return Job(
        title=title, permission=EDIT, parameters={"version": target.pk, "is_draft": target.is_draft, **parameters}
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
        job = _new_job(
            f"Import {file.name} into {version.book}",
            target,
            small=file.size <= SMALL_UPLOAD_BYTES,
            **form.cleaned_data,
        )
        return run_as_job(request, stage_import, job, back=table_url(target, table), upload=file)
    return show_version(request, version, "", "rating/import.html", "Import", {"form": form, "tables": tables.values()})


def stage_import(work: Work) -> dict[str, Any]:
    chosen, version = work.parameters, find_version(work.parameters["version"])
    table = chosen_table(version, chosen["table"])
    reading = Import(version.book, Content.of(version), replace=chosen["replace"], mapping=chosen.get("mapping", {}))
    with work.source(table=table.slug if table else None, sheet=chosen.get("sheet")) as source:
        work.progress(1, 10)
        difference = reading.read([source])
        work.progress(6, 10)
        faults = reading.findings.counts[Level.FAULT]
        staged = {} if faults else previews.stage(version, difference, action="imported", subject=source.name)
    return staged | {
        "url": reverse("preview", args=[work.job.pk]),
        "findings": {level: [str(finding) for finding in reading.findings.first(level)] for level in Level},
        "counts": reading.findings.counts,
        "import_warnings": reading.warnings(),
        "replaced": list(reading.unknown_headers) if chosen["replace"] else [],
        "sheets": reading.sheet_names,
        "unknown": [[slug, header] for slug, headers in reading.unknown_headers.items() for header in headers],
    }


def adjust(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    target, posted = edit_target(request, version), request.POST
    try:
        by = read_number(posted.get("by", ""), TYPED)
    except ValueError as error:
        raise InvalidRequest(f"Say by how much, such as 5.9 or -2.50. {error}") from None
    is_percent = posted.get("unit") == "percent"
    if (by.symbol and (by.symbol == "%") != is_percent) or not by.number or abs(by.number) > 10**9:
        raise InvalidRequest(f"'{posted['by']}' is not a change by {'a percent' if is_percent else 'an amount'}.")
    offered = rate_columns(table.columns_with_breaks(map(whole_number, posted.getlist("band"))))
    ticked = [shown for shown in offered if shown.input_name in posted.getlist("column")]
    if not ticked:
        raise InvalidRequest("Tick at least one column to change.")
    # With every break on the page ticked, those that only other pages have are meant too.
    some_bands = any(shown.weight is not None and shown not in ticked for shown in offered)
    job = _new_job(
        f"Change {table.slug} of {version.book} by {by.number:+f}{'%' if is_percent else ''}",
        target,
        table=table.slug,
        filter=vars(row_filter(request.GET)),
        by=str(by.number),
        is_percent=is_percent,
        columns=sorted({shown.column.attribute for shown in ticked}),
        bands=[shown.weight for shown in ticked if shown.weight is not None and some_bands],
    )
    small = Content.of(target).size(table.slug) <= AT_ONCE_UP_TO
    return run_as_job(request, stage_adjustment, job, back=table_url(target, table), small=small)


def stage_adjustment(work: Work) -> dict[str, Any]:
    chosen, version = work.parameters, find_version(work.parameters["version"])
    content, table = Content.of(version), version.book.get_kind().tables[chosen["table"]]
    adjustment = Adjustment(Decimal(chosen["by"]), chosen["is_percent"], chosen["columns"], chosen["bands"])
    adjusted = adjustment.apply(content, table, RowFilter(**chosen["filter"]).keys(content, table))
    work.progress(1, 2)
    staged = previews.stage(version, Difference(content, adjusted), action="adjusted", subject=work.job.title)
    return staged | {"url": reverse("preview", args=[work.job.pk])}


@page(get=EDIT, post=EDIT)
def preview(request: HttpRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    if "is_draft" not in job.parameters or "url" not in job.result:
        raise NotFound("That job has no preview.")
    version = find_version(job.parameters["version"])
    if request.method == "POST":
        return _read_again(request, job, version)
    tables = version.book.get_kind().tables
    context = {
        "job": job,
        "confirm_url": version_url(version, "process_import"),
        "pass_over": PASS_OVER,
        "unknown": [
            (header, [shown.header for shown in tables[slug].shown_columns([])])
            for slug, header in job.result.get("unknown", ())
        ],
    }
    if "row_sets" in job.result:
        try:
            context |= difference_context(request, previews.staged_difference(job, version), request.path)
        except VersionConflict as lapsed:
            context["lapsed"] = lapsed.detail
    return show_version(request, version, "", "rating/preview.html", "Preview", context)


def _read_again(request: HttpRequest, job: Job, version: Version) -> HttpResponse:
    """The same upload, with the sheet and the headers as the user has now chosen."""
    if not job.upload:
        raise NotFound("Only a file can be read again.")
    mapping = dict(job.parameters.get("mapping", {}))
    for place, (slug, header) in enumerate(job.result["unknown"]):
        if ours := request.POST.get(f"header-{place}"):
            mapping[slug] = mapping.get(slug, {}) | {header: ours}
    table = request.POST.get("table", job.parameters["table"])
    choices = {
        "mapping": mapping,
        "table": table,
        "sheet": request.POST.get("sheet") or None,
        "replace": "replace" in request.POST,
    }
    again = _new_job(job.title, edit_target(request, version))
    again.parameters, again.upload = job.parameters | again.parameters | choices, job.upload
    return run_as_job(request, stage_import, again, back=job.back_url, small=job.parameters["small"])


def confirm(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    job = own_job(request, cleaned(ConfirmForm(request.POST))["job"])
    if "row_sets" not in job.result or job.parameters["version"] != version.pk:
        raise NotFound("That job has nothing to apply.")
    draft = previews.apply(job, version, caller_of(request))
    messages.success(request, f"Applied to {draft}: {job.result['entry']['note']}. Prices change once it is published.")
    return redirect(table_url(draft, chosen_table(draft, job.parameters["table"]) or table))
