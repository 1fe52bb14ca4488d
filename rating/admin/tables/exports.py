"""Downloading a table, a whole book or a template."""

from typing import IO, Any

from django.http import HttpRequest, HttpResponseBase

from rating.access.roles import VIEW
from rating.admin.shell.jobs import offer_job, run_as_job
from rating.admin.shell.navigation import find_version, table_url
from rating.admin.shell.pages import chosen_format, download, download_sheet
from rating.admin.tables.grid import row_filter
from rating.books.content import Content
from rating.books.filters import RowFilter
from rating.books.models import Version
from rating.core.problems import NotFound
from rating.imports.exports import book_outputs, table_output, template_output
from rating.jobs.models import Job
from rating.jobs.runner import Work
from rating.sheets.writer import write_sheet, write_xlsx
from rating.tables.table import Table

WHOLE_BOOK = "*"
AT_ONCE_UP_TO = 5_000  # Rows. More are left to a job.


def chosen_table(version: Version, slug: str) -> Table | None:
    """None for the whole book."""
    if slug != WHOLE_BOOK and slug not in version.book.get_kind().tables:
        raise NotFound(f"There is no table '{slug}'.")
    return version.book.get_kind().tables.get(slug)


class _Export:
    def __init__(self, version: Version, query: Any) -> None:
        self.content, self.table = Content.of(version), chosen_table(version, query["table"])
        self.filter, self.format = RowFilter(**query["filter"]), query["format"] if self.table else "xlsx"
        stem = f"{version.book.code}-{str(version).replace(' ', '-')}"
        self.name = f"{stem}{f'-{self.table.slug}' if self.table else ''}.{self.format}"

    def size(self) -> int:
        return sum(map(self.content.size, [self.table.slug] if self.table else self.content.kind.tables))

    def write(self, file: IO[bytes]) -> None:
        content, table = self.content, self.table
        if table is None:
            write_xlsx(file, book_outputs(content, "xlsx"))
            return
        kept = set(self.filter.keys(content, table)) if self.filter else None
        output = table_output(
            table,
            lambda: (row for row in content.scan(table.slug) if kept is None or row.key in kept),
            content.notation,
            self.format,
        )
        write_sheet(file, output, self.format)


def _parameters(request: HttpRequest, slug: str) -> dict[str, Any]:
    return {
        "table": request.GET.get("table", slug),
        "filter": vars(row_filter(request.GET)),
        "format": chosen_format(request),
    }


def export(request: HttpRequest, version: Version, table: Table) -> HttpResponseBase:
    parameters = _parameters(request, table.slug)
    wanted = _Export(version, parameters)
    if "template" in request.GET and wanted.table:
        return download_sheet(
            request, wanted.table.slug, template_output(version.book.get_kind(), wanted.table, wanted.format)
        )
    if wanted.size() <= AT_ONCE_UP_TO:
        return download(wanted.name, wanted.write)
    if request.method == "GET":
        return offer_job(request, f"Export {wanted.name}")
    job = Job(title=f"Export {wanted.name}", parameters=parameters | {"version": version.pk}, permission=VIEW)
    return run_as_job(request, write_export, job, back=table_url(version, table))


def write_export(work: Work) -> dict[str, Any]:
    wanted = _Export(find_version(work.parameters["version"]), work.parameters)
    with work.output(wanted.name) as file:
        wanted.write(file)
    return {"lines": ["The file is ready."]}
