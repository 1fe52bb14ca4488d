"""Rating JSON Lines: one request a line in, one reply a line out."""

from collections.abc import Callable
from typing import IO

from msgspec import Struct

from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.codec import decode, encode, with_fields
from rating.core.problems import InvalidRequest, Problem
from rating.db.bulk import chunked
from rating.quotes.files.runs import REQUESTS_AT_ONCE, Summary
from rating.quotes.service import Quote, Rater, outcome_json
from rating.sheets.delimited import text_lines

SUFFIXES = (".jsonl", ".ndjson", ".json")


class _NamedBook(Struct):
    book: str | None = None


def rate_json_lines(
    book: Book, caller: Caller, source: IO[bytes], target: IO[bytes], on_progress: Callable[[], None]
) -> Summary:
    summary = Summary(book.get_kind().file_layout, book.total_digits, book.unit)
    for lines in chunked(filter(str.strip, text_lines(source)), REQUESTS_AT_ONCE):
        rater = Rater(book.get_kind(), caller)
        outcomes = [_quote(rater, book, line) for line in lines]
        rater.store()
        target.writelines(encode(outcome_json(outcome)) + b"\n" for outcome in outcomes)
        totals = [outcome.result.total for outcome in outcomes if isinstance(outcome, Quote)]
        summary.rated, summary.total = summary.rated + len(totals), summary.total + sum(totals)
        summary.failed = summary.failed_rows = summary.failed + len(outcomes) - len(totals)
        on_progress()
    return summary


def _quote(rater: Rater, book: Book, line: str) -> Quote | Problem:
    try:
        named = decode(line, _NamedBook).book
        if named is not None and named.strip().lower() != book.code:
            raise InvalidRequest.of("book", f"This line is for '{named}', but the file is rated with '{book.code}'.")
        return rater.quote(with_fields(line, book=book.code))
    except Problem as problem:
        return problem.with_traceback(None)
