"""A file of opening balances from a shop's earlier system. It can be run again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from django.utils import timezone

from loyalty.layouts import OpeningBalances
from loyalty.ledger.balances import programme_at
from loyalty.ledger.calls import OpeningBalance, OpeningPoints
from loyalty.ledger.periods import day_in
from loyalty.ledger.postings.base import time_of
from loyalty.ledger.service import POSTED_AT_ONCE, Ledger
from loyalty.models import NEVER, Entry, LedgerAction
from rating.audit.log import log_change
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.findings import Findings, fault, notice
from rating.core.names import counted, fold
from rating.core.problems import Duplicate, InvalidRequest, Problem, Refusal
from rating.core.times import format_day
from rating.db.bulk import chunked
from rating.runs.storing import storing_file
from rating.runs.tasks import Preview, RunResult, Work, state_of
from rating.sheets.reader import SheetReader
from rating.sheets.readings import SAMPLE_SIZE, Reading, UnclearFile
from rating.sheets.sources import Source

BALANCES = OpeningBalances()


class _Row(NamedTuple):
    number: int
    part: OpeningPoints
    tier: str | None
    tier_last_day: date | None


class BalancesFile:
    """Reads each member's rows as one opening balance, paired with its first row number. Faults go to `findings`."""

    def __init__(self, book: Book, source: Source, at: str | None = None) -> None:
        self._book = book
        self._at = at
        self.findings = Findings()
        reader = SheetReader(BALANCES, self.findings, notation=book.notation, choices=source.choices)
        sheet = reader.read(source)
        self.reading: Reading = reader.reading
        rows: defaultdict[str, list[_Row]] = defaultdict(list)
        for index, number in enumerate(sheet.numbers):
            values: dict[str, Any] = {name: column[index] for name, column in sheet.values.items()}
            part = OpeningPoints(values["points"], values.get("last_day"), values.get("first_day"))
            rows[values["member"]].append(_Row(number, part, values.get("tier"), values.get("tier_last_day")))
        self.balances = [(own[0].number, self._balance(member, own)) for member, own in rows.items()]

    def fault(self, detail: str, row: int, column: str) -> None:
        self.findings.add(fault(detail, table=BALANCES.slug, row=row, column=column))

    def refuse_faults(self) -> None:
        UnclearFile.refuse(self.findings, self.reading)

    def _balance(self, member: str, rows: list[_Row]) -> OpeningBalance:
        parts = sorted(self._parts(member, rows), key=lambda part: (part.last_day or NEVER, part.first_day or NEVER))
        tiered = [row for row in rows if row.tier] or rows[:1]
        for row in tiered[1:]:
            if (fold(row.tier or ""), row.tier_last_day) != (fold(tiered[0].tier or ""), tiered[0].tier_last_day):
                self.fault(f"'{member}' has another tier in row {tiered[0].number}.", row.number, "tier")
        return OpeningBalance(
            book=self._book.code,
            at=self._at,
            member=member,
            points=parts[0].points,
            last_day=parts[0].last_day,
            first_day=parts[0].first_day,
            more=parts[1:],
            tier=tiered[0].tier,
            tier_last_day=tiered[0].tier_last_day,
        )

    def _parts(self, member: str, rows: list[_Row]) -> Iterator[OpeningPoints]:
        seen: dict[tuple[date | None, date | None], _Row] = {}
        for row in rows:
            first = seen.setdefault((row.part.last_day, row.part.first_day), row)
            if first is row:
                yield row.part
            elif first.part == row.part:
                detail = f"Repeats row {first.number}, and counts once."
                self.findings.add(notice(detail, table=BALANCES.slug, row=row.number))
            else:
                detail = f"'{member}' has another balance in row {first.number}. Give each member one row a last day."
                self.fault(detail, row.number, "member")


@dataclass
class BalancesImport:
    """Checks the whole file before it posts any of it."""

    book: Book
    by: Caller
    at: str | None = None

    def preview(self, source: Source) -> Preview:
        file, new = self._unposted(source)
        points = counted(sum(balance.total for balance in new), "point")
        rows = [
            [each.member, f"{part.points:,}", "never" if part.last_day == NEVER else str(part.last_day or "")]
            for each in new[:SAMPLE_SIZE]
            for part in each.parts
        ]
        line = f"Ready to post {counted(len(new), 'opening balance')}: {points} in all. Entries cannot be deleted."
        sample = [["Member", "Points", "Last day"], *rows[:SAMPLE_SIZE]]
        return Preview(lines=[line], sample=sample, has_work=bool(new)).with_findings(file.findings, file.reading)

    def post(self, source: Source, work: Work) -> RunResult:
        work.run.books = self.book.as_set.stored
        file, new = self._unposted(source)
        ledger = Ledger(self.by)
        unposted = {balance.member for balance in new}
        points = lapsed = done = 0
        count = len(file.balances)
        with storing_file(work, self.book, source, count, at_once=POSTED_AT_ONCE, purpose="balances") as storing:
            for position, some in enumerate(chunked(file.balances, POSTED_AT_ONCE)):
                with storing.part(position, len(some)):
                    for posted in ledger.post_each(balance for _, balance in some if balance.member in unposted):
                        if isinstance(posted, Problem):
                            raise posted
                        points += posted.entry.points
                        lapsed += posted.entry.lapsed
                done += len(some)
                work.progress(done, count)
        line = f"Posted {counted(len(new), 'opening balance')}: {counted(points, 'point')} in all."
        if new:
            log_change(self.by, LedgerAction.BALANCES_IMPORTED, book=self.book, subject=source.name, note=line)
        if lapsed:
            file.findings.add(notice(f"{counted(lapsed, 'point')} expired at once, being past their last day."))
        return RunResult(state=state_of(len(new), 0), lines=[line], notices=list(map(str, file.findings)))

    def _unposted(self, source: Source) -> tuple[BalancesFile, list[OpeningBalance]]:
        if not Timeline.of(self.book).versions:
            raise InvalidRequest(f"Publish a version of '{self.book.code}' first: it says when points expire.")
        file = BalancesFile(self.book, source, self.at)
        ledger = Ledger(self.by)
        new = []
        for row, balance in file.balances:
            try:
                if not ledger.already_posted(balance):
                    new.append((row, balance))
            except Duplicate:
                file.fault(self._how_it_differs(balance), row, "member")
        self._check_tiers(file, new)
        file.refuse_faults()
        if repeated := len(file.balances) - len(new):
            file.findings.add(notice(f"Passed over {counted(repeated, 'balance')} posted before."))
        return file, [balance for _, balance in new]

    def _how_it_differs(self, balance: OpeningBalance) -> str:
        first = Entry.objects.get(book=self.book, kind=Entry.Kind.OPENING, code=balance.member)
        had = f"{counted(first.points, 'point')}, dated {format_day(day_in(self.book, first.at))}"
        advice = "The points are the same, with other days or another tier. Remove the member from this file."
        if difference := balance.total - first.points:
            advice = f"If {balance.total:,} is right, adjust the member by the difference, {difference:+,}."
        return f"'{balance.member}' already has another opening balance: {had}. {advice}"

    def _check_tiers(self, file: BalancesFile, new: list[tuple[int, OpeningBalance]]) -> None:
        tiered = [(row, balance) for row, balance in new if balance.tier]
        if not tiered:
            return
        at = time_of(tiered[0][1], self.book, timezone.now())
        programme = programme_at(Timeline.of(self.book), at)
        endless = Counter[str]()
        for row, balance in tiered:
            try:
                tier = programme.tier_named(balance.tier or "")
                is_endless = tier is not programme.lowest_tier and not balance.tier_last_day
                endless[tier.name] += 1 if is_endless else 0
            except Refusal as refusal:
                file.fault(refusal.detail, row, "tier")
        for name, count in (+endless).items():
            detail = f"{name} is given to {counted(count, 'member')} with no end. The column tier_last_day sets one."
            file.findings.add(notice(detail))
