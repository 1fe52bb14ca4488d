"""What each column of a sheet is read as, and what is wrong with those that are not read."""

import re
from collections.abc import Iterator
from functools import cached_property

from rating.core.findings import Finding, fault, notice, warning
from rating.core.problems import suggest
from rating.sheets.blocks import Block, ColumnIndex
from rating.sheets.cells import Cell, cell_text, quoted
from rating.sheets.choices import PASS_OVER, Choices
from rating.sheets.columns import Column, Columns, Target, header_key
from rating.sheets.headers import HeadedSheet, Heading
from rating.sheets.units import can_mean, symbols_in
from rating.sheets.widgets import BreakWidget, MoneyWidget, Notation

_CURRENCY = re.compile(r"(?:order|invoice|billed|billing|rate|price|fare|shop)?(?:currency|ccy|curr?)(?:code|iso)?")
_UNIT = re.compile(r"(?:weight|wt|dim|dimensions?|length|rate|price)?(?:units?|uom|unitofmeasure)")
_NOTHING = re.compile(r"[$€£]?[0.,]+|no?|false|none|n/a|-", re.IGNORECASE)


class Meanings:
    def __init__(self, headed: HeadedSheet, columns: Columns, choices: Choices, notation: Notation) -> None:
        self.headed = headed
        self.columns = columns
        self._choices = choices
        self._notation = notation
        self.constants: dict[Target, str] = {}
        for name, text in choices.values.items():
            if target := columns.named(name, notation)[0]:
                self.constants[target] = text
        self.read: dict[Target, Heading] = {}
        self._twins: list[tuple[Heading, Heading]] = []
        shown = [h for h in headed.headings if choices.hidden != "skip" or not self._is_hidden(h)]
        for heading in sorted(shown, key=lambda heading: heading.rank):
            target = heading.target
            if target and target not in self.constants and target.column.is_in(heading.remark, notation):
                first = self.read.setdefault(target, heading)
                if first is not heading and first.rank == heading.rank:
                    self._twins.append((first, heading))
        self.read = dict(sorted(self.read.items(), key=lambda entry: entry[1].index))
        self.present = {target.column.attribute for target in (*self.read, *self.constants) if not target.upper}
        taken = {*self.read.values(), *(second for _, second in self._twins)}
        rest = [h for h in shown if h.text and h not in taken and not h.passed_over]
        # Columns of currencies or units, which say row by row what the other columns are in.
        self.stating = [h for h in rest if not h.target and self._states(header_key(h.text))]
        self.unread = [heading for heading in rest if heading not in self.stating]
        self.accounted_for = {h.index for h in headed.headings if h.text or h.chosen_as or h not in shown}
        self._filled: set[Heading] = set()
        self._not_all_zero: set[Heading] = set()
        self._differing: set[tuple[Heading, Heading]] = set()

    def _is_hidden(self, heading: Heading) -> bool:
        return heading.index in self.headed.grid.hidden_columns and not heading.chosen_as

    def _states(self, key: str) -> bool:
        return bool(_UNIT.fullmatch(key) or (_CURRENCY.fullmatch(key) and self._money))

    @property
    def _money(self) -> bool:
        return any(isinstance(column.widget, MoneyWidget) for column in self.columns.columns.values())

    @cached_property
    def places(self) -> dict[Target, ColumnIndex]:
        uppers = {target.column: heading.index for target, heading in self.read.items() if target.upper}
        return {t: (heading.index, uppers.get(t.column)) for t, heading in self.read.items() if not t.upper}

    def survey(self, block: Block) -> None:
        for heading in self.unread:
            if heading in self._not_all_zero:
                continue
            if cells := block.distinct(heading.index):
                self._filled.add(heading)
                if not all(_NOTHING.fullmatch(cell_text(cell).strip()) for cell in cells):
                    self._not_all_zero.add(heading)
        for first, second in self._twins:
            if block.distinct(second.index) and list(block.cells(first.index)) != list(block.cells(second.index)):
                self._differing.add((first, second))

    def contradiction(self, heading: Heading, cell: Cell) -> str | None:
        """Checks a cell in a column of currencies or units. Returns a message if it contradicts the book's."""
        text = cell_text(cell).strip()[:200]
        currency = self._notation.currency
        if _CURRENCY.fullmatch(header_key(heading.text)):
            symbols = symbols_in(text.upper()) or symbols_in(f"in {text}")
            if not symbols or not all(can_mean(symbol, currency) for symbol in symbols):
                return f"{quoted(cell)} is not {currency}, the book's currency. Convert the row's amounts."
        elif denial := self._denial(f"({text})"):
            return f"{quoted(cell)} names a unit that {denial[0].column_name} is not in. {denial[0].help_text}"
        return None

    def _denial(self, sentence: str) -> tuple[Column, str] | None:
        for column in dict.fromkeys(target.column for target in self.read):
            if unit := column.denied_by(sentence, self._notation):
                return column, unit
        return None

    def unused_choices(self) -> dict[str, Finding]:
        """Returns a finding for each choice that fits nothing, keyed by the header or name in that choice."""
        names = [target.name for target in self.columns.targets]
        headers = [heading.text for heading in self.headed.headings if heading.text]
        used = {heading.chosen_as for heading in self.headed.headings}
        unused = {
            theirs: (notice if ours == PASS_OVER else fault)(
                f"There is no header '{theirs}'.{suggest(theirs, headers)}"
            )
            for theirs, ours in self._choices.columns.items()
            if theirs not in used
        }
        for key, ours in (*self._choices.columns.items(), *((name, name) for name in self._choices.values)):
            if ours != PASS_OVER and not self.columns.named(ours, self._notation)[0]:
                advice = f"{suggest(ours, names)} The columns are {', '.join(names)}."
                unused[key] = fault(f"There is no column '{ours}'.{advice}")
        return unused

    def findings(self, remarks: list[tuple[int, str]]) -> Iterator[Finding]:
        """Yields what is wrong with the columns. Survey all rows first. `remarks` are the titles and footnotes."""
        row = self.headed.header_row
        for first, second in self._twins:
            if (first, second) in self._differing:
                detail = f"'{first.text}' and '{second.text}' are the same column. Map one, or pass one over."
                yield fault(detail, row=row, column=second.label)
        yield from self._unread_findings()
        for target, heading in self.read.items():
            if target.upper and Target(target.column) not in self.read:
                detail = f"These are the upper ends of {target.column.column_name}, but no column has the lower ones."
                yield fault(detail, row=row, column=heading.label)
            if self._is_hidden(heading) and not self._choices.hidden:
                detail = "The sheet hides this column, which would count. Say whether it is read or skipped."
                yield warning(detail, row=row, column=heading.label)
        for number, sentence in remarks:
            if denial := self._denial(sentence):
                detail = f"{quoted(sentence)} names {denial[1]}, but the figures are not read in that."
                yield warning(f"{detail} Convert the figures, or skip this row if it is not about them.", row=number)
        weights = [
            target.weight
            for target, heading in self.read.items()
            if target.weight is not None and not heading.chosen_as
        ]
        widget = self.columns.breaks and self.columns.breaks.widget
        titles = " ".join(sentence for number, sentence in remarks if number <= row)
        doubt = widget.doubt(weights, titles) if weights and isinstance(widget, BreakWidget) else None
        if doubt:
            yield warning(doubt, row=row)

    def _unread_findings(self) -> Iterator[Finding]:
        harmless = []
        for heading in self.unread:
            if heading not in self._filled:
                continue
            if detail := self._objection(heading):
                yield fault(detail, row=self.headed.header_row, column=heading.label)
            else:
                harmless.append(heading.text)
        if harmless:
            yield notice(f"{self.columns.unread_are}: {', '.join(harmless)}.")

    def _objection(self, heading: Heading) -> str | None:
        target = heading.target
        text = quoted(heading.text)
        if target and (target in self.constants or (target in self.read and self.read[target].chosen_as)):
            return None
        matters = self.columns.matters(heading.text, self.present, only_zeros=heading not in self._not_all_zero)
        if target and not target.column.is_in(heading.remark, self._notation) and (matters or target not in self.read):
            return f"{text} names a unit or currency that this column is not read in. Convert its values."
        if not matters:
            return None
        if target:
            return f"'{self.read[target].text}' and {text} are the same column. Map one, or pass one over."
        names = [target.name for target in self.columns.targets if not target.upper]
        advice = suggest(heading.text.lower(), names) or f" The columns are {', '.join(names)}."
        return f"There is no column {text}, but it looks as if it matters. Map it, or pass it over.{advice}"
