"""For the demo: a month of made-up bills, some with mistakes planted in them."""

import io
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random

from rating.bills.causes import Inquiry, Mistake
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.codec import decode, encode
from rating.core.money import to_major
from rating.core.problems import Problem
from rating.imports.examples import Examples
from rating.pricing.pricer import Pricer, When
from rating.sheets.layouts import Values
from rating.sheets.writer import Output, write_csv

_DAYS, _A_DAY = 30, 12


def example_bills(book: Book, now: datetime) -> bytes:
    """Makes a CSV file of example bills. It is the same file throughout one day."""
    rows = list(_Biller(book, now).rows())
    columns = book.get_kind().file_layout.columns
    used = [name for name in columns if name not in ("reference", "billed") and any(name in row for row in rows)]
    names = ["invoice", "reference", *used, "billed"]
    headers = [columns[name].column_name if name in columns else name for name in names]
    write_csv(file := io.BytesIO(), Output("bills", headers, ([row.get(name) for name in names] for row in rows)))
    return file.getvalue()


class _Biller:
    def __init__(self, book: Book, now: datetime) -> None:
        self._book = book
        self._kind = book.get_kind()
        self._pricer = Pricer(Timeline.of(book), When.AS_MADE, now)
        self._today = now.astimezone(book.zone).date()
        self._random = Random(self._today.toordinal())
        self._planted = Counter[Mistake]()

    def rows(self) -> Iterator[Values]:
        invoice = 70_400
        for back in range(_DAYS, 0, -1):
            day = self._today - timedelta(days=back)
            for number in range(1, _A_DAY + 1):
                body = self._kind.part(Examples).request(self._random, day) | {"at": day.isoformat()}
                whole, lines = self._kind.file_layout.cells_of(body, self._book.notation)
                whole |= {"at": body["at"], "reference": f"{self._kind.name[:3].upper()}-{day:%m%d}-{number:02}"}
                for amount in self._amounts(body):
                    invoice += 1
                    bill = whole | {"invoice": f"INV-{invoice}"}
                    first, *rest = lines or [{}]
                    yield bill | first | {"billed": to_major(amount, self._book.total_digits)}
                    yield from (bill | line for line in rest if amount >= 0)

    def _amounts(self, body: Values) -> list[int]:
        """Returns the amounts of the bills and credits for one request."""
        luck = self._random.random()
        priced = self._pricer.price(decode(encode(body | {"book": self._book.code}), self._kind.request_type))
        if priced.version is None or isinstance(priced.outcome, Problem):
            return [250 * 10**self._book.total_digits] if luck < 0.25 else []
        inquiry = Inquiry(self._pricer, priced.version, priced.rated())
        total = inquiry.right.result.total
        if luck < 0.012:
            return [total, total]
        if luck < 0.03:
            return [total + total // self._random.randrange(8, 40)]
        if luck < 0.045:
            return [2 * total, -2 * total, total] if luck < 0.037 else [total + total // 10, -(total // 10)]
        return [self._mistaken(inquiry) if luck < 0.17 else total]

    def _mistaken(self, inquiry: Inquiry) -> int:
        """Returns a wrong amount. Of the mistakes that this request allows, it makes the one made least so far."""
        total = inquiry.right.result.total
        trials = list(inquiry.trials())
        self._random.shuffle(trials)
        for trial in sorted(trials, key=lambda trial: self._planted[trial.mistake]):
            amount = inquiry.total_of(trial)
            if not isinstance(amount, Problem) and amount not in (0, total):
                self._planted[trial.mistake] += 1
                return amount
        return total
