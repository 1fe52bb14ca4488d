"""A reference's rows as its bills: the one that stands, its credits, and any duplicates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property
from typing import Any

from django.utils import timezone

from rating.bills.layouts import amounts_of, bill_layout, part_column
from rating.books.content import Content
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import BookSet
from rating.core.codec import decode, encode
from rating.core.money import to_minor
from rating.core.names import fold
from rating.core.problems import InvalidRequest
from rating.core.quotes import Request
from rating.kinds import AnyKind
from rating.runs.sources.requests import FileRequest, RequestFile, RequestRow
from rating.runs.sources.spool import Packed, Spool, unpack
from rating.sheets.layouts import Values
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation

OTHER_UNITS = "Not all are metric, so say what the file is in, with a column named units."
_TWICE = (
    "Rows {} and {} are the same in every cell, so they are two items or two bills. To tell them apart, give each "
    "bill its number in a column named invoice. Or, if they are items of one bill, leave billed on the first only."
)
_NO_BILL = "This is a credit, but the file has no bill with its reference. Add that bill's rows."


class FileBooks:
    """A file is read in the currency and the units of one book, `own`, which also rates the rows that name none."""

    def __init__(self, own: Book, allowed: BookSet) -> None:
        self.own = own
        self._books = {book.code: book for book in Book.objects.within(allowed).filter(kind=own.kind)}
        names = [fold(book.name) for book in self._books.values()]
        self._codes = {name: code for name, code in zip(names, self._books, strict=True) if names.count(name) == 1}
        self._metric: dict[str, bool] = {}

    def code(self, named: str | None) -> str:
        """Returns the code of the book that a cell names, by its code or by its name."""
        if not named:
            return self.own.code
        name = fold(named)
        return name if name in self._books else self._codes.get(name, name)

    def named_books(self, names: Iterable[str]) -> BookSet | None:
        """The books that have those names, and the file's own. None if one of the names is not known."""
        codes = {self.own.code, *map(self.code, names)}
        is_known = codes - {self.own.code} <= self._books.keys()
        return BookSet.of(f"{self.own.kind}/{code}" for code in codes) if is_known else None

    def mismatch_with(self, code: str, body: Values) -> InvalidRequest | None:
        """Says why that book cannot rate a request that was read in the currency and the units of `own`."""
        own = self.own
        book = self._books.get(code)
        if book and book.currency and book.currency != own.currency:
            detail = (
                f"'{code}' is in {book.currency}, and this file is read in {own.currency}. Give it a file of its own."
            )
            return InvalidRequest.of("book", detail)
        if book and book.currency and "units" not in body and self._is_metric(book) != self._is_metric(own):
            return InvalidRequest.of("book", f"'{code}' is not like '{own.code}'. {OTHER_UNITS}")
        return None

    def _is_metric(self, book: Book) -> bool:
        if book.code not in self._metric:
            version = Timeline.of(book).base_for(timezone.now())
            self._metric[book.code] = bool(version and Content.of(version).notation.metric)
        return self._metric[book.code]


class Role(Enum):
    STANDS = auto()  # Only a bill that stands is rated.
    DUPLICATE = auto()
    CREDIT = auto()
    REPLACED = auto()


@dataclass
class Bill(FileRequest):
    """A request with what was billed for it, if anything. Amounts are minor units or points, after credits."""

    role: Role = Role.STANDS
    book: str = ""
    reference: str | None = None
    invoice: str | None = None
    billed: int | None = None
    credited: int = 0
    parts: dict[str, int] = field(default_factory=dict)  # By the result's name for each.
    other: "Bill | None" = None  # The one that it repeats, is credited to or is replaced by.
    calculation: str | None = None

    @property
    def is_to_rate(self) -> bool:
        return self.role is Role.STANDS and not self.problem

    def request(self, kind: AnyKind) -> Request:
        """Decodes the bill's request, or raises the Problem that its rows have."""
        if self.problem:
            raise self.problem
        request: Request = decode(encode(self.body), kind.request_type)
        return request

    def __str__(self) -> str:
        return (
            f"invoice {self.invoice} in row {self.first_row}" if self.invoice else f"the bill in row {self.first_row}"
        )


class BillFile(RequestFile):
    def __init__(
        self, kind: AnyKind, source: Source, notation: Notation, spool: Spool, books: FileBooks | None = None
    ) -> None:
        """Without `books`, the column `book` only tells apart rows that have the same reference."""
        self._kind, self._books = kind, books
        super().__init__(bill_layout(kind), source, notation, spool)
        for name in amounts_of(kind):
            self.reading.absent.pop(part_column(name), None)
        if self.has("invoice") and not self.has("reference"):
            self.notices.append("There is no column reference, so each row stands alone, whatever its invoice.")

    def _code(self, named: str | None) -> str:
        return self._books.code(named) if self._books else fold(named or "")

    @cached_property
    def parts(self) -> dict[str, int]:
        """The amounts that the file itemises, each with its decimals."""
        amounts = amounts_of(self._kind).items()
        digits = self.notation.digits
        return {name: digits if is_money else 0 for name, is_money in amounts if self.has(part_column(name))}

    @cached_property
    def digits(self) -> int:
        return self.notation.digits if self.layout.results["total"] else 0

    @cached_property
    def _own_columns(self) -> list[str]:
        return [name for name in ("billed", "invoice", "book", *map(part_column, self.parts)) if self.has(name)]

    def split(self, rows: list[RequestRow]) -> list[list[RequestRow]]:
        """Splits rows by book and invoice, with credits apart. A row that names no bill joins the one above it."""
        if len(rows) == 1 or not self._own_columns:
            return [rows]
        bills: dict[tuple[str, Any, Any], list[RequestRow]] = {}
        book = self._code(None)
        invoice = None
        credit = None
        for row in rows:
            billed = _read(row, "billed")
            its_invoice = _read(row, "invoice")
            is_new = its_invoice != invoice and (its_invoice is not None or billed is not None)
            if is_new or billed is not None:
                invoice = its_invoice
                credit = billed if billed and billed < 0 else None
            if _read(row, "book") or (is_new and not credit):
                book = self._code(_read(row, "book"))
            bills.setdefault((book, invoice, credit), []).append(row)
            if book and self.has("book"):
                row.values["book"] = book
        return list(bills.values())

    def requests(self, book: str, references: Iterable[Packed]) -> Iterator[Bill]:
        for rows in self.parsed(map(unpack, references)):
            bills = [self._bill(own, book) for own in self.split(rows)]
            if len(bills) > 1 or bills[0].role is Role.CREDIT:
                for code in dict.fromkeys(bill.book for bill in bills):
                    _settle([bill for bill in bills if bill.book == code and bill.billed is not None])
            yield from bills

    def _bill(self, rows: list[RequestRow], book: str) -> Bill:
        bill = Bill([row.given for row in rows], book=book)
        if not self._own_columns:
            self.fill(bill, rows, book)
            return bill
        given = {name: _first(rows, name) for name in ("reference", *self._own_columns)}
        bill.book = self._code(given.get("book"))
        bill.reference = given["reference"]
        bill.invoice = given.get("invoice")
        if given.get("billed") is not None:
            bill.billed = to_minor(Decimal(given["billed"]), self.digits)
            bill.role = Role.CREDIT if bill.billed < 0 else Role.STANDS
        for name, digits in self.parts.items():
            amount = given[part_column(name)]
            if amount is not None:
                # Bills write a discount with either sign.
                bill.parts[name] = to_minor(Decimal(abs(amount) if name in self.layout.deductions else amount), digits)
        twins = _twins(rows) if len(rows) > 1 and not bill.invoice else None
        if twins:
            bill.problem = InvalidRequest(_TWICE.format(*twins))
        elif bill.role is Role.CREDIT:
            bill.problem = self._fault_of_credit(rows)
        else:
            self.fill(bill, rows, bill.book if self._books else book, leave_out=self._own_columns)
            if self._books and bill.book != book and not bill.problem:
                bill.problem = self._books.mismatch_with(bill.book, bill.body)
        return bill

    def _fault_of_credit(self, rows: list[RequestRow]) -> InvalidRequest | None:
        """A credit is not rated, so faults in the request's cells are ignored. Others, such as its currency, count."""
        columns = self.layout.columns.items()
        unused = {column.column_name for name, column in columns if name not in ("reference", *self._own_columns)}
        for row in rows:
            for fault in row.faults or ():
                if fault.column not in unused:
                    return InvalidRequest(f"Row {row.given[0]}: {fault.detail}")
        return None


def _read(row: RequestRow, name: str) -> Any:
    value = row.values.get(name)
    return value if isinstance(value, str | Decimal | int) else None


def _first(rows: list[RequestRow], name: str) -> Any:
    for row in rows:
        value = _read(row, name)
        if value is not None:
            return value
    return None


def _twins(rows: list[RequestRow]) -> tuple[int, int] | None:
    seen: dict[tuple[object, ...], int] = {}
    for row in rows:
        number, cells = row.given
        if "billed" not in row.values:
            continue
        earlier = seen.setdefault(tuple(cells), number)
        if earlier != number:
            return earlier, number
    return None


def _settle(billed: list[Bill]) -> None:
    """Applies the credits and marks the duplicates among the bills of one reference and book, in file order."""
    bills = [bill for bill in billed if bill.role is Role.STANDS]
    for credit in (each for each in billed if each.role is Role.CREDIT and not each.problem):
        if not bills:
            credit.problem = InvalidRequest(_NO_BILL)
            continue
        amount = credit.billed or 0
        bill = bills[0]
        if (bill.billed or 0) + amount < 0:
            # Too much for the first bill, so it may be for a later one.
            bill = next((each for each in bills if each.billed == -amount), bill)
        credit.other = bill
        bill.credited += amount
        bill.billed = (bill.billed or 0) + amount
        for name in bill.parts.keys() & credit.parts.keys():
            bill.parts[name] -= abs(credit.parts[name])
        if not bill.billed and len(bills) > 1:
            bills = [each for each in bills if each is not bill]
            bill.role, bill.other, bill.problem = Role.REPLACED, bills[0], None
    for bill in bills[1:]:
        bill.role, bill.other, bill.problem = Role.DUPLICATE, bills[0], None
