"""A file of orders and refunds from a shop's earlier system. It can be run again, or only tried."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from django.db import transaction
from django.utils import timezone

from loyalty.calculator.rates import category_key
from loyalty.layouts import PastOrders
from loyalty.ledger import sql
from loyalty.ledger.balances import carried_forward
from loyalty.ledger.calls import Call, LoyaltyOrder, LoyaltyRefund, SpendOnlyOrder
from loyalty.ledger.openings import BalancesFile
from loyalty.ledger.periods import day_in
from loyalty.ledger.service import POSTED_AT_ONCE, Ledger, Posted
from loyalty.models import Entry, LedgerAction, Member
from rating.audit.log import log_change
from rating.books.cache import loaded_rates
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.findings import warning
from rating.core.names import counted
from rating.core.problems import InvalidRequest, NotFound, Problem, attempt
from rating.core.times import end_of, parse_when, start_of
from rating.db.bulk import chunked
from rating.process_pool import ProcessPool
from rating.runs.models import Run
from rating.runs.outputs import AnsweredSheet, answer_of, refuse_unwritable
from rating.runs.pipeline import OutputFile, notation_in_force, preview_requests
from rating.runs.sources.requests import FileRequest, RequestFile
from rating.runs.sources.spool import Spool, likely_requests
from rating.runs.storing import Storing, storing_file
from rating.runs.tasks import Preview, RunResult, Work, state_of
from rating.sheets.layouts import Values
from rating.sheets.sources import Source

PAST_ORDERS = PastOrders()
_COLUMNS = [*PAST_ORDERS.results, "version", "calculation", "error"]
_Posting = tuple[FileRequest, Posted | Problem]


@dataclass
class _Counts:
    points: int = 0
    new: Counter[str] = field(default_factory=Counter)  # This and `repeated` count by the kind of entry.
    repeated: Counter[str] = field(default_factory=Counter)
    failed: int = 0
    failed_rows: int = 0

    def add(self, request: FileRequest, posted: Posted | Problem) -> None:
        if isinstance(posted, Problem):
            self.failed += 1
            self.failed_rows += len(request.rows)
        elif posted.repeated:
            self.repeated[posted.entry.kind] += 1
        else:
            self.new[posted.entry.kind] += 1
            self.points += posted.entry.points

    def result(self, verb: str) -> RunResult:
        entries = counted(self.new[Entry.Kind.ORDER], "order")
        if self.new[Entry.Kind.REFUND]:
            entries += f" and {counted(self.new[Entry.Kind.REFUND], 'refund')}"
        lines = [f"{verb} {entries}: {self.points:,} points in all."]
        if self.failed:
            lines.append(f"Could not post {counted(self.failed, 'order')} on {counted(self.failed_rows, 'row')}.")
        notices = [f"Passed over {counted(count, kind)} posted before." for kind, count in self.repeated.items()]
        return RunResult(
            state=state_of(self.new.total(), self.failed), lines=lines, notices=notices, failed=self.failed
        )


class OrdersImport:
    """Without `earn` the orders only count toward tiers, since the opening balances hold their points."""

    def __init__(self, book: Book, by: Caller, *, earn: bool) -> None:
        self.book, self._by = book, by
        self._order_type = LoyaltyOrder if earn else SpendOnlyOrder
        self._tried_balances: dict[str, int] = {}

    def preview(self, source: Source, file_format: str, work: Work) -> Preview:
        """Previews the file. It also posts the rows and rolls them back, to learn the points and the refusals."""
        counts = _Counts()
        with closing(Spool()) as spool, ProcessPool(likely_requests(source.file)) as pool:
            file = self._open(source, spool, file_format, work)
            preview = preview_requests(file, self.book, spool, pool, work)
            readable = (request for request in self._in_order(file, spool) if not request.problem)
            for request, posted in self._tried(readable):
                counts.add(request, posted)
                if isinstance(posted, Problem):
                    file.findings.add(warning(posted.detail, row=request.first_row))
        if counts.failed:
            preview.lines.append(f"The ledger would refuse {counts.failed:,} of them.")
        preview.lines.append(f"Posting would add {counted(counts.points, 'point')} in all. Entries cannot be deleted.")
        return preview.with_findings(file.findings, file.reading)

    def post(self, source: Source, output: OutputFile, file_format: str, work: Work) -> RunResult:
        with closing(Spool()) as spool:
            file = self._open(source, spool, file_format, work)
            with storing_file(work, self.book, source, file.rows, at_once=POSTED_AT_ONCE, purpose="orders") as storing:
                postings = self._posted(self._in_order(file, spool), storing)
                counts = _write(postings, file, spool, output, file_format, work, is_dry=False)
        result = counts.result("Posted")
        if counts.new:
            log_change(self._by, LedgerAction.ORDERS_POSTED, book=self.book, subject=source.name, note=result.lines[0])
        result.notices = file.notices + result.notices
        return result

    def try_out(self, source: Source, output: OutputFile, file_format: str, work: Work) -> RunResult:
        with closing(Spool()) as spool:
            file = self._open(source, spool, file_format, work)
            postings = self._tried(self._in_order(file, spool))
            result = _write(postings, file, spool, output, file_format, work, is_dry=True).result("Would post")
        result.notices = [*file.notices, *result.notices, "This was a dry run, and nothing was posted."]
        if result.state in (Run.State.DONE, Run.State.PARTLY):
            result.state = Run.State.TRIED
        return result

    def differences(self, old: BalancesFile) -> Iterator[str]:
        """After `try_out`: a line for each member of either file whose balances differ, and their count."""
        theirs = {balance.member: balance.total for _, balance in old.balances}
        count = 0
        members = sorted({*theirs, *self._tried_balances})
        for member in members:
            ours = self._tried_balances[member] if member in self._tried_balances else self._balance(member) or 0
            if difference := ours - theirs.get(member, 0):
                count += 1
                there = f"{theirs[member]:,}" if member in theirs else "none"
                yield f"{member}: {ours:,} here, {there} in the old system ({difference:+,})"
        yield f"The balance would differ for {count:,} of {counted(len(members), 'member')}."

    def _open(self, source: Source, spool: Spool, file_format: str, work: Work) -> RequestFile:
        work.run.books = self.book.as_set.stored
        file = RequestFile(PAST_ORDERS, source, notation_in_force(self.book), spool)
        refuse_unwritable(file, spool, file_format)
        return file

    def _in_order(self, file: RequestFile, spool: Spool) -> Iterator[FileRequest]:
        return spool.sorted(file.requests(self.book.code, spool.references()), self._position)

    def _position(self, request: FileRequest) -> str:
        """Returns a key that sorts by time.

        A refund follows the orders of its time, or of its day if it has no time.
        """
        if request.problem:
            return ""
        when = parse_when(request.whole["at"], "at")
        zone = self.book.zone
        return (
            f"{end_of(when, zone).isoformat()} refund" if "refund" in request.body else start_of(when, zone).isoformat()
        )

    def _posted(self, requests: Iterable[FileRequest], storing: Storing) -> Iterator[_Posting]:
        for position, some in enumerate(chunked(requests, POSTED_AT_ONCE)):
            with storing.part(position, sum(len(request.rows) for request in some)):
                postings = self._post(some)
            yield from postings

    def _tried(self, requests: Iterable[FileRequest]) -> Iterator[_Posting]:
        """Posts the requests and rolls them back, one member at a time, so that no checkout waits long for the lock.

        The outcomes are those of a real run, because members do not affect each other.
        """
        for version in Timeline.of(self.book).versions[-1:]:
            loaded_rates(version)  # Before any lock is taken.
        with closing(Spool()) as by_member:
            owned = by_member.sorted(self._with_members(requests), lambda pair: repr(pair[0]))
            for member, pairs in groupby(owned, lambda pair: pair[0]):
                with transaction.atomic():
                    postings = self._post([request for _, request in pairs])
                    balance = self._balance(member)
                    if balance is not None:
                        self._tried_balances[member] = balance
                    transaction.set_rollback(True)
                yield from postings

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

    def _balance(self, code: str) -> int | None:
        """Returns the member's balance today, including pending points, or None if there is no such member."""
        pk = None if "\0" in code else sql.member_id(self.book.pk, code)
        if pk is None:
            return None
        member = Member(pk=pk)
        return sum(carried_forward(member, sql.last_entry(member), day_in(self.book, timezone.now())))

    def _post(self, requests: list[FileRequest]) -> list[_Posting]:
        ledger = Ledger(self._by)
        outcomes: list[Posted | Problem] = []
        # A refund is read once the orders before it are posted.
        for _, alike in groupby(requests, lambda request: "refund" in request.body):
            outcomes += ledger.post_each(request.problem or attempt(self._call, request.body) for request in alike)
        return list(zip(requests, outcomes, strict=True))

    def _call(self, body: Values) -> Call:
        return self._refund(body) if "refund" in body else decode(encode(body), self._order_type)

    def _refund(self, body: Values) -> LoyaltyRefund:
        orders = Entry.objects.filter(book=self.book, kind=Entry.Kind.ORDER).select_related("member")
        sale = None if "\0" in body["order"] else orders.filter(code=body["order"]).first()
        if sale is None:
            raise NotFound(f"The programme '{self.book.code}' has no order '{body['order'][:200]}'.")
        if body.get("member", sale.member.code) != sale.member.code:
            raise InvalidRequest.of("member", f"The order '{sale.code}' belongs to '{sale.member.code}'.")
        lines = [{"id": line["id"] or _line_meant(sale, line), "amount": line["amount"]} for line in body["lines"]]
        fields = {name: body[name] for name in ("book", "at", "refund", "order")}
        return decode(encode(fields | {"lines": lines or None}), LoyaltyRefund)


def _write(
    postings: Iterable[_Posting],
    file: RequestFile,
    spool: Spool,
    output: OutputFile,
    file_format: str,
    work: Work,
    *,
    is_dry: bool,
) -> _Counts:
    counts = _Counts()
    done = 0
    sheet = AnsweredSheet(file, _COLUMNS, file_format)
    with output as target:
        for request, posted in postings:
            counts.add(request, posted)
            spool.answer(sheet.pack(request, answer_of(_outcome(posted, is_dry), file)))
            done += len(request.rows)
            work.progress(done, file.rows)
        sheet.write(target, spool.answered())
    return counts


def _outcome(posted: Posted | Problem, is_dry: bool) -> Mapping[str, Any] | Problem:
    """Returns the result columns for one posting. A dry run names no calculation, as those were rolled back."""
    if isinstance(posted, Problem):
        if is_dry:
            posted.extra.pop("calculation", None)
        return posted
    entry = posted.entry
    assert entry.version
    outcome = {
        "total": entry.points,
        "tier": entry.rated_tier,
        "eligible": entry.spend,
        "status": "posted",
        "version": entry.version.number,
        "calculation": entry.calculation_id and str(entry.calculation_id),
    }
    if posted.repeated:
        return outcome | {"total": 0, "status": "posted before"}  # The total is what this run added.
    return outcome | {"status": "would be posted", "calculation": None} if is_dry else outcome


def _line_meant(sale: Entry, returned: Values) -> str:
    """Finds the line that a refund without a line id means: the order's only line, or its only one of that category."""
    category = returned["category"] and category_key(returned["category"])
    fitting: list[str] = [line for line, sold, _ in sale.parts if category in (None, category_key(sold))]
    if len(fitting) != 1:
        of_category = f" of {returned['category']}" if category else ""
        detail = f"The order '{sale.code}' has {counted(len(fitting), 'line')}{of_category}. Say which is refunded."
        raise InvalidRequest.of("line", detail)
    return fitting[0]
