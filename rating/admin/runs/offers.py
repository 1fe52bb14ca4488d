"""Comparing offers on a file of requests."""

from collections.abc import Iterator
from datetime import date
from itertools import accumulate
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from msgspec import convert

from rating.access.grants import caller_for
from rating.access.roles import EDIT
from rating.admin.runs.files import ReportTask, RequestFileForm, chosen_kind, example_upload, kind_tabs, published_books
from rating.admin.runs.pages import open_run, start_task, start_upload
from rating.admin.shell.charts import Chart
from rating.admin.shell.forms import DayField
from rating.admin.shell.pages import page, show
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.money import format_money, format_move, to_major
from rating.core.problems import NotFound, Problem
from rating.core.times import format_day
from rating.imports.examples import DEMO_CODE, Examples
from rating.kinds import AnyKind
from rating.pricing.pricer import When
from rating.runs.reports.offers import OffersReport, OffersResult, find_offers
from rating.runs.reports.standings import Standings
from rating.runs.tasks import RunResult, Work

_VERSIONS_OFFERED = 3  # Of each book, the latest.


class CompareOffers(ReportTask, kw_only=True):
    button, output_suffix = "Compare", "compared"
    against: list[str]  # The first offer is one of `book`.
    on: date | None = None

    def report(self, work: Work) -> OffersReport:
        kind = Book.objects.get(pk=self.book).get_kind()
        when = self.on or When.AS_MADE
        return OffersReport(find_offers(kind, self.against, when, timezone.now(), work.caller), work.caller)

    def apply(self, work: Work) -> RunResult:
        result = super().apply(work)
        result.page_url = reverse("offers-outcome", args=[work.run.pk])
        return result


def _which(version: Version) -> str:
    return f"{version.book.code}/{version.number or f'draft-{version.pk}'}"


def _choices(kind: AnyKind, by: Caller) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for book in Book.objects.within(by.books).filter(kind=kind.name).prefetch_related("versions"):
        versions = Timeline.of(book, book.versions.all()).versions
        name = book.name or book.code
        drafts = [version for version in book.versions.all() if version.is_draft]
        fixed = [*reversed(versions[-_VERSIONS_OFFERED:]), *drafts]
        own = [(book.code, f"{name}, as in force")] if versions else []
        yield name, own + [(_which(version), f"{name}, {version}") for version in fixed]


class OffersForm(RequestFileForm):
    first = forms.ChoiceField(label="What you have now", help_text="The others are measured against it.")
    against = forms.MultipleChoiceField(label="Compare it with", widget=forms.CheckboxSelectMultiple)
    on = DayField(label="As if made on", required=False, help_text="Blank keeps each request's own date.")
    field_order = ["file", "first", "on"]

    def __init__(self, kind: AnyKind, by: Caller, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._kind = kind
        self._by = by
        choices = [each for each in _choices(kind, by) if each[1]]
        self.fields["first"].choices = choices  # type: ignore[attr-defined]
        short = [(name, [(which, text.removeprefix(f"{name}, ")) for which, text in own]) for name, own in choices]
        self.fields["against"].choices = short  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if "first" in given and "against" in given:
            given["against"] = list(dict.fromkeys([given.pop("first"), *given["against"]]))
            try:
                offers = find_offers(self._kind, given["against"], When.AS_MADE, timezone.now(), self._by)
                given["book"] = offers[0].pricer.book.pk
                if len(offers) < 2:
                    self.add_error("against", "Tick another than the one that you have now.")
            except Problem as problem:
                self.add_error("against", " ".join([problem.detail, *problem.particulars()[:1]]))
        return given


@page(get=EDIT, post=EDIT)
def compare_offers(request: HttpRequest) -> HttpResponse:
    kind = chosen_kind(request)
    form = OffersForm(kind, caller_for(request.user, EDIT), request)
    if form.is_valid():
        return start_upload(request, form, CompareOffers, "Compare offers: FILE", back=request.get_full_path())
    columns = [column for name, column in kind.file_layout.columns.items() if name != "billed"]
    context = {"form": form, "columns": columns, "has_rivals": kind.part(Examples).rivals, **kind_tabs(request, kind)}
    return show(request, "rating/offers/upload.html", "Compare offers", context)


@page(post=EDIT)
def compare_example(request: HttpRequest) -> HttpResponse:
    kind = chosen_kind(request)
    book = get_object_or_404(published_books(request, kind), code=DEMO_CODE, is_example=True)
    rivals = published_books(request, kind).filter(code__in=kind.part(Examples).rivals, is_example=True)
    proposals = book.versions.filter(number=None).exclude(submitted_by="")[:1]
    against = [book.code, *(rival.code for rival in rivals), *map(_which, proposals)]
    task = CompareOffers(book=book.pk, against=against, format="xlsx", confirmed=True)
    upload = example_upload(book)
    back = f"{reverse('offers')}?kind={kind.name}"
    return start_task(request, task, f"Compare offers: {upload.name}", back=back, upload=upload)


@page(get=EDIT)
def comparison_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = open_run(request, pk)
    if "standings" not in run.result:
        raise NotFound("That run compared no offers.")
    standings = convert(run.result, OffersResult).standings
    totals = [*(offer.total for offer in standings.offers), standings.cheapest_each_time]
    *cells, mixed = _cells(totals, standings)
    offers = [
        {"offer": offer, "colour": place, **cell}
        for place, (offer, cell) in enumerate(zip(standings.offers, cells, strict=True))
    ]
    ranked = sorted(offers, key=lambda each: each["offer"].total)
    lead = None  # What the cheapest offer is measured against.
    if len(offers) > 1:
        lead = ranked[1] if ranked[0] is offers[0] else offers[0]
    context = {
        "run": run,
        "on": run.parameters["on"] and date.fromisoformat(run.parameters["on"]),
        "standings": standings,
        "offers": offers,
        "ranked": ranked,
        "most_rated": max(offer.rated for offer in standings.offers),
        "mixed": mixed,
        "beaten": lead,
        "lead": lead and _gap(lead["offer"].total, ranked[0]["offer"].total, standings),
        "mixed_gain": _gap(ranked[0]["offer"].total, standings.cheapest_each_time, standings),
        "chart": _running_difference(standings),
        "groupings": {
            name: [(group, _cells(group.totals, standings)[:-1]) for group in groups]
            for name, groups in standings.groups.items()
        },
    }
    request.section = reverse("offers")  # type: ignore[attr-defined]
    return show(
        request, "rating/offers/comparison.html", run.upload_name, context, crumbs=[("Compare offers", run.back_url)]
    )


def _gap(higher: int, lower: int, standings: Standings) -> dict[str, str] | None:
    if higher == lower:
        return None
    return {"amount": format_money(higher - lower, standings.digits), "share": format_move(higher, lower).lstrip("-")}


def _cells(totals: list[int], standings: Standings) -> list[dict[str, Any]]:
    """Compares each offer's total with the first offer's. The last total is that of always taking the cheapest."""
    first = totals[0]
    lowest = min(totals[:-1])
    highest = max(totals)
    cells = []
    for total in totals:
        change = move = ""
        if total != first:
            sign = "+" if total > first else ""
            change = sign + format_money(total - first, standings.digits)
            move = format_move(first, total)
        cells.append(
            {
                "total": format_money(total, standings.digits),
                "change": change,
                "move": move,
                "tone": "bad" if total > first else "good",
                "is_lowest": total == lowest < highest,
                "width": f"{100 * total / (highest or 1):.1f}",
            }
        )
    return cells


def _running_difference(standings: Standings) -> Chart | None:
    """Charts how far each offer is above or below the first as the days go by. The first is the line at zero."""
    days = sorted(standings.by_day)
    if len(days) < 2 or len(standings.offers) < 2:
        return None
    series = {}
    for place, name in enumerate([*(offer.title for offer in standings.offers), "The cheapest each time"]):
        running = accumulate(standings.by_day[day][place] - standings.by_day[day][0] for day in days)
        series[name if name not in series else standings.offers[place].which] = [
            to_major(amount, standings.digits) for amount in running
        ]
    return Chart("line", [format_day(date.fromisoformat(day)) for day in days], series, y_title=standings.unit)
