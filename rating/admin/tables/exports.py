"""Downloading a table, a whole book or a template."""

from typing import IO

from django.http import HttpRequest, HttpResponseBase

from rating.access.roles import VIEW
from rating.admin.runs.exports import Export
from rating.admin.shell.navigation import find_version, table_url
from rating.admin.shell.pages import chosen_format, download_sheet
from rating.admin.tables.grid import row_filter
from rating.books.content import Content
from rating.books.filters import RowFilter
from rating.books.models import Version
from rating.core.callers import BookSet
from rating.core.problems import NotFound
from rating.imports.exports import template_output, write_rates
from rating.runs.tasks import Progress
from rating.tables.table import Table

WHOLE_BOOK = "*"


def chosen_table(version: Version, slug: str) -> Table | None:
    """Returns the table to export, or None for the whole book."""
    if slug != WHOLE_BOOK and slug not in version.book.get_kind().tables:
        raise NotFound(f"There is no table '{slug}'.")
    return version.book.get_kind().tables.get(slug)


class ExportRates(Export, kw_only=True):
    permission = VIEW
    version: int
    table: str
    filter: RowFilter

    def books(self, own: BookSet) -> BookSet:
        return find_version(self.version).book.as_set

    def is_above(self, rows: int) -> bool:
        content = Content.of(find_version(self.version))
        return sum(map(content.size, content.kind.tables if self.table == WHOLE_BOOK else [self.table])) > rows

    def write(self, file: IO[bytes], on_progress: Progress) -> None:
        content = Content.of(find_version(self.version))
        table = content.kind.tables.get(self.table)
        keys = self.filter.keys(content, table) if table and self.filter else None
        write_rates(file, content, table, self.format, keys)


def export(request: HttpRequest, version: Version, table: Table) -> HttpResponseBase:
    chosen = chosen_table(version, request.GET.get("table", table.slug))
    file_format = chosen_format(request)
    if chosen and "template" in request.GET:
        return download_sheet(request, chosen.slug, template_output(version.book.get_kind(), chosen, file_format))
    name = f"{version.book.code}-{version}".replace(" ", "-")
    return ExportRates(
        name=f"{name}-{chosen.slug}" if chosen else name,
        format=file_format if chosen else "xlsx",
        version=version.pk,
        table=chosen.slug if chosen else WHOLE_BOOK,
        filter=row_filter(request.GET),
    ).respond(request, back=table_url(version, table))
