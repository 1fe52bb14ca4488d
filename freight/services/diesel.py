"""The weekly diesel prices: changing them, and noticing that they are getting old."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.utils import timezone

from freight.calculator.fuel import DIESEL_GOOD_FOR, diesel_of
from freight.calculator.rates import NATIONAL
from freight.calculator.types import LOOKS_LIKE_CENTS
from freight.diesel_layout import COLUMNS
from freight.models import DieselPrice
from freight.services.facts import latest_price
from freight.services.load import fuel_scales
from rating.audit.actions import LoggedAction
from rating.audit.log import log_change
from rating.books.checks import is_large_move
from rating.books.content import Content
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.callers import BookSet, Caller
from rating.core.findings import Findings, Level, warning
from rating.core.money import format_number
from rating.core.problems import Forbidden, InvalidRequest, VersionConflict
from rating.core.times import format_day
from rating.db.bulk import chunked
from rating.sheets.cells import Cell
from rating.sheets.readings import Reading
from rating.sheets.widgets import Notation

_OVERDUE_AFTER = timedelta(days=10)  # A week, and a long weekend in which to enter the next price.


class Week(NamedTuple):
    series: str
    date: date

    def __str__(self) -> str:
        return format_day(self.date) + ("" if self.series == NATIONAL else f" in {self.series}")

    @property
    def log_key(self) -> str:
        return str(self.date) if self.series == NATIONAL else f"{self.series} {self.date}"


def show_price(price: Decimal) -> str:
    return format_number(price, 3)


def read_cell(column: str, cell: Cell, field_name: str | None = None) -> Any:
    """Reads a date, a price or a series that was not in a sheet, just as a sheet's cell is read."""
    try:
        return COLUMNS.columns[column].read(cell, Notation())
    except ValueError as error:
        raise InvalidRequest.of(field_name or column, str(error)) from None


class FreightAction(LoggedAction):
    DIESEL_CHANGED = "changed diesel prices", "Changed diesel prices:"


@dataclass
class PriceChanges:
    """Checks new prices against those that are stored. A price of None removes that week."""

    prices: Mapping[Week, Decimal | None]
    findings: Findings = field(default_factory=Findings)
    rows: Mapping[Week, int] = field(default_factory=dict)  # Where a file gave each.
    reading: Reading | None = None
    as_published: Collection[str] = ()  # Series that nobody typed, so that a jump between two new prices is real.

    def __post_init__(self) -> None:
        stored = DieselPrice.objects.filter(series__in={week.series for week in self.prices})
        self.old = {Week(series, day): price for series, day, price in stored.values_list("series", "date", "price")}
        self.prices = {week: price for week, price in sorted(self.prices.items()) if self.old.get(week) != price}
        self._warn_of_jumps()
        known = {week.series for week in self.old}
        in_cents = (week for week, price in self.prices.items() if price and price >= LOOKS_LIKE_CENTS)
        if first := next((week for week in in_cents if week.series not in known), None):
            self._warn(first, f"The price of {first} looks like cents. Write 386.7 cents as 3.867.")
        today = timezone.localdate()
        for week, price in self.prices.items():
            if price and week in self.old and is_large_move(self.old[week], price):
                self._warn(
                    week, f"The price of {week} changes from {show_price(self.old[week])} to {show_price(price)}."
                )
            if price and week not in self.old and week.date > today:
                self._warn(week, f"The price of {week} is dated in the future.")

    def _warn_of_jumps(self) -> None:
        in_order = sorted((week, price) for week, price in {**self.old, **self.prices}.items() if price)
        for (earlier, before), (later, after) in pairwise(in_order):
            if earlier in self.prices and later in self.prices:
                is_doubtful = later.series not in self.as_published
            else:
                is_doubtful = earlier in self.prices or later in self.prices
            if is_doubtful and earlier.series == later.series and is_large_move(before, after):
                self._warn(
                    later if later in self.prices else earlier,
                    f"The price jumps from {show_price(before)} on {format_day(earlier.date)} to {show_price(after)} "
                    f"on {later} ({(after - before) / before:+.1%}).",
                )

    def _warn(self, week: Week, detail: str) -> None:
        self.findings.add(warning(detail, table=COLUMNS.slug, row=self.rows.get(week), column="price"))

    @property
    def series(self) -> list[str]:
        return sorted({week.series for week in self.prices})

    def require_seen(self, seen: Mapping[Week, Decimal | None]) -> None:
        """Refuses to go on if the stored prices are no longer those that the user saw."""
        _require_same(seen, self.old)

    def counts(self) -> dict[str, int]:
        removed = sum(price is None for price in self.prices.values())
        added = len(self.prices.keys() - self.old.keys())
        return {"added": added, "changed": len(self.prices) - added - removed, "removed": removed}

    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {outcome}" for outcome, count in self.counts().items())
        return counts if self.series in ([], [NATIONAL]) else f"{counts}, in {', '.join(self.series)}"

    def why_a_publisher_is_needed(self) -> str | None:
        """An editor may add a week's ordinary price. Any other change would get round a book's approval."""
        if not self.findings.counts[Level.WARNING] and self.prices.keys().isdisjoint(self.old):
            return None
        using = books_by_series(timezone.now(), needs_approval=True)
        books = sorted({code for series in self.series for code in using.get(series, ())})
        if not books:
            return None
        return (
            f"These prices are used by {', '.join(books)}, whose changes need approval. "
            "So correcting or removing one, or accepting a warning, takes a publisher."
        )

    def save(self, by: Caller, *, accept_warnings: bool, is_publisher: bool = False, note: str = "") -> None:
        self.findings.refuse_faults()
        if not accept_warnings:
            self.findings.refuse_warnings()
        reason = None if is_publisher else self.why_a_publisher_is_needed()
        if reason:
            raise Forbidden(f"{reason} Nothing was changed.")
        if not self.prices:
            return
        if self.findings.counts[Level.WARNING]:
            note = (
                f"{note} Accepted: {' '.join(each.detail for each in self.findings.first(Level.WARNING)[:5])}".strip()
            )
        try:
            self._write(by, note)
        except IntegrityError:
            raise VersionConflict("Someone else has just added one of these dates. Nothing was changed.") from None

    def _write(self, by: Caller, note: str) -> None:
        kept = {week: price for week, price in self.prices.items() if price}
        with transaction.atomic():
            for series in self.series:
                for weeks in chunked((week for week in self.prices if week.series == series), 500):
                    stored = DieselPrice.objects.filter(series=series, date__in=[week.date for week in weeks])
                    current = {Week(series, row.date): row for row in stored.select_for_update()}
                    _require_same({w: self.old.get(w) for w in weeks}, {w: row.price for w, row in current.items()})
                    stored.delete()
                    # A corrected price keeps its id, and so its page.
                    ids = {week: row.pk for week, row in current.items()}
                    DieselPrice.objects.bulk_create(
                        DieselPrice(pk=ids.get(w), price=kept[w], **w._asdict()) for w in weeks if w in kept
                    )
            log_change(
                by,
                FreightAction.DIESEL_CHANGED,
                subject=self.summary(),
                before={week.log_key: show_price(self.old[week]) for week in self.prices if week in self.old},
                after={week.log_key: show_price(price) for week, price in kept.items()},
                note=note,
            )


def _require_same(seen: Mapping[Week, Decimal | None], current: Mapping[Week, Decimal]) -> None:
    for week, price in seen.items():
        if current.get(week) != price:
            state = f"is {show_price(current[week])}" if week in current else "was removed"
            raise VersionConflict(f"The price of {week} {state} already. Nothing was changed.")


def books_by_series(now: datetime, **chosen: Any) -> dict[str, set[str]]:
    """Returns the codes of the books that need each series, now or in a scheduled version."""
    using = defaultdict(set)
    for timeline in Timeline.of_each(Book.objects.filter(kind="freight", **chosen)):
        book = timeline.book
        today = now.astimezone(timeline.book.zone).date()
        for version in filter(None, [] if book.is_retired(now) else [timeline.latest_by(now), *timeline.after(now)]):
            for series, last_day in _last_needs(version, version.content_hash).items():
                if last_day >= today:
                    using[series].add(book.code)
    return dict(using)


@lru_cache(maxsize=4096)
def _last_needs(version: Version, _content_hash: str) -> dict[str, date]:
    """Returns the last day on which the version needs each series. The hash keys the cache, as ids can recur."""
    last_days: dict[str, date] = {}
    for row, scale in (each for scales in fuel_scales(Content.of(version)).values() for each in scales):
        if scale.needs_price:
            last_days[scale.series] = max(last_days.get(scale.series, date.min), (row and row.last_day) or date.max)
    return last_days


def staleness(now: datetime, allowed: BookSet) -> Iterator[tuple[str, str]]:
    """Yields each series that a book needs and whose latest price is overdue, with a warning."""
    today = timezone.localdate(now)
    for series, codes in sorted(books_by_series(now, pk__in=Book.objects.within(allowed)).items()):
        diesel = diesel_of(series)
        books = ", ".join(sorted(codes))
        latest = latest_price(series, today)
        if not latest:
            refused = f"quotes from {books} are refused unless they bring their own"
            yield series, f"There is no {diesel} price yet, so {refused}."
        elif (age := today - latest[0]) > _OVERDUE_AFTER:
            last_day = latest[0] + DIESEL_GOOD_FOR
            outcome = "are being refused" if today > last_day else f"will be refused after {format_day(last_day)}"
            old = f"The latest {diesel} price, of {format_day(latest[0])}, is {age.days} days old."
            yield series, f"{old} Quotes from {books} {outcome}."
