"""A draft's impact on a sheet of requests, in place of the stored ones."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.problems import Problem
from rating.core.quotes import time_facts
from rating.quotes.bills.books import FileBooks
from rating.quotes.bills.files import Bill, BillFile, Role
from rating.quotes.bills.layouts import bill_layout
from rating.quotes.files.runs import Answer, FileRun, Summary
from rating.quotes.files.spool import Spool
from rating.quotes.impact import COLUMNS, Comparison, Impact, cells
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation


class ImpactRun(FileRun):
    is_dry = True

    def __init__(self, comparison: Comparison, by: Caller, now: datetime) -> None:
        super().__init__(comparison.content.book, bill_layout(comparison.kind), by)
        self._comparison, self._now, self.impact = comparison, now, Impact(comparison)

    @property
    def notation(self) -> Notation:
        return self._comparison.content.notation

    def open(self, source: Source, spool: Spool) -> BillFile:
        return BillFile(self._comparison.kind, source, self.notation, spool, FileBooks(self.book, self.by.books))

    def added_headers(self) -> list[str]:
        return list(COLUMNS)

    def answers(self, requests: Sequence[Bill], file: Any, summary: Summary) -> Iterator[Answer]:
        """Credits, duplicates and the rows of other books are left blank."""
        for bill in requests:
            added: list[Any] = [None] * len(COLUMNS)
            try:
                if bill.role is Role.STANDS and bill.book == self.book.code:
                    added = self._compare(bill)
            except Problem as problem:
                summary.failed, added[-1] = summary.failed + 1, problem.detail[:500]
            yield bill.numbers[0], added
            yield from ((number, [None] * len(COLUMNS)) for number in bill.numbers[1:])

    def _compare(self, bill: Bill) -> list[Any]:
        if bill.problem:
            raise bill.problem
        comparison = self._comparison
        request = decode(encode(bill.body), comparison.kind.request_type)
        request, before, after = comparison.rate_at(request, time_facts(request.at, comparison.content.zone, self._now))
        self.impact.add(bill.numbers[0], request, before, after)
        return cells(before, after, comparison.digits)
