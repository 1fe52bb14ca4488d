"""Long work in the admin: starting it, watching it, and fetching what it made."""

from uuid import UUID

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django_tasks_db.admin import DBTaskResult  # type: ignore[attr-defined]

from rating.access.grants import reach_of
from rating.admin.shell.pages import STAFF, page, show, user_of
from rating.imports.previews import GOOD_FOR
from rating.jobs.access import may_see
from rating.jobs.models import Job
from rating.jobs.runner import DEAD_AFTER, fail_dead_jobs, start_job
from rating.jobs.tasks import Task, Verdict

SMALL_UPLOAD_BYTES = 100_000
# Words, and the tone of their badge.
_VERDICTS = {
    Verdict.DONE: ("Done", "good"),
    Verdict.PARTLY: ("Done in part", "warn"),
    Verdict.REFUSED: ("Refused", "bad"),
    Verdict.TO_APPLY: ("Not applied yet", "warn"),
    Verdict.NO_CHANGE: ("Changes nothing", "plain"),
}

admin.site.unregister(DBTaskResult)  # Jobs have pages of their own.


def run_as_job(
    request: HttpRequest, task: Task, title: str, *, back: str, upload: UploadedFile | None = None, small: bool = False
) -> HttpResponse:
    """Start a job and go to its page."""
    job = Job(user=user_of(request), title=title, back_url=back)
    small = small or bool(upload and (upload.size or 0) <= SMALL_UPLOAD_BYTES)
    return redirect("job", start_job(task, job, upload=upload, small=small).pk)


def own_job(request: HttpRequest, pk: UUID) -> Job:
    job = get_object_or_404(Job, pk=pk, user=user_of(request))
    if not may_see(request.user, job):
        raise PermissionDenied
    return failed_if_abandoned(job)


def failed_if_abandoned(job: Job) -> Job:
    """With every worker dead, nobody else would notice that a job's has died."""
    if job.is_unfinished and timezone.now() - (job.heartbeat or job.created_at) > DEAD_AFTER:
        fail_dead_jobs(timezone.now())
        job.refresh_from_db()
    return job


def outcome_of(job: Job) -> tuple[str, str]:
    if job.state != Job.State.DONE:
        tone = "info" if job.is_unfinished else "bad" if job.state == Job.State.FAILED else "good"
        return job.get_state_display(), tone
    verdict = Verdict(job.result.get("verdict", Verdict.DONE))
    if verdict is Verdict.TO_APPLY and timezone.now() - job.created_at > GOOD_FOR:
        return "Never applied", "plain"
    return _VERDICTS[verdict]


@page(get=STAFF)
def job_list(request: HttpRequest) -> HttpResponse:
    jobs = [
        (job, outcome_of(job)) for job in Job.objects.filter(user=user_of(request))[:100] if may_see(request.user, job)
    ]
    return show(request, "rating/jobs.html", "My jobs", {"jobs": jobs})


@page(get=STAFF)
def job_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    if job.result.get("url"):
        return redirect(job.result["url"])
    context = {"job": job, "tone": outcome_of(job)[1]}
    return show(request, "rating/job.html", job.title, context, crumbs=[("My jobs", reverse("jobs"))])


@page(get=STAFF)
def job_progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The bar alone, which tells its page when the job ends. Reviewers also watch each other's impact runs."""
    job = failed_if_abandoned(get_object_or_404(Job, pk=pk))
    if not reach_of(request.user, job.permission).touches():
        raise PermissionDenied
    if job.is_unfinished:
        return render(request, "rating/parts/progress.html", {"job": job})
    return HttpResponse(headers={"HX-Trigger": "job-finished"})


@page(get=STAFF)
def job_output(request: HttpRequest, pk: UUID) -> FileResponse:
    job = own_job(request, pk)
    if not job.output or job.state != Job.State.DONE:
        raise Http404
    return FileResponse(default_storage.open(job.output), as_attachment=True, filename=job.output_name)
