"""The difference between two versions, old beside new, as a page and as a sheet."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from typing import IO, Any, cast

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from rating.access.grants import books_allowed
from rating.access.roles import VIEW
from rating.admin.runs.exports import Export
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import chosen_format, page
from rating.admin.shell.subjects import book_of_version, one_book
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.filters import SORTED_NATURALLY_UP_TO
from rating.books.models import Version
from rating.books.timeline import predecessor
from rating.core.callers import BookSet
from rating.core.money import format_move
from rating.core.names import natural
from rating.db.bulk import chunked
from rating.imports.resources import TableResource
from rating.runs.tasks import Progress
from rating.sheets.widgets import Notation
from rating.sheets.writer import Output, Value, write_sheet
from rating.tables.table import Row, RowChange, ShownColumn, Table

PAGE_SIZE = 50
_FITTING_COLUMNS = 8
_CHANGES_AT_ONCE = 10_000


def cells_beside(
    table: Table, columns: Sequence[ShownColumn], old: Row | None, new: Row | None, notation: Notation
) -> list[dict[str, Any]]:
    """Returns each cell's text. A cell that changed also has its old text, and how much it moved."""
    if not (old and new):
        return [
            {"text": text, "shown": shown}
            for shown, text in zip(columns, table.texts(old or new, columns, notation), strict=True)
        ]
    cells = []
    sides = (
        table.texts(old, columns, notation),
        table.texts(new, columns, notation),
        table.values(old, columns),
        table.values(new, columns),
    )
    for shown, was, text, before, after in zip(columns, *sides, strict=True):
        moved = shown.column.rate and before and after is not None and before != after
        share = format_move(before, after) if moved else ""
        cells.append({"text": text, "shown": shown, "changed": was != text, "was": was, "share": share})
    return cells


def difference_context(request: HttpRequest, difference: Difference, url: str) -> dict[str, Any]:
    """One page of one table's changes. `url`, with `table` and `page` added, gives the others."""
    tables = difference.new.kind.tables
    changed = [slug for slug in tables if difference.touches(slug)]
    context: dict[str, Any] = {"counts": difference.counts(), "url": url + ("&" if "?" in url else "?")}
    if changed:
        table = tables[request.GET["table"] if request.GET.get("table") in changed else changed[0]]
        changes = difference.of(table.slug)
        keys = sorted(changes, key=natural) if len(changes) <= SORTED_NATURALLY_UP_TO else list(changes)
        shown = Paginator(keys, PAGE_SIZE).get_page(request.GET.get("page"))
        listed = [changes[key] for key in shown]
        rows = (row for change in listed for row in (change.before, change.after) if row)
        columns = table.shown_columns(rows, difference.new.notation)
        columns = _worth_showing(table, columns, listed)
        context |= {
            "table": table,
            "tables": [(tables[slug], len(difference.of(slug))) for slug in changed],
            "columns": columns,
            "rows": [
                (change.outcome, cells_beside(table, columns, change.before, change.after, difference.new.notation))
                for change in listed
            ],
            "page": shown,
        }
    return {"difference": context}


def _worth_showing(table: Table, columns: Sequence[ShownColumn], changes: Sequence[RowChange]) -> list[ShownColumn]:
    """Picks the key columns and, in a wide table, only those in which something was added, changed or removed."""
    blank = [None] * len(columns)
    pairs = [[table.values(row, columns) if row else blank for row in (each.before, each.after)] for each in changes]
    return [
        shown
        for place, shown in enumerate(columns)
        if shown.column.key
        or len(columns) <= _FITTING_COLUMNS
        or any(old[place] != new[place] and {old[place], new[place]} != {None, ""} for old, new in pairs)
    ]


def compare_url(new: Version, old: Version | None) -> str:
    return f"{reverse('compare', args=[new.pk])}?with={old.pk if old else ''}"


def _between(new: Version, old_pk: str | int | None) -> tuple[Version | None, Difference]:
    old = find_version(old_pk, kind=new.book.kind) if old_pk else None
    return old, Difference(Content.starting_from(new.book, old), Content.of(new))


@page(get=VIEW, post=VIEW)
def compare(request: HttpRequest, pk: int) -> HttpResponseBase:
    new = find_version(pk)
    usual = predecessor(new)
    other = request.GET.get("with", usual.pk if usual else None)
    if other and not one_book(lambda: book_of_version(other))(books_allowed(request.user, VIEW)):
        raise PermissionDenied
    old, difference = _between(new, other)
    if "format" in request.GET:
        name = f"{new.book.code}-changes-in-{new}".replace(" ", "-")
        export = ExportDifference(name=name, format=chosen_format(request), new=new.pk, old=old.pk if old else None)
        return export.respond(request, back=compare_url(new, old))
    context = difference_context(request, difference, compare_url(new, old))
    others = new.book.versions.exclude(pk=new.pk).order_by("-pk")
    return show_version(
        request, new, "compare", "rating/compare.html", "Compare", context | {"old": old, "others": others}
    )


class ExportDifference(Export, kw_only=True):
    permission = VIEW
    new: int
    old: int | None

    def _difference(self) -> Difference:
        return _between(find_version(self.new), self.old)[1]

    def books(self, own: BookSet) -> BookSet:
        return BookSet.of(str(find_version(pk).book) for pk in (self.new, self.old) if pk)

    def is_above(self, rows: int) -> bool:
        return sum(self._difference().counts().values()) > rows

    def write(self, file: IO[bytes], on_progress: Progress) -> None:
        headers = ["table", "key", "change", "column", "old", "new"]
        write_sheet(file, Output("changes", headers, _changed_cells(self._difference())), self.format)


def _changed_cells(difference: Difference) -> Iterator[list[Value]]:
    for slug, table in difference.new.kind.tables.items():
        for changes in chunked(difference.of(slug).values(), _CHANGES_AT_ONCE):
            yield from _cells_changed_by(changes, cast(TableResource, table), difference.new.notation)


def _cells_changed_by(changes: Sequence[RowChange], table: TableResource, notation: Notation) -> Iterator[list[Value]]:
    rows = [row for change in changes for row in (change.before, change.after) if row]
    columns = table.shown_columns(rows)
    written = iter(table.export(rows, notation=notation, columns=columns, as_text=True))
    number = cache(lambda text: Decimal(text.rstrip("%")) if text else None)
    headers = [(shown.header, shown.column.widget.numeric and table.slug != "settings") for shown in columns]
    blank = [None] * len(columns)
    for change in changes:
        sides = [next(written) if row else blank for row in (change.before, change.after)]
        place = table.slug, change.key, change.outcome
        for (header, is_numeric), old, new in zip(headers, *sides, strict=True):
            if old != new and (old or new):
                yield [*place, header, number(old), number(new)] if is_numeric else [*place, header, old, new]
