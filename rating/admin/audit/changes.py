"""The change log."""

from functools import reduce
from itertools import islice
from operator import or_
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import smart_split
from unfold.admin import ModelAdmin
from unfold.contrib.filters.admin import DropdownFilter, RangeDateFilter, RelatedDropdownFilter

from rating.access.grants import books_allowed, books_for
from rating.access.roles import CHANGE_LOG
from rating.admin.shell.forms import DayField
from rating.admin.shell.navigation import pages_of, table_url
from rating.audit.actions import action_labels
from rating.audit.models import Change, ChangedRows
from rating.books.models import Book, Version
from rating.core.times import end_of, format_time, start_of
from rating.kinds import KINDS

_MOST_WORDS = 10


class DaysFilter(RangeDateFilter):
    """Filters by a range of days in the site's time zone. The first and the last are both included."""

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


class BookFilter(RelatedDropdownFilter):
    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> Any:
        return [(book.pk, str(book)) for book in books_for(request.user, CHANGE_LOG)]

    def has_output(self) -> bool:
        return True  # Django would drop the filter, and a link's choice with it, where there is a single book.


class ActionFilter(DropdownFilter):
    title = parameter_name = "action"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return sorted(action_labels().items(), key=lambda action: action[1])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(action=self.value()) if self.value() else queryset


@admin.register(Change)
class ChangeAdmin(ModelAdmin):
    list_display = ["when_and_who", "what", "before_and_after"]
    list_display_links = None
    list_filter = [("book", BookFilter), ActionFilter, ("at", DaysFilter)]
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
        changes = super().get_queryset(request).annotate(**known)
        allowed = books_allowed(request.user, CHANGE_LOG)
        if allowed.is_everything:
            return changes
        kinds = [kind for kind in KINDS.values() if allowed.touches(kind.name)]
        shared = [action for kind in kinds for action in pages_of(kind).shared_actions]
        return changes.filter(Q(book__in=Book.objects.within(allowed)) | Q(action__in=shared))

    def has_view_permission(self, request: HttpRequest, obj: Change | None = None) -> bool:
        return books_allowed(request.user, CHANGE_LOG).touches()

    def history_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not self.has_view_permission(request):  # Django would first look for the entry.
            raise PermissionDenied
        return super().history_view(request, *args, **kwargs)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        """Each word may also name a row that an import or a bulk change touched."""
        listed = ChangedRows.objects.filter(change=OuterRef("pk"))
        for bit in islice(smart_split(search_term), _MOST_WORDS):
            word = bit.strip("\"'")
            table, _, key = word.partition(":")
            rows = listed.filter(Q(keys__icontains=word) | Q(table=table, keys__icontains=f"\n{key}\n"))
            whole = listed.filter(keys__contains=f"\n{key or word}\n").values("table")[:1]
            texts = (Q(**{f"{name}__icontains": word}) for name in (*self.search_fields, "before", "after"))
            queryset = queryset.filter(reduce(or_, texts, Q(Exists(rows))))
            queryset = queryset.annotate(found_table=Subquery(whole), found_key=Value(key or word))
        return queryset, False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Change | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Change | None = None) -> bool:
        return False

    @admin.display(ordering="at")
    def when_and_who(self, change: Change) -> str:
        when = format_time(change.at, timezone.get_current_timezone())
        return format_html('<div class="rb rb-entry"><span class="rb-whole">{}</span>{}</div>', when, change.actor)

    def what(self, change: Any) -> str:
        context = {"change": change, "action": action_labels().get(change.action, change.action)}
        slug, key = change.row_name or (getattr(change, "found_table", None), getattr(change, "found_key", ""))
        table = change.book.get_kind().tables.get(slug) if change.kept_version else None
        if table:
            url = table_url(Version(pk=change.version_id), table, "history")
            context |= {"row_key": key, "history_url": slug != "settings" and f"{url}&{urlencode({'key': key})}"}
        return render_to_string("rating/changes/what.html", context)

    def before_and_after(self, change: Change) -> str:
        before = change.before or {}
        after = change.after or {}
        differences = [
            (name, before.get(name, ""), after.get(name, ""))
            for name in before | after
            if before.get(name) != after.get(name)
        ]
        return render_to_string("rating/changes/differences.html", {"differences": differences})
