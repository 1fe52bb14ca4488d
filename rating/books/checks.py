"""The checks that every table gets before it is published."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from rating.books.bases import base_faults
from rating.books.content import Content
from rating.books.difference import Difference
from rating.core.breaks import Breaks
from rating.core.findings import Finding, Findings, Level, fault, warning
from rating.core.money import format_move, format_number
from rating.core.names import counted, first_few
from rating.core.times import format_day
from rating.sheets.columns import Column
from rating.sheets.widgets import MoneyWidget, Notation
from rating.tables.settings import OFF
from rating.tables.table import Row, RowChange, Table

_LEAST, _MOST = Decimal("0.75"), Decimal("1.25")  # What a rate may be multiplied by without a warning.
_MOST_LOST = Decimal("0.25")  # The share of a table's rows that may go without a warning.
MAX_KEY_BYTES = 2_000  # What PostgreSQL can index, with room to spare.


@dataclass(frozen=True)
class BookChecks:
    """The part of a kind that knows what can be wrong across rows and tables."""

    # Runs outside any transaction, once each row is right by itself.
    findings: Callable[[Content, Difference], Iterable[Finding]] = lambda content, difference: ()
    # Whether the book can price something with its first table empty.
    has_other_rates: Callable[[Content], bool] = lambda content: False


def row_faults(table: Table, rows: Iterable[Row], notation: Notation) -> Iterator[Finding]:
    for row in rows:
        if len(row.key) > MAX_KEY_BYTES // 4 and len(row.key.encode()) > MAX_KEY_BYTES:
            detail = f"The row's key columns together may hold {MAX_KEY_BYTES:,} bytes. Split it into several rows."
            yield fault(detail, table=table.slug, key=row.key)
        for first, last in table.periods:
            start = getattr(row, first.attribute)
            end = getattr(row, last.attribute)
            if start and end and end < start:
                detail = f"{format_day(end)} is before the {first.label.lower()}, {format_day(start)}."
                yield fault(detail, table=table.slug, key=row.key, column=last.column_name)
        for finding in table.faults(row, notation):
            yield finding.located(table=table.slug, key=row.key)


def is_large_move(old: Decimal | int, new: Decimal | int) -> bool:
    return not old * _LEAST <= new <= old * _MOST


def check(difference: Difference) -> Iterator[Finding]:
    """Yields all findings about `difference.new`. Warnings cover only what changed, so none is accepted twice."""
    content, kind = difference.new, difference.new.kind
    own = Findings(_whole_book_findings(difference))
    first = kind.rate_tables[0]
    if not content.size(first.slug) and not kind.part(BookChecks).has_other_rates(content):
        own.add(fault(f"A {kind.name} book needs at least one {first.noun}.", table=first.slug))
    yield from own
    sound = not own.counts[Level.FAULT]
    for table in kind.rate_tables:
        changes = [change for change in difference.of(table.slug).values() if change.after]
        for finding in row_faults(table, (change.after for change in changes), content.notation):
            sound = False
            yield finding
        yield from _row_warnings(table, changes, content.notation)
        yield from _lost_rows(table, difference)
    # A kind's own checks may rely on each row and setting being right.
    if sound:
        yield from kind.part(BookChecks).findings(content, difference)


def faults_across_rows(difference: Difference) -> list[Finding]:
    """Returns the faults that `check` would find across rows and tables.

    Each row must already be valid by itself. The book may still lack some tables.
    """
    found = [each for each in _whole_book_findings(difference) if each.level is Level.FAULT]
    checks = difference.new.kind.part(BookChecks)
    return found or [each for each in checks.findings(difference.new, difference) if each.level is Level.FAULT]


def _whole_book_findings(difference: Difference) -> list[Finding]:
    return [*_setting_findings(difference), *_currency_faults(difference), *base_faults(difference)]


def _lost_rows(table: Table, difference: Difference) -> Iterator[Finding]:
    if not difference.new.book.currency and not table.has_starter_rows(difference.new.notation):
        return  # A new book drops the starting rows that do not suit its settings, and that is no loss.
    removed = [key for key, change in difference.of(table.slug).items() if not change.after]
    # Before the first version, the only rows to lose are those that a new book starts with.
    if not removed or not difference.old.book.currency:
        return
    size = difference.old.size(table.slug)
    if len(removed) > size * _MOST_LOST:
        detail = f"This removes {len(removed):,} of the table's {counted(size, 'row')}: {first_few(removed, 3)}."
        yield warning(f"{detail} It will have {difference.new.size(table.slug):,}.", table=table.slug)


def _row_warnings(table: Table, changes: list[RowChange], notation: Notation) -> Iterator[Finding]:
    rates = [column for column in table.columns.values() if column.rate]
    for change in changes:
        for finding in table.warnings(change, notation):
            yield finding.located(table=table.slug, key=change.key)
        if not change.before:
            continue
        for column in rates:
            old = getattr(change.before, column.attribute)
            new = getattr(change.after, column.attribute)
            if old != new:
                for name, detail in _moves(column, old, new, notation):
                    yield warning(detail, table=table.slug, key=change.key, column=name)


def _moves(column: Column, old: Any, new: Any, notation: Notation) -> Iterator[tuple[str, str]]:
    pairs: list[tuple[Any, Any, Any]]
    if isinstance(new, Breaks):
        if new.has_weights_of(old) and not any(map(is_large_move, old.amounts(), new.amounts())):
            return
        before = old.rates()
        pairs = [(weight, before.pop(weight, None), rate) for weight, rate in new.rates().items()]
        if before:
            lost = ", ".join(f"{weight} ({column.show(rate, notation)})" for weight, rate in before.items())
            yield column.column_name, f"Loses the breaks from {lost}. Those weights get another break's rate, or none."
    else:
        pairs = [(column.column_name, old, new)]
    for name, was, now in pairs:
        if was is not None and now is not None and is_large_move(was, now):
            share = format_move(was, now) or "up from nothing"
            yield str(name), f"Moves from {column.show(was, notation)} to {column.show(now, notation)} ({share})."


def _setting_findings(difference: Difference) -> Iterator[Finding]:
    content = difference.new
    rows = content.rows("settings")
    declared = content.kind.settings_table.declared
    for name, row in rows.items():
        try:
            declared[name].read(row.value, content.notation)
        except ValueError as error:
            yield fault(str(error), table="settings", key=name, column="value")
        fixed = content.fixed_settings.get(name, row.value)
        if fixed != row.value:
            detail = f"The first version fixed {name} as {fixed}. Start another book for {row.value}."
            yield fault(detail, table="settings", key=name, column="value")
    for name, change in difference.of("settings").items():
        if change.before and change.after and declared[name].widget.numeric:
            old, new = change.before.value, change.after.value
            if OFF not in (old, new) and is_large_move(Decimal(old), Decimal(new)):
                yield warning(f"{name} moves from {old} to {new}.", table="settings", key=name, column="value")


def _currency_faults(difference: Difference) -> Iterator[Finding]:
    """Finds amounts that do not fit the currency. They may have been read before the first version fixed it."""
    content = difference.new
    for table in content.kind.rate_tables:
        rows = difference.written(table.slug)
        for attribute, column in table.columns.items():
            if isinstance(column.widget, MoneyWidget) and column is not table.breaks:
                amounts = {getattr(row, attribute): row.key for row in rows}
                for amount in amounts.keys() - {None}:
                    try:
                        column.widget.fit(amount, format_number(amount), content.notation)
                    except ValueError as error:
                        yield fault(str(error), table=table.slug, key=amounts[amount], column=column.column_name)
