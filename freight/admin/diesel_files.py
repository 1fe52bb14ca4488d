"""Diesel prices as files: uploaded, previewed, confirmed and exported."""

from datetime import date
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from freight.calculator.rates import NATIONAL
from freight.diesel_layout import COLUMNS
from freight.models import DieselPrice
from freight.services.diesel import PriceChanges, Week, show_price
from freight.services.diesel_files import read_prices
from rating.access.grants import reach_of
from rating.access.roles import EDIT, PUBLISH, VIEW
from rating.admin.shell.pages import caller_of, cleaned, download_sheet, page, show
from rating.admin.uploads.forms import FileForm
from rating.admin.uploads.steps import ReadResult, ReadTask, choices_form, own_reading, read_again, start_reading
from rating.core.findings import Level
from rating.core.problems import InvalidRequest
from rating.jobs.tasks import Work
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output

_LIST = "admin:freight_dieselprice_changelist"
_CHANGES_SHOWN = 200
_SALT = "freight diesel prices"


def is_publisher(request: HttpRequest) -> bool:
    return reach_of(request.user, PUBLISH).covers("freight")


def list_url(series: str) -> str:
    return reverse(_LIST) + ("" if series == NATIONAL else f"?{urlencode({'series': series})}")


def read_field(column: str, text: str) -> Any:
    try:
        return COLUMNS.columns[column].read(text, Notation())
    except ValueError as error:
        raise forms.ValidationError(str(error)) from None


class PriceFileForm(FileForm):
    series = forms.CharField(
        required=False,
        max_length=100,
        help_text="Blank is national, or the series that the file names. The EIA's workbook has all its regions.",
    )

    def clean_series(self) -> Any:
        return read_field("series", self.cleaned_data["series"])


class ReadPrices(ReadTask, kw_only=True):
    series: str | None = None

    def run(self, work: Work) -> ReadResult:
        with work.source(self.choices) as source:
            reading = read_prices(source, self.series).reading
        assert reading
        url = reverse("admin:freight_dieselprice_preview", args=[work.job.pk])
        return ReadResult(url=url, sheets=reading.sheets, readings=[reading] if reading.header_row else [])


@page(post=EDIT)
def upload(request: HttpRequest) -> HttpResponse:
    given = cleaned(PriceFileForm(request))
    task, file = ReadPrices(choices=given["choices"], series=given["series"]), given["file"]
    return start_reading(request, task, f"Diesel prices: {file.name}", file, back=reverse(_LIST))


@page(get=EDIT, post=EDIT)
def preview(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The file against the prices as they are now."""
    job, task, result = own_reading(request, pk, ReadPrices)
    form = choices_form(request, task, result)
    if form.is_bound and form.is_valid():
        return read_again(request, job, task, form)
    with Work(job).source(task.choices) as source:
        return _preview(request, read_prices(source, task.series), source.name, task=task, choices_form=form)


def _preview(request: HttpRequest, changes: PriceChanges, note: str, **reading: Any) -> HttpResponse:
    rows: list[tuple[Any, ...]] = [
        (*week, *(price and show_price(price) for price in (changes.old.get(week), new)))
        for week, new in sorted(changes.prices.items(), key=lambda entry: entry[0].date, reverse=True)
    ]
    plain = [(series, str(day), *texts) for series, day, *texts in rows]
    context = {
        "summary": changes.summary(),
        "rows": rows[:_CHANGES_SHOWN],
        "unlisted": len(rows[_CHANGES_SHOWN:]),
        "findings": {level: changes.findings.first(level) for level in Level},
        "needs_publisher": not is_publisher(request) and changes.why_a_publisher_is_needed(),
        "counts": changes.findings.counts,
        "signed": signing.dumps([note, changes.as_published, plain], salt=_SALT, compress=True),
    }
    crumbs = [("Diesel prices", reverse(_LIST))]
    return show(request, "freight/diesel_preview.html", note, context | reading, crumbs=crumbs)


@page(post=EDIT)
def confirm(request: HttpRequest) -> HttpResponse:
    """Saves exactly what was previewed, unless one of those prices has changed since."""
    try:
        note, as_published, rows = signing.loads(request.POST.get("changes", ""), salt=_SALT)
    except signing.BadSignature:
        raise InvalidRequest("That preview is no longer valid. Start again.") from None
    by_week = {Week(series, date.fromisoformat(day)): texts for series, day, *texts in rows}
    seen, new = ({week: texts[side] and Decimal(texts[side]) for week, texts in by_week.items()} for side in (0, 1))
    # The page before this one cannot be fetched again, so a refusal returns to the list.
    request.META["HTTP_REFERER"] = reverse(_LIST)
    changes = PriceChanges(new, as_published=as_published)
    changes.require_seen(seen)
    if changes.findings.counts[Level.WARNING] and "accept_warnings" not in request.POST:
        return _preview(request, changes, note)
    changes.save(caller_of(request), accept_warnings=True, is_publisher=is_publisher(request), note=note)
    messages.success(request, f"Diesel prices: {changes.summary()}.")
    return redirect(list_url(changes.series[0] if len(changes.series) == 1 else NATIONAL))


@page(get=VIEW)
def export(request: HttpRequest) -> HttpResponseBase:
    names = ["date", "price", "series"]
    rows = DieselPrice.objects.order_by("series", "date").values_list(*names)
    notes = [COLUMNS.columns[name].help_text for name in names]
    return download_sheet(request, "diesel", Output(COLUMNS.slug, names, rows, notes=notes))
