"""Finding calculations, newest first, by cursor: never a count or an offset."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from django.db.models import Func, Q, QuerySet
from django.db.models.lookups import In, IsNull

from rating.books.models import Book, Version
from rating.core.callers import Caller, Scope
from rating.core.times import end_of, start_of
from rating.history.ids import first_id
from rating.history.models import Calculation

SCANNED_AT_ONCE = 100_000


class _Unindexed(Func):
    """A column that SQLite may not use an index for. It has no statistics, and could choose the widest."""

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="+%(expressions)s", **extra)


@dataclass(frozen=True, kw_only=True)
class Search:
    viewer: Caller | None = None  # Only what this caller may see.
    kind: str | None = None
    book: str | None = None
    version: int | None = None
    reference: str | None = None
    caller: str | None = None
    since: date | datetime | None = None
    until: date | datetime | None = None
    outcome: Literal["rated", "refused"] | None = None
    # In major units, or points.
    least: Decimal | None = None
    most: Decimal | None = None

    @cached_property
    def books(self) -> list[Book]:
        named = {"kind": self.kind, "code": self.book and self.book.strip().lower()}
        return list(Book.objects.filter(**{name: value for name, value in named.items() if value}))

    @property
    def zone(self) -> tzinfo:
        """Dates are read in the zone of the book that is searched, else in UTC."""
        zones = {book.zone for book in self.books} if self.book else set()
        return zones.pop() if len(zones) == 1 else UTC

    @cached_property
    def _columns(self) -> list[tuple[str, list[Any]]]:
        """Each indexed column that is filtered and the values that it may have, the narrowest first."""
        viewer, wanted = self.viewer, list[tuple[str, list[Any]]]()
        if self.reference is not None:
            wanted.append(("reference", [self.reference]))
        if self.version is not None:
            versions = Version.objects.filter(book__in=self.books, number=self.version)
            wanted.append(("version_id", list(versions.values_list("pk", flat=True))))
        elif self.book:
            wanted.append(("book_id", [book.pk for book in self.books]))
        if self.caller:
            wanted.append(("caller", [self.caller]))
        if viewer and not viewer.has(Scope.HISTORY):
            wanted.append(("caller", [viewer.name]))
        if viewer and not viewer.books.is_everything:
            wanted.append(("book_id", [book.pk for book in self.books if viewer.may_use(book.kind, book.code)]))
        if self.kind and not self.book and self.version is None:
            wanted.append(("book_id", [book.pk for book in self.books]))
        return wanted

    @property
    def _by_refusal(self) -> bool:
        return self.outcome == "refused" and self.reference is None

    def indexed(self) -> QuerySet[Calculation]:
        """Those in the period that pass the one filter that an index serves."""
        calculations = Calculation.objects.order_by("-id")
        if self.since:
            calculations = calculations.filter(id__gte=first_id(start_of(self.since, self.zone)))
        if self.until:
            after = end_of(self.until, self.zone) + timedelta(microseconds=1)
            calculations = calculations.filter(id__lt=first_id(after))
        if self._by_refusal:
            return calculations.filter(total=None)
        return calculations.filter(**{f"{column}__in": values for column, values in self._columns[:1]})

    @cached_property
    def rest(self) -> Q:
        """The other filters, which each of those is read for."""
        others = self._columns[0 if self._by_refusal else 1 :]
        condition = self._amounts & Q(*(In(_Unindexed(column), values) for column, values in others))
        if self.outcome and not self._by_refusal:
            condition &= Q(IsNull(_Unindexed("total"), self.outcome == "refused"))
        if self.viewer and self.viewer.customers:
            # Someone else's quote at general rates may well be another customer's shipment.
            condition &= Q(customer__in=self.viewer.customers) | Q(
                In(_Unindexed("caller"), [self.viewer.name]), customer=""
            )
        return condition

    def results(self) -> QuerySet[Calculation]:
        return self.indexed().filter(self.rest)

    @property
    def _amounts(self) -> Q:
        if self.least is None and self.most is None:
            return Q()
        by_digits: dict[int, list[Book]] = {}
        for book in self.books:
            by_digits.setdefault(book.total_digits, []).append(book)
        condition = Q(pk__in=[])
        for digits, books in by_digits.items():
            least = Q() if self.least is None else Q(total__gte=-int(-self.least.scaleb(digits) // 1))
            most = Q() if self.most is None else Q(total__lte=int(self.most.scaleb(digits)))
            condition |= least & most & (Q(book__in=books) if len(by_digits) > 1 else Q())
        return condition


def scan_floor(calculations: QuerySet[Calculation]) -> UUID | None:
    """One step of a search that its index does not settle reads back only as far as this id."""
    return calculations.values_list("id", flat=True)[SCANNED_AT_ONCE - 1 :].first()


def page_of(
    calculations: QuerySet[Calculation], before: UUID | None, size: int
) -> tuple[list[Calculation], UUID | None]:
    """One page, and the cursor of the next if there is one."""
    if before:
        calculations = calculations.filter(id__lt=before)
    found = list(calculations.prefetch_related("book", "version")[: size + 1])
    return found[:size], found[size - 1].pk if len(found) > size else None
