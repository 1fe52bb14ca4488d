"""Adding calculations to the history."""

from collections import defaultdict
from datetime import datetime
from operator import itemgetter
from typing import Any, NamedTuple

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
    "id",
    "created_at",
    "kind",
    "book_id",
    "version_id",
    "caller",
    "customer",
    "reference",
    "release",
    "request",
    "facts",
    "result",
    "total",
    "follow_up",
)
_RATED = ("request", "result")
_what_was_rated = itemgetter(*map(WRITTEN_COLUMNS.index, _RATED))
_history = Committer(Calculation, WRITTEN_COLUMNS)


class Twin(NamedTuple):
    """A stored calculation with the same request and the same result as a new one."""

    id: str
    version: int


class Recorder:
    """Gathers one caller's calculations of one moment, to commit them together."""

    def __init__(self, caller: str, now: datetime) -> None:
        self._caller = caller
        self._ids = ids_at(now)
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
        """Adds a calculation and returns its id. `outcome` is the result or the refusal, as JSON."""
        pk = next(self._ids)
        unspaced_body = msgspec.json.format(body.encode() if isinstance(body, str) else body, indent=-1)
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
                unspaced_body.decode(),
                encode(facts).decode(),
                outcome.decode(),
                total,
                follow_up,
            )
        )
        return hyphenated(pk)

    def commit(self) -> None:
        """Inside a transaction, the rows become part of it."""
        rows, self._rows = self._rows, []
        if rows:
            _history.commit(rows)

    def commit_unless_among(self, stored: list[str]) -> dict[str, Twin]:
        """Commits the calculations that have no twin among the ids in `stored`, and appends their ids to that list.

        Returns the twin of each calculation that was left out, by the id that `add` gave it.
        """
        twins = self._twins_among(stored) if stored else {}
        if twins:
            self._rows = [row for row in self._rows if hyphenated(row[0]) not in twins]
        stored += [row[0] for row in self._rows]
        self.commit()
        return twins

    def _twins_among(self, stored: list[str]) -> dict[str, Twin]:
        unclaimed = defaultdict(list)
        newest_first = Calculation.objects.filter(id__in=stored).order_by("-id")
        for pk, version, *rated in newest_first.values_list("id", "version__number", *_RATED):
            unclaimed[tuple(rated)].append(Twin(str(pk), version))
        twins = {}
        for row in self._rows:
            if alike := unclaimed[_what_was_rated(row)]:
                twins[hyphenated(row[0])] = alike.pop()
        return twins
