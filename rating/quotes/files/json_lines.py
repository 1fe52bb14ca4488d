"""Rating JSON Lines: one request a line in, one reply a line out."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import IO

from msgspec import Struct

from rating.books.models import Book
from rating.core.bills import Tolerance
from rating.core.callers import Caller
from rating.core.codec import decode, encode, with_fields
from rating.core.problems import InvalidRequest, Problem
from rating.db.bulk import chunked
from rating.quotes.bills.outcomes import Outcome
from rating.quotes.bills.runs import BillSummary
from rating.quotes.files.interruptions import Progress, ResumedRating, Tally
from rating.quotes.files.runs import REQUESTS_AT_ONCE
from rating.quotes.service import CheckedQuote, Quote, Rater, outcome_json
from rating.sheets.delimited import text_lines
from rating.sheets.sources import Source

SUFFIXES = (".jsonl", ".ndjson", ".json")


class _NamedBook(Struct):
    book: str | None = None


def rate_json_lines(
    book: Book,
    caller: Caller,
    source: Source,
    output: AbstractContextManager[IO[bytes]],
    on_progress: Progress,
    tolerance: Tolerance,
) -> BillSummary:
    summary = BillSummary.of(book)
    rating = ResumedRating(book, caller, source.file)
    with Tally(book, caller, source.name, on_progress, "line") as tally, output as target:
        # Counting them also finds text that cannot be read, before anything is stored.
        tally.begin(sum(1 for _ in _lines(source)), at_once=REQUESTS_AT_ONCE)
        for lines in chunked(_lines(source), REQUESTS_AT_ONCE):
            outcomes = rating.rate_part(partial(_quote_each, book=book, lines=lines, tolerance=tolerance))
            tally.add(len(lines))
            target.writelines(encode(outcome_json(outcome)) + b"\n" for outcome in outcomes)
            totals = [outcome.result.total for outcome in outcomes if isinstance(outcome, Quote)]
            summary.rated, summary.total = summary.rated + len(totals), summary.total + sum(totals)
            summary.failed = summary.failed_rows = summary.failed + len(outcomes) - len(totals)
            for quote in (outcome for outcome in outcomes if isinstance(outcome, CheckedQuote)):
                summary.outcome, billed = summary.outcome or Outcome(), quote.result.total + quote.difference
                summary.outcome.count(quote.status, book.code, billed, quote.difference, quote.cause)
    summary.notices += rating.finish()
    return summary


def _lines(source: Source) -> Iterator[str]:
    source.file.seek(0)
    return filter(str.strip, text_lines(source.file))


def _quote_each(rater: Rater, book: Book, lines: list[str], tolerance: Tolerance) -> list[Quote | Problem]:
    rater.tolerance = tolerance
    return [_quote(rater, book, line) for line in lines]


def _quote(rater: Rater, book: Book, line: str) -> Quote | Problem:
    try:
        named = decode(line, _NamedBook).book
        if named is not None and named.strip().lower() != book.code:
            raise InvalidRequest.of("book", f"This line is for '{named}', but the file is rated with '{book.code}'.")
        return rater.quote(with_fields(line, book=book.code))
    except Problem as problem:
        return problem.with_traceback(None)
