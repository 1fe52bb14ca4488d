"""Rating a sheet into the history and, where it has `billed`, checking each bill."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, Self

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
from rating.quotes.files.interruptions import Progress, ResumedRating
from rating.quotes.files.parts import Part
from rating.quotes.files.runs import Answer, FileRun
from rating.quotes.files.spool import Spool
from rating.quotes.files.summaries import Summary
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
        return cls(book.get_kind().file_layout.words, book.total_digits, book.unit, titles=titles)

    def absorb(self, other: Self) -> None:
        super().absorb(other)
        if other.outcome:
            self.outcome = self.outcome or Outcome()
            self.outcome.absorb(other.outcome)

    def lines(self) -> list[str]:
        if not (outcome := self.outcome):
            return super().lines()
        noun, lines = self.words.noun, super().lines()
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


class RatingRun(FileRun[BillSummary]):
    def __init__(self, book: Book, by: Caller, tolerance: Tolerance = Tolerance()) -> None:  # noqa: B008 - frozen.
        super().__init__(book, bill_layout(book.get_kind()), by)
        self._tolerance, self._books = tolerance, FileBooks(book, by.books)

    def run(
        self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str, on_progress: Progress
    ) -> BillSummary:
        self._rating = ResumedRating(self.book, self.by, source.file)
        summary = super().run(source, output, file_format, on_progress)
        self._rating.finish(summary)
        return summary

    def open(self, source: Source, spool: Spool) -> BillFile:
        return BillFile(self.book.get_kind(), source, self.notation, spool, self._books)

    def new_summary(self, file: BillFile) -> BillSummary:
        summary = BillSummary.of(self.book)
        summary.outcome = Outcome() if file.has("billed") else None
        return summary

    def added_headers(self, file: BillFile) -> list[str]:
        """What is new comes last, for programs that read columns by their place."""
        is_billed, (*results, version, calculation, error) = file.has("billed"), super().added_headers(file)
        differences = (f"difference_{name}" for name in file.parts)
        return [
            *(*results, *["difference"] * is_billed, version, calculation, error),
            *(*_ABOUT_THE_BILL * is_billed, *differences),
        ]

    def answers(self, part: Part, file: BillFile, summary: BillSummary) -> Iterator[tuple[Bill, Answer]]:
        bills = list(file.requests(self.book.code, part.items))
        rate = partial(self._rate, [bill for bill in bills if bill.is_to_rate])
        quotes = iter(self._rating.rate_part(part, rate, summary))
        for bill in bills:
            yield bill, self._rows(bill, next(quotes) if bill.is_to_rate else bill.problem, file, summary)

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

    def _rows(self, bill: Bill, outcome: Quote | Problem | None, file: BillFile, summary: BillSummary) -> Answer:
        if outcome is None:
            rows: Answer = [[None] * (len(self.layout.results) + 3) for _ in bill.rows]
        elif isinstance(outcome, Problem):
            rows = self.answer(bill, outcome, file, summary)
        else:
            bill.calculation = outcome.id
            results = {name: getattr(outcome.result, name) for name in self.layout.results}
            rows = self.answer(bill, results | {"version": outcome.version, "calculation": outcome.id}, file, summary)
        if not (summary.outcome or file.parts):
            return rows
        difference, about = _judge(bill, outcome, summary.outcome, summary.digits) if summary.outcome else ([], [])
        about += [
            to_major(bill.parts[name] - getattr(outcome.result, name), digits)
            if name in bill.parts and isinstance(outcome, Quote)
            else None
            for name, digits in file.parts.items()
        ]
        for cells in rows:
            cells[-3:-3] = difference
            cells += about
            # Like the amounts, so that a column of them can be counted. An error is said on each row.
            difference = [None] * len(difference)
            about = about if isinstance(outcome, Problem) else [None] * len(about)
        return rows


def _judge(bill: Bill, rated: Quote | Problem | None, outcome: Outcome, digits: int) -> tuple[list[Any], list[Any]]:
    """Counts the bill, and gives the cells for `difference` and for those about the bill."""
    billed, calculation = bill.billed or 0, bill.calculation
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
        case = Case(row=bill.first_row, status=status, billed=billed, difference=difference or 0, **named)
        case.cause, case.calculation = cause, calculation
        case.explanation = rated.detail[:500] if isinstance(rated, Problem) else explanation
        outcome.keep(case)
    credited = to_major(bill.credited, digits) if bill.credited else None
    shown = None if difference is None else to_major(difference, digits)
    return [shown], [status and status.value, cause, explanation, credited]
