"""The weekly diesel prices: listed, edited, imported and exported."""

from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core import signing
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminTextInputWidget, UnfoldBooleanWidget

from freight.models import DieselPrice
from freight.services.diesel import COLUMNS, PriceChanges, read_prices, show_price, staleness
from rating.access.roles import EDIT, VIEW
from rating.admin.shell.charts import Chart
from rating.admin.shell.pages import caller_of, cleaned, download_sheet, page, show
from rating.admin.uploads.forms import FileForm
from rating.admin.uploads.steps import ReadResult, ReadTask, choices_form, own_reading, read_again, start_reading
from rating.core.findings import Level
from rating.core.problems import InvalidRequest, VersionConflict
from rating.core.times import format_day
from rating.jobs.tasks import Work
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output

_LIST = "admin:freight_dieselprice_changelist"
_CHANGES_SHOWN = 200
_SALT = "freight diesel prices"


class PriceForm(forms.ModelForm[DieselPrice]):
    date = forms.CharField(widget=UnfoldAdminTextInputWidget({"type": "date"}))
    price = forms.CharField(widget=UnfoldAdminTextInputWidget({"autocomplete": "off"}), show_hidden_initial=True)
    accept_warnings = forms.BooleanField(label="This price is right", required=False, widget=forms.HiddenInput)

    def clean_date(self) -> Any:
        return self._read("date")

    def clean_price(self) -> Any:
        return self._read("price")

    def _read(self, name: str) -> Any:
        try:
            return COLUMNS.columns[name].read(self.cleaned_data[name], Notation())
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        changes = PriceChanges({self.instance.date or self.cleaned_data["date"]: self.cleaned_data["price"]})
        if (warnings := changes.findings.first(Level.WARNING)) and not self.cleaned_data["accept_warnings"]:
            self.fields["accept_warnings"].widget = UnfoldBooleanWidget()
            raise forms.ValidationError([warning.detail for warning in warnings])


@admin.register(DieselPrice)
class DieselPriceAdmin(ModelAdmin):
    form = PriceForm
    fields = ["date", "price", "accept_warnings"]
    list_display = ["day", "shown_price", "weekly_move"]
    list_per_page = 53
    ordering = ["-date"]
    actions = None
    list_before_template = "freight/diesel.html"  # type: ignore[assignment]
    delete_confirmation_template = "freight/diesel_delete.html"

    def get_urls(self) -> list[URLPattern]:
        """Without Django's history page: who changed a price is for readers of the change log."""
        views = {
            "changelist": ("", page(get=VIEW)(self.changelist_view)),
            "add": ("add/", page(get=EDIT, post=EDIT)(self.add_view)),
            "change": ("<object_id>/change/", page(get=VIEW, post=EDIT)(self.change_view)),
            "delete": ("<object_id>/delete/", page(get=EDIT, post=EDIT)(self.delete_view)),
            "import": ("import/", upload),
            "preview": ("preview/<uuid:pk>/", preview),
            "confirm": ("confirm/", confirm),
            "export": ("export/", export),
        }
        return [path(route, view, name=f"freight_dieselprice_{name}") for name, (route, view) in views.items()]

    def has_view_permission(self, request: HttpRequest, obj: DieselPrice | None = None) -> bool:
        return request.user.has_perm(VIEW)

    def has_change_permission(self, request: HttpRequest, obj: DieselPrice | None = None) -> bool:
        return request.user.has_perm(EDIT)

    has_add_permission = has_delete_permission = has_change_permission

    def get_readonly_fields(self, request: HttpRequest, obj: DieselPrice | None = None) -> list[str]:
        return ["date"] if obj else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[DieselPrice]:
        earlier = DieselPrice.objects.filter(date__lt=OuterRef("date")).order_by("-date")
        return DieselPrice.objects.annotate(earlier_price=Subquery(earlier.values("price")[:1]))

    def day(self, week: DieselPrice) -> str:
        return format_day(week.date)

    @admin.display(description="Price")
    def shown_price(self, week: DieselPrice) -> str:
        return show_price(week.price)

    def weekly_move(self, week: Any) -> str:
        return "" if week.earlier_price is None else f"{week.price - week.earlier_price:+.3f}"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response = super().changelist_view(request, {"title": "Diesel prices"})
        if context := getattr(response, "context_data", None):
            prices = dict(sorted((week.date, week.price) for week in context["cl"].result_list))
            context["chart"] = Chart("line", list(map(format_day, prices)), {"Price": list(prices.values())})
            context["file_form"] = FileForm()
            context["staleness"] = staleness(timezone.now())
        return response

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        _set_price(request, obj.date, obj.price)

    def delete_model(self, request: HttpRequest, obj: DieselPrice) -> None:
        _set_price(request, obj.date, None)


def _set_price(request: HttpRequest, day: date, price: Decimal | None) -> None:
    """`initial-price` is what the page showed, which a colleague may have changed since."""
    changes = PriceChanges({day: price})
    if request.POST.get("initial-price", "") != str(changes.old.get(day, "")):
        raise VersionConflict(f"Someone else has just changed the price of {format_day(day)}. Nothing was changed.")
    changes.save(caller_of(request), accept_warnings=True)


class ReadPrices(ReadTask, kw_only=True):
    def run(self, work: Work) -> ReadResult:
        with work.source(self.choices) as source:
            reading = read_prices(source).reading
        assert reading
        url = reverse("admin:freight_dieselprice_preview", args=[work.job.pk])
        return ReadResult(url=url, sheets=reading.sheets, readings=[reading] if reading.header_row else [])


@page(post=EDIT)
def upload(request: HttpRequest) -> HttpResponse:
    given = cleaned(FileForm(request.POST, request.FILES))
    task, file = ReadPrices(choices=given["choices"]), given["file"]
    return start_reading(request, task, f"Diesel prices: {file.name}", file, back=reverse(_LIST))


@page(get=EDIT, post=EDIT)
def preview(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The file against the prices as they are now."""
    job, task, result = own_reading(request, pk, ReadPrices)
    form = choices_form(request, task, result)
    if form.is_bound and form.is_valid():
        return read_again(request, job, task, form)
    with Work(job).source(task.choices) as source:
        return _preview(request, read_prices(source), source.name, task=task, choices_form=form)


def _preview(request: HttpRequest, changes: PriceChanges, note: str, **reading: Any) -> HttpResponse:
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
    crumbs = [("Diesel prices", reverse(_LIST))]
    return show(request, "freight/diesel_preview.html", note, context | reading, crumbs=crumbs)


@page(post=EDIT)
def confirm(request: HttpRequest) -> HttpResponse:
    """Saves exactly what was previewed, unless one of those prices has changed since."""
    try:
        note, rows = signing.loads(request.POST.get("changes", ""), salt=_SALT)
    except signing.BadSignature:
        raise InvalidRequest("That preview is no longer valid. Start again.") from None
    seen, new = ({date.fromisoformat(row[0]): row[side] and Decimal(row[side]) for row in rows} for side in (1, 2))
    # The page before this one cannot be fetched again, so a refusal returns to the list.
    request.META["HTTP_REFERER"] = reverse(_LIST)
    changes = PriceChanges(new)
    changes.require_seen(seen)
    if changes.findings.counts[Level.WARNING] and "accept_warnings" not in request.POST:
        return _preview(request, changes, note)
    changes.save(caller_of(request), accept_warnings=True, note=note)
    messages.success(request, f"Diesel prices: {changes.summary()}.")
    return redirect(_LIST)


@page(get=VIEW)
def export(request: HttpRequest) -> HttpResponseBase:
    rows = DieselPrice.objects.order_by("date").values_list("date", "price")
    notes = [column.help_text for column in COLUMNS.columns.values()]
    return download_sheet(request, "diesel", Output(COLUMNS.slug, list(COLUMNS.columns), rows, notes=notes))
