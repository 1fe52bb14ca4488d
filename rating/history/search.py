"""Finding calculations, newest first, by cursor: never a count or an offset."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import Func, Q, QuerySet, prefetch_related_objects
from django.db.models.lookups import Exact, In, IsNull

from rating.books.models import Book, Version
from rating.core.callers import Caller, Scope
from rating.core.ids import first_id
from rating.core.names import fold
from rating.core.times import end_of, start_of
from rating.db.plans import in_index_order
from rating.history.indexes import Entries, IdRange, NewestIds
from rating.history.models import Calculation

SCANNED_AT_ONCE = 100_000


class _Unindexed(Func):
    """Wraps a column so that the database cannot use an index for it. It might choose the least selective one."""

    template = "COALESCE(%(expressions)s, %(expressions)s)"


class Page(NamedTuple):
    found: list[Calculation]
    cursor: UUID | None  # Where the next page starts, if there may be one.


@dataclass(frozen=True, kw_only=True)
class Search:
    viewer: Caller | None = None  # Only what this caller may see.
    kind: str | None = None
    book: str | None = None
    version: int | None = None
    reference: str | None = None
    caller: str | None = None
    customer: str | None = None
    id: UUID | None = None
    since: date | datetime | None = None
    until: date | datetime | None = None
    outcome: Literal["rated", "refused"] | None = None
    # The bounds on the total, in major units or in points.
    least: Decimal | None = None
    most: Decimal | None = None

    @cached_property
    def _book_names(self) -> dict[str, str]:
        return ({"kind": self.kind} if self.kind else {}) | ({"code": self.book.strip().lower()} if self.book else {})

    @cached_property
    def books(self) -> list[Book]:
        return list(Book.objects.filter(**self._book_names))

    @property
    def zone(self) -> tzinfo:
        """Dates are read in the zone of the book that is searched, else in UTC."""
        zones = {book.zone for book in self.books} if self.book else set()
        return zones.pop() if len(zones) == 1 else UTC

    @cached_property
    def _book_ids(self) -> list[int]:
        named = Book.objects.filter(**self._book_names).values_list("pk", "kind", "code")
        return [pk for pk, kind, code in named if not self.viewer or self.viewer.may_use(kind, code)]

    @cached_property
    def _wanted(self) -> dict[str, list[Any]]:
        """The values that each indexed column may have, if it is filtered."""
        viewer = self.viewer
        wanted: dict[str, list[Any]] = {}
        if self.reference is not None:
            wanted["reference"] = [self.reference]
        if self.version is not None:
            versions = Version.objects.filter(book__in=self._book_ids, number=self.version)
            wanted["version_id"] = list(versions.values_list("pk", flat=True))
        elif self._book_names or (viewer and not viewer.books.is_everything):
            wanted["book_id"] = self._book_ids
        if self.caller:
            wanted["caller"] = [self.caller]
        if viewer and not viewer.has(Scope.HISTORY):
            wanted["caller"] = [viewer.name] if self.caller in (None, "", viewer.name) else []
        if self.customer:
            wanted["customer"] = [fold(self.customer)]
        return wanted

    @cached_property
    def _span(self) -> IdRange:
        if self.id:
            is_largest = self.id.int == 2**128 - 1
            return IdRange(self.id, None if is_largest else UUID(int=self.id.int + 1))
        return IdRange(
            first_id(start_of(self.since, self.zone)) if self.since else None,
            first_id(end_of(self.until, self.zone) + timedelta(microseconds=1)) if self.until else None,
        )

    @cached_property
    def _ways(self) -> list[list[Entries]]:
        """The alternative ways to read the indexes. Each finds every match, and perhaps other calculations too."""
        wanted, viewer = self._wanted, self.viewer

        def entries(column: str, values: list[Any]) -> Entries:
            books = {"book_id": self._book_ids} if column in ("caller", "customer") else {}
            return Entries({column: values, **books}, self.outcome == "refused" and column != "reference")

        ways = [[entries(column, values)] for column, values in wanted.items() if column != "book_id"]
        if viewer and viewer.customers:
            ways.append([entries("customer", sorted(viewer.customers)), entries("caller", [viewer.name])])
        if not ways and (wanted or self.outcome == "refused"):
            ways.append([entries("book_id", self._book_ids)])
        return ways or [[Entries({})]]

    @cached_property
    def conditions(self) -> Q:
        """The filters other than the period and the indexed columns, written so that they use no index."""
        condition = self._amounts
        if self.outcome:
            condition &= Q(IsNull(_Unindexed("total"), self.outcome == "refused"))
        if self.viewer and self.viewer.customers:
            # Someone else's quote at general rates may well be another customer's shipment.
            own = Q(Exact(_Unindexed("caller"), self.viewer.name), Exact(_Unindexed("customer"), ""))
            condition &= Q(In(_Unindexed("customer"), sorted(self.viewer.customers))) | own
        return condition

    def results(self) -> QuerySet[Calculation]:
        """Returns all matches, for a look-up by id or for work on every one of them.

        Only the period and a single book or version can use an index here, so use `page` to list calculations.
        """
        period = {f"id__{sign}": pk for sign, pk in zip(("gte", "lt"), self._span, strict=True) if pk}
        single = {name: ids[0] for name, ids in self._wanted.items() if name.endswith("_id") and len(ids) == 1}
        return self._matching(but_for=single).filter(**period, **single)

    def _matching(self, but_for: Container[str] = ()) -> QuerySet[Calculation]:
        columns = Q(*(In(_Unindexed(name), values) for name, values in self._wanted.items() if name not in but_for))
        return Calculation.objects.filter(self.conditions, columns).order_by("-id")

    def newest(self, count: int, *columns: str) -> list[Any]:
        """Reads the newest `count` index entries, and returns these columns of the matches among them."""
        with in_index_order():
            return list(self._among_newest(count, None)[0].values_list(*columns))

    def may_exceed(self, count: int) -> bool:
        """Whether finding all matches means reading more than `count` index entries."""
        with in_index_order():
            return self._among_newest(count + 1, None)[1] is not None

    def _among_newest(self, count: int, before: UUID | None) -> tuple[QuerySet[Calculation], UUID | None]:
        """Returns the matches among the newest `count` index entries, and the id to go on from, if there may be more.

        Of the ways to read the indexes, it takes the one whose entries reach furthest back in time.
        """
        span = self._span._replace(before=min(filter(None, (self._span.before, before)), default=None))
        reached: list[tuple[UUID | None, NewestIds]] = []
        for way in self._ways:
            stretch = NewestIds(way, span, count)
            last = stretch.last()
            reached.append((last, stretch))
            if last is None:
                break
        last, stretch = min(reached, key=lambda each: each[0].int if each[0] else -1)
        return self._matching().filter(stretch.holds()), last

    def page(self, size: int, before: UUID | None = None, *, may_stop: bool = False) -> Page:
        """If it `may_stop`, a page is cut short once SCANNED_AT_ONCE calculations have been read for it."""
        found: list[Calculation] = []
        count = 2 * size + 1
        read = 0
        while True:
            count = min(count, SCANNED_AT_ONCE - read if may_stop else SCANNED_AT_ONCE)
            with in_index_order():
                matching, before = self._among_newest(count, before)
                found += matching[: size + 1 - len(found)]
            read = read + count
            count = 4 * count
            if len(found) > size or before is None or (may_stop and read >= SCANNED_AT_ONCE):
                prefetch_related_objects(found, "book", "version")
                return Page(found[:size], found[size - 1].pk if len(found) > size else before)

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
            of_books = Q(In(_Unindexed("book_id"), [book.pk for book in books])) if len(by_digits) > 1 else Q()
            condition |= least & most & of_books
        return condition
