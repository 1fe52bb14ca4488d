"""A draft's impact on a sheet of requests, in place of the stored ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.problems import Problem
from rating.core.quotes import time_facts
from rating.quotes.bills.books import FileBooks
from rating.quotes.bills.files import Bill, BillFile, Role
from rating.quotes.bills.layouts import bill_layout
from rating.quotes.files.parts import Part
from rating.quotes.files.runs import Answer, FileRun
from rating.quotes.files.spool import Spool
from rating.quotes.files.summaries import Summary
from rating.quotes.impact import COLUMNS, Comparison, Impact, cells
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation


@dataclass(kw_only=True)
class ImpactSummary(Summary):
    impact: Impact

    def absorb(self, other: Self) -> None:
        super().absorb(other)
        self.impact.absorb(other.impact)


class ImpactRun(FileRun[ImpactSummary]):
    is_dry = True

    def __init__(self, comparison: Comparison, by: Caller, now: datetime) -> None:
        super().__init__(comparison.book, bill_layout(comparison.kind), by)
        self._comparison, self._now = comparison, now

    @property
    def notation(self) -> Notation:
        return self._comparison.notation

    def open(self, source: Source, spool: Spool) -> BillFile:
        return BillFile(self._comparison.kind, source, self.notation, spool, FileBooks(self.book, self.by.books))

    def new_summary(self, file: BillFile) -> ImpactSummary:
        kind = self._comparison.kind
        return ImpactSummary(self.layout.words, file.digits, kind.unit or file.notation.currency, impact=Impact(kind))

    def added_headers(self, file: BillFile) -> list[str]:
        return list(COLUMNS)

    def answers(self, part: Part, file: BillFile, summary: ImpactSummary) -> Iterator[tuple[Bill, Answer]]:
        """Credits, duplicates and the rows of other books are left blank."""
        for bill in file.requests(self.book.code, part.items):
            added: Answer = [[None] * len(COLUMNS) for _ in bill.rows]
            try:
                if bill.role is Role.STANDS and bill.book == self.book.code:
                    added[0] = self._compare(bill, summary.impact)
            except Problem as problem:
                summary.failed, added[0][-1] = summary.failed + 1, problem.detail[:500]
            yield bill, added

    def _compare(self, bill: Bill, impact: Impact) -> list[Any]:
        if bill.problem:
            raise bill.problem
        comparison = self._comparison
        request = decode(encode(bill.body), comparison.kind.request_type)
        request, before, after = comparison.price(request, time_facts(request.at, comparison.zone, self._now))
        impact.add(bill.first_row, request, before, after)
        return cells(before, after, comparison.digits)
