"""The change log."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from unfold.admin import ModelAdmin
from unfold.contrib.filters.admin import DropdownFilter, RangeDateFilter, RelatedDropdownFilter

from rating.admin.shell.forms import DayField
from rating.audit.actions import action_labels
from rating.audit.models import Change
from rating.books.models import Version
from rating.core.times import end_of, format_time, start_of


class DaysFilter(RangeDateFilter):
    """Both days are included, as the site's zone counts them."""

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        for end, lookup, instant in (("from", "gte", start_of), ("to", "lte", end_of)):
            try:
                day = DayField(required=False).clean(self.used_parameters.get(f"{self.field_path}_{end}"))
            except ValidationError as error:
                raise IncorrectLookupParameters(error) from None
            if day:
                queryset = queryset.filter(
                    **{f"{self.field_path}__{lookup}": instant(day, timezone.get_current_timezone())}
                )
        return queryset


class ActionFilter(DropdownFilter):
    title = parameter_name = "action"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return sorted(action_labels().items(), key=lambda action: action[1])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(action=self.value()) if self.value() else queryset


@admin.register(Change)
class ChangeAdmin(ModelAdmin):
    list_display = ["when", "who", "what", "where", "before_and_after"]
    list_display_links = None
    list_filter = [("book", RelatedDropdownFilter), ActionFilter, ("at", DaysFilter)]
    list_filter_submit = True
    list_per_page = 50
    list_select_related = ["book"]
    search_fields = ["actor", "action", "subject", "note"]
    search_help_text = "A person, action, row or reason"
    ordering = ["-pk"]
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> Any:
        version = Version.objects.filter(pk=OuterRef("version_id"))
        known = {"version_number": Subquery(version.values("number")), "kept_version": Subquery(version.values("pk"))}
        return super().get_queryset(request).annotate(**known)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Change | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Change | None = None) -> bool:
        return False

    @admin.display(ordering="at")
    def when(self, change: Change) -> str:
        return format_time(change.at, timezone.get_current_timezone())

    @admin.display(ordering="actor")
    def who(self, change: Change) -> str:
        return change.actor

    def what(self, change: Change) -> str:
        action = action_labels().get(change.action, change.action)
        return render_to_string("rating/changes/what.html", {"change": change, "action": action})

    def where(self, change: Change) -> str:
        return render_to_string("rating/changes/where.html", {"change": change})

    def before_and_after(self, change: Change) -> str:
        before, after = change.before or {}, change.after or {}
        differences = [
            (name, before.get(name, ""), after.get(name, ""))
            for name in before | after
            if before.get(name) != after.get(name)
        ]
        return render_to_string("rating/changes/differences.html", {"differences": differences})
