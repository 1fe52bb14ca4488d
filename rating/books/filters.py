"""Finding rows of a stored table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any, cast

from django.db.models import Q, QuerySet, TextField

from rating.books.content import Content
from rating.books.models import Version
from rating.core.names import fold, key_part, natural
from rating.core.problems import InvalidRequest
from rating.sheets.columns import Column
from rating.sheets.widgets import ListWidget, Notation, TextWidget
from rating.tables.table import Table

SORTED_NATURALLY_UP_TO = 5_000  # A larger table is listed in the order of its index.
BLANK = "-"


def filterable(table: Table) -> list[Column]:
    return [
        column
        for column in table.columns.values()
        if column.key
        or (not column.widget.numeric and (column.widget.choices or isinstance(column.widget, TextWidget)))
    ]


def with_days_soon(
    versions: Iterable[Version], table: Table, column: str, now: datetime, within: timedelta
) -> list[Version]:
    """Returns the versions that may have a day in the column between now and `within` from now.

    The period is widened to cover every time zone. One query here saves the caller a query for each other version.
    """
    row_sets = {version: version.row_sets[table.slug] for version in versions if table.slug in version.row_sets}
    days = (now - timedelta(days=2)).date(), (now + within + timedelta(days=2)).date()
    rows = table.model._default_manager.filter(row_set__in=row_sets.values(), **{f"{column}__range": days})
    found = set(rows.values_list("row_set", flat=True).distinct())
    return [version for version, row_set in row_sets.items() if row_set in found]


def _is_text(table: Table, column: Column) -> bool:
    return column is not table.breaks and isinstance(table.model._meta.get_field(column.attribute), TextField)


def _in_key(text: str) -> Q:
    """Matches keys that contain the text, folded or in capitals. Only the key's index is read, which is quick."""
    return reduce(or_, (Q(key__contains=key_part(form)) for form in sorted({fold(text), text.upper()})))


def _text_condition(column: Column, text: str, notation: Notation, rows: QuerySet[Any]) -> Q:
    """Matches the rows whose column holds the text. In a column of lists, the text may be one of the items.

    Spellings are compared in Python, because a database folds the case of only some letters.
    """
    name, widget = column.attribute, column.widget
    is_list = widget.multiple or isinstance(widget, ListWidget)
    start = text.removesuffix("*").strip()
    if text.endswith("*") and start:
        starts = Q(**{f"{name}__icontains" if is_list else f"{name}__istartswith": start})
        return _in_key(start.split()[0]) & starts if column.key and not is_list else starts
    try:
        wanted = column.read(text, notation)
    except ValueError:
        return Q(pk=None)  # No row can hold it.

    def parts(value: str) -> set[str]:
        return set(map(fold, widget.chosen(value))) if is_list else {widget.key(value)}

    narrowed = rows.filter(key__contains=key_part(widget.key(wanted))) if column.key and not is_list else rows
    spellings = narrowed.order_by().values_list(name, flat=True).distinct()
    return Q(**{f"{name}__in": [value for value in spellings if value and parts(wanted) <= parts(value)]})


@dataclass(frozen=True)
class RowFilter:
    words: str = ""  # Each must occur in the row's key or text.
    # The text to match, by column attribute: a whole value, a prefix followed by *, or BLANK.
    values: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.words or self.values)

    def keys(self, content: Content, table: Table) -> Sequence[str]:
        rows = table.model._default_manager.filter(row_set_id=content.row_sets.get(table.slug, 0))
        texts = [column.attribute for column in table.columns.values() if not column.key and _is_text(table, column)]
        for word in self.words.split()[:10]:
            in_key = reduce(Q.__and__, map(_in_key, word.split("/")))
            rows = rows.filter(reduce(or_, (Q(**{f"{name}__icontains": word}) for name in texts), in_key))
        for column in filterable(table):
            if text := self.values.get(column.attribute):
                rows = rows.filter(self._condition(content, table, column, text, rows))
        keys = cast(Sequence[str], rows.order_by("key").values_list("key", flat=True))
        if new_keys := content.new_keys(table.slug):
            keys = [new_keys.get(key, key) for key in keys]
        return sorted(keys, key=natural) if content.size(table.slug) <= SORTED_NATURALLY_UP_TO else keys

    def _condition(self, content: Content, table: Table, column: Column, text: str, rows: QuerySet[Any]) -> Q:
        name = column.attribute
        if text == BLANK:
            return Q(**{name: ""}) if _is_text(table, column) else Q(**{f"{name}__isnull": True})
        if _is_text(table, column) and (column.widget.multiple or not column.widget.choices):
            return _text_condition(column, text, content.notation, rows)
        try:
            return Q(**{name: column.read(text, content.notation)})
        except ValueError as error:
            raise InvalidRequest.of(column.label, str(error)) from None
