"""A table of a book: a django-import-export resource whose rows are validated and written set-wise."""

from collections import namedtuple
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import repeat
from typing import Any, TypeAlias

from rating.core.findings import Finding
from rating.core.names import key_part
from rating.sheets.columns import Column, Columns, split_bands
from rating.sheets.widgets import PERCENT, Notation
from rating.tables.models import RateRow

# A named tuple: `key`, then one attribute for each of its table's columns.
Row: TypeAlias = Any


@dataclass(frozen=True, slots=True)
class RowChange:
    key: str
    before: Row | None
    after: Row | None

    @property
    def outcome(self) -> str:
        return "added" if self.before is None else "removed" if self.after is None else "changed"


@dataclass(frozen=True)
class ShownColumn:
    """One column of a sheet or of the admin's grid: a Column, or one band of a BreaksColumn."""

    column: Column
    weight: int | None = None

    @property
    def header(self) -> str:
        return self.column.column_name if self.weight is None else str(self.weight)

    @property
    def label(self) -> str:
        return self.column.label if self.weight is None else self.column.label_of(self.weight)  # type: ignore[attr-defined]

    @property
    def input_name(self) -> str:
        return self.column.attribute if self.weight is None else f"{self.column.attribute}_{self.weight}"


class Table(Columns):
    """Subclasses declare `slug`, `noun`, `about`, their Columns and `Meta.model`."""

    noun: str  # One row, in lower case.
    about: str  # One sentence for the admin.
    starter_rows: Sequence[Mapping[str, Any]] = ()  # What a new book has, as values by attribute.

    def faults(self, row: Row, notation: Notation) -> Iterable[Finding]:
        """What is wrong with a row whose cells are each right. The caller adds the table and the row."""
        return ()

    def warnings(self, change: RowChange, notation: Notation) -> Iterable[Finding]:
        """Asked at publishing about each added or changed row."""
        return ()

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
    def key_columns(self) -> list[Column]:
        return [column for column in self.columns.values() if column.key]

    def build_rows(self, values: Mapping[str, Sequence[Any]], count: int) -> Iterator[Row]:
        """Rows from whole columns of values. A column left out is blank."""
        filled = {name: values.get(name, [column.blank] * count) for name, column in self.columns.items()}
        parts = [map(_key_maker(column), filled[column.attribute]) for column in self.key_columns]
        keys = ["/".join(key).rstrip("/") or "*" for key in zip(*parts, strict=True)]
        return map(tuple.__new__, repeat(self.row_type), zip(keys, *filled.values(), strict=True))

    def row(self, **values: Any) -> Row:
        return next(self.build_rows({name: [value] for name, value in values.items()}, 1))

    def shown_columns(self, rows: Iterable[Row]) -> list[ShownColumn]:
        """The columns that show these rows, with every band that any of them has."""
        name = self.breaks and self.breaks.attribute
        used = {part.partition(":")[0] for row in rows for part in getattr(row, name).split()} if name else ()
        return self.columns_with_breaks(map(int, used))

    def columns_with_breaks(self, bands: Iterable[int]) -> list[ShownColumn]:
        spread = sorted(set(bands)) or (self.breaks.usual_weights if self.breaks else ())
        return [
            ShownColumn(column, band)
            for column in self.columns.values()
            for band in (spread if column is self.breaks else [None])
        ]

    def values(self, row: Row, columns: Sequence[ShownColumn]) -> list[Any]:
        bands = split_bands(getattr(row, self.breaks.attribute)) if self.breaks else {}
        return [
            getattr(row, shown.column.attribute) if shown.weight is None else bands.get(shown.weight)
            for shown in columns
        ]

    def texts(self, row: Row, columns: Sequence[ShownColumn], notation: Notation) -> list[str]:
        return [
            PERCENT.render(value)
            if shown.column.percent_if and shown.column.is_percent(row._asdict())
            else shown.column.show(value, notation)
            for shown, value in zip(columns, self.values(row, columns), strict=True)
        ]


def _key_maker(column: Column) -> Any:
    @cache
    def part(value: Any) -> str:
        return "" if value is None or value == "" else key_part(column.widget.key(value))

    return part
