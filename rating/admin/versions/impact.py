"""The impact section of the review page."""

from datetime import date, timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.core.files.storage import default_storage
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from rating.access.roles import EDIT, HISTORY
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.charts import Chart
from rating.admin.shell.forms import DayField
from rating.admin.shell.jobs import failed_if_abandoned
from rating.admin.shell.navigation import book_crumbs, find_version, show_version
from rating.admin.shell.pages import cleaned, page, show, user_of
from rating.admin.shell.subjects import may_here
from rating.admin.uploads.forms import FileForm
from rating.admin.uploads.steps import CheckedUpload, start_reading
from rating.admin.versions.plans import find_draft, keep_plan, reviewed
from rating.audit.actions import ROW_ACTIONS
from rating.audit.models import Change
from rating.books.content import Content
from rating.books.models import Version
from rating.books.review import Review
from rating.books.timeline import Timeline
from rating.core.money import format_move, to_major
from rating.core.problems import NotFound
from rating.history.models import Calculation
from rating.jobs.models import Job
from rating.jobs.runner import start_job
from rating.jobs.tasks import JobResult, Task, Work
from rating.quotes.file_impact import ImpactRun
from rating.quotes.impact import Comparison, measure, stored_requests
from rating.sheets.readings import Checked
from rating.sheets.sources import Source
from rating.sheets.widgets import DateWidget

_AT_ONCE_UP_TO = 3_000
_USUAL_PERIOD = timedelta(days=30)


class DayForm(forms.Form):
    use_required_attribute = False  # It shares its form with the buttons that publish.
    on = DayField(label="As if made on", required=False, help_text="Blank keeps their own dates.")


class ImpactForm(DayForm):
    since = DayField(label="Requests from")
    until = DayField(label="to")
    field_order = ["since", "until", "on"]


def _replaced(draft: Version) -> Version | None:
    return Timeline.around(draft).base_for(draft.effective_at or timezone.now())


def _state(draft: Version, replaced: Version | None) -> list[Any]:
    """The rates that an impact was measured on. The revision would not do: giving a reason raises it too."""
    edits = Change.objects.filter(version_id=draft.pk, action__in=ROW_ACTIONS.values()).count()
    return [draft.row_sets, edits, replaced and replaced.pk]


def _first_day_affected(review: Review) -> date:
    """The draft's first day or, if a changed row only starts later, the first such start."""
    start = (review.draft.effective_at or timezone.now()).astimezone(review.content.zone).date()
    later = (
        value
        for table in review.content.kind.rate_tables
        for name, column in table.columns.items()
        if isinstance(column.widget, DateWidget) and not column.ends
        for row in review.difference.written(table.slug)
        if (value := getattr(row, name)) and value > start
    )
    return min(later, default=start)


def _latest_job(draft: int) -> Job | None:
    """A file that is only being previewed has measured nothing yet."""
    jobs = Job.objects.filter(parameters__impact_of=draft)
    return next((job for job in jobs if job.parameters.get("confirmed", True)), None)


def _grouping(name: str, groups: list[dict[str, Any]], draft: Version) -> dict[str, Any]:
    rows: list[dict[str, Any]] = [
        group | {"change": group["totals"][1] - group["totals"][0], "share": format_move(*group["totals"])}
        for group in groups
    ]
    changes = [to_major(row["change"], draft.book.total_digits) for row in rows]
    chart = Chart("bar", [row["name"][:24] for row in rows], {"Change": changes}, y_title=draft.book.unit)
    return {"name": name, "rows": rows, "chart": chart if any(changes) and rows[1:] else None}


def impact_context(request: HttpRequest, review: Review) -> dict[str, Any]:
    if not may_here(request, HISTORY):
        return {}
    draft, today = review.draft, timezone.now().astimezone(review.content.zone).date()
    job = _latest_job(draft.pk)
    usual = {"since": today - _USUAL_PERIOD, "until": today, "on": _first_day_affected(review)}
    context: dict[str, Any] = {
        "form": ImpactForm(initial=usual | (job.parameters if job else {})),
        "usual_on": usual["on"].isoformat(),
        "job": job and failed_if_abandoned(job),
    }
    if job and job.state == Job.State.DONE:
        found = job.result["measured"]
        labels, counts = zip(*found["histogram"], strict=True)
        context |= found | {
            "stale": job.result["state"] != _state(draft, review.replaces),
            "change": found["after"] - found["before"],
            "share": format_move(found["before"], found["after"], 2),
            "chart": Chart("bar", labels, {"Requests": counts}),
            "groups": [_grouping(name, groups, draft) for name, groups in found.get("groups", {}).items()],
        }
    return {"impact": context}


@page(post=HISTORY)
def start_impact(request: HttpRequest, pk: int) -> HttpResponse:
    draft = find_draft(pk)
    old_time, shown_day = draft.effective_at, request.POST.get("usual_on")
    if may_here(request, EDIT):
        keep_plan(request, draft)
    chosen = cleaned(ImpactForm(request.POST))
    if draft.effective_at != old_time and str(chosen["on"]) == shown_day:
        chosen["on"] = _first_day_affected(reviewed(draft))  # It followed the old time, so it follows the new one.
    job = Job(user=user_of(request), title=f"Impact of {draft.book} {draft}", back_url=reverse("review", args=[pk]))
    requests = stored_requests(draft, chosen["since"], chosen["until"])[: _AT_ONCE_UP_TO + 1].count()
    rows = sum(row_set.size for row_set in Content.of(draft).stored.values())
    start_job(MeasureImpact(impact_of=pk, **chosen), job, small=max(requests, rows) <= _AT_ONCE_UP_TO)
    return redirect(f"{job.back_url}#impact")


class MeasuredImpact(JobResult, kw_only=True):
    measured: dict[str, Any]
    state: list[Any]


class MeasureImpact(Task, kw_only=True):
    permission = HISTORY
    impact_of: int  # The draft.
    since: date
    until: date
    on: date | None

    def run(self, work: Work) -> MeasuredImpact:
        draft = find_version(self.impact_of)
        replaced = _replaced(draft)
        state, comparison = _state(draft, replaced), Comparison(draft, replaced, self.on, timezone.now())
        with work.output(f"impact-of-draft-{draft.pk}.csv") as rows:
            impact = measure(comparison, stored_requests(draft, self.since, self.until), rows, work.progress)
        return MeasuredImpact(measured=impact.as_json(), state=state, url=f"{work.job.back_url}#impact")


class ImpactFileForm(FileForm, DayForm):
    use_required_attribute = True
    field_order = ["file", "on"]


@page(get=EDIT, post=EDIT)
def impact_of_file(request: HttpRequest, pk: int) -> HttpResponse:
    draft = find_draft(pk)
    form = ImpactFileForm(request)
    if form.is_valid():
        upload = form.cleaned_data.pop("file")
        task, title = MeasureFile(impact_of=pk, **form.cleaned_data), f"Impact of {draft.book} {draft} on {upload.name}"
        return start_reading(request, task, title, upload, back=reverse("review", args=[pk]))
    about = "Each request is rated with the draft and with the version that it replaces. Nothing is stored."
    context = {"form": form, "columns": draft.book.get_kind().file_layout.columns.values(), "about": about}
    crumbs = [*book_crumbs(request, draft.book), (str(draft).capitalize(), reverse("review", args=[pk]))]
    return show(request, "rating/request_file.html", "Impact on a file", context, crumbs=crumbs)


class MeasureFile(CheckedUpload, kw_only=True):
    permission, button = HISTORY, "Measure impact"
    impact_of: int
    on: date | None

    @property
    def stores_in_parts(self) -> bool:
        return False

    def _run(self, draft: Version, work: Work) -> ImpactRun:
        now = timezone.now()
        return ImpactRun(Comparison(draft, _replaced(draft), self.on, now), work.caller, now)

    def check(self, source: Source, work: Work) -> Checked:
        return self._run(find_version(self.impact_of), work).check(source, "csv", work.progress)

    def use(self, source: Source, work: Work) -> JobResult:
        draft = find_version(self.impact_of)
        state, run = _state(draft, _replaced(draft)), self._run(draft, work)
        summary = run.run(source, work.output(f"impact-of-draft-{draft.pk}.csv"), "csv", work.progress)
        measured = summary.impact.as_json() | {"unreadable": summary.failed}
        return MeasuredImpact(measured=measured, state=state, url=f"{work.job.back_url}#impact")


@page(get=HISTORY)
def impact_rows(request: HttpRequest, pk: int) -> FileResponse:
    """Like the figures, they are for every reviewer, and not only for the one who measured."""
    if not (job := _latest_job(pk)) or not job.output:
        raise NotFound("Measure the impact first.")
    return FileResponse(default_storage.open(job.output), as_attachment=True, filename=job.output_name)


@page(get=HISTORY)
def both_breakdowns(request: HttpRequest, pk: int, calculation: UUID) -> HttpResponse:
    draft, on = find_version(pk), cleaned(DayForm(request.GET))["on"]
    stored = get_object_or_404(Calculation, pk=calculation, book=draft.book, follow_up=None)
    replaced = _replaced(draft)
    moved, before, after = Comparison(draft, replaced, on, timezone.now()).rate(stored.request, stored.facts)
    context = {
        "calculation": stored,
        "on": on,
        "described": draft.book.get_kind().describe(moved, None, Content.of(draft).notation.digits),
        "sides": [breakdown(version, outcome) for version, outcome in ((replaced, before), (draft, after))],
    }
    return show_version(request, draft, "review", "rating/both_breakdowns.html", "Before and after", context)
