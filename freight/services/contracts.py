"""Customers' contracts across a version's tables, and those that are about to end."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache

from freight.models import Contract
from freight.services.indexes import index_contracts
from rating.books.content import Content
from rating.books.filters import with_days_soon
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.names import counted, fold, natural
from rating.core.times import end_of, format_day
from rating.kinds import KINDS
from rating.tables.table import Row

WARNED_BEFORE = timedelta(days=30)
_WARNED_OF = 5  # In one book. The rest are counted.


@dataclass
class Customer:
    name: str = ""
    contracts: list[Row] = field(default_factory=list)
    sizes: Counter[str] = field(default_factory=Counter)  # Its rows in each table.


def customer_tables() -> list[str]:
    return [table.slug for table in KINDS["freight"].rate_tables if table.has_customers]


def customers(content: Content) -> list[Customer]:
    found: dict[str, Customer] = defaultdict(Customer)
    for table in customer_tables():
        for row in content.scan(table):
            if row.customer:
                customer = found[fold(row.customer)]
                customer.name = customer.name or row.customer
                customer.sizes[table] += 1
                customer.contracts += [row] if table == "contracts" else []
    return [found[name] for name in sorted(found, key=natural)]


def rows_of(content: Content, customer: str) -> dict[str, list[Row]]:
    """Returns the customer's rows, by table."""
    name = fold(customer)
    return {table: [row for row in content.scan(table) if fold(row.customer) == name] for table in customer_tables()}


def covers(row: Row, day: date) -> bool:
    return bool((row.first_day or day) <= day <= (row.last_day or day))


def ending_soon(now: datetime) -> Iterator[tuple[Version, str, str]]:
    """Finds contracts that end soon with nothing to follow. Yields the version, the customer and a warning."""
    timelines = Timeline.of_each(Book.objects.filter(kind="freight"))
    in_force = {version: timeline for timeline in timelines if (version := timeline.in_force(now))}
    for version in with_days_soon(in_force, KINDS["freight"].tables["contracts"], "last_day", now, WARNED_BEFORE):
        timeline, book = in_force[version], version.book
        ending = list(_unrenewed(timeline, version, now.astimezone(book.zone).date()))
        name = book.name or book.code
        for customer, last_day in ending[:_WARNED_OF]:
            text = f"The contract of {customer} with {name} ends on {format_day(last_day)}."
            yield version, customer, f"{text} Later pickups are refused unless it is renewed."
        if more := len(ending[_WARNED_OF:]):
            yield version, "", f"Within {WARNED_BEFORE.days} days, {name} loses {counted(more, 'more contract')}."


def _unrenewed(timeline: Timeline, version: Version, today: date) -> Iterator[tuple[str, date]]:
    contracts_in = cache(lambda version: index_contracts(Content.of(version).scan("contracts")))
    soon = Contract.objects.filter(
        row_set=version.row_sets["contracts"], last_day__range=(today, today + WARNED_BEFORE)
    )
    for customer, last_day in soon.order_by("last_day", "key").values_list("customer", "last_day"):
        assert last_day
        day_after = last_day + timedelta(days=1)
        successor = timeline.latest_by(end_of(day_after, timeline.book.zone))
        if not any(covers(row, day_after) for row in contracts_in(successor).get(fold(customer), ())):
            yield customer, last_day
