"""Sheets of diesel prices: one series, a series to a row, or the EIA's workbook with a region to a column."""

from datetime import date
from decimal import Decimal

from freight.calculator.rates import NATIONAL
from freight.diesel_layout import COLUMNS, PRICE_COLUMNS, SERIES_BY_SOURCE_KEY
from freight.services.diesel import PriceChanges, Week
from rating.core.findings import Findings, fault, notice
from rating.core.names import counted
from rating.core.times import format_day
from rating.sheets.reader import ReadSheet, SheetReader
from rating.sheets.sources import Source

PriceEntry = tuple[int, date, Decimal]  # With its row's number.


def read_prices(source: Source, series: str | None = None) -> PriceChanges:
    """Reads a file of prices. Dates that it lacks or leaves blank keep theirs. `series` picks one series."""
    reader = SheetReader(COLUMNS, findings := Findings(), choices=source.choices)
    read = reader.read(source)
    found = _by_series(read)
    if series and found:
        if "price" in source.choices.columns.values() and NATIONAL in found:
            found = {series: found[NATIONAL]}
        elif series in found or len(found) == 1:
            found = {series: found.get(series) or next(iter(found.values()))}
        else:
            detail = f"The file has the series {', '.join(found)}. Name one of them, or none to load them all."
            findings.add(fault(detail, table=COLUMNS.slug))
    prices: dict[Week, Decimal] = {}
    rows: dict[Week, int] = {}
    for name, entries in found.items():
        for row, day, price in entries:
            first = rows.setdefault(week := Week(name, day), row)
            if prices.setdefault(week, price) != price:
                detail = f"Row {first} gives another price for {format_day(day)}."
                findings.add(fault(detail, table=COLUMNS.slug, row=row, column="price"))
            elif first != row:
                findings.add(notice(f"This row repeats row {first} and counts once.", table=COLUMNS.slug, row=row))
    if unpriced := len(set(read.numbers) - {row for entries in found.values() for row, _, _ in entries}):
        findings.add(notice(f"Passed over {counted(unpriced, 'date')} with no price.", table=COLUMNS.slug))
    regions = [name for column, name in PRICE_COLUMNS.items() if column in read.values and column != "price"]
    return PriceChanges(prices, findings, rows, reader.reading, regions)


def _by_series(read: ReadSheet) -> dict[str, list[PriceEntry]]:
    found: dict[str, list[PriceEntry]] = {}
    named = read.values.get("series") or [None] * len(read.numbers)
    for column in (column for column in PRICE_COLUMNS if column in read.values):
        for row, day, price, name in zip(read.numbers, read.values["date"], read.values[column], named, strict=True):
            if price is not None:
                series = SERIES_BY_SOURCE_KEY.get(name, name) if name and column == "price" else PRICE_COLUMNS[column]
                found.setdefault(series, []).append((row, day, price))
    return found
