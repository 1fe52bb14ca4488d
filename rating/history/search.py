"""Finding calculations, newest first, by cursor: never a count or an offset."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Literal
from uuid import UUID

from django.db.models import Q, QuerySet

from rating.books.models import Book, Version
from rating.callers import Caller, Scope
from rating.history.ids import first_id
from rating.history.models import Calculation
from rating.money import currency_digits
from rating.times import end_of, start_of

SCANNED_AT_ONCE = 100_000


def visible_to(caller: Caller) -> QuerySet[Calculation]:
    calculations = Calculation.objects.all()
    if not caller.has(Scope.HISTORY):
        calculations = calculations.filter(caller=caller.name)
    if caller.books:
        calculations = calculations.filter(book__in=[book for book in Book.objects.all() if str(book) in caller.books])
    if caller.customers:
        calculations = calculations.filter(customer__in=["", *caller.customers])
    return calculations


@dataclass(frozen=True, kw_only=True)
class Search:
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

    def narrow(self, calculations: QuerySet[Calculation]) -> QuerySet[Calculation]:
        """The filters that an index serves. Only the narrowest of kind, book and version is given to the planner."""
        if self.version is not None:
            calculations = calculations.filter(
                version__in=list(
                    Version.objects.filter(book__in=self.books, number=self.version).values_list("pk", flat=True)
                )
            )
        elif self.book:
            calculations = calculations.filter(book__in=self.books)
        elif self.kind:
            calculations = calculations.filter(kind=self.kind)
        if self.reference is not None:
            calculations = calculations.filter(reference=self.reference)
        if self.caller:
            calculations = calculations.filter(caller=self.caller)
        if self.since:
            calculations = calculations.filter(id__gte=first_id(start_of(self.since, self.zone)))
        if self.until:
            calculations = calculations.filter(
                id__lt=first_id(end_of(self.until, self.zone) + timedelta(microseconds=1))
            )
        if self.outcome:
            calculations = calculations.filter(total__isnull=self.outcome == "refused")
        return calculations.order_by("-id")

    @property
    def amounts(self) -> Q:
        if self.least is None and self.most is None:
            return Q()
        by_digits: dict[int, list[Book]] = {}
        for book in self.books:
            by_digits.setdefault(total_digits(book), []).append(book)
        condition = Q(pk__in=[])
        for digits, books in by_digits.items():
            least = Q() if self.least is None else Q(total__gte=-int(-self.least.scaleb(digits) // 1))
            most = Q() if self.most is None else Q(total__lte=int(self.most.scaleb(digits)))
            condition |= least & most & (Q(book__in=books) if len(by_digits) > 1 else Q())
        return condition

    def apply(self, calculations: QuerySet[Calculation]) -> QuerySet[Calculation]:
        return self.narrow(calculations).filter(self.amounts)


def scan_floor(calculations: QuerySet[Calculation]) -> UUID | None:
    """No index serves amounts, so one step of a search by amount reads back only as far as this id."""
    return calculations.values_list("id", flat=True)[SCANNED_AT_ONCE - 1 :].first()


def total_digits(book: Book) -> int:
    return 0 if book.rules.unit else currency_digits(book.currency or "USD")


def page_of(
    calculations: QuerySet[Calculation], before: UUID | None, size: int
) -> tuple[list[Calculation], UUID | None]:
    """One page, and the cursor of the next if there is one."""
    if before:
        calculations = calculations.filter(id__lt=before)
    found = list(calculations.prefetch_related("book", "version")[: size + 1])
    return found[:size], found[size - 1].pk if len(found) > size else None
