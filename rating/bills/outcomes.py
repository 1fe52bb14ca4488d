"""What the check of a file of bills found, in a size that does not grow with the file."""

from bisect import insort
from typing import TypeVar

from msgspec import Struct

from rating.core.quotes import Status

K = TypeVar("K")
KEPT = {Status.OVER: 100, Status.DUPLICATE: 50, Status.UNDER: 25, Status.ERROR: 25}  # The worst of each.


class Sum(Struct):
    count: int = 0
    billed: int = 0
    difference: int = 0

    def add(self, billed: int, difference: int) -> None:
        self.count += 1
        self.billed += billed
        self.difference += difference


def _absorb(sums: dict[K, Sum], others: dict[K, Sum]) -> None:
    for key, other in others.items():
        own = sums.get(key) or Sum()
        sums[key] = Sum(own.count + other.count, own.billed + other.billed, own.difference + other.difference)


class Case(Struct, kw_only=True):
    """One bill that is not right."""

    row: int
    status: Status
    book: str
    reference: str | None
    invoice: str | None
    billed: int  # After its credits.
    credited: int = 0
    difference: int = 0
    parts: dict[str, int] = {}
    cause: str | None = None
    explanation: str | None = None
    calculation: str | None = None  # For a duplicate, that of the first bill.

    @property
    def total(self) -> int:
        return self.billed - self.difference


class BillTotals(Struct):
    statuses: dict[Status, Sum] = {}
    causes: dict[Status, dict[str, Sum]] = {}  # By code, which is blank for none.
    books: dict[str, dict[Status, Sum]] = {}
    worst: dict[Status, list[Case]] = {}
    credits: int = 0
    credited: int = 0

    def of(self, status: Status) -> Sum:
        return self.statuses.get(status) or Sum()

    @property
    def to_claim(self) -> int:
        return self.of(Status.OVER).difference + self.of(Status.DUPLICATE).difference

    def count(self, status: Status, book: str, billed: int, difference: int, cause: str | None = None) -> None:
        sums = [self.statuses.setdefault(status, Sum())]
        if status is not Status.ERROR:
            sums.append(self.books.setdefault(book, {}).setdefault(status, Sum()))
        if status in (Status.OVER, Status.UNDER):
            sums.append(self.causes.setdefault(status, {}).setdefault(cause or "", Sum()))
        for each in sums:
            each.add(billed, difference)

    def keep(self, case: Case) -> None:
        kept = self.worst.setdefault(case.status, [])
        insort(kept, case, key=lambda each: -abs(each.difference or each.billed))
        del kept[KEPT[case.status] :]

    def absorb(self, other: "BillTotals") -> None:
        _absorb(self.statuses, other.statuses)
        for status, sums in other.causes.items():
            _absorb(self.causes.setdefault(status, {}), sums)
        for book, by_status in other.books.items():
            _absorb(self.books.setdefault(book, {}), by_status)
        for cases in other.worst.values():
            for case in cases:
                self.keep(case)
        self.credits += other.credits
        self.credited += other.credited
