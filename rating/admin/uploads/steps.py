"""The step between an upload and its use: how the file was read, and reading it again with other choices."""

from typing import Any, ClassVar, TypeVar
from uuid import UUID

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from msgspec import convert
from msgspec.structs import replace

from rating.access.grants import reach_of
from rating.access.roles import EDIT
from rating.admin.shell.jobs import SMALL_UPLOAD_BYTES, own_job, run_as_job
from rating.admin.shell.pages import page, show
from rating.admin.uploads.forms import ChoicesForm
from rating.core.findings import Findings, Level
from rating.core.problems import InvalidRequest, NotFound, VersionConflict
from rating.imports.options import save_choices
from rating.jobs.models import Job
from rating.jobs.runner import start_job
from rating.jobs.tasks import JobResult, Task, Verdict, Work, task_of
from rating.sheets.choices import Choices
from rating.sheets.readings import Checked, Reading, UnclearFile
from rating.sheets.sources import Source

ALREADY_USED = "This file has already been used as it was shown here."


class ReadResult(JobResult, kw_only=True):
    findings: dict[str, list[str]] = {}  # By level, like the counts.
    counts: dict[str, int] = {}
    sheets: list[str] = []
    readings: list[Reading] = []
    sample: list[list[str]] = []


class ReadTask(Task, kw_only=True):
    """A job that may have an upload to read."""

    permission = EDIT
    choices: Choices = Choices()
    is_small: bool = False
    earlier: UUID | None = None  # The job that read the same upload before the last change of choices.


ReadTaskT = TypeVar("ReadTaskT", bound=ReadTask)


def described(findings: Findings) -> dict[str, Any]:
    return {
        "findings": {level.value: list(map(str, findings.first(level))) for level in Level},
        "counts": {level.value: count for level, count in findings.counts.items()},
    }


class CheckedUpload(ReadTask, kw_only=True):
    """Runs twice: to check the whole file and show it, and, once that is confirmed, to use it."""

    button: ClassVar[str]
    consent: ClassVar[str] = ""  # What a user must tick to go on in spite of warnings.
    confirmed: bool = False

    @property
    def stores_in_parts(self) -> bool:
        return self.confirmed

    def check(self, source: Source, work: Work) -> Checked:
        """Changes nothing. May raise UnclearFile."""
        raise NotImplementedError

    def use(self, source: Source, work: Work) -> JobResult:
        raise NotImplementedError

    def run(self, work: Work) -> JobResult:
        with work.source(self.choices) as source:
            if self.confirmed:
                return self.use(source, work)
            try:
                checked = self.check(source, work)
            except UnclearFile as unclear:
                checked = Checked(unclear.as_faults(), unclear.reading)
        return ReadResult(
            url=reverse("upload", args=[work.job.pk]),
            verdict=Verdict.REFUSED if checked.findings.counts[Level.FAULT] else Verdict.TO_APPLY,
            lines=checked.lines,
            sample=checked.sample,
            sheets=checked.reading.sheets,
            readings=[checked.reading] if checked.reading.header_row else [],
            **described(checked.findings),
        )


def start_reading(request: HttpRequest, task: ReadTask, title: str, upload: UploadedFile, *, back: str) -> HttpResponse:
    task.is_small = (upload.size or 0) <= SMALL_UPLOAD_BYTES
    return run_as_job(request, task, title, back=back, upload=upload)


def _start_again(job: Job, task: ReadTask) -> HttpResponse:
    again = Job(user=job.user, title=job.title, back_url=job.back_url, upload=job.upload, upload_name=job.upload_name)
    return redirect("job", start_job(task, again, small=task.is_small).pk)


def own_reading(request: HttpRequest, pk: UUID, task_type: type[ReadTaskT]) -> tuple[Job, ReadTaskT, ReadResult]:
    job = own_job(request, pk)
    task = task_of(job)
    if not isinstance(task, task_type) or not job.result.get("url"):
        raise NotFound("That job has nothing to show here.")
    return job, task, convert(job.result, ReadResult)


def choices_form(request: HttpRequest, task: ReadTask, result: ReadResult) -> ChoicesForm:
    data = request.POST if request.method == "POST" and "confirm" not in request.POST else None
    return ChoicesForm(result.readings, result.sheets, task.choices, data)


def read_again(request: HttpRequest, job: Job, task: ReadTask, form: ChoicesForm) -> HttpResponse:
    """With the choices of a valid form."""
    choices = Choices() if "forget" in request.POST else form.choices()
    if name := form.cleaned_data["save_as"]:
        save_choices(name, choices, reach_of(request.user, EDIT))
        messages.success(request, f"Saved the choices as '{name}'. Pick them when you upload the next file.")
    return _start_again(job, replace(task, choices=choices, earlier=job.pk))


@page(get=EDIT, post=EDIT)
def checked_upload(request: HttpRequest, pk: UUID) -> HttpResponse:
    if "resume" in request.POST:
        return _resume(own_job(request, pk))
    job, task, result = own_reading(request, pk, CheckedUpload)
    if "confirm" in request.POST:
        return _confirm(request, job, task, result)
    form = choices_form(request, task, result)
    if form.is_bound and form.is_valid():
        return read_again(request, job, task, form)
    context = {"job": job, "task": task, "result": result, "choices_form": form, "already_used": ALREADY_USED}
    return show(request, "rating/upload.html", job.title, context, crumbs=[("My jobs", reverse("jobs"))])


def _confirm(request: HttpRequest, job: Job, task: CheckedUpload, result: ReadResult) -> HttpResponse:
    if result.counts[Level.FAULT]:
        raise InvalidRequest("The file has faults to correct first.")
    if task.consent and result.counts[Level.WARNING] and "accept_warnings" not in request.POST:
        raise InvalidRequest(f"Tick '{task.consent}' to go on.")
    with transaction.atomic():
        if not Job.objects.filter(pk=job.pk, state=Job.State.DONE).update(state=Job.State.APPLIED):
            raise VersionConflict(ALREADY_USED)
    return _start_again(job, replace(task, confirmed=True, earlier=job.pk))


def _resume(job: Job) -> HttpResponse:
    task, stopped = task_of(job), Job.objects.filter(pk=job.pk, result__can_resume=True)
    with transaction.atomic():
        if not isinstance(task, CheckedUpload) or not stopped.update(result=job.result | {"can_resume": False}):
            raise VersionConflict("This job has already been resumed. See My jobs.")
    return _start_again(job, task)
