"""The weekly diesel prices: listed by series, and edited one by one."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminTextInputWidget, UnfoldBooleanWidget

from freight.admin.diesel_files import PriceFileForm, export, is_publisher, list_url, read_field, upload
from freight.calculator.rates import NATIONAL
from freight.models import DieselPrice
from freight.services.diesel import PriceChanges, Week, show_price, staleness
from rating.access.grants import books_allowed
from rating.access.roles import EDIT, VIEW
from rating.admin.shell.charts import Chart
from rating.admin.shell.pages import caller_of, page
from rating.admin.shell.subjects import about_some_books, about_whole_kind
from rating.core.findings import Level
from rating.core.problems import VersionConflict
from rating.core.times import format_day


def _all_series() -> list[str]:
    return [NATIONAL, *sorted(set(DieselPrice.objects.values_list("series", flat=True).distinct()) - {NATIONAL})]


class SeriesFilter(admin.SimpleListFilter):
    """The list always shows one series."""

    title = parameter_name = "series"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(series, series) for series in _all_series()]

    def value(self) -> str:
        return super().value() or NATIONAL

    def choices(self, changelist: Any) -> Any:
        return list(super().choices(changelist))[1:]

    def queryset(self, request: HttpRequest, queryset: QuerySet[DieselPrice]) -> QuerySet[DieselPrice]:
        return queryset.filter(series=self.value())


class PriceForm(forms.ModelForm[DieselPrice]):
    is_publisher = False

    series = forms.CharField(
        initial=NATIONAL, required=False, widget=UnfoldAdminTextInputWidget, help_text="A new name starts a new series."
    )
    date = forms.CharField(widget=UnfoldAdminTextInputWidget({"type": "date"}))
    price = forms.CharField(widget=UnfoldAdminTextInputWidget({"autocomplete": "off"}), show_hidden_initial=True)
    accept_warnings = forms.BooleanField(label="This price is right", required=False, widget=forms.HiddenInput)

    def clean_series(self) -> Any:
        return self._read("series") or NATIONAL

    def clean_date(self) -> Any:
        return self._read("date")

    def clean_price(self) -> Any:
        return self._read("price")

    def _read(self, name: str) -> Any:
        return read_field(name, self.cleaned_data[name])

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        known = vars(self.instance) if self.instance.pk else self.cleaned_data
        changes = PriceChanges({Week(known["series"], known["date"]): self.cleaned_data["price"]})
        warnings = [warning.detail for warning in changes.findings.first(Level.WARNING)]
        is_repeat = not self.instance.pk and not changes.old.keys().isdisjoint(changes.prices)
        reason = None if self.is_publisher or is_repeat else changes.why_a_publisher_is_needed()
        if reason:
            raise forms.ValidationError([*warnings, reason])
        if warnings and not self.cleaned_data["accept_warnings"]:
            self.fields["accept_warnings"].widget = UnfoldBooleanWidget()
            raise forms.ValidationError(warnings)


@admin.register(DieselPrice)
class DieselPriceAdmin(ModelAdmin):
    form = PriceForm
    fields = ["series", "date", "price", "accept_warnings"]
    list_display = ["day", "shown_price", "weekly_move"]
    list_filter = [SeriesFilter]
    list_per_page = 53
    ordering = ["-date"]
    actions = None
    list_before_template = "freight/diesel.html"  # type: ignore[assignment]
    delete_confirmation_template = "freight/diesel_delete.html"

    def get_urls(self) -> list[URLPattern]:
        """Leaves out Django's history page, because only readers of the change log may see who changed a price."""
        views = {
            "changelist": ("", page(get=VIEW)(self.changelist_view)),
            "add": ("add/", page(get=EDIT, post=EDIT)(self.add_view)),
            "change": ("<object_id>/change/", page(get=VIEW, post=EDIT)(self.change_view)),
            "delete": ("<object_id>/delete/", page(get=EDIT, post=EDIT)(self.delete_view)),
            "import": ("import/", upload),
            "export": ("export/", export),
        }
        # Every book uses them, so anyone with one may read them, and changing them takes the whole kind.
        about = dict.fromkeys(("changelist", "change", "export"), about_some_books("freight"))
        return [
            path(route, view, about.get(name, about_whole_kind("freight")), name=f"freight_dieselprice_{name}")
            for name, (route, view) in views.items()
        ]

    def has_view_permission(self, request: HttpRequest, obj: DieselPrice | None = None) -> bool:
        return books_allowed(request.user, VIEW).touches("freight")

    def has_change_permission(self, request: HttpRequest, obj: DieselPrice | None = None) -> bool:
        return books_allowed(request.user, EDIT).covers("freight")

    has_add_permission = has_delete_permission = has_change_permission

    def get_readonly_fields(self, request: HttpRequest, obj: DieselPrice | None = None) -> list[str]:
        return ["series", "date"] if obj else []

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **options)  # A class made for this request.
        form.is_publisher = is_publisher(request.user)
        return form

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"series": QueryDict(request.GET.get("_changelist_filters", "")).get("series", NATIONAL)}

    def response_post_save_add(self, request: HttpRequest, obj: DieselPrice) -> Any:
        return redirect(list_url(obj.series))

    def get_queryset(self, request: HttpRequest) -> QuerySet[DieselPrice]:
        earlier = DieselPrice.objects.filter(series=OuterRef("series"), date__lt=OuterRef("date")).order_by("-date")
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
            context["file_form"] = PriceFileForm(request, initial={"series": request.GET.get("series")})
            context["staleness"] = [text for _, text in staleness(timezone.now(), books_allowed(request.user, VIEW))]
            context["series"] = request.GET.get("series") or NATIONAL
            context["all_series"] = [(series, list_url(series)) for series in _all_series()]
        return response

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        _set_price(request, Week(obj.series, obj.date), obj.price)
        obj.pk = DieselPrice.objects.get(series=obj.series, date=obj.date).pk

    def delete_model(self, request: HttpRequest, obj: DieselPrice) -> None:
        _set_price(request, Week(obj.series, obj.date), None)


def _set_price(request: HttpRequest, week: Week, price: Decimal | None) -> None:
    """`initial-price` is what the page showed, which a colleague may have changed since."""
    changes = PriceChanges({week: price})
    if request.POST.get("initial-price", "") != str(changes.old.get(week, "")):
        raise VersionConflict(f"Someone else has just changed the price of {week}. Nothing was changed.")
    changes.save(caller_of(request), accept_warnings=True, is_publisher=is_publisher(request.user))
