"""Downloading a table, a whole book or a template."""

from collections.abc import Iterator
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
from rating.core.problems import NotFound
from rating.core.reach import Reach
from rating.db.bulk import chunked
from rating.imports.exports import book_outputs, table_output, template_output
from rating.runs.tasks import Progress
from rating.sheets.writer import write_sheet, write_xlsx
from rating.tables.table import Row, Table

WHOLE_BOOK = "*"
_FETCHED_AT_ONCE = 5_000


def chosen_table(version: Version, slug: str) -> Table | None:
    """None for the whole book."""
    if slug != WHOLE_BOOK and slug not in version.book.get_kind().tables:
        raise NotFound(f"There is no table '{slug}'.")
    return version.book.get_kind().tables.get(slug)


class ExportRates(Export, kw_only=True):
    permission = VIEW
    version: int
    table: str
    filter: RowFilter

    def books(self, own: Reach) -> Reach:
        return find_version(self.version).book.reach

    def is_above(self, rows: int) -> bool:
        content = Content.of(find_version(self.version))
        return sum(map(content.size, content.kind.tables if self.table == WHOLE_BOOK else [self.table])) > rows

    def write(self, file: IO[bytes], on_progress: Progress) -> None:
        content = Content.of(find_version(self.version))
        if self.table == WHOLE_BOOK:
            write_xlsx(file, book_outputs(content, "xlsx"))
            return
        table = content.kind.tables[self.table]
        kept = sorted(self.filter.keys(content, table)) if self.filter else None

        def rows() -> Iterator[Row]:
            if kept is None:
                return content.scan(table.slug)
            fetched = (content.fetch(table.slug, keys) for keys in chunked(kept, _FETCHED_AT_ONCE))
            return (found[key] for found in fetched for key in sorted(found))

        write_sheet(file, table_output(table, rows, content.notation, self.format), self.format)


def export(request: HttpRequest, version: Version, table: Table) -> HttpResponseBase:
    chosen, file_format = chosen_table(version, request.GET.get("table", table.slug)), chosen_format(request)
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
