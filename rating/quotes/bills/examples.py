"""For the demo: a month of made-up bills, some with mistakes planted in them."""

import io
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random

from rating.books.cache import loaded_rates
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.bills import Mistake
from rating.core.codec import decode, encode
from rating.core.money import to_major
from rating.core.problems import Problem
from rating.core.quotes import time_facts
from rating.kinds import Lookup, Rated
from rating.quotes.bills.causes import Inquiry
from rating.quotes.files.layouts import Values
from rating.sheets.writer import Output, write_csv

_DAYS, _A_DAY = 30, 12


def example_bills(book: Book, now: datetime) -> bytes:
    """As CSV. The same day gives the same file."""
    rows = list(_Biller(book, now).rows())
    columns = book.get_kind().file_layout.columns
    used = [name for name in columns if name not in ("reference", "billed") and any(name in row for row in rows)]
    names = ["invoice", "reference", *used, "billed"]
    headers = [columns[name].column_name if name in columns else name for name in names]
    write_csv(file := io.BytesIO(), Output("bills", headers, ([row.get(name) for name in names] for row in rows)))
    return file.getvalue()


class _Biller:
    def __init__(self, book: Book, now: datetime) -> None:
        self._book, self._kind, self._timeline = book, book.get_kind(), Timeline.of(book)
        self._lookup, self._today = Lookup(book.pk, now), now.astimezone(book.zone).date()
        self._random, self._planted = Random(self._today.toordinal()), Counter[Mistake]()

    def rows(self) -> Iterator[Values]:
        invoice = 70_400
        for back in range(_DAYS, 0, -1):
            day = self._today - timedelta(days=back)
            for number in range(1, _A_DAY + 1):
                body = self._kind.example_request(self._random, day) | {"at": day.isoformat()}
                whole, lines = self._kind.file_layout.cells_of(body, self._book.notation)
                whole |= {"at": body["at"], "reference": f"{self._kind.name[:3].upper()}-{day:%m%d}-{number:02}"}
                for amount in self._amounts(body):
                    invoice += 1
                    bill = whole | {"invoice": f"INV-{invoice}"}
                    first, *rest = lines or [{}]
                    yield bill | first | {"billed": to_major(amount, self._book.total_digits)}
                    yield from (bill | line for line in rest if amount >= 0)

    def _amounts(self, body: Values) -> list[int]:
        """Of each bill or credit for one request."""
        luck = self._random.random()
        try:
            inquiry = self._inquiry(body)
        except Problem:
            return [250 * 10**self._book.total_digits] if luck < 0.25 else []
        total = inquiry.right.result.total
        if luck < 0.012:
            return [total, total]
        if luck < 0.03:
            return [total + total // self._random.randrange(8, 40)]
        if luck < 0.045:
            return [2 * total, -2 * total, total] if luck < 0.037 else [total + total // 10, -(total // 10)]
        return [self._mistaken(inquiry) if luck < 0.17 else total]

    def _inquiry(self, body: Values) -> Inquiry:
        kind, time = self._kind, time_facts(body["at"], self._book.zone, self._lookup.now)
        request = decode(encode(body | {"book": self._book.code}), kind.request_type)
        rates = loaded_rates(version := self._timeline.require(time.at))
        facts = kind.look_up(rates, request, time, self._lookup)
        right = Rated(rates, request, facts, kind.calculate(rates, request, facts))
        return Inquiry(self._timeline, version, right, self._lookup, loaded_rates)

    def _mistaken(self, inquiry: Inquiry) -> int:
        """By the mistake that was planted least often, of those that this request leaves room for."""
        total, trials = inquiry.right.result.total, list(inquiry.trials())
        self._random.shuffle(trials)
        for trial in sorted(trials, key=lambda trial: self._planted[trial.mistake]):
            if (amount := inquiry.total_of(trial)) and amount != total:
                self._planted[trial.mistake] += 1
                return amount
        return total
