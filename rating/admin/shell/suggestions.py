"""Fields that name something in the book suggest the names that it has. A table lists them in `suggests`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from django import forms
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from rating.admin.shell.forms import CellField, CellsForm
from rating.books.content import Content
from rating.core.names import fold, natural, split_list
from rating.sheets.widgets import ListWidget

_MOST_SUGGESTED = 1_000
_MOST_TICKED = 20  # A longer list is typed.
_LARGEST_TABLE_READ = 50_000


class Suggestions:
    """In a template this renders the lists of names that the fields of a form suggest, such as zones."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._names = cache(self._read)
        self._listed: set[str] = set()

    def _read(self, attribute: str) -> list[str]:
        content = self._content
        names: dict[str, str] = {}
        for slug, table in content.kind.tables.items():
            column = table.column_suggested_for(attribute)
            if column and slug in content.row_sets and content.size(slug) <= _LARGEST_TABLE_READ:
                rows: Any = table.model._default_manager.filter(row_set=content.row_sets[slug])
                found = rows.order_by(column).values_list(column, flat=True).distinct()[:_MOST_SUGGESTED]
                names = {fold(name): name for name in found if name} | names
        return sorted(names.values(), key=natural)

    def add_to(self, cells_forms: Iterable[CellsForm]) -> "Suggestions":
        for cell in (cell for form in cells_forms for cell in form.cells()):
            assert isinstance(cell.field, CellField)
            field = cell.field
            names = self._names(cell.field.column.attribute)
            if not names or not isinstance(field.widget, forms.TextInput):
                continue
            if isinstance(field.column.widget, ListWidget) and not field.in_table and len(names) <= _MOST_TICKED:
                field.offer_as_ticks(names, split_list(cell.form.text(cell.name)))  # type: ignore[attr-defined]
            else:
                field.widget.attrs["list"] = f"offered-{field.column.attribute}"
                self._listed.add(field.column.attribute)
        return self

    def __str__(self) -> SafeString:
        lists = ((name, format_html_join("", '<option value="{}">', zip(self._names(name)))) for name in self._listed)
        return format_html_join("", '<datalist id="offered-{}">{}</datalist>', lists)
