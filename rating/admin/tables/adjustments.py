"""Raising or lowering the rates of many rows."""

from django.http import HttpRequest, HttpResponse

from rating.admin.runs.exports import AT_ONCE_UP_TO
from rating.admin.runs.pages import start_task
from rating.admin.shell.navigation import edit_target, find_version, table_url
from rating.admin.shell.pages import whole_number
from rating.admin.tables.grid import row_filter
from rating.admin.tables.previews import ChangePreview, ChangeRows
from rating.audit.actions import Action
from rating.books.adjustments import Adjustment, rate_columns
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.filters import RowFilter
from rating.books.models import Version
from rating.core.problems import InvalidRequest
from rating.imports.previews import BulkChange
from rating.runs.tasks import Preview, Work
from rating.sheets.numbers import TYPED, read_number
from rating.tables.table import Table


class AdjustRates(ChangeRows, kw_only=True):
    filter: RowFilter
    adjustment: Adjustment
    left_out: set[str] = set()  # Keys.

    def preview(self, work: Work) -> Preview:
        version = find_version(self.version)
        content, table = Content.of(version), version.book.get_kind().tables[self.table]
        keys = (key for key in self.filter.keys(content, table) if key not in self.left_out)
        adjusted = self.adjustment.apply(content, table, keys)
        work.progress(1, 2)
        change = BulkChange(Difference(content, adjusted), Action.ADJUSTED, work.run.title)
        return ChangePreview(change=change.store(version))


def adjust(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    target, posted = edit_target(request, version), request.POST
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
    adjustment = Adjustment(by.number, is_percent, sorted({shown.column.attribute for shown in ticked}), weights)
    task = AdjustRates(
        book=target.book_id, version=target.pk, table=table.slug, filter=row_filter(request.GET), adjustment=adjustment
    )
    task.left_out = set(posted.getlist("left_out"))
    title = f"Change {table.slug} of {version.book} by {by.number:+f}{'%' if is_percent else ''}"
    small = Content.of(target).size(table.slug) <= AT_ONCE_UP_TO
    return start_task(request, task, title, back=table_url(target, table), small=small)
