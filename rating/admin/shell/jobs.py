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

from rating.admin.shell.pages import STAFF, page, show, user_of
from rating.jobs.models import Job
from rating.jobs.runner import DEAD_AFTER, Handler, fail_dead_jobs, start_job

SMALL_UPLOAD_BYTES = 100_000

admin.site.unregister(DBTaskResult)  # Jobs have pages of their own.


def run_as_job(
    request: HttpRequest,
    handler: Handler,
    job: Job,
    *,
    back: str,
    upload: UploadedFile | None = None,
    small: bool = False,
) -> HttpResponse:
    """Start a job that has its title, parameters and permission, and go to its page."""
    job.user, job.back_url = user_of(request), back
    small = small or bool(upload and (upload.size or 0) <= SMALL_UPLOAD_BYTES)
    return redirect("job", start_job(handler, job, upload=upload, small=small).pk)


def offer_job(request: HttpRequest, title: str) -> HttpResponse:
    """For a link that turns out to be long work: only a POST may start it."""
    return show(request, "rating/offer_job.html", title, {})


def own_job(request: HttpRequest, pk: UUID) -> Job:
    job = get_object_or_404(Job, pk=pk, user=user_of(request))
    if not request.user.has_perm(job.permission):
        raise PermissionDenied
    return refreshed(job)


def refreshed(job: Job) -> Job:
    """With every worker dead, nobody else would notice that a job's has died."""
    if job.is_unfinished and timezone.now() - (job.heartbeat or job.created_at) > DEAD_AFTER:
        fail_dead_jobs(timezone.now())
        job.refresh_from_db()
    return job


@page(get=STAFF)
def job_list(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.filter(user=user_of(request)).defer("result")[:100]
    return show(request, "rating/jobs.html", "My jobs", {"jobs": jobs})


@page(get=STAFF)
def job_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    job = own_job(request, pk)
    if "url" in job.result:
        return redirect(job.result["url"])
    return show(request, "rating/job.html", job.title, {"job": job}, crumbs=[("My jobs", reverse("jobs"))])


@page(get=STAFF)
def job_progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The bar alone, which has its page load again at the end. Reviewers also watch each other's impact runs."""
    job = refreshed(get_object_or_404(Job, pk=pk))
    if not request.user.has_perm(job.permission):
        raise PermissionDenied
    if job.is_unfinished:
        return render(request, "rating/parts/progress.html", {"job": job})
    return HttpResponse(headers={"HX-Refresh": "true"})


@page(get=STAFF)
def job_output(request: HttpRequest, pk: UUID) -> FileResponse:
    job = own_job(request, pk)
    if not job.output or job.state != Job.State.DONE:
        raise Http404
    return FileResponse(default_storage.open(job.output), as_attachment=True, filename=job.parameters["output_name"])
