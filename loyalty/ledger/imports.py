"""Files from a shop's earlier system: opening balances and past orders. Either can be run again."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

from loyalty.actions import LedgerAction
from loyalty.layouts import OpeningBalances, PastOrders
from loyalty.ledger.calls import LoyaltyOrder, OpeningBalance, SpendOnlyOrder
from loyalty.ledger.service import Ledger, Posted
from rating.audit.log import log_change
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.findings import Findings, Level, fault, notice
from rating.core.names import counted
from rating.core.problems import Duplicate, InvalidRequest, Problem
from rating.quotes.files.layouts import Values
from rating.quotes.files.runs import FileRun, Summary
from rating.sheets.reader import SheetReader
from rating.sheets.readings import SAMPLE_SIZE, Checked, UnclearFile
from rating.sheets.sources import Source

BALANCES, PAST_ORDERS = OpeningBalances(), PastOrders()


class PastOrdersRun(FileRun):
    """Without `earn` the orders only count toward tiers, since the opening balances hold their points."""

    def __init__(self, book: Book, by: Caller, *, earn: bool) -> None:
        super().__init__(book, PAST_ORDERS, self._post)
        self._by, self._order_type, self._repeated = by, LoyaltyOrder if earn else SpendOnlyOrder, 0

    def run(self, source: Source, target: IO[bytes], file_format: str) -> Summary:
        summary = super().run(source, target, file_format)
        summary.rated -= self._repeated
        if self._repeated:
            summary.notices.append(f"Passed over {counted(self._repeated, 'order')} posted before.")
        if summary.rated:
            log_change(
                self._by, LedgerAction.ORDERS_POSTED, book=self.book, subject=source.name, note=summary.lines()[0]
            )
        return summary

    def _post(self, bodies: list[Values]) -> list[Mapping[str, Any] | Problem]:
        outcomes = Ledger(self._by).post_each(map(self._read, bodies))
        return [outcome if isinstance(outcome, Problem) else self._results(outcome) for outcome in outcomes]

    def _read(self, body: Values) -> LoyaltyOrder | Problem:
        try:
            return decode(encode(body), self._order_type)
        except Problem as problem:
            return problem.with_traceback(None)

    def _results(self, posted: Posted) -> Mapping[str, Any]:
        entry = posted.entry
        assert entry.version
        self._repeated += posted.repeated
        return {
            "total": 0 if posted.repeated else entry.points,  # What this run added.
            "tier": entry.rated_tier,
            "eligible": entry.spend,
            "status": "posted before" if posted.repeated else "posted",
            "version": entry.version.number,
            "calculation": entry.calculation_id and str(entry.calculation_id),
        }


@dataclass
class BalancesImport:
    """Checks the whole file before it posts any of it."""

    book: Book
    by: Caller
    at: str | None = None
    on_progress: Callable[[int, int], None] = lambda done, total: None

    def check(self, source: Source) -> Checked:
        new, findings = self._unposted(source)
        points = counted(sum(balance.points for balance in new), "point")
        rows = [[each.member, f"{each.points:,}", str(each.last_day or "")] for each in new[:SAMPLE_SIZE]]
        line = f"Ready to post {counted(len(new), 'opening balance')}: {points} in all. Entries cannot be deleted."
        return Checked(findings, self.reading, [line], [["Member", "Points", "Last day"], *rows])

    def _unposted(self, source: Source) -> tuple[list[OpeningBalance], Findings]:
        if not Timeline.of(self.book).versions:
            raise InvalidRequest(f"Publish a version of '{self.book.code}' first: it says when points expire.")
        findings, ledger, new = Findings(), Ledger(self.by), []
        balances = list(self._read(source, findings))
        for row, balance in balances:
            try:
                new += [] if ledger.already_posted(balance) else [balance]
            except Duplicate:
                detail = f"'{balance.member}' already has another opening balance. Correct it with an adjustment."
                findings.add(fault(detail, table=BALANCES.slug, row=row, column="member"))
        UnclearFile.refuse(findings, self.reading)
        if repeated := len(balances) - len(new):
            findings.add(notice(f"Passed over {counted(repeated, 'balance')} posted before."))
        return new, findings

    def run(self, source: Source) -> tuple[str, list[str]]:
        """A summary, and notices."""
        new, findings = self._unposted(source)
        points = lapsed = 0
        for done, posted in enumerate(Ledger(self.by).post_each(new), 1):
            if isinstance(posted, Problem):
                raise posted
            points, lapsed = points + posted.entry.points, lapsed + posted.entry.lapsed
            self.on_progress(done, len(new))
        summary = f"Posted {counted(len(new), 'opening balance')}: {counted(points, 'point')} in all."
        if new:
            log_change(self.by, LedgerAction.BALANCES_IMPORTED, book=self.book, subject=source.name, note=summary)
        if lapsed:
            findings.add(notice(f"{counted(lapsed, 'point')} expired at once, being past their last day."))
        return summary, [str(finding) for finding in findings if finding.level is not Level.FAULT]

    def _read(self, source: Source, findings: Findings) -> Iterator[tuple[int, OpeningBalance]]:
        reader = SheetReader(BALANCES, findings, notation=self.book.notation, choices=source.choices)
        sheet, self.reading = reader.read(source), reader.reading
        seen: dict[str, tuple[int, OpeningBalance]] = {}
        for index, row in enumerate(sheet.numbers):
            values = {name: column[index] for name, column in sheet.values.items()}
            balance = OpeningBalance(book=self.book.code, at=self.at, **values)
            first_row, first = seen.setdefault(balance.member, (row, balance))
            if first is balance:
                yield row, balance
            elif first == balance:
                findings.add(notice(f"Repeats row {first_row}, and counts once.", table=BALANCES.slug, row=row))
            else:
                detail = f"'{balance.member}' has another balance in row {first_row}. Give each member one row."
                findings.add(fault(detail, table=BALANCES.slug, row=row, column="member"))
