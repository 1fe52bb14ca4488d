"""History as a sheet."""

import json
from collections.abc import Callable, Iterator

from rating.core.money import to_major
from rating.history.models import Calculation
from rating.history.search import Search
from rating.sheets.writer import Output, Value

_HEADERS = (
    "id",
    "created_at_utc",
    "kind",
    "book",
    "version",
    "caller",
    "reference",
    "total",
    "unit",
    "error",
    "explanation",
    "request",
    "follow_up",
)
_CHUNK = 2_000
_LONGEST_CELL = 32_000


def history_output(search: Search, on_rows: Callable[[int], None]) -> Output:
    return Output("calculations", _HEADERS, _rows(search, on_rows))


def _rows(search: Search, on_rows: Callable[[int], None]) -> Iterator[list[Value]]:
    cursor, done = None, 0
    while True:
        found, cursor = search.page(_CHUNK, cursor)
        yield from map(_row, found)
        done += len(found)
        on_rows(done)
        if cursor is None:
            return


def _row(calculation: Calculation) -> list[Value]:
    book = calculation.book
    outcome = json.loads(calculation.result)
    digits = calculation.book.total_digits
    lines = (f"{line['label']}: {to_major(line['amount'], digits)}" for line in outcome.get("lines", ()))
    return [
        str(calculation.pk),
        calculation.created_at.replace(tzinfo=None, microsecond=0),
        book.kind,
        book.code,
        calculation.version.number if calculation.version else None,
        calculation.caller,
        calculation.reference,
        None if calculation.total is None else to_major(calculation.total, digits),
        book.unit,
        outcome["code"] if calculation.total is None else None,
        _fitted(outcome["detail"] if calculation.total is None else "; ".join(lines)),
        _fitted(calculation.request),
        calculation.follow_up,
    ]


def _fitted(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}… (cut: see the calculation)"
