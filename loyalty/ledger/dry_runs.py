"""What a file of past orders would do, and how that compares with the balances of the system that it came from."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing
from itertools import groupby
from typing import IO

from django.db import transaction
from django.utils import timezone

from loyalty.ledger import sql
from loyalty.ledger.balances import carried_forward
from loyalty.ledger.openings import BalancesFile
from loyalty.ledger.past_orders import Outcome, PastOrdersRun
from loyalty.ledger.periods import day_in
from loyalty.models import Entry, Member
from rating.books.cache import loaded_rates
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.names import counted
from rating.core.problems import Problem
from rating.quotes.files.interruptions import Progress
from rating.quotes.files.layouts import Values
from rating.quotes.files.requests import FileRequest
from rating.quotes.files.spool import Spool
from rating.quotes.files.summaries import Summary
from rating.sheets.sources import Source


class DryRun(PastOrdersRun):
    """Members do not affect each other. So each one's rows are posted and rolled back, and no till waits for long."""

    is_dry = True

    def __init__(self, book: Book, by: Caller, *, earn: bool) -> None:
        super().__init__(book, by, earn=earn)
        self._outcomes: deque[Outcome] = deque()
        self._balances: dict[str, int] = {}

    def run(
        self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str, on_progress: Progress
    ) -> Summary:
        summary = super().run(source, output, file_format, on_progress)
        summary.notices.append("This was a dry run, and nothing was posted. A real one would say:")
        return summary

    def log(self, source: Source, summary: Summary) -> None:
        """There is nothing to log."""

    def in_order(self, requests: Iterable[FileRequest], spool: Spool) -> Iterator[FileRequest]:
        for version in Timeline.of(self.book).versions[-1:]:
            loaded_rates(version)  # Before any lock is taken.
        with closing(Spool()) as by_member:
            owned = by_member.sorted(self._with_members(super().in_order(requests, spool)), lambda pair: repr(pair[0]))
            for member, pairs in groupby(owned, lambda pair: pair[0]):
                own = [request for _, request in pairs]
                self._try(member, [request.body for request in own if not request.problem])
                yield from own

    def _with_members(self, requests: Iterable[FileRequest]) -> Iterator[tuple[str, FileRequest]]:
        owners: dict[str, str] = {}
        posted = Entry.objects.filter(book=self.book, kind=Entry.Kind.ORDER).values_list("member__code", flat=True)
        for request in requests:
            if request.problem:
                yield "", request
            elif "refund" in request.body:
                order = request.body["order"]
                yield owners.get(order) or posted.filter(code=order).first() or "", request
            else:
                yield owners.setdefault(request.body["order"], request.body["member"]), request

    def _try(self, member: str, bodies: list[Values]) -> None:
        with transaction.atomic():
            outcomes = super().process(bodies)
            if (balance := self._balance(member)) is not None:
                self._balances[member] = balance
            transaction.set_rollback(True)
        for outcome in outcomes:
            if isinstance(outcome, Problem):
                outcome.extra.pop("calculation", None)
            elif outcome["status"] == "posted":
                outcome = {**outcome, "status": "would be posted", "calculation": None}
            self._outcomes.append(outcome)

    def process(self, bodies: list[Values]) -> list[Outcome]:
        return [self._outcomes.popleft() for _ in bodies]

    def _balance(self, code: str) -> int | None:
        """Today's, with pending points. None for someone who is no member."""
        if "\0" in code or (pk := sql.member_id(self.book.pk, code)) is None:
            return None
        member = Member(pk=pk)
        return sum(carried_forward(member, sql.last_entry(member), day_in(self.book, timezone.now())))

    def differences(self, old: BalancesFile) -> Iterator[str]:
        """After `run`: a line for each member of either file whose balances differ, and their count."""
        theirs, count = {balance.member: balance.total for _, balance in old.balances}, 0
        members = sorted({*theirs, *self._balances})
        for member in members:
            ours = self._balances[member] if member in self._balances else self._balance(member) or 0
            if difference := ours - theirs.get(member, 0):
                count += 1
                there = f"{theirs[member]:,}" if member in theirs else "none"
                yield f"{member}: {ours:,} here, {there} in the old system ({difference:+,})"
        yield f"The balance would differ for {count:,} of {counted(len(members), 'member')}."
