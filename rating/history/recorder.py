"""Adding calculations to the history."""

from collections import defaultdict
from datetime import datetime
from operator import itemgetter
from typing import Any

import msgspec
from django.db import connections

from rating import __version__
from rating.books.models import Book, Version
from rating.core.codec import Json, encode
from rating.core.ids import hyphenated, ids_at
from rating.core.quotes import Facts, Request
from rating.db.commits import Committer
from rating.history.models import Calculation

# In the order of the values in `Recorder.add`. Any other field of Calculation takes its default.
WRITTEN_COLUMNS = (
    *("id", "created_at", "kind", "book_id", "version_id", "caller", "customer", "reference", "release"),
    *("request", "facts", "result", "total", "follow_up"),
)
_RATED = ("version_id", "request", "result")
_what_was_rated = itemgetter(*map(WRITTEN_COLUMNS.index, _RATED))
_history = Committer(Calculation, WRITTEN_COLUMNS)


class Recorder:
    """Gathers one caller's calculations of one moment, to commit them together."""

    def __init__(self, caller: str, now: datetime) -> None:
        self._caller, self._ids = caller, ids_at(now)
        self._first_groups = hyphenated(next(self._ids))[:-12]
        self._now = str(connections["default"].ops.adapt_datetimefield_value(now))
        self._rows: list[tuple[Any, ...]] = []

    def add(
        self,
        book: Book,
        version: Version | None,
        customer: str,
        request: Request,
        body: Json,
        facts: Facts,
        outcome: bytes,
        total: int | None,
        follow_up: str | None = None,
    ) -> str:
        """`outcome` is the result or the refusal, as JSON. Returns its id."""
        pk = next(self._ids)
        self._rows.append(
            (
                pk,
                self._now,
                book.kind,
                book.id,
                version.id if version else None,
                self._caller,
                customer,
                request.reference,
                __version__,
                msgspec.json.format(body.encode() if isinstance(body, str) else body, indent=-1).decode(),
                encode(facts).decode(),
                outcome.decode(),
                total,
                follow_up,
            )
        )
        return self._first_groups + pk[-12:]

    def commit(self) -> None:
        """Inside a transaction, the rows become part of it."""
        rows, self._rows = self._rows, []
        if rows:
            _history.commit(rows)

    def commit_unless_among(self, stored: list[str]) -> dict[str, str]:
        """`stored` has ids, and gains the new ones. Returns the earlier id of each that was left out."""
        earlier_ids = self._twins_among(stored) if stored else {}
        if earlier_ids:
            self._rows = [row for row in self._rows if hyphenated(row[0]) not in earlier_ids]
        stored += [row[0] for row in self._rows]
        self.commit()
        return earlier_ids

    def _twins_among(self, stored: list[str]) -> dict[str, str]:
        unclaimed = defaultdict(list)
        for pk, *rated in Calculation.objects.filter(id__in=stored).order_by("-id").values_list("id", *_RATED):
            unclaimed[tuple(rated)].append(str(pk))
        return {hyphenated(row[0]): ids.pop() for row in self._rows if (ids := unclaimed[_what_was_rated(row)])}
