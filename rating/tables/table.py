"""A table of a book: its model's columns, and its rows in memory."""

from collections import namedtuple
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import repeat
from typing import Any, TypeAlias

from import_export.resources import ModelResource
from msgspec import Struct

from rating.core.findings import Finding
from rating.core.names import key_part, split_list
from rating.sheets.columns import Column, Columns, UnitPattern, has_word
from rating.sheets.widgets import PERCENT, BreakWidget, DateWidget, Notation
from rating.tables.bases import BaseWidget
from rating.tables.fields import ColumnField
from rating.tables.models import RateRow

# A row of any table: a named tuple with `key` and the fields of the table's model. Model instances would be too heavy
# to build by the million. Code that knows the table annotates its rows with that model.
Row: TypeAlias = Any
_DESCRIPTIVE = (
    r"notes?|comments?|remarks?|memo|description|name|label|city|state|province|terminal|transit|miles|mileage|distance"
    r"|carrier|scac|id|ref|reference|source|updated|modified|created|author|owner|contact|benefits|perks"
)


class RowChange(Struct, frozen=True, gc=False):
    key: str
    before: Row | None
    after: Row | None

    @property
    def outcome(self) -> str:
        if self.before is None:
            return "added"
        return "removed" if self.after is None else "changed"


@dataclass(frozen=True)
class ShownColumn:
    """One column of a sheet or of the admin's grid: a Column, or one weight of a column of breaks."""

    column: Column
    weight: int | None = None
    notation: Notation | None = None  # For a break's label.

    @property
    def header(self) -> str:
        return self.column.column_name if self.weight is None else str(self.weight)

    @property
    def label(self) -> str:
        widget = self.column.widget
        if isinstance(widget, BreakWidget):
            return widget.label_of(self.weight or 0, self.notation or Notation())
        return self.column.label

    @property
    def input_name(self) -> str:
        return self.column.attribute if self.weight is None else f"{self.column.attribute}_{self.weight}"


class Table(Columns, ModelResource):
    """Its columns are the fields of `Meta.model`. Apps subclass TableResource, which adds import and export."""

    slug: str  # Stored with its rows and in lines' sources, so it never changes.
    noun: str  # What one row is called, in lower case.
    about: str  # One sentence for the admin.
    starter_rows: Sequence[Mapping[str, Any]] = ()  # The rows that a new book starts with, as values by attribute.
    rare_columns: Sequence[str] = ()  # Nullable fields that an export has only if some row fills them.
    other_headers: Mapping[str, Sequence[str]] = {}  # By field: what else sheets call it.
    usual_headers: Mapping[str, Sequence[str]] = {}  # The same, for fields that several tables of an app have.
    # Maps a field to a pattern of the units that it is not in, to catch a sheet that names one of them.
    other_units: Mapping[str, UnitPattern] = {}
    # Maps a field of any table or request to the column of this table whose values its forms suggest.
    suggests: Mapping[str, str] = {}
    gathered: str | None = None  # A list field whose values are joined when a sheet has several rows with the same key.
    suspect_headers = (
        rf"{Columns.suspect_headers}|customer|account|client|discount|rates?|price|charge|fee|min|max|zip|postal|code"
    )

    class Meta:
        exclude = ("id", "row_set", "key")

    @classmethod
    def field_from_django_field(cls, field_name: str, django_field: Any, readonly: bool) -> Any:
        if isinstance(django_field, ColumnField):
            headers = {**cls.usual_headers, **cls.other_headers}
            return django_field.as_column(headers.get(field_name, ()), cls.other_units.get(field_name, ""))
        # A system check says what is wrong.
        return super().field_from_django_field(field_name, django_field, readonly)  # type: ignore[no-untyped-call]

    def matters(self, header: str, present: Collection[str], *, only_zeros: bool) -> bool:
        """Anything in a rate sheet may bear on a price, unless it plainly only describes its row."""
        return super().matters(header, present, only_zeros=False) or not has_word(header, _DESCRIPTIVE)

    @property
    def has_customers(self) -> bool:
        return "customer" in self.columns

    def column_suggested_for(self, field: str) -> str | None:
        """Returns the column whose values forms suggest for a field. Every table with customers suggests its own."""
        return field if field == "customer" and self.has_customers else self.suggests.get(field)

    @cached_property
    def periods(self) -> list[tuple[Column, Column]]:
        """Each pair of date columns that are named first_X and last_X."""
        firsts = [name for name, column in self.columns.items() if isinstance(column.widget, DateWidget)]
        pairs = [(name, name.replace("first_", "last_")) for name in firsts if name.startswith("first_")]
        return [(self.columns[first], self.columns[last]) for first, last in pairs if last in self.columns]

    def places_in(self, rows: Iterable[Row]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields each place that the rows name, as it is spelt, with its table, key and column for a finding."""
        columns = [column for column in self.columns.values() if column.place]
        if not columns:
            return
        for row in rows:
            for column in columns:
                if cell := getattr(row, column.attribute):
                    where = {"table": self.slug, "key": row.key, "column": column.attribute}
                    places = split_list(cell) if column.widget.is_list else [cell]
                    for place in places:
                        yield place, where

    def faults(self, row: Row, notation: Notation) -> Iterable[Finding]:
        """What is wrong with a row whose cells are each right. The caller adds the table and the row."""
        return ()

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        """Returns the warnings about one added or changed row. It is called when a draft is reviewed."""
        return ()

    def has_starter_rows(self, notation: Notation) -> bool:
        """Whether the starting rows suit a new book with these settings."""
        return True

    @cached_property
    def starters(self) -> dict[str, Row]:
        return {row.key: row for row in (self.row(**values) for values in self.starter_rows)}

    @cached_property
    def base_columns(self) -> list[str]:
        """A list of the one column that can name a base, or an empty list."""
        return [name for name, column in self.columns.items() if isinstance(column.widget, BaseWidget)]

    def base_of(self, row: Row) -> str | None:
        return getattr(row, self.base_columns[0]) or None

    @property
    def model(self) -> type[RateRow]:
        return self._meta.model  # type: ignore[attr-defined,no-any-return]

    @property
    def title(self) -> str:
        return self.slug.capitalize()

    @cached_property
    def row_type(self) -> Any:
        return namedtuple("Row", ["key", *self.columns])

    @cached_property
    def key_columns(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.key]

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What each column holds where its cell is blank. A required one has None."""
        return {name: None if column.required else column.default for name, column in self.columns.items()}

    def build_rows(self, values: Mapping[str, Sequence[Any]], count: int) -> Iterator[Row]:
        """Rows from whole columns of values. A column left out is blank."""
        filled = {name: values.get(name, [default] * count) for name, default in self.defaults.items()}
        parts = [map(_key_maker(self.columns[name]), filled[name]) for name in self.key_columns]
        keys = [key.rstrip("/") or "*" for key in map("/".join, zip(*parts, strict=True))]
        return map(tuple.__new__, repeat(self.row_type), zip(keys, *filled.values(), strict=True))

    def row(self, **values: Any) -> Row:
        return next(self.build_rows({name: [value] for name, value in values.items()}, 1))

    def shown_columns(self, rows: Iterable[Row], notation: Notation | None = None) -> list[ShownColumn]:
        """The columns that show these rows, with every break that any of them has."""
        name = self.breaks and self.breaks.attribute
        weights = {weight for row in rows for weight in getattr(row, name).weights()} if name else ()
        return self.columns_with_breaks(weights, notation)

    def exported_columns(self, rows: Iterable[Row]) -> list[ShownColumn]:
        """Like `shown_columns`, but without any rare column that none of the rows fills."""
        unused = set(self.rare_columns)

        def noted(row: Row) -> Row:
            unused.difference_update([name for name in unused if getattr(row, name) is not None])
            return row

        shown = self.shown_columns(map(noted, rows) if self.breaks else [*map(noted, rows)])
        return [each for each in shown if each.column.attribute not in unused]

    def columns_with_breaks(self, weights: Iterable[int], notation: Notation | None = None) -> list[ShownColumn]:
        shown = []
        for column in self.columns.values():
            if isinstance(column.widget, BreakWidget):
                starts = sorted(set(weights)) or column.widget.usual_weights
                shown += [ShownColumn(column, weight, notation) for weight in starts]
            else:
                shown.append(ShownColumn(column))
        return shown

    def values(self, row: Row, columns: Sequence[ShownColumn]) -> list[Any]:
        rates = getattr(row, self.breaks.attribute).rates() if self.breaks else {}
        return [
            getattr(row, each.column.attribute) if each.weight is None else rates.get(each.weight) for each in columns
        ]

    def texts(self, row: Row, columns: Sequence[ShownColumn], notation: Notation) -> list[str]:
        return [
            PERCENT.render(value)
            if shown.column.percent_if and shown.column.is_percent(row._asdict())
            else shown.column.show(value, notation)
            for shown, value in zip(columns, self.values(row, columns), strict=True)
        ]

    def texts_by_header(self, row: Row | None, notation: Notation) -> dict[str, str]:
        """Returns the row's cells as text by header, leaving out the blank ones."""
        if row is None:
            return {}
        columns = self.shown_columns([row])
        return {
            each.header: text for each, text in zip(columns, self.texts(row, columns, notation), strict=True) if text
        }


def _key_maker(column: Column) -> Any:
    @cache
    def part(value: Any) -> str:
        return "" if value is None or value == "" else key_part(column.widget.key(value))

    return part
