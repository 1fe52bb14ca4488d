"""Importing sheets and raising rates. The preview stores the changed rows, and confirming applies exactly those."""

from functools import partial
from typing import Any, Self

from django import forms
from django.http import HttpRequest, HttpResponse
from msgspec import convert

from rating.access.grants import caller_for
from rating.admin.runs.exports import AT_ONCE_UP_TO
from rating.admin.runs.forms import FileForm
from rating.admin.runs.pages import ShownTask, start_task, start_upload
from rating.admin.shell.navigation import (
    edit_target,
    find_version,
    show_version,
    table_url,
    version_of_form,
    version_url,
)
from rating.admin.shell.pages import whole_number
from rating.admin.tables.exports import WHOLE_BOOK, chosen_table
from rating.admin.tables.grid import row_filter
from rating.admin.versions.differences import difference_context
from rating.audit.actions import Action
from rating.books.adjustments import RateAdjustment, rate_columns
from rating.books.bases import require_readable_bases
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.filters import RowFilter
from rating.books.models import Book, Version
from rating.core.callers import BookSet
from rating.core.findings import Level
from rating.core.problems import InvalidRequest, NotFound, VersionConflict
from rating.imports.previews import BulkChange, StoredChange
from rating.imports.service import Import
from rating.runs.models import Run
from rating.runs.tasks import Preview, RunResult, Work
from rating.sheets.numbers import TYPED, read_number
from rating.tables.table import Table


class ChangePreview(Preview, kw_only=True):
    change: StoredChange | None = None  # None if a file has faults.

    def __post_init__(self) -> None:
        self.has_work = bool(self.change and self.change.entry.rows.keys)


class ChangeRows(ShownTask, kw_only=True):
    button, template, applies_at_once = "Apply to draft", "rating/runs/change.html", True
    book: int
    version: int
    table: str

    def books(self, own: BookSet) -> BookSet:
        return Book.objects.get(pk=self.book).as_set

    def context(self, request: HttpRequest, run: Run) -> dict[str, Any]:
        context: dict[str, Any] = {"tables": Book.objects.get(pk=self.book).get_kind().tables}
        try:
            version = find_version(self.version)
            context["import_url"] = version_url(version, "import")
            if change := convert(run.preview or {}, ChangePreview).change:
                context |= difference_context(request, change.difference_from(version), run.get_absolute_url())
        except (NotFound, VersionConflict) as lapsed:
            context["lapsed"] = lapsed.detail
        return context

    def apply(self, work: Work) -> RunResult:
        change = convert(work.run.preview, ChangePreview).change
        assert change
        draft = change.apply(find_version(self.version), caller_for(work.user))
        table = chosen_table(draft, self.table)
        return RunResult(
            lines=[f"Applied to {draft}: {change.entry.rows.note}. Prices change once it is published."],
            next_url=table_url(draft, table) if table else version_url(draft),
        )


class UploadForm(FileForm):
    table = forms.ChoiceField(label="It holds")
    replace = forms.BooleanField(
        required=False,
        label="Remove the rows that the file lacks",
        help_text="Otherwise the file's rows are added or changed, and all others stay.",
    )


class ImportFile(ChangeRows, kw_only=True):
    replace: bool

    def preview(self, work: Work) -> Preview:
        version = find_version(self.version)
        table = chosen_table(version, self.table)
        sheets = Import(Content.of(version), self.replace)
        with work.source(self.choices, table.slug if table else None) as source:
            work.progress(1, 10)
            sheets.read([source])
        require_readable_bases(sheets.difference, caller_for(work.user))
        sheets.check_across_rows()
        work.progress(6, 10)
        change = None if sheets.findings.counts[Level.FAULT] else sheets.preview().store(version)
        preview = ChangePreview(change=change, sheets=sheets.sheet_names)
        return preview.with_findings(sheets.findings, *sheets.readings.values())

    def revised_by(self, request: HttpRequest) -> Self:
        self.version = edit_target(request, version_of_form(request, self.version)).pk
        self.table = request.POST.get("table", self.table)
        self.replace = "replace" in request.POST
        return self


def upload(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    target = edit_target(request, version)
    tables = version.book.get_kind().tables
    form = UploadForm(request, initial={"table": request.GET.get("table", table.slug)})
    form.fields["table"].choices = [  # type: ignore[attr-defined]
        (WHOLE_BOOK, "Several tables, on sheets named after them"),
        *((slug, each.title) for slug, each in tables.items()),
    ]
    if form.is_valid():
        task = partial(ImportFile, book=target.book_id, version=target.pk)
        return start_upload(request, form, task, f"Import FILE into {version.book}", back=table_url(target, table))
    return show_version(request, version, "", "rating/import.html", "Import", {"form": form, "tables": tables.values()})


class AdjustRates(ChangeRows, kw_only=True):
    filter: RowFilter
    adjustment: RateAdjustment
    left_out: set[str] = set()  # Keys.

    def preview(self, work: Work) -> Preview:
        version = find_version(self.version)
        content = Content.of(version)
        table = version.book.get_kind().tables[self.table]
        keys = (key for key in self.filter.keys(content, table) if key not in self.left_out)
        adjusted = self.adjustment.apply(content, table, keys)
        work.progress(1, 2)
        change = BulkChange(Difference(content, adjusted), Action.ADJUSTED, work.run.title)
        return ChangePreview(change=change.store(version))


def adjust(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    target = edit_target(request, version)
    posted = request.POST
    try:
        by = read_number(posted.get("by", ""), TYPED)
    except ValueError as error:
        raise InvalidRequest(f"Say by how much, such as 5.9 or -2.50. {error}") from None
    is_percent = posted.get("unit") == "percent"
    if (by.symbol and (by.symbol == "%") != is_percent) or not by.number or abs(by.number) > 10**9:
        raise InvalidRequest(f"'{posted['by']}' is not a change by {'a percent' if is_percent else 'an amount'}.")
    offered = rate_columns(table.columns_with_breaks(map(whole_number, posted.getlist("weight"))))
    ticked = [shown for shown in offered if shown.input_name in posted.getlist("column")]
    if not ticked:
        raise InvalidRequest("Tick at least one column to change.")
    # With every break on the page ticked, those that only other pages have are meant too.
    some_breaks = any(shown.weight is not None and shown not in ticked for shown in offered)
    weights = [shown.weight for shown in ticked if shown.weight is not None and some_breaks]
    adjustment = RateAdjustment(by.number, is_percent, sorted({shown.column.attribute for shown in ticked}), weights)
    task = AdjustRates(
        book=target.book_id, version=target.pk, table=table.slug, filter=row_filter(request.GET), adjustment=adjustment
    )
    task.left_out = set(posted.getlist("left_out"))
    title = f"Change {table.slug} of {version.book} by {by.number:+f}{'%' if is_percent else ''}"
    small = Content.of(target).size(table.slug) <= AT_ONCE_UP_TO
    return start_task(request, task, title, back=table_url(target, table), small=small)
