"""Columns, declared the django-import-export way."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import NOT_PROVIDED
from import_export import fields, resources

from rating.core.names import fold
from rating.sheets.cells import Broken, Cell, CellRange, Marked, cell_text, is_blank, quoted
from rating.sheets.units import SCALED, can_mean, currencies_stated, symbols_in, unit_stated, without_unit
from rating.sheets.widgets import BreakWidget, MoneyWidget, Notation, NumberWidget, Widget

UnitPattern = str | Callable[[Notation], str]
# How well a header names a column. Lower is better, and a header that the user mapped ranks 0.
OWN_NAME, ALIAS, LAST_RESORT = 1, 2, 3
_LOW, _HIGH = ("low", "from", "start", "begin", "min", "first"), ("high", "to", "end", "thru", "through", "max", "last")


def header_key(header: Cell) -> str:
    """Letter case, spacing and punctuation do not tell headers apart."""
    return re.sub(r"[\W_]", "", fold(cell_text(header)[:200]).replace("%", "percent")) or cell_text(header).strip()


class Column(fields.Field):
    widget: Widget
    attribute: str
    column_name: str
    default: Any

    def __init__(
        self,
        widget: Widget,
        help_text: str,
        *,
        name: str | None = None,
        default: Any = NOT_PROVIDED,
        key: bool = False,
        aliases: Iterable[str] = (),
        rate: bool = False,
        ends: bool = False,
        place: bool = False,
        percent_if: tuple[str, str] | None = None,
        per_request: bool = False,
        other_units: UnitPattern = "",
        last_resorts: Iterable[str] = (),
        resembles: str = "",
        summed: bool = False,
    ) -> None:
        """
        help_text: one sentence for templates and forms.
        name: the header, if it is not the attribute's name.
        default: what a blank cell means. Without it the column is required.
        aliases: other headers that it is known by.
        key: part of the row's natural key.
        rate: a price. It can be raised in bulk, and a large move is a warning.
        ends: a last day, which the home page announces.
        place: it names one or more places, which the kind's checks look at.
        percent_if: the attribute and value for which a percent sign belongs in this column.
        per_request: in a file to rate, a value of the whole request and not of one line.
        other_units: a pattern of units that this column is not in, should a header, title or format name one.
        last_resorts: headers that stand for it only in a sheet that has no better one.
        resembles: a pattern of words. In a sheet that lacks this column, a header with one must be settled by name.
        summed: a quantity, which would count twice if its cell were merged over two rows.
        """
        super().__init__(column_name=name, widget=widget, default=default)  # type: ignore[no-untyped-call]
        self.help_text = help_text
        self.key = key
        self.aliases = tuple(aliases)
        self.rate = rate
        self.ends = ends
        self.percent_if = percent_if
        self.per_request = per_request
        self.last_resorts = tuple(last_resorts)
        self.resembles = resembles
        self.summed = summed
        self.place = place
        self._other_units = other_units
        self._last_accepted: tuple[str, Notation] | None = None

    def _foreign_units(self, notation: Notation, scaled: bool = True) -> str:
        own = self._other_units(notation) if callable(self._other_units) else self._other_units
        return "|".join(filter(None, (SCALED if scaled else "", own)))

    def names_other_unit(self, header: str, notation: Notation) -> bool:
        return self.widget.numeric and has_word(header, self._foreign_units(notation, scaled=False) or "(?!)")

    def is_in(self, remark: str, notation: Notation) -> bool:
        """Whether the unit or currency in a remark, if it has one, suits this column.

        The remark is what a header says beside the column's name, or what a cell's format shows beside its number.
        """
        if re.search(
            rf"(?<![^\W\d])(?<!\d,)(?!(?<=\d)0)({self._foreign_units(notation)})(?!\w)", remark, re.IGNORECASE
        ):
            return False
        if not isinstance(self.widget, NumberWidget):
            return True
        try:
            for symbol in symbols_in(remark):
                if not symbol.isalpha() or self.widget.takes_currency:
                    self.widget.check_symbol(symbol, symbol, notation)
        except ValueError:
            return False
        return True

    def denied_by(self, sentence: str, notation: Notation) -> str | None:
        """The currency or unit that a title or a note states, if this column is not in it."""
        is_money = isinstance(self.widget, MoneyWidget)
        for symbol in currencies_stated(sentence) if is_money else ():
            if not can_mean(symbol, notation.currency):
                return symbol
        units = self._foreign_units(notation, scaled=is_money)
        return unit_stated(sentence, units) if units and self.widget.numeric else None

    @property
    def required(self) -> bool:
        return self.default is NOT_PROVIDED

    @property
    def label(self) -> str:
        return self.column_name.replace("_", " ").capitalize()

    def read(self, cell: Cell, notation: Notation) -> Any:
        if not is_blank(cell):
            return self.widget.clean(cell if isinstance(cell, str) else self._bare(cell, notation), notation=notation)
        if self.required:
            raise ValueError("This cell is blank, but a value is required.")
        return self.default

    def end_of(self, cell: Cell, notation: Notation) -> Decimal | None:
        return self.widget.end_of(self._bare(cell, notation), notation)

    def _bare(self, cell: Cell, notation: Notation) -> Cell:
        if isinstance(cell, Broken):
            raise ValueError(cell.reason)
        if isinstance(cell, CellRange):
            return CellRange(*(self._bare(end, notation) for end in cell))
        if not isinstance(cell, Marked) or not isinstance(self.widget, NumberWidget):
            return cell
        remark = f"{cell.before} {cell.after}"
        if (remark, notation) == self._last_accepted:
            return cell.number
        for symbol in symbols_in(remark):
            self.widget.check_symbol(symbol, cell_text(cell), notation)
        if not self.is_in(remark, notation):
            raise ValueError(f"{quoted(cell)} is in a unit that this column is not in. {self.help_text}")
        self._last_accepted = remark, notation  # A column's cells mostly share one format.
        return cell.number

    def show(self, value: Any, notation: Notation) -> str:
        return self.widget.render(value, notation=notation)

    def is_percent(self, values: Mapping[str, Any]) -> bool:
        """Whether a column that holds money or a percent holds a percent in this row."""
        return self.percent_if is not None and values.get(self.percent_if[0]) == self.percent_if[1]

    def misplaced_sign(self, cell: Cell, values: Mapping[str, Any]) -> str | None:
        if not self.percent_if or not isinstance(cell, str | Marked):
            return None
        cell = cell_text(cell)
        attribute = self.percent_if[0]
        is_percent = self.is_percent(values)
        if attribute in values and re.search(r"[$€£¥]" if is_percent else "%", cell):
            return (
                f"'{cell}' is {'money' if is_percent else 'a percentage'}, but the {attribute} is {values[attribute]}."
            )
        return None


class Target(NamedTuple):
    """What a column of a sheet can hold: a Column, one of its breaks, or the upper ends of its ranges."""

    column: Column
    weight: int | None = None
    upper: bool = False

    @property
    def name(self) -> str:
        if self.weight is not None:
            return str(self.weight)
        return f"{self.column.column_name}_to" if self.upper else self.column.column_name


class Columns(resources.Resource):
    """A set of columns, declared as class attributes."""

    slug: str
    # A pattern of words. An unknown header with one of them may change what the other columns mean, so the user must
    # map it or pass it over.
    suspect_headers = r"cancel\w*|void\w*|deleted|currency"
    # In a table of bands, the attribute that holds a row's lower bound. The band ends at the next row's.
    scale: str | None = None
    unread_are = "These columns were passed over"

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The columns by attribute, in the order in which they were declared."""
        for attribute, column in self.fields.items():
            column.attribute = attribute
        return {attribute: column for attribute, column in self.fields.items() if isinstance(column, Column)}

    @cached_property
    def breaks(self) -> Column | None:
        return next((column for column in self.columns.values() if isinstance(column.widget, BreakWidget)), None)

    def weight_of(self, header: str, notation: Notation | None = None) -> int | None:
        """The weight of the break that a header stands for, if it stands for one."""
        widget = self.breaks and self.breaks.widget
        return widget.weight_of(header, notation or Notation()) if header and isinstance(widget, BreakWidget) else None

    @cached_property
    def by_header(self) -> dict[str, tuple[Target, int]]:
        """Maps the key of each known header to its target, and to the rank of how well it names that target."""
        found: dict[str, tuple[Target, int]] = {}
        for column in self.columns.values():
            if column is self.breaks:
                continue
            names = [column.column_name, *column.aliases]
            low = Target(column)
            high = Target(column, upper=True)
            spellings = [(low, OWN_NAME, names[:1]), (low, ALIAS, names[1:]), (low, LAST_RESORT, column.last_resorts)]
            if column.widget.ranged:
                for target, words in ((low, _LOW), (high, _HIGH)):
                    pairs = [both for name in names for word in words for both in (name + word, word + name)]
                    spellings.append((target, LAST_RESORT, pairs))
                spellings += [(high, OWN_NAME, [high.name]), (high, ALIAS, [*column.widget.upper_headers])]
            for target, rank, headers in spellings:
                for key in map(header_key, headers):
                    if key not in found or rank < found[key][1]:
                        found[key] = target, rank
        return found

    def named(self, header: str, notation: Notation) -> tuple[Target | None, int, str]:
        """Returns the target that a header names, the rank of that match, and any remark in it, such as a unit."""
        bare_name, unit = without_unit(header)
        found = self.by_header.get(header_key(bare_name))
        if unit and found:
            return *found, unit
        if found := self.by_header.get(header_key(header)):
            # An alias may itself be a unit, as 'lbs' and 'linear feet' are.
            target, fit = found
            has_unit = fit != OWN_NAME and target.column.names_other_unit(header, notation)
            return target, fit, header if has_unit else ""
        if self.breaks:
            for name, remark in ((header, ""), (bare_name, unit)):
                weight = self.weight_of(name, notation)
                if weight is not None:
                    return Target(self.breaks, weight), OWN_NAME, remark
        return None, 0, ""

    @cached_property
    def targets(self) -> list[Target]:
        """Every target that a header can be mapped to, except the breaks."""
        return [target for target, rank in self.by_header.values() if rank == OWN_NAME]

    def missing(self, present: Collection[str]) -> list[str]:
        """The headers that a sheet with only these attributes still needs."""
        return [column.column_name for name, column in self.columns.items() if column.required and name not in present]

    def matters(self, header: str, present: Collection[str], *, only_zeros: bool) -> bool:
        """Whether a column that is not read must be mapped or passed over by name."""
        absent = [column for name, column in self.columns.items() if name not in present]
        pattern = "|".join(filter(None, (self.suspect_headers, *(column.resembles for column in absent))))
        misspelt = get_close_matches(header_key(header), [header_key(each.column_name) for each in absent], 1, 0.85)
        return bool(misspelt) or (not only_zeros and has_word(header, pattern))


def has_word(header: str, pattern: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", header[:200])
    return bool(re.search(rf"\b(?:{pattern})\b", words, re.IGNORECASE))
