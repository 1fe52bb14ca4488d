"""A plain list: Django's own, with its search, sorting and paging."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from unfold.admin import ModelAdmin

from rating.admin.shell.pages import Crumb, frame_of


class PlainList(ModelAdmin):
    """A list page that is not registered with the site. Its view gives it the rows that the user may see."""

    actions = None
    list_display_links = None
    list_per_page = 50

    def __init__(self, rows: QuerySet[Any]) -> None:
        super().__init__(rows.model, admin.site)
        self._rows = rows

    def show(
        self, request: HttpRequest, title: str, context: dict[str, Any], crumbs: Sequence[Crumb] = ()
    ) -> HttpResponse:
        context = {**frame_of(request, title, crumbs), "frame": "rating/above_list.html", **context}
        return self.changelist_view(request, context)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self._rows

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


def link(url: str, text: object) -> SafeString:
    return format_html('<span class="rb"><a href="{}">{}</a></span>', url, text)


def badge(tone: str, text: object) -> SafeString:
    return format_html('<div class="rb"><div><span class="rb-badge {}">{}</span></div></div>', tone, text)
