"""The model fields of a rate table. Each is the one declaration of its column.

The sheet's header, the form, the grid, the template, the key, the hash and the row's type all come from it.
"""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.utils.module_loading import import_string

from rating.core.breaks import Breaks
from rating.db.fields import ExactField, GetT, SetT
from rating.sheets import widgets
from rating.sheets.columns import Column, UnitPattern

_STORAGE_OPTIONS = ("null", "default", "places", "db_column")


class ColumnField(models.Field[SetT, GetT]):
    stored_as: str  # The plain field that migrations see, so that they hold no widget and no wording.
    usual_widget: type[widgets.Widget]

    def __init__(
        self,
        widget: widgets.Widget | None = None,
        *,
        help_text: str,
        null: bool = False,
        key: bool = False,
        rate: bool = False,
        ends: bool = False,
        place: bool = False,
        percent_if: tuple[str, str] | None = None,
        **options: Any,
    ) -> None:
        """
        widget: reads and writes a cell.
        default, or null: what a blank cell means. With neither, the column is required.
        verbose_name: the header, if it is not the field's name.
        key, rate, ends, place, percent_if: see Column.
        """
        self.cell_widget = widget or self.usual_widget()
        self._roles: dict[str, Any] = {"key": key, "rate": rate, "ends": ends, "place": place, "percent_if": percent_if}
        super().__init__(help_text=help_text, null=null, blank=null or "default" in options, **options)

    def as_column(self, aliases: Iterable[str], other_units: UnitPattern) -> Column:
        return Column(
            self.cell_widget,
            str(self.help_text),
            name=str(self.verbose_name).replace(" ", "_"),
            default=self.get_default() if self.blank else models.NOT_PROVIDED,
            aliases=aliases,
            other_units=other_units,
            **self._roles,
        )

    def deconstruct(self) -> Any:
        name, _, _, options = super().deconstruct()
        return name, self.stored_as, [], {option: options[option] for option in _STORAGE_OPTIONS if option in options}

    def clone(self) -> Any:
        _, path, _, options = self.deconstruct()
        return import_string(path)(**options)


class TextField(ColumnField[SetT, GetT], models.TextField[SetT, GetT]):
    stored_as, usual_widget = "django.db.models.TextField", widgets.TextWidget


class NumberField(ColumnField[SetT, GetT], ExactField[SetT, GetT]):
    stored_as = "rating.db.fields.ExactField"
    usual_widget: type[widgets.NumberWidget] = widgets.NumberWidget


class MoneyField(NumberField[SetT, GetT]):
    usual_widget = widgets.MoneyWidget


class PercentField(NumberField[SetT, GetT]):
    usual_widget = widgets.PercentWidget


class IntegerField(ColumnField[SetT, GetT], models.IntegerField[SetT, GetT]):
    stored_as, usual_widget = "django.db.models.IntegerField", widgets.IntegerWidget


class DateField(ColumnField[SetT, GetT], models.DateField[SetT, GetT]):
    stored_as, usual_widget = "django.db.models.DateField", widgets.DateWidget


class BooleanField(ColumnField[SetT, GetT], models.BooleanField[SetT, GetT]):
    stored_as, usual_widget = "django.db.models.BooleanField", widgets.BooleanWidget


class BreaksField(TextField[SetT, GetT]):
    """Its widget is a BreakWidget. Sheets and forms give each break a column of its own."""

    _pyi_private_get_type: Breaks

    def from_db_value(self, text: str, *_context: Any) -> Breaks:
        return Breaks(text)
