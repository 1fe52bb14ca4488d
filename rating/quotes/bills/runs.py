"""Rating a sheet into the history and, where it has `billed`, checking each bill."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

from rating.books.models import Book
from rating.core.bills import Status, Tolerance
from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.money import to_major
from rating.core.names import counted
from rating.core.problems import Problem
from rating.quotes.bills.books import FileBooks
from rating.quotes.bills.causes import mistakes_of
from rating.quotes.bills.files import Bill, BillFile, Role
from rating.quotes.bills.layouts import bill_layout
from rating.quotes.bills.outcomes import Case, Outcome
from rating.quotes.files.interruptions import ResumedRating
from rating.quotes.files.runs import Answer, FileRun, Summary
from rating.quotes.files.spool import Spool
from rating.quotes.service import CheckedQuote, Quote, Rater
from rating.sheets.sources import Source

_ABOUT_THE_BILL = ("status", "cause", "explanation", "credited")


@dataclass
class BillSummary(Summary):
    titles: dict[str, str] = field(default_factory=dict)  # Of the causes.
    outcome: Outcome | None = None  # If anything was billed.

    @classmethod
    def of(cls, book: Book) -> "BillSummary":
        titles = {code: mistake.title for code, mistake in mistakes_of(book.get_kind()).items()}
        return cls(book.get_kind().file_layout, book.total_digits, book.unit, titles=titles)

    def lines(self) -> list[str]:
        if not (outcome := self.outcome):
            return super().lines()
        noun, lines = self.layout.request_noun, super().lines()
        for status, words in ((Status.OVER, "Overcharged"), (Status.UNDER, "Undercharged")):
            found = outcome.of(status)
            lines.append(f"{words}: {counted(found.count, noun)}, by {self.amount(abs(found.difference))}.")
        right, twice, unrated = map(outcome.of, (Status.RIGHT, Status.DUPLICATE, Status.ERROR))
        lines.append(f"Billed right: {counted(right.count, noun)}. They come to {self.amount(right.billed)}.")
        lines.append(f"Duplicates: {counted(twice.count, 'bill')}, for {self.amount(twice.billed)}.")
        if unrated.count:
            lines.append(f"Errors: {counted(unrated.count, noun)}, billed at {self.amount(unrated.billed)}.")
        if outcome.credits:
            lines.append(f"Credits: {outcome.credits:,}, for {self.amount(-outcome.credited)}, taken off their bills.")
        for status, causes in outcome.causes.items():
            for code, found in sorted(causes.items(), key=lambda cause: -abs(cause[1].difference)):
                by = f"{counted(found.count, noun)}, {status} by {self.amount(abs(found.difference))}"
                lines.append(f"  {self.titles.get(code, 'No cause found')}: {by}.")
        return lines


class RatingRun(FileRun):
    def __init__(self, book: Book, by: Caller, tolerance: Tolerance = Tolerance()) -> None:  # noqa: B008 - frozen.
        super().__init__(book, bill_layout(book.get_kind()), by)
        self._tolerance, self._books = tolerance, FileBooks(book, by.books)

    def run(self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str) -> BillSummary:
        self._rating = ResumedRating(self.book, self.by, source.file)
        super().run(source, output, file_format)
        self._summary.notices += self._rating.finish()
        return self._summary

    def open(self, source: Source, spool: Spool) -> BillFile:
        self._file = BillFile(self.book.get_kind(), source, self.notation, spool, self._books)
        return self._file

    def new_summary(self, file: Any) -> BillSummary:
        self._summary = BillSummary.of(self.book)
        self._summary.outcome = Outcome() if file.has("billed") else None
        return self._summary

    def added_headers(self) -> list[str]:
        """What is new comes last, for programs that read columns by their place."""
        is_billed, (*results, version, calculation, error) = self._file.has("billed"), super().added_headers()
        differences = (f"difference_{name}" for name in self._file.parts)
        return [
            *(*results, *["difference"] * is_billed, version, calculation, error),
            *(*_ABOUT_THE_BILL * is_billed, *differences),
        ]

    def answers(self, requests: Sequence[Any], file: Any, summary: Summary) -> Iterator[Answer]:
        quotes = iter(self._rating.rate_part(partial(self._rate, [bill for bill in requests if bill.is_to_rate])))
        return (answer for bill in requests for answer in self._rows(bill, next(quotes) if bill.is_to_rate else None))

    def _rate(self, bills: list[Bill], rater: Rater) -> list[Quote | Problem]:
        outcomes: list[Quote | Problem] = []
        for bill in bills:
            try:
                request = decode(body := encode(bill.body), rater.kind.request_type)
                billed = None if bill.billed is None else (bill.billed, self._tolerance)
                outcomes.append(rater.rate(request, body, bill=billed))
            except Problem as problem:
                outcomes.append(problem.with_traceback(None))
        return outcomes

    def _rows(self, bill: Bill, quote: Quote | Problem | None) -> Iterator[Answer]:
        file, summary, outcome = self._file, self._summary, bill.problem or quote
        if outcome is None:
            rows = [(number, [None] * (len(self.layout.results) + 3)) for number in bill.numbers]
        elif isinstance(outcome, Problem):
            rows = list(self.answer(bill, outcome, file, summary))
        else:
            bill.calculation = outcome.id
            results = {name: getattr(outcome.result, name) for name in self.layout.results}
            rows = list(
                self.answer(bill, results | {"version": outcome.version, "calculation": outcome.id}, file, summary)
            )
        if not (summary.outcome or file.parts):
            return iter(rows)
        difference, about = self._judge(bill, outcome, summary.outcome) if summary.outcome else ([], [])
        about += [
            to_major(bill.parts[name] - getattr(outcome.result, name), digits)
            if name in bill.parts and isinstance(outcome, Quote)
            else None
            for name, digits in file.parts.items()
        ]
        for _, cells in rows:
            cells[-3:-3] = difference
            cells += about
            # Like the amounts, so that a column of them can be counted. An error is said on each row.
            difference = [None] * len(difference)
            about = about if isinstance(outcome, Problem) else [None] * len(about)
        return iter(rows)

    def _judge(self, bill: Bill, rated: Quote | Problem | None, outcome: Outcome) -> tuple[list[Any], list[Any]]:
        """Counts the bill, and gives the cells for `difference` and for those about the bill."""
        billed, digits, calculation = bill.billed or 0, self._summary.digits, bill.calculation
        status = difference = cause = explanation = None
        if isinstance(rated, Problem):
            status, calculation = Status.ERROR, rated.extra.get("calculation")
        elif isinstance(rated, CheckedQuote):
            status, difference, cause, explanation = rated.status, rated.difference, rated.cause, rated.explanation
        elif bill.role is Role.DUPLICATE and bill.other:
            status, difference, calculation = Status.DUPLICATE, billed, bill.other.calculation
            explanation = f"It repeats {bill.other}."
        elif bill.role is Role.CREDIT:
            outcome.credits, outcome.credited = outcome.credits + 1, outcome.credited + billed
            explanation = f"A credit, added to {bill.other}."
        elif bill.role is Role.REPLACED:
            explanation = f"Credited in full, and replaced by {bill.other}."
        if status:
            outcome.count(status, bill.book, billed, difference or 0, cause)
        if status and status is not Status.RIGHT:
            named = {name: getattr(bill, name) for name in ("book", "reference", "invoice", "credited", "parts")}
            case = Case(row=bill.numbers[0], status=status, billed=billed, difference=difference or 0, **named)
            case.cause, case.calculation = cause, calculation
            case.explanation = rated.detail[:500] if isinstance(rated, Problem) else explanation
            outcome.keep(case)
        credited = to_major(bill.credited, digits) if bill.credited else None
        shown = None if difference is None else to_major(difference, digits)
        return [shown], [status and status.value, cause, explanation, credited]
