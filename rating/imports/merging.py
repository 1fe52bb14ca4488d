"""Merges a sheet's rows into a table, and warns where the result may not be what was meant."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from operator import attrgetter
from typing import Any

from rating.books.checks import row_faults
from rating.books.content import Rows
from rating.core.breaks import Breaks
from rating.core.findings import Finding, fault, notice, warning
from rating.core.money import format_number
from rating.core.names import counted, first_few, split_list
from rating.imports.service import Import
from rating.sheets.reader import ReadSheet
from rating.tables.settings import SettingsTable
from rating.tables.table import Row, Table

_LISTED = 10
_STEP = Decimal("0.01")  # Ranges are written 3.00-3.04, 3.05-3.09, which leaves no gap.


class TableMerge:
    def __init__(self, table: Table, read: ReadSheet, run: Import) -> None:
        self._table, self._read, self._run = table, read, run
        self._old = run.difference.new.rows(table.slug)

    def rows(self) -> Rows:
        table = self._table
        read = self._read
        run = self._run
        old = self._old
        if not read.readable:
            return old
        rows = self._distinct()
        if read.lacking and (not rows or rows.keys() - old.keys()):
            run.findings.extend(read.lacking)
            return old
        if not run.replace:
            self._keep_lacking_columns(rows)
            self._keep_lacking_breaks(rows)
        run.findings.extend(map(run.locate, row_faults(table, rows.values(), read.notation)))
        if read.ends and not read.faulty:
            self._check_ranges(rows)
        # With a faulty row, nobody can say which rows the file lacks.
        lacking = [] if read.faulty else [row for key, row in old.items() if key not in rows]
        if isinstance(table, SettingsTable):
            self._warn_of_defaults(table, lacking if run.replace else [])
        elif lacking and not run.replace:
            detail = (
                f"Kept {counted(len(lacking), 'row')} that the file lacks. Import with replace to remove such rows."
            )
            self._report(notice(detail))
            self._warn_of_mixed_scales(rows, lacking)
        return rows if run.replace else old | rows

    def _report(self, finding: Finding) -> None:
        self._run.findings.add(finding.located(table=self._table.slug))

    def _distinct(self) -> Rows:
        table, read = self._table, self._read
        rows: Rows = {}
        numbers = self._run.row_numbers[table.slug] = {}
        lists: dict[str, list[str]] = {}
        for number, row in zip(read.numbers, table.build_rows(read.values, len(read.numbers)), strict=True):
            if row.key not in rows:
                rows[row.key], numbers[row.key] = row, number
                continue
            first, place = rows[row.key], {"row": number, "key": row.key}
            differing = [
                name
                for name, column in table.columns.items()
                if not column.key and getattr(first, name) != getattr(row, name)
            ]
            if differing == [table.gathered]:
                lists.setdefault(row.key, [getattr(first, differing[0])]).append(getattr(row, differing[0]))
            elif names := [table.columns[name].column_name for name in differing]:
                detail = f"Row {numbers[row.key]} is also the {table.noun} {row.key}, with other {', '.join(names)}."
                self._report(fault(detail, column=names[0], **place))
            else:
                self._report(notice(f"This row repeats row {numbers[row.key]} and counts once.", **place))
        for key, parts in lists.items():
            joined = ", ".join(dict.fromkeys(split_list(",".join(parts))))
            rows[key] = rows[key]._replace(**{str(table.gathered): joined})
        if lists:
            self._report(notice(f"Joined the {table.gathered} of {counted(len(lists), table.noun)} with several rows."))
        return rows

    def _keep_lacking_columns(self, rows: Rows) -> None:
        lacking = [
            name for name, column in self._table.columns.items() if name not in self._read.values and not column.key
        ]
        if not lacking:
            return
        starters = self._table.starters
        columns = self._table.columns
        of_lacking = attrgetter(*lacking)
        keeping = []
        for key, old in self._old.items():
            if key not in rows or of_lacking(old) == of_lacking(rows[key]):
                continue
            # In a starting row that nobody has edited, only the required columns keep their values.
            kept = [name for name in lacking if columns[name].required] if old == starters.get(key) else lacking
            rows[key] = rows[key]._replace(**{name: getattr(old, name) for name in kept})
            keeping.append(key)
        # An export leaves out a rare column that is blank throughout, so such a file may mean "none" and not "keep".
        if keeping and set(lacking) <= set(self._table.rare_columns):
            detail = (
                f"The file lacks {', '.join(columns[name].column_name for name in lacking)}, which would be kept in "
                f"{counted(len(keeping), 'row')} such as {min(keeping)}. To clear it, add the column with blank cells."
            )
            self._report(warning(detail))

    def _keep_lacking_breaks(self, rows: Rows) -> None:
        """Keeps the old rates of the breaks that the sheet lacks, unless the sheet gives the row's whole scale.

        It gives the whole scale if it has several breaks and starts no higher than the row's lightest one.
        """
        if not self._table.breaks or not self._read.weights:
            return
        name = self._table.breaks.attribute
        given = set(self._read.weights)
        kept: set[int] = set()
        mixed: list[str] = []
        for key, old in self._old.items():
            before = getattr(old, name)
            after = getattr(rows.get(key, old), name)
            if before == after:
                continue
            weights = before.weights()
            if given.issuperset(weights):
                continue
            if len(given) == 1 or min(given) > weights[0]:
                others = {weight: rate for weight, rate in before.rates().items() if weight not in given}
                rows[key] = rows[key]._replace(**{name: Breaks.of(others | after.rates())})
                kept.update(others)
                if set(after.weights()) - set(weights):
                    mixed.append(key)
        detail = f"Kept the rates of the breaks that the file lacks: {', '.join(map(str, sorted(kept)))}."
        if mixed:
            advice = f"They would apply beside its new breaks, in {counted(len(mixed), 'row')} such as {min(mixed)}."
            self._report(warning(f"{detail} {advice} Import with replace if the file has the whole scale."))
        elif kept:
            self._report(notice(f"{detail} A blank cell under a break's header removes it."))

    def _scales(self, rows: Iterable[Row]) -> dict[tuple[Any, ...], list[Row]]:
        """The rows of each customer, or whatever else tells one scale from another, in ascending order."""
        table = self._table
        bound = table.scale or ""
        others = {name: table.columns[name].widget for name in table.key_columns if name != bound}
        scales = defaultdict(list)
        for row in sorted(rows, key=lambda row: getattr(row, bound) or 0):
            values = ((widget, getattr(row, name)) for name, widget in others.items())
            scales[tuple(value and widget.key(value) for widget, value in values)].append(row)
        return scales

    def _check_ranges(self, rows: Rows) -> None:
        numbers = self._run.row_numbers[self._table.slug]
        bound = self._table.scale or ""
        for lower, upper in (pair for scale in self._scales(rows.values()).values() for pair in pairwise(scale)):
            end = self._read.ends.get(numbers[lower.key])
            start = getattr(upper, bound)
            if end is None or 0 <= start - end <= _STEP:
                continue
            place = {"row": numbers[upper.key], "key": upper.key, "column": bound}
            facts = (
                f"Row {numbers[lower.key]} ends at {format_number(end)}, and this one starts at {format_number(start)}"
            )
            if end > start:
                self._report(fault(f"{facts}, so they overlap.", **place))
            else:
                self._report(warning(f"{facts}. The lower band would apply in between.", **place))

    def _warn_of_mixed_scales(self, rows: Rows, kept: list[Row]) -> None:
        table, bound = self._table, self._table.scale
        if not bound:
            return
        kept_scales = self._scales(kept)
        for scale, given in self._scales(rows.values()).items():
            old = kept_scales.get(scale)
            added = [row.key for row in given if row.key not in self._old]
            if not added or not old:
                continue
            lowest = getattr(given[0], bound) or 0
            bounds = [getattr(row, bound) or 0 for row in old]
            is_one_more = len(given) == 1 and bounds[0] < lowest
            above = [format_number(Decimal(each)) for each in bounds if each > lowest]
            if above and not is_one_more:
                listed = first_few(above, _LISTED)
                detail = (
                    f"The file has new bounds, and the old rows from {listed} would go on applying among them. "
                    "Import with replace if the file has the whole scale."
                )
                self._report(self._run.locate(warning(detail, table=table.slug, key=added[0])))

    def _warn_of_defaults(self, table: SettingsTable, lacking: list[Row]) -> None:
        for row in lacking:
            default = table.declared[row.setting].default_text(self._read.notation)
            if default and row.value != default and row.setting not in self._run.base.fixed_settings:
                detail = (
                    f"The file lacks {row.setting}, so it would go from {row.value} back to its default, {default}."
                )
                self._report(warning(detail, key=row.setting, column="value"))
