"""The weekly diesel prices: finding a pickup's, changing them, and noticing that they are getting old."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from django.db import IntegrityError, transaction
from django.utils import timezone

from freight.calculator.surcharges import DIESEL_GOOD_FOR
from freight.layouts import DieselPrices
from freight.models import DieselPrice
from freight.services.facts import latest_price
from freight.services.load import load_fuel
from rating.audit.actions import LoggedAction
from rating.audit.log import log_change
from rating.books.checks import is_large_move
from rating.books.content import Content
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.findings import Findings, fault, notice, warning
from rating.core.money import format_number
from rating.core.names import counted
from rating.core.problems import VersionConflict
from rating.core.times import format_day
from rating.db.bulk import chunked
from rating.sheets.reader import SheetReader
from rating.sheets.readings import Reading
from rating.sheets.sources import Source

COLUMNS = DieselPrices()
_OVERDUE_AFTER = timedelta(days=10)  # A week, and a long weekend in which to enter the next price.


def show_price(price: Decimal) -> str:
    return format_number(price, 3)


class FreightAction(LoggedAction):
    DIESEL_CHANGED = "changed diesel prices", "Changed diesel prices:"


@dataclass
class PriceChanges:
    """New prices by date, None being a removal, against the series as it stands."""

    prices: Mapping[date, Decimal | None]
    findings: Findings = field(default_factory=Findings)
    rows: Mapping[date, int] = field(default_factory=dict)  # Where a file gave each.
    reading: Reading | None = None

    def __post_init__(self) -> None:
        self.old: dict[date, Decimal] = dict(DieselPrice.objects.values_list("date", "price"))
        self.prices = {day: price for day, price in sorted(self.prices.items()) if self.old.get(day) != price}
        series = sorted((day, price) for day, price in {**self.old, **self.prices}.items() if price)
        for (earlier, before), (later, after) in pairwise(series):
            if (earlier in self.prices or later in self.prices) and is_large_move(before, after):
                self._warn(
                    later if later in self.prices else earlier,
                    f"The price jumps from {show_price(before)} on {format_day(earlier)} to {show_price(after)} on "
                    f"{format_day(later)} ({(after - before) / before:+.1%}).",
                )
        for day, price in self.prices.items():
            if price and day in self.old and is_large_move(self.old[day], price):
                was = show_price(self.old[day])
                self._warn(day, f"The price of {format_day(day)} changes from {was} to {show_price(price)}.")

    def _warn(self, day: date, detail: str) -> None:
        self.findings.add(warning(detail, table=COLUMNS.slug, row=self.rows.get(day), column="price"))

    def require_seen(self, seen: Mapping[date, Decimal | None]) -> None:
        """`seen` is what the user took these dates' prices to be."""
        _require_same(seen, self.old)

    def summary(self) -> str:
        removed = sum(price is None for price in self.prices.values())
        added = len(self.prices.keys() - self.old.keys())
        return f"{added:,} added, {len(self.prices) - added - removed:,} changed, {removed:,} removed"

    def save(self, by: Caller, *, accept_warnings: bool, note: str = "") -> None:
        self.findings.refuse_faults()
        if not accept_warnings:
            self.findings.refuse_warnings()
        if not self.prices:
            return
        try:
            self._write(by, note)
        except IntegrityError:
            raise VersionConflict("Someone else has just added one of these dates. Nothing was changed.") from None

    def _write(self, by: Caller, note: str) -> None:
        kept = [DieselPrice(date=day, price=price) for day, price in self.prices.items() if price]
        with transaction.atomic():
            for days in chunked(self.prices, 500):
                stored = DieselPrice.objects.filter(date__in=days)
                current = dict(stored.select_for_update().values_list("date", "price"))
                _require_same({day: self.old.get(day) for day in days}, current)
                stored.delete()
            DieselPrice.objects.bulk_create(kept)
            log_change(
                by,
                FreightAction.DIESEL_CHANGED,
                subject=self.summary(),
                before={str(day): show_price(self.old[day]) for day in self.prices if day in self.old},
                after={str(row.date): show_price(row.price) for row in kept},
                note=note,
            )


def _require_same(seen: Mapping[date, Decimal | None], current: Mapping[date, Decimal]) -> None:
    for day, price in seen.items():
        if current.get(day) != price:
            state = f"is {show_price(current[day])}" if day in current else "was removed"
            raise VersionConflict(f"The price of {format_day(day)} {state} already. Nothing was changed.")


def read_prices(source: Source) -> PriceChanges:
    """Dates that the file lacks, or has no price for, keep theirs."""
    reader = SheetReader(COLUMNS, findings := Findings(), choices=source.choices)
    read = reader.read(source)
    prices: dict[date, Decimal] = {}
    rows: dict[date, int] = {}
    for row, day, price in zip(read.numbers, read.values.get("date", ()), read.values.get("price", ()), strict=False):
        if price is None:
            continue
        first = rows.setdefault(day, row)
        if prices.setdefault(day, price) != price:
            detail = f"Row {first} gives another price for {format_day(day)}."
            findings.add(fault(detail, table=COLUMNS.slug, row=row, column="price"))
        elif first != row:
            findings.add(notice(f"This row repeats row {first} and counts once.", table=COLUMNS.slug, row=row))
    if unpriced := sum(price is None for price in read.values.get("price", ())):
        findings.add(notice(f"Passed over {counted(unpriced, 'date')} with no price.", table=COLUMNS.slug))
    return PriceChanges(prices, findings, rows, reader.reading)


def staleness(now: datetime) -> str | None:
    """A warning, if a book in force needs the weekly price and the latest is overdue."""
    today = timezone.localdate(now)
    latest = latest_price(today)
    if latest and today - latest[0] <= _OVERDUE_AFTER:
        return None
    if not (books := ", ".join(_books_needing_prices(now))):
        return None
    if not latest:
        return f"There is no diesel price yet, so quotes from {books} are refused unless they bring their own."
    last_day, age = latest[0] + DIESEL_GOOD_FOR, (today - latest[0]).days
    outcome = "are being refused" if today > last_day else f"will be refused after {format_day(last_day)}"
    return f"The latest diesel price, of {format_day(latest[0])}, is {age} days old. Quotes from {books} {outcome}."


def _books_needing_prices(now: datetime) -> Iterator[str]:
    for book in Book.objects.filter(kind="freight"):
        timeline = Timeline.of(book)
        versions = [] if book.is_retired(now) else [timeline.latest_by(now), *timeline.after(now)]
        if any(version and load_fuel(Content.of(version)).needs_price for version in versions):
            yield book.code
