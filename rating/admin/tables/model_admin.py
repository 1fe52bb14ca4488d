"""The ModelAdmin of every table. Rows belong to a version, so each of its pages takes `?version=`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from import_export.admin import ImportExportMixin
from unfold.admin import ModelAdmin

from rating.access.roles import EDIT, VIEW
from rating.admin.shell.navigation import find_version, version_of_form
from rating.admin.shell.pages import page
from rating.admin.shell.subjects import ABOUT_VERSION
from rating.admin.tables import exports, previews
from rating.admin.tables.grid import grid
from rating.admin.tables.rows import row_history_page, row_page
from rating.books.content import Content
from rating.books.models import Version
from rating.imports.resources import TableResource
from rating.tables.table import Row, Table

_TAKE_EDITS = ("changelist", "row", "adjust", "import")


class TableAdmin(ImportExportMixin, ModelAdmin):  # type: ignore[misc]
    """Rows are written only through drafts, so Django's own add, change and delete views are left out."""

    table: TableResource

    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        """Returns safe HTML to show beside a row's form."""
        sentences = list(self.table.describe(row, Content.of(version)))
        return render_to_string("rating/parts/words.html", {"sentences": sentences}) if sentences else ""

    def get_urls(self) -> list[URLPattern]:
        names = self.table.model._meta.app_label, self.table.model._meta.model_name
        views = {
            ("", "changelist"): (grid, VIEW, EDIT),
            ("row/", "row"): (partial(row_page, panel=self.panel), VIEW, EDIT),
            ("history/", "history"): (row_history_page, VIEW, None),
            ("adjust/", "adjust"): (previews.adjust, None, EDIT),
            ("import/", "import"): (self.import_action, EDIT, EDIT),
            ("export/", "export"): (self.export_action, VIEW, VIEW),
        }
        return [
            path(
                route,
                page(get=get, post=post)(self._on_version(view, takes_edits=name in _TAKE_EDITS)),
                ABOUT_VERSION,
                name="{}_{}_{}".format(*names, name),
            )
            for (route, name), (view, get, post) in views.items()
        ]

    def _on_version(self, view: Any, *, takes_edits: bool) -> Callable[[HttpRequest], HttpResponseBase]:
        def with_version(request: HttpRequest) -> HttpResponseBase:
            kind = self.table.model._meta.app_label
            if "version" not in request.GET:
                return redirect(f"{kind}-books")
            pk = request.GET["version"]
            version = version_of_form(request, pk, kind=kind) if takes_edits else find_version(pk, kind=kind)
            return view(request, version=version, table=self.table)  # type: ignore[no-any-return]

        return with_version

    # The library's two pages, on a version: each goes through the resource's `import_data` or `export`.
    def import_action(self, request: HttpRequest, **place: Any) -> HttpResponse:
        return previews.upload(request, **place)

    def export_action(self, request: HttpRequest, **place: Any) -> HttpResponseBase:
        return exports.export(request, **place)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False  # Reached through their book.


def register_tables(*tables: Table, using: type[TableAdmin] = TableAdmin) -> None:
    for table in tables:
        admin.site.register(table.model, using, table=table, resource_classes=[type(table)])
