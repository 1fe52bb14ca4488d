"""What imports and bulk changes share: a job stores a preview, and confirming applies exactly that."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from msgspec import convert

from rating.admin.shell.navigation import table_url
from rating.admin.shell.pages import caller_of, cleaned
from rating.admin.tables.exports import chosen_table
from rating.admin.uploads.steps import ReadResult, ReadTask, own_reading
from rating.books.models import Version
from rating.core.problems import NotFound, VersionConflict
from rating.imports.previews import StoredPreview
from rating.jobs.models import Job
from rating.jobs.tasks import Verdict
from rating.tables.table import Table

ALREADY_APPLIED = "This preview has already been applied."


class ConfirmForm(forms.Form):
    job = forms.UUIDField()


class PreviewResult(ReadResult, kw_only=True):
    preview: StoredPreview | None  # None if a file has faults.

    def __post_init__(self) -> None:
        if self.preview is None:
            self.verdict = Verdict.REFUSED
        else:
            self.verdict = Verdict.TO_APPLY if self.preview.entry.rows.keys else Verdict.NO_CHANGE


class PreviewTask(ReadTask, kw_only=True):
    version: int
    table: str


def own_preview(request: HttpRequest, pk: UUID) -> tuple[Job, PreviewTask, PreviewResult]:
    job, task, _ = own_reading(request, pk, PreviewTask)
    return job, task, convert(job.result, PreviewResult)


def confirm(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    job, task, result = own_preview(request, cleaned(ConfirmForm(request.POST))["job"])
    if result.preview is None or task.version != version.pk:
        raise NotFound("That job has nothing to apply.")
    with transaction.atomic():
        if not Job.objects.filter(pk=job.pk, state=Job.State.DONE).update(state=Job.State.APPLIED):
            raise VersionConflict(ALREADY_APPLIED)
        draft = result.preview.apply(version, caller_of(request))
    messages.success(
        request, f"Applied to {draft}: {result.preview.entry.rows.note}. Prices change once it is published."
    )
    return redirect(table_url(draft, chosen_table(draft, task.table) or table))
