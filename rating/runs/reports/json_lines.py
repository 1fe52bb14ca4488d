"""Rating JSON Lines: one request a line in, one reply a line out."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from rating.bills.outcomes import BillTotals
from rating.books.models import Book
from rating.core.codec import decode, encode, with_fields
from rating.core.problems import InvalidRequest, Problem, attempt
from rating.process_pool import ProcessPool
from rating.quotes.service import CheckedQuote, Quote, Rater, outcome_json
from rating.runs.pipeline import OutputFile
from rating.runs.reports.rating import RatingReport, RatingSummary
from rating.runs.sources.spool import REQUESTS_AT_ONCE, Part, parts_of
from rating.runs.storing import Storing, storing_file
from rating.runs.tasks import RunResult, Work
from rating.sheets.delimited import text_lines
from rating.sheets.sources import Source

SUFFIXES = (".jsonl", ".ndjson", ".json")


class _NamedBook(Struct):
    book: str | None = None


def rate_json_lines(report: RatingReport, source: Source, output: OutputFile, work: Work) -> RunResult:
    # Counting them also finds text that cannot be read, before anything is stored.
    lines = sum(1 for _ in _lines(source))
    summary = RatingSummary()
    with (
        storing_file(work, report.book, source, lines, at_once=REQUESTS_AT_ONCE) as storing,
        output as target,
        ProcessPool(lines) as pool,
    ):
        for replies, its_summary in pool.map(partial(_rate_part, report, storing), parts_of(_lines(source))):
            target.writelines(replies)
            summary.absorb(its_summary)
            work.progress(summary.rated + summary.failed, lines)
    return report.result(summary)


def _rate_part(report: RatingReport, storing: Storing, part: Part) -> tuple[list[bytes], RatingSummary]:
    def rate(rater: Rater) -> list[Quote | Problem]:
        rater.tolerance = report.tolerance
        return [attempt(_quote, rater, report.book, line) for line in part.items]

    summary = RatingSummary()
    outcomes, summary.taken_over = storing.rate_part(part, len(part.items), rate)
    for outcome in outcomes:
        summary.count(outcome, rows=1)
        if isinstance(outcome, CheckedQuote):
            billed = outcome.result.total + outcome.difference
            summary.outcome = summary.outcome or BillTotals()
            summary.outcome.count(outcome.status, report.book.code, billed, outcome.difference, outcome.cause)
    return [encode(outcome_json(outcome)) + b"\n" for outcome in outcomes], summary


def _lines(source: Source) -> Iterator[str]:
    source.file.seek(0)
    return filter(str.strip, text_lines(source.file))


def _quote(rater: Rater, book: Book, line: str) -> Quote:
    named = decode(line, _NamedBook).book
    if named is not None and named.strip().lower() != book.code:
        raise InvalidRequest.of("book", f"This line is for '{named}', but the file is rated with '{book.code}'.")
    return rater.quote(with_fields(line, book=book.code))
