from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from rest_framework_api_key.admin import APIKey  # type: ignore[attr-defined]
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextInputWidget

from rating.access.keys import issue_key, update_key
from rating.access.models import ApiKey
from rating.admin.shell.pages import caller_of, show
from rating.books.models import Book
from rating.core.callers import Scope
from rating.core.names import split_list

_SCOPES = [
    (Scope.QUOTE.value, "quote: rates requests, and reads its own calculations"),
    (Scope.HISTORY.value, "history: reads all calculations"),
    (Scope.RATES.value, "rates: reads, imports and publishes books"),
    (Scope.LEDGER.value, "ledger: members and their points"),
]


class KeyForm(forms.ModelForm[ApiKey]):
    scopes = forms.MultipleChoiceField(choices=_SCOPES, widget=UnfoldAdminCheckboxSelectMultipleWidget)
    books = forms.MultipleChoiceField(
        required=False, widget=UnfoldAdminCheckboxSelectMultipleWidget, help_text="Tick none to allow all books."
    )
    customers = forms.CharField(
        required=False,
        widget=UnfoldAdminTextInputWidget,
        help_text="Freight customers, separated by commas. Blank allows all.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "books" in self.fields:
            # A key may name a book that is yet to be imported.
            names = sorted({*map(str, Book.objects.all()), *self.instance.books})
            self.fields["books"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        self.initial["customers"] = ", ".join(self.instance.customers)
        self.initial["scopes"] = self.instance.scopes or [Scope.QUOTE.value]

    def clean_requests_per_minute(self) -> int | None:
        limit: int | None = self.cleaned_data["requests_per_minute"]
        if limit == 0:
            raise forms.ValidationError("0 would allow no request at all. Leave it blank for no limit.")
        return limit

    def clean_customers(self) -> list[str]:
        return split_list(self.cleaned_data["customers"])


admin.site.unregister(APIKey)  # The library's own model, which is not used.


@admin.register(ApiKey)
class KeyAdmin(ModelAdmin):
    form = KeyForm
    fields = ["name", "scopes", "books", "customers", "requests_per_minute", "expiry_date", "revoked"]
    list_display = ["name", "prefix", "may", "limited_to", "created", "expiry_date", "works"]
    list_filter = ["revoked"]
    search_fields = ["name", "prefix"]
    actions = None

    @admin.display(description="Scopes")
    def may(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    def limited_to(self, key: ApiKey) -> str:
        return ", ".join([*key.books, *key.customers])

    @admin.display(boolean=True)
    def works(self, key: ApiKey) -> bool:
        return not key.revoked and not key.has_expired

    def get_readonly_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[str]:
        # History names its caller by the key's name, and revoking is for good.
        if obj is None:
            return ["revoked"]
        return ["name", "revoked"] if obj.revoked else ["name"]

    def has_delete_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        if change:
            update_key(obj, caller_of(request))
        else:
            obj.secret = issue_key(obj, caller_of(request))

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        # The secret is not shown as a message, which would pass through a cookie or the session.
        keys = reverse("admin:rating_apikey_changelist")
        context = {"secret": obj.secret}
        response = show(request, "rating/new_key.html", obj.name, context, crumbs=[("API keys", keys)], status=201)
        response["Location"] = keys
        return response
