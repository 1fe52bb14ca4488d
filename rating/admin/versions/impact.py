"""The impact section of the review page."""

from datetime import date, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from rating.access.roles import EDIT, HISTORY
from rating.admin.runs.files import ReportTask
from rating.admin.runs.forms import FileForm
from rating.admin.runs.pages import open_run, start_task, upload_page
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.charts import Chart
from rating.admin.shell.forms import DayField
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import cleaned, page, show
from rating.admin.shell.subjects import may_here
from rating.admin.versions.plans import find_draft, keep_plan, reviewed
from rating.audit.actions import ROW_ACTIONS
from rating.audit.models import Change
from rating.books.content import Content
from rating.books.models import Book, Version
from rating.books.review import Review
from rating.books.timeline import replaced_by
from rating.core.callers import BookSet
from rating.core.money import format_move, to_major
from rating.core.problems import NotFound
from rating.history.models import Calculation
from rating.history.stored import stored_request
from rating.pricing.pricer import When
from rating.runs.models import Run
from rating.runs.reports.impact import Comparison, ImpactReport, ImpactResult, measure, stored_requests
from rating.runs.runner import as_it_stands, may_open
from rating.runs.tasks import RunResult, Task, Work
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


def _state(draft: Version, replaced: Version | None) -> list[Any]:
    """Identifies the rates that an impact was measured on. The draft's revision also changes with its reason."""
    edits = Change.objects.filter(version_id=draft.pk, action__in=ROW_ACTIONS.values()).count()
    return [draft.row_sets, edits, replaced and replaced.pk]


def _comparison(draft: Version, on: date | None) -> Comparison:
    return Comparison(draft, replaced_by(draft), on or When.AS_MADE, timezone.now())


def _first_day_affected(review: Review) -> date:
    """Returns the draft's first day or, if a changed row only starts later, the earliest such start."""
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


def _grouping(name: str, groups: list[dict[str, Any]], book: Book) -> dict[str, Any]:
    rows: list[dict[str, Any]] = [
        group | {"change": group["totals"][1] - group["totals"][0], "share": format_move(*group["totals"])}
        for group in groups
    ]
    changes = [to_major(row["change"], book.total_digits) for row in rows]
    chart = Chart("bar", [row["name"][:24] for row in rows], {"Change": changes}, y_title=book.unit)
    return {"name": name, "rows": rows, "chart": chart if any(changes) and len(rows) > 1 else None}


def impact_context(request: HttpRequest, review: Review) -> dict[str, Any]:
    if not may_here(request, HISTORY):
        return {}
    draft = review.draft
    today = timezone.now().astimezone(review.content.zone).date()
    run = _latest_run(request, draft)
    usual = {"since": today - _USUAL_PERIOD, "until": today, "on": _first_day_affected(review)}
    form = ImpactForm(initial=usual | (run.parameters if run else {}))
    measured = _measured(run, draft.book, draft) if run else {}
    return {"impact": {"form": form, "usual_on": usual["on"].isoformat(), **measured}}


def _latest_run(request: HttpRequest, draft: Version) -> Run | None:
    """Finds the draft's latest impact that the user may open. A file that is only previewed does not count."""
    for run in Run.objects.filter(parameters__impact_of=draft.pk):
        if run.parameters.get("confirmed", True) and may_open(request.user, run):
            return as_it_stands(run)
    return None


def _measured(run: Run, book: Book, draft: Version | None) -> dict[str, Any]:
    """Returns what rating/parts/measured.html shows of an impact. Its draft may be gone by now."""
    found = run.result.get("measured")
    if not found:
        return {"run": run}
    labels, counts = zip(*found["histogram"], strict=True)
    return {
        **found,
        "run": run,
        "stale": draft and run.result["measured_on"] != _state(draft, replaced_by(draft)),
        "change": found["after"] - found["before"],
        "share": format_move(found["before"], found["after"], 2),
        "chart": Chart("bar", labels, {"Requests": counts}),
        "groups": [_grouping(name, groups, book) for name, groups in found["groups"].items()],
    }


@page(get=HISTORY)
def impact_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = open_run(request, pk)
    if "measured" not in run.result:
        raise NotFound("That run measured no impact.")
    book = Book.objects.get(pk=run.parameters["book"])
    draft = book.versions.filter(pk=run.parameters["impact_of"], number=None).first()
    context = {"impact": _measured(run, book, draft), "book": book, "version": draft}
    return show(request, "rating/runs/impact.html", run.title, context, crumbs=[("Runs", reverse("runs"))])


@page(post=HISTORY)
def start_impact(request: HttpRequest, pk: int) -> HttpResponse:
    draft = find_draft(pk)
    old_time = draft.effective_at
    shown_day = request.POST.get("usual_on")
    if may_here(request, EDIT):
        keep_plan(request, draft)
    chosen = cleaned(ImpactForm(request.POST))
    if draft.effective_at != old_time and str(chosen["on"]) == shown_day:
        chosen["on"] = _first_day_affected(reviewed(draft))  # It followed the old time, so it follows the new one.
    requests = stored_requests(draft, chosen["since"], chosen["until"])[: _AT_ONCE_UP_TO + 1].count()
    rows = sum(row_set.size for row_set in Content.of(draft).stored.values())
    task = MeasureImpact(book=draft.book_id, impact_of=pk, **chosen)
    review_url = reverse("review", args=[pk])
    is_small = max(requests, rows) <= _AT_ONCE_UP_TO
    start_task(request, task, f"Impact of {draft.book} {draft}", back=review_url, small=is_small)
    return redirect(f"{review_url}#impact")  # The review shows the run's progress and its result.


class MeasureImpact(Task, kw_only=True):
    permission = HISTORY
    book: int
    impact_of: int  # The draft.
    since: date
    until: date
    on: date | None

    def books(self, own: BookSet) -> BookSet:
        return Book.objects.get(pk=self.book).as_set

    def run(self, work: Work) -> RunResult:
        draft = find_draft(self.impact_of)
        state = _state(draft, replaced_by(draft))
        requests = stored_requests(draft, self.since, self.until)
        with work.output(f"impact-of-draft-{draft.pk}.csv") as rows:
            return _with_page(measure(_comparison(draft, self.on), requests, rows, work.progress), state, work)


def _with_page(result: RunResult, state: list[Any], work: Work) -> RunResult:
    assert isinstance(result, ImpactResult)
    result.measured_on = state
    result.page_url = reverse("impact-outcome", args=[work.run.pk])
    return result


class ImpactFileForm(FileForm, DayForm):
    use_required_attribute = True
    field_order = ["file", "on"]


@page(get=EDIT, post=EDIT)
def impact_of_file(request: HttpRequest, pk: int) -> HttpResponse:
    draft = find_draft(pk)
    return upload_page(
        request,
        ImpactFileForm(request),
        partial(MeasureFile, book=draft.book_id, impact_of=pk),
        draft.book,
        title=f"Impact of {draft} on a file",
        about="Each request is rated with the draft and with the version that it replaces. Nothing is stored.",
        layout=draft.book.get_kind().file_layout,
        back=reverse("review", args=[pk]),
    )


class MeasureFile(ReportTask, kw_only=True):
    permission, button, output_suffix = HISTORY, "Measure impact", "impact"
    impact_of: int
    on: date | None

    def report(self, work: Work) -> ImpactReport:
        return ImpactReport(_comparison(find_draft(self.impact_of), self.on), work.caller)

    def apply(self, work: Work) -> RunResult:
        draft = find_draft(self.impact_of)
        state = _state(draft, replaced_by(draft))
        return _with_page(super().apply(work), state, work)


@page(get=HISTORY)
def both_breakdowns(request: HttpRequest, pk: int, calculation: UUID) -> HttpResponse:
    draft = find_version(pk)
    on = cleaned(DayForm(request.GET))["on"]
    stored = get_object_or_404(Calculation, pk=calculation, book=draft.book, follow_up=None)
    replaced = replaced_by(draft)
    moved, before, after = _comparison(draft, on).with_lines(*stored_request(stored))
    context = {
        "calculation": stored,
        "on": on,
        "described": draft.book.get_kind().describe(moved, None, Content.of(draft).notation.digits),
        "sides": [breakdown(version, outcome) for version, outcome in ((replaced, before), (draft, after))],
    }
    return show_version(request, draft, "review", "rating/both_breakdowns.html", "Before and after", context)
