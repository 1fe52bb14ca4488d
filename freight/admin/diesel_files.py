"""Diesel prices as files: uploaded, previewed, confirmed and exported."""

from datetime import date
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from msgspec import Struct, convert

from freight.calculator.rates import NATIONAL
from freight.diesel_layout import COLUMNS
from freight.models import DieselPrice
from freight.services.diesel import PriceChanges, Week, show_price
from freight.services.diesel_files import read_prices
from rating.access.grants import Person, books_allowed
from rating.access.roles import EDIT, PUBLISH, VIEW
from rating.admin.runs.forms import FileForm
from rating.admin.runs.pages import start_upload
from rating.admin.shell.pages import cleaned, download_sheet, page
from rating.core.callers import BookSet
from rating.core.findings import Level, fault
from rating.core.times import format_day
from rating.runs.tasks import Preview, PreviewedTask, RunResult, Work
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output

_LIST = "admin:freight_dieselprice_changelist"
_CHANGES_SHOWN = 200


def is_publisher(user: Person) -> bool:
    return books_allowed(user, PUBLISH).covers("freight")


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


class PriceChange(Struct):
    series: str
    day: date
    before: Decimal | None
    after: Decimal | None

    def cells(self) -> list[str]:
        prices = (show_price(price) if price else "" for price in (self.before, self.after))
        return [self.series, format_day(self.day), *prices]


class PricesPreview(Preview, kw_only=True):
    changes: list[PriceChange]
    as_published: list[str]


class ImportPrices(PreviewedTask, kw_only=True):
    button, consent, applies_at_once = "Save", "These prices are right", True
    series: str | None = None

    def books(self, own: BookSet) -> BookSet:
        return BookSet.of(["freight"])

    def preview(self, work: Work) -> Preview:
        with work.source(self.choices) as source:
            read = read_prices(source, self.series)
        reason = None if is_publisher(work.user) else read.why_a_publisher_is_needed()
        if reason:
            read.findings.add(fault(reason))
        changes = [PriceChange(*week, read.old.get(week), price) for week, price in read.prices.items()]
        changes.sort(key=lambda change: change.day, reverse=True)
        lines = [f"Not saved yet: {read.summary()}." if changes else "This changes no price."]
        if len(changes) > _CHANGES_SHOWN:
            lines.append(f"The latest {_CHANGES_SHOWN} are listed.")
        preview = PricesPreview(
            lines=lines,
            sample=[["Series", "Date", "Before", "After"], *(change.cells() for change in changes[:_CHANGES_SHOWN])],
            has_work=bool(changes),
            changes=changes,
            as_published=list(read.as_published),
        )
        assert read.reading
        return preview.with_findings(read.findings, read.reading)

    def apply(self, work: Work) -> RunResult:
        """Saves exactly what was previewed, unless one of those prices has changed since."""
        shown = convert(work.run.preview, PricesPreview)
        by_week = {Week(change.series, change.day): change for change in shown.changes}
        prices = PriceChanges({week: each.after for week, each in by_week.items()}, as_published=shown.as_published)
        prices.require_seen({week: each.before for week, each in by_week.items()})
        saw_warnings = bool(shown.counts[Level.WARNING])
        prices.save(
            work.caller, accept_warnings=saw_warnings, is_publisher=is_publisher(work.user), note=work.run.upload_name
        )
        series = prices.series[0] if len(prices.series) == 1 else NATIONAL
        return RunResult(lines=[f"Diesel prices: {prices.summary()}."], next_url=list_url(series))


@page(post=EDIT)
def upload(request: HttpRequest) -> HttpResponse:
    form = PriceFileForm(request)
    cleaned(form)
    return start_upload(request, form, ImportPrices, "Diesel prices: FILE", back=reverse(_LIST))


@page(get=VIEW)
def export(request: HttpRequest) -> HttpResponseBase:
    names = ["date", "price", "series"]
    rows = DieselPrice.objects.order_by("series", "date").values_list(*names)
    notes = [COLUMNS.columns[name].help_text for name in names]
    return download_sheet(request, "diesel", Output(COLUMNS.slug, names, rows, notes=notes))
