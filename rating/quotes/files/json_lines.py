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
from rating.cores import Cores
from rating.quotes.bills.outcomes import Outcome
from rating.quotes.bills.runs import BillSummary
from rating.quotes.files.interruptions import Progress, ResumedRating, Tally
from rating.quotes.files.parts import REQUESTS_AT_ONCE, Part, parts_of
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
    summary, rating = BillSummary.of(book), ResumedRating(book, caller, source.file)
    with Tally(book, caller, source.name, on_progress, "line") as tally, output as target:
        # Counting them also finds text that cannot be read, before anything is stored.
        tally.begin(sum(1 for _ in _lines(source)), at_once=REQUESTS_AT_ONCE)
        with Cores(tally.total) as cores:
            rate = partial(_rate_part, book, rating, tolerance)
            for replies, own in cores.map(rate, parts_of(_lines(source)), lambda done: tally.add(len(done[0]))):
                target.writelines(replies)
                summary.absorb(own)
    rating.finish(summary)
    return summary


def _rate_part(book: Book, rating: ResumedRating, tolerance: Tolerance, part: Part) -> tuple[list[bytes], BillSummary]:
    summary = BillSummary.of(book)
    outcomes = rating.rate_part(part, partial(_quote_each, book=book, lines=part.items, tolerance=tolerance), summary)
    totals = [outcome.result.total for outcome in outcomes if isinstance(outcome, Quote)]
    summary.rated, summary.total = len(totals), sum(totals)
    summary.failed = summary.failed_rows = len(outcomes) - len(totals)
    for quote in (outcome for outcome in outcomes if isinstance(outcome, CheckedQuote)):
        summary.outcome, billed = summary.outcome or Outcome(), quote.result.total + quote.difference
        summary.outcome.count(quote.status, book.code, billed, quote.difference, quote.cause)
    return [encode(outcome_json(outcome)) + b"\n" for outcome in outcomes], summary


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
