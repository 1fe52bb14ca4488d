"""The weekly diesel prices: listed, edited, imported and exported."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from freight.models import DieselPrice
from freight.services.diesel import COLUMNS, PriceChanges, read_prices, show_price, staleness
from rating.access.roles import EDIT, VIEW
from rating.admin.shell.charts import Chart
from rating.admin.shell.pages import caller_of, download_sheet, page, show, whole_number
from rating.admin.tables.forms import Input
from rating.core.findings import Level
from rating.core.problems import InvalidRequest
from rating.core.times import format_day
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output

_PAGE = 53
_CHANGES_SHOWN = 200
_SALT = "freight diesel prices"


@page(get=VIEW, post=EDIT)
def prices(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _edit(request)
    before = min(whole_number(request.GET.get("before")) or date.max.toordinal(), date.max.toordinal())
    rows = list(DieselPrice.objects.filter(date__lt=date.fromordinal(before)).order_by("-date")[: _PAGE + 1])
    shown = rows[:_PAGE]
    moves = [f"{row.price - earlier.price:+.3f}" for row, earlier in zip(rows, rows[1:], strict=False)]  # noqa: RUF007
    context = {
        "weeks": [(row.date, show_price(row.price), move) for row, move in zip(shown, [*moves, ""], strict=False)],
        "chart": Chart(
            "line", [format_day(row.date) for row in shown[::-1]], {"Price": [row.price for row in shown[::-1]]}
        ),
        "cursor": rows[_PAGE:] and shown[-1].date.toordinal(),
        "staleness": staleness(timezone.now()),
        "editable": request.user.has_perm(EDIT),
    }
    return show(request, "freight/diesel.html", "Diesel prices", context)


def _edit(request: HttpRequest) -> HttpResponse:
    """Adds, corrects or removes one price. `was` is the price that the page showed for that date."""
    day, price = _posted(request, "date"), None if "remove" in request.POST else _posted(request, "price")
    changes = PriceChanges({day: price})
    changes.require_seen({day: _posted(request, "price", "was") if request.POST.get("was") else None})
    return _preview(request, changes, "") if changes.findings.counts[Level.WARNING] else _save(request, changes, "")


def _posted(request: HttpRequest, attribute: str, name: str = "") -> Any:
    column = COLUMNS.columns[attribute]
    box = Input(name or attribute, column.label, column)
    box.take(request.POST)
    if (value := box.read(Notation())) is None:
        raise InvalidRequest.of(box.label, box.error)
    return value


@page(post=EDIT)
def upload(request: HttpRequest) -> HttpResponse:
    if not (file := request.FILES.get("file")) or not file.name or not file.file:
        raise InvalidRequest("Choose a file.")
    return _preview(request, read_prices(Source(file.name, file.file)), file.name)


def _preview(request: HttpRequest, changes: PriceChanges, note: str) -> HttpResponse:
    rows: list[tuple[Any, ...]] = [
        (day, *(price and show_price(price) for price in (changes.old.get(day), new)))
        for day, new in reversed(list(changes.prices.items()))
    ]
    context = {
        "summary": changes.summary(),
        "rows": rows[:_CHANGES_SHOWN],
        "unlisted": len(rows[_CHANGES_SHOWN:]),
        "findings": {level: changes.findings.first(level) for level in Level},
        "counts": changes.findings.counts,
        "signed": signing.dumps([note, [(day.isoformat(), *texts) for day, *texts in rows]], salt=_SALT, compress=True),
    }
    crumbs = [("Diesel prices", reverse("freight-diesel"))]
    return show(request, "freight/diesel_preview.html", note or "Check this price", context, crumbs=crumbs)


@page(post=EDIT)
def confirm(request: HttpRequest) -> HttpResponse:
    """Saves exactly what was previewed, unless one of those prices has changed since."""
    try:
        note, rows = signing.loads(request.POST.get("changes", ""), salt=_SALT)
    except signing.BadSignature:
        raise InvalidRequest("That preview is no longer valid. Start again.") from None
    seen, new = ({date.fromisoformat(row[0]): row[side] and Decimal(row[side]) for row in rows} for side in (1, 2))
    # The page before this one cannot be fetched again, so a refusal returns to the list.
    request.META["HTTP_REFERER"] = reverse("freight-diesel")
    changes = PriceChanges(new)
    changes.require_seen(seen)
    if changes.findings.counts[Level.WARNING] and "accept_warnings" not in request.POST:
        return _preview(request, changes, note)
    return _save(request, changes, note)


def _save(request: HttpRequest, changes: PriceChanges, note: str) -> HttpResponse:
    changes.save(caller_of(request), accept_warnings=True, note=note)
    messages.success(request, f"Diesel prices: {changes.summary()}.")
    return redirect("freight-diesel")


@page(get=VIEW)
def export(request: HttpRequest) -> HttpResponseBase:
    rows = DieselPrice.objects.order_by("date").values_list("date", "price")
    notes = [column.help_text for column in COLUMNS.columns.values()]
    return download_sheet(request, "diesel", Output(COLUMNS.slug, list(COLUMNS.columns), rows, notes=notes))
