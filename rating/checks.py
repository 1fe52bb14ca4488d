"""Django system checks: a declaration that disagrees with another fails `ratebook check`, and not a page."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.core.checks import Error
from django.db import models
from msgspec.structs import fields

from rating.core.quotes import Facts
from rating.db.fields import ExactField
from rating.history.models import Calculation
from rating.history.recorder import WRITTEN_COLUMNS
from rating.kinds import KINDS, AnyKind
from rating.sheets.columns import Column, Columns, header_key
from rating.sheets.widgets import DateWidget, Notation, NumberWidget
from rating.tables.models import RateRow, SettingRow
from rating.tables.table import Table


def check_declarations(**_options: Any) -> list[Error]:
    errors = [*_models_without_a_table(), *_unwritten_history_fields()]
    for kind in KINDS.values():
        errors += [*_kind_errors(kind), *_shared_headers(kind.file_layout)]
        for table in kind.rate_tables:
            errors += [*_table_errors(table), *_shared_headers(table)]
    return errors


def _error(number: int, about: Any, message: str, hint: str) -> Error:
    return Error(
        message, hint, obj=about if isinstance(about, type) else type(about).__name__, id=f"rating.E{number:03}"
    )


def _models_without_a_table() -> Iterator[Error]:
    admin.autodiscover()
    used = {table.model for kind in KINDS.values() for table in kind.rate_tables}
    for model in apps.get_models():
        if issubclass(model, RateRow) and model not in {*used, SettingRow}:
            yield _error(
                1, model, "No kind has this table.", "Give it a TableResource, and list that in `rate_tables`."
            )
        elif model in used and not admin.site.is_registered(model):
            yield _error(2, model, "The admin lacks this table.", "Pass its resource to `register_tables`.")


def _unwritten_history_fields() -> Iterator[Error]:
    for field in Calculation._meta.fields:
        has_value = field.null or field.db_default is not models.NOT_PROVIDED or field.get_default() is not None
        if field.column not in WRITTEN_COLUMNS and not has_value:
            yield _error(
                3, Calculation, f"No quote gives `{field.name}` a value.", "Give it a default, or add it to Recorder."
            )


def _table_errors(table: Table) -> Iterator[Error]:
    for name in table.fields.keys() - table.columns.keys():
        yield _error(4, table.model, f"`{name}` is not a column.", "Use a field from rating.tables.fields.")
    stored: dict[str, Any] = {field.name: field for field in table.model._meta.fields}
    starters = {name for values in table.starter_rows for name in values}
    deciding = {column.percent_if[0] for column in table.columns.values() if column.percent_if}
    for name in {*table.columns, *table.other_headers, *table.other_units, *starters, *deciding} - stored.keys():
        yield _error(
            5, table, f"{table.model.__name__} has no field `{name}`.", "Declare it on the model, or correct the name."
        )
    if not table.key_columns:
        yield _error(6, table.model, "Nothing identifies a row.", "Give one or more fields `key=True`.")
    for name, column in table.columns.items():
        disagreement = _disagreement(column, stored[name]) if name in stored else None
        if disagreement:
            yield _error(7, table.model, f"`{name}` {disagreement}.", "See 'Add a column' in docs/contributing.md.")


def _disagreement(column: Column, field: Any) -> str | None:
    widget = column.widget
    if column.rate and not isinstance(widget, NumberWidget):
        return "is a rate, but its widget reads no number"
    if column.ends and not isinstance(widget, DateWidget):
        return "is a last day, but its widget reads no date"
    if isinstance(field, ExactField) and not (isinstance(widget, NumberWidget) and widget.places <= field.places):
        return f"holds numbers of up to {field.places} decimals, but its widget reads other values"
    if column.required or column.default in (None, ""):
        return None
    try:
        if column.read(column.show(column.default, Notation()), Notation()) == column.default:
            return None
    except (ValueError, TypeError, ArithmeticError):
        pass
    return f"has the default {column.default!r}, which its widget would not read"


def _shared_headers(columns: Columns) -> Iterator[Error]:
    known = (set(map(header_key, (column.column_name, *column.aliases))) for column in columns.columns.values())
    for header, count in Counter(header for headers in known for header in headers).items():
        if count > 1:
            yield _error(8, columns, f"Two columns are known as '{header}'.", "Leave that header to one of them.")


def _kind_errors(kind: AnyKind) -> Iterator[Error]:
    for name, setting in kind.settings_table.declared.items():
        try:
            setting.default_text(Notation())
        except ValueError as error:
            yield _error(
                9, kind.settings_table, f"The default of `{name}` cannot be read: {error}", "Write it as a user would."
            )
    for name in kind.file_layout.results.keys() - set(kind.result_type.__struct_fields__):
        yield _error(10, kind.file_layout, f"A result has no `{name}`.", "Correct the layout's `results`.")
    for field in fields(kind.facts_type):
        if field.required and field.name not in Facts.__struct_fields__:
            yield _error(
                11, kind.facts_type, f"`{field.name}` has no default.", "Stored facts lack it, so give it one."
            )
