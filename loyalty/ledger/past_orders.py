"""A file of orders and refunds from a shop's earlier system. It can be run again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from itertools import groupby
from typing import IO, Any

from loyalty.actions import LedgerAction
from loyalty.calculator.rates import category_key
from loyalty.layouts import PastOrders
from loyalty.ledger.calls import Call, LoyaltyOrder, LoyaltyRefund, SpendOnlyOrder
from loyalty.ledger.service import POSTED_AT_ONCE, Ledger, Posted
from loyalty.models import Entry
from rating.audit.log import log_change
from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.names import counted
from rating.core.problems import InvalidRequest, NotFound, Problem
from rating.core.times import end_of, parse_when, start_of
from rating.quotes.files.interruptions import Progress
from rating.quotes.files.layouts import Values
from rating.quotes.files.parts import Part, parts_of
from rating.quotes.files.requests import FileRequest, RequestFile
from rating.quotes.files.runs import Answer, FileRun
from rating.quotes.files.spool import Spool
from rating.quotes.files.summaries import Summary
from rating.sheets.sources import Source

PAST_ORDERS = PastOrders()
Outcome = Mapping[str, Any] | Problem


class PastOrdersRun(FileRun[Summary]):
    """Without `earn` the orders only count toward tiers, since the opening balances hold their points."""

    at_once, has_own_order = POSTED_AT_ONCE, True

    def __init__(self, book: Book, by: Caller, *, earn: bool) -> None:
        super().__init__(book, PAST_ORDERS, by)
        self._order_type = LoyaltyOrder if earn else SpendOnlyOrder
        self._repeated, self._refunds = Counter[str](), 0

    def run(
        self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str, on_progress: Progress
    ) -> Summary:
        summary = super().run(source, output, file_format, on_progress)
        summary.rated -= self._repeated.total() + self._refunds
        summary.besides = counted(self._refunds, "refund") if self._refunds else ""
        for kind, count in self._repeated.items():
            summary.notices.append(f"Passed over {counted(count, kind)} posted before.")
        if summary.rated or self._refunds:
            self.log(source, summary)
        return summary

    def log(self, source: Source, summary: Summary) -> None:
        log_change(self.by, LedgerAction.ORDERS_POSTED, book=self.book, subject=source.name, note=summary.lines()[0])

    def new_summary(self, file: RequestFile) -> Summary:
        return Summary(self.layout.words, 0, self.book.unit)

    def parts(self, file: RequestFile, spool: Spool) -> Iterator[Part]:
        return parts_of(self.in_order(file.requests(self.book.code, spool.references()), spool), self.at_once)

    def answers(self, part: Part, file: RequestFile, summary: Summary) -> Iterator[tuple[FileRequest, Answer]]:
        outcomes = iter(self.process([request.body for request in part.items if not request.problem]))
        for request in part.items:
            yield request, self.answer(request, request.problem or next(outcomes), file, summary)

    def in_order(self, requests: Iterable[FileRequest], spool: Spool) -> Iterator[FileRequest]:
        return spool.sorted(requests, self._position)

    def _position(self, request: FileRequest) -> str:
        """By time. A refund comes after the orders of its time, or of its day if it has no time."""
        if request.problem:
            return ""
        when, zone = parse_when(request.whole["at"], "at"), self.book.zone
        return (
            f"{end_of(when, zone).isoformat()} refund" if "refund" in request.body else start_of(when, zone).isoformat()
        )

    def process(self, bodies: list[Values]) -> list[Outcome]:
        """Commits them."""
        ledger, outcomes = Ledger(self.by), list[Posted | Problem]()
        # A refund is read once the orders before it are posted.
        for _, run in groupby(bodies, lambda body: "refund" in body):
            outcomes += ledger.post_each(map(self._read, run))
        return [outcome if isinstance(outcome, Problem) else self._results(outcome) for outcome in outcomes]

    def _read(self, body: Values) -> Call | Problem:
        try:
            return self._refund(body) if "refund" in body else decode(encode(body), self._order_type)
        except Problem as problem:
            return problem.with_traceback(None)

    def _refund(self, body: Values) -> LoyaltyRefund:
        orders = Entry.objects.filter(book=self.book, kind=Entry.Kind.ORDER).select_related("member")
        if "\0" in body["order"] or (sale := orders.filter(code=body["order"]).first()) is None:
            raise NotFound(f"The programme '{self.book.code}' has no order '{body['order'][:200]}'.")
        if body.get("member", sale.member.code) != sale.member.code:
            raise InvalidRequest.of("member", f"The order '{sale.code}' belongs to '{sale.member.code}'.")
        lines = [{"id": line["id"] or _line_meant(sale, line), "amount": line["amount"]} for line in body["lines"]]
        fields = {name: body[name] for name in ("book", "at", "refund", "order")}
        return decode(encode(fields | {"lines": lines or None}), LoyaltyRefund)

    def _results(self, posted: Posted) -> Mapping[str, Any]:
        entry = posted.entry
        assert entry.version
        if posted.repeated:
            self._repeated[entry.kind] += 1
        else:
            self._refunds += entry.kind == Entry.Kind.REFUND
        return {
            "total": 0 if posted.repeated else entry.points,  # What this run added.
            "tier": entry.rated_tier,
            "eligible": entry.spend,
            "status": "posted before" if posted.repeated else "posted",
            "version": entry.version.number,
            "calculation": entry.calculation_id and str(entry.calculation_id),
        }


def _line_meant(sale: Entry, returned: Values) -> str:
    """The order's only line, or its only one of that category."""
    category = returned["category"] and category_key(returned["category"])
    fitting: list[str] = [line for line, sold, _ in sale.parts if category in (None, category_key(sold))]
    if len(fitting) != 1:
        of_category = f" of {returned['category']}" if category else ""
        detail = f"The order '{sale.code}' has {counted(len(fitting), 'line')}{of_category}. Say which is refunded."
        raise InvalidRequest.of("line", detail)
    return fitting[0]
