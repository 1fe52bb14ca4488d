"""Reading the rates of a version or a draft."""

from tempfile import TemporaryFile
from typing import Annotated, Any, Literal

from django.http import FileResponse, HttpResponse
from msgspec import Meta, Struct
from rest_framework.request import Request

from rating.api.base import ApiView, reply
from rating.api.books import PublishedVersion
from rating.api.schema import File, documented
from rating.books.content import Content
from rating.books.models import Book, Version
from rating.books.timeline import find_book
from rating.core.callers import Scope
from rating.core.problems import Forbidden, InvalidRequest, NotFound, VersionConflict
from rating.imports.exports import write_rates
from rating.tables.table import Table

PageSize = Annotated[int, Meta(ge=1, le=10_000)]
Cells = Annotated[dict[str, str], Meta(description="By header, as text that a sheet would hold. Blanks are left out.")]
TableSizes = Annotated[dict[str, int], Meta(description="How many rows each table has.")]
_MEDIA_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}


class RatesView(ApiView):
    """A view of one version's rates. Its path has a book, and a version's `number` or a `draft`'s id."""

    scopes = (Scope.RATES,)

    def book(self) -> Book:
        if self.caller.customers:
            raise Forbidden("A key that is limited to some customers cannot reach rates, as they hold everyone's.")
        return find_book(self.kind, self.kwargs["code"])

    def stored_version(self) -> Version:
        book = self.book()
        is_draft = "draft" in self.kwargs
        number = self.kwargs["draft" if is_draft else "number"]
        version = book.versions.filter(**{"pk" if is_draft else "number": number}).first()
        if not version:
            raise NotFound(f"{book} has no {'draft' if is_draft else 'version'} {number}.")
        if is_draft and not version.is_draft:
            raise VersionConflict(f"This draft has been published as {version}.", version=version.number)
        return version

    def table(self, slug: str) -> Table:
        if slug not in self.kind.tables:
            raise NotFound(f"There is no such table. The tables are {', '.join(self.kind.tables)}.")
        return self.kind.tables[slug]


class VersionDetail(PublishedVersion, kw_only=True):
    tables: TableSizes


def table_sizes(version: Version) -> dict[str, int]:
    content = Content.of(version)
    return {slug: content.size(slug) for slug in content.kind.tables}


def version_detail(version: Version) -> VersionDetail:
    published = {name: getattr(version, name) for name in PublishedVersion.__struct_fields__}
    return VersionDetail(**published, tables=table_sizes(version))


class VersionView(RatesView):
    @documented("Read a published version", {200: VersionDetail})
    def get(self, request: Request, **_path: Any) -> HttpResponse:
        return reply(version_detail(self.stored_version()))


class RowsQuery(Struct, forbid_unknown_fields=True):
    cursor: str = ""
    page_size: PageSize = 1000


class RateRow(Struct):
    key: Annotated[str, Meta(description="What follows the table in a line's source.")]
    cells: Cells


class RowPage(Struct):
    results: list[RateRow]
    next: str | None


class RowsView(RatesView):
    @documented("List a table's rows, by key", {200: RowPage}, query=RowsQuery)
    def get(self, request: Request, table: str, **_path: Any) -> HttpResponse:
        query = self.query(RowsQuery)
        content = Content.of(self.stored_version())
        chosen = self.table(table)
        stored = chosen.model._default_manager.filter(row_set_id=content.row_sets.get(table, 0), key__gt=query.cursor)
        keys = list(stored.order_by("key").values_list("key", flat=True)[: query.page_size + 1])
        rows = content.fetch(table, shown := keys[: query.page_size])
        results = [RateRow(key, chosen.texts_by_header(rows[key], content.notation)) for key in shown if key in rows]
        return reply(RowPage(results, self.page_at(shown[-1]) if len(keys) > len(shown) else None))


class ExportQuery(Struct, forbid_unknown_fields=True):
    table: Annotated[str, Meta(description="Without it, the whole book as one workbook.")] = ""
    format: Literal["xlsx", "csv"] = "xlsx"


class ExportView(RatesView):
    @documented("Export rates as a file that imports again", {200: File((*_MEDIA_TYPES.values(),))}, query=ExportQuery)
    def get(self, request: Request, **_path: Any) -> FileResponse:
        query = self.query(ExportQuery)
        version = self.stored_version()
        if query.format == "csv" and not query.table:
            raise InvalidRequest.of("table", "A CSV file holds one table. Name it, or export the book as xlsx.")
        content = Content.of(version)
        table = self.table(query.table) if query.table else None
        file = TemporaryFile()  # noqa: SIM115 - the response closes it.
        write_rates(file, content, table, query.format)
        file.seek(0)
        name = f"{version.book.code} {version} {query.table}".strip().replace(" ", "-")
        media_type = _MEDIA_TYPES[query.format]
        return FileResponse(file, as_attachment=True, filename=f"{name}.{query.format}", content_type=media_type)
