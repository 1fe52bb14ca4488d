"""One row's history, as a page."""

from django.http import HttpRequest, HttpResponse

from rating.admin.shell.navigation import show_version, status_of
from rating.admin.versions.differences import cells_beside
from rating.audit.actions import action_labels
from rating.books.content import Content
from rating.books.models import Version
from rating.books.row_history import row_history
from rating.books.timeline import Timeline
from rating.tables.table import Table


def row_history_page(request: HttpRequest, version: Version, table: Table) -> HttpResponse:
    key, timeline, notation = request.GET.get("key", ""), Timeline.of(version.book), Content.of(version).notation
    values = []
    for value in row_history(version.book, table, key):
        columns = table.shown_columns(filter(None, (value.before, value.after)), notation)
        cells = cells_beside(table, columns, value.before, value.after, notation) if value.after else []
        filled = [cell for cell in cells if not cell["shown"].column.key and (cell["text"] or cell.get("changed"))]
        values.append((value, status_of(value.version, timeline), filled))
    context = {"table": table, "key": key, "values": values, "actions": action_labels()}
    return show_version(request, version, table.slug, "rating/row_history.html", f"History of {key}", context)
