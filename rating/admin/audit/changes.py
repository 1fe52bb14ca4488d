"""The change log."""

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from rating.access.roles import CHANGE_LOG
from rating.admin.shell.forms import DayField
from rating.admin.shell.pages import page, show
from rating.audit.models import Change
from rating.books.models import Book, Version
from rating.core.times import end_of, start_of

PAGE_SIZE = 50


class ChangeSearchForm(forms.Form):
    words = forms.CharField(
        required=False, label="Search", widget=forms.TextInput({"placeholder": "Action, row or reason"})
    )
    book = forms.ModelChoiceField(Book.objects.all(), required=False, empty_label="Any")
    actor = forms.CharField(required=False, label="Who")
    since = DayField(required=False, label="From")
    until = DayField(required=False, label="To")
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)
    before = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def condition(self) -> Q:
        chosen, zone = self.cleaned_data, timezone.get_current_timezone()
        filters = {
            "book": chosen["book"],
            "actor__icontains": chosen["actor"],
            "version_id": chosen["version"],
            "pk__lt": chosen["before"],
            "at__gte": chosen["since"] and start_of(chosen["since"], zone),
            "at__lte": chosen["until"] and end_of(chosen["until"], zone),
        }
        condition = Q(**{name: value for name, value in filters.items() if value})
        for word in chosen["words"].split()[:10]:
            condition &= Q(action__icontains=word) | Q(subject__icontains=word) | Q(note__icontains=word)
        return condition


def _differences(change: Change) -> list[tuple[str, object, object]]:
    before, after = change.before or {}, change.after or {}
    return [
        (name, before.get(name, ""), after.get(name, ""))
        for name in before | after
        if before.get(name) != after.get(name)
    ]


@page(get=CHANGE_LOG)
def change_log(request: HttpRequest) -> HttpResponse:
    form = ChangeSearchForm(request.GET)
    matching = Change.objects.filter(form.condition()) if form.is_valid() else Change.objects.none()
    found = list(matching.select_related("book").order_by("-pk")[: PAGE_SIZE + 1])
    versions = Version.objects.in_bulk({change.version_id for change in found} - {None})
    context = {
        "form": form,
        "rows": [(change, versions.get(change.version_id), _differences(change)) for change in found[:PAGE_SIZE]],
        "cursor": found[PAGE_SIZE - 1].pk if len(found) > PAGE_SIZE else None,
    }
    return show(request, "rating/changes.html", "Change log", context)
