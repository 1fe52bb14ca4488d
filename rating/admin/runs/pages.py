"""A run in the admin: starting it, watching it, its preview, confirming it, and what it made."""

from collections.abc import Callable
from typing import Any, ClassVar, Self
from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from msgspec import convert
from msgspec.structs import replace

from rating.access.grants import books_allowed
from rating.access.roles import EDIT
from rating.admin.runs.forms import ChoicesForm, FileForm
from rating.admin.shell.lists import PlainList, badge, link
from rating.admin.shell.navigation import book_crumbs
from rating.admin.shell.pages import STAFF, page, show, user_of
from rating.books.models import Book
from rating.core.callers import COMMAND_LINE
from rating.core.findings import Level
from rating.core.problems import InvalidRequest
from rating.core.times import format_time
from rating.imports.options import save_choices
from rating.runs.models import Run
from rating.runs.runner import as_it_stands, changed_meanwhile, may_open, start_again, start_run
from rating.runs.tasks import Preview, PreviewedTask, Task, task_of
from rating.sheets.choices import Choices
from rating.sheets.columns import Columns

SMALL_UPLOAD_BYTES = 100_000
_TONES = {
    Run.State.WAITING: "info",
    Run.State.RUNNING: "info",
    Run.State.TO_CONFIRM: "warn",
    Run.State.DONE: "good",
    Run.State.PARTLY: "warn",
    Run.State.TRIED: "plain",
    Run.State.NOTHING: "plain",
    Run.State.REFUSED: "bad",
    Run.State.FAILED: "bad",
}


class ShownTask(PreviewedTask, kw_only=True):
    """A task whose preview has its own template, which extends rating/runs/run.html."""

    template: ClassVar[str]

    def context(self, request: HttpRequest, run: Run) -> dict[str, Any]:
        raise NotImplementedError

    def revised_by(self, request: HttpRequest) -> Self:
        """Returns the task as changed by its template's own fields, before the file is read again."""
        return self


def start_task(
    request: HttpRequest, task: Task, title: str, *, back: str, upload: UploadedFile | None = None, small: bool = False
) -> HttpResponse:
    """Starts a run and goes to its page."""
    small = small or bool(upload and (upload.size or 0) <= SMALL_UPLOAD_BYTES)
    if isinstance(task, PreviewedTask):
        task.is_small = small
    run = Run(user=user_of(request), title=title, back_url=back)
    return redirect(start_run(run, task, upload=upload, at_once=small))


def start_upload(
    request: HttpRequest, form: FileForm, task_type: Callable[..., PreviewedTask], title: str, *, back: str
) -> HttpResponse:
    """Starts a run on a form's file. The other fields go to the task, and the file's name replaces FILE in `title`."""
    fields = dict(form.cleaned_data)
    upload = fields.pop("file")
    return start_task(request, task_type(**fields), title.replace("FILE", upload.name, 1), back=back, upload=upload)


def upload_page(
    request: HttpRequest,
    form: FileForm,
    task_type: Callable[..., PreviewedTask],
    book: Book,
    *,
    title: str,
    about: str,
    layout: Columns,
    back: str = "",
) -> HttpResponse:
    if form.is_valid():
        return start_upload(request, form, task_type, f"{title}: FILE with {book}", back=back or request.path)
    context = {"form": form, "columns": layout.columns.values(), "about": about}
    return show(request, "rating/runs/upload.html", title, context, crumbs=book_crumbs(request, book))


def open_run(request: HttpRequest, pk: UUID) -> Run:
    run = get_object_or_404(Run, pk=pk)
    if not may_open(request.user, run):
        raise PermissionDenied
    return as_it_stands(run)


class RunList(PlainList):
    list_display = ["run", "outcome", "started_by", "started"]
    list_filter = ["state"]
    search_fields = ["title"]

    def run(self, run: Run) -> str:
        return link(run.get_absolute_url(), run)

    def outcome(self, run: Run) -> str:
        return badge(_TONES[Run.State(as_it_stands(run).state)], run.get_state_display())

    def started_by(self, run: Run) -> str:
        return str(run.user or COMMAND_LINE.name)

    @admin.display(ordering="created_at")
    def started(self, run: Run) -> str:
        return format_time(run.created_at, timezone.get_current_timezone())


@page(get=STAFF)
def run_list(request: HttpRequest) -> HttpResponse:
    open_to_user = [run.pk for run in Run.objects.only("permission", "books") if may_open(request.user, run)]
    runs = Run.objects.filter(pk__in=open_to_user).defer("preview", "result").select_related("user")
    return RunList(runs).show(request, "Runs", {})


@page(get=STAFF)
def run_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = open_run(request, pk)
    if page_url := run.result.get("page_url"):
        return redirect(page_url)
    return _show_run(request, run)


def _show_run(request: HttpRequest, run: Run, choices_form: ChoicesForm | None = None) -> HttpResponse:
    task = task_of(run)
    template = "rating/runs/run.html"
    is_own = run.user == request.user
    context: dict[str, Any] = {"run": run, "task": task, "is_own": is_own, "tone": _TONES[Run.State(run.state)]}
    if isinstance(task, PreviewedTask) and _can_be_read_again(run, task):
        if is_own and run.upload:
            context["choices_form"] = choices_form or _choices_form(run, task)
        if not task.confirmed:
            context["preview"] = run.preview
        if isinstance(task, ShownTask):
            template = task.template
            context |= task.context(request, run)
    return show(request, template, run.title, context, crumbs=[("Runs", reverse("runs"))])


def _can_be_read_again(run: Run, task: PreviewedTask) -> bool:
    """A file can be read again while none of it is applied. A run with an output has stored its rows."""
    if task.confirmed:
        return run.state == Run.State.REFUSED and not run.output
    return not run.is_unfinished and run.state != Run.State.FAILED


def _choices_form(run: Run, task: PreviewedTask, data: QueryDict | None = None) -> ChoicesForm:
    preview = convert(run.preview or {}, Preview)
    return ChoicesForm(preview.readings, preview.sheets, task.choices, data)


@page(post=STAFF)
def go_on(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Handles the buttons of a run's page. The work is done in its user's name, so nobody else may press them."""
    run = open_run(request, pk)
    task = task_of(run)
    if run.user != request.user or task is None:
        raise PermissionDenied
    if request.POST.get("attempt", str(run.attempt)) != str(run.attempt):
        raise changed_meanwhile()
    is_small = isinstance(task, PreviewedTask) and task.is_small
    if "resume" in request.POST and run.state == Run.State.FAILED:
        start_again(run, task, at_once=is_small)
        return redirect(run)
    if not isinstance(task, PreviewedTask) or not _can_be_read_again(run, task):
        raise changed_meanwhile()
    return _confirm(request, run, task) if "confirm" in request.POST else _read_again(request, run, task)


def _confirm(request: HttpRequest, run: Run, task: PreviewedTask) -> HttpResponse:
    if run.state != Run.State.TO_CONFIRM:
        raise InvalidRequest("There is nothing to apply, or the file has faults to correct first.")
    has_warnings = convert(run.preview, Preview).counts.get(Level.WARNING)
    if task.consent and has_warnings and "accept_warnings" not in request.POST:
        raise InvalidRequest(f"Tick '{task.consent}' to go on.")
    start_again(run, replace(task, confirmed=True), at_once=task.is_small or task.applies_at_once)
    if next_url := run.result.get("next_url"):
        messages.success(request, " ".join(run.result["lines"]))
    return redirect(next_url or run)


def _read_again(request: HttpRequest, run: Run, task: PreviewedTask) -> HttpResponse:
    form = _choices_form(run, task, request.POST)
    if "undo" in request.POST:
        choices = task.earlier_choices or Choices()
    elif "forget" in request.POST:
        choices = Choices()
    elif not form.is_valid():
        return _show_run(request, run, form)
    else:
        choices = form.choices()
        if name := form.cleaned_data["save_as"]:
            save_choices(name, choices, books_allowed(request.user, EDIT))
            messages.success(request, f"Saved the choices as '{name}'. Pick them when you upload the next file.")
    if isinstance(task, ShownTask):
        task = task.revised_by(request)
    again = replace(task, choices=choices, earlier_choices=task.choices, confirmed=False)
    start_again(run, again, at_once=task.is_small)
    return redirect(run)


@page(get=STAFF)
def run_progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Renders only the progress bar, and tells its page when the run has ended."""
    run = open_run(request, pk)
    if run.is_unfinished:
        return render(request, "rating/parts/progress.html", {"run": run})
    return HttpResponse(headers={"HX-Trigger": "run-finished"})


@page(get=STAFF)
def run_output(request: HttpRequest, pk: UUID) -> FileResponse:
    run = open_run(request, pk)
    if not run.output or run.is_unfinished or run.state == Run.State.FAILED:
        raise Http404
    return FileResponse(default_storage.open(run.output), as_attachment=True, filename=run.output_name)
