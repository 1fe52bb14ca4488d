"""Rating a sheet into the history and, where it has `billed`, checking each bill."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from msgspec.structs import asdict

from rating.bills.causes import mistakes_of
from rating.bills.outcomes import BillTotals, Case
from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.codec import decode, encode
from rating.core.money import format_money, to_major
from rating.core.names import counted
from rating.core.problems import Problem, attempt
from rating.core.quotes import Status, Tolerance
from rating.quotes.service import CheckedQuote, Quote, Rater
from rating.runs.outputs import Answer, answer_of
from rating.runs.pipeline import Report, Summary, notation_in_force
from rating.runs.sources.bills import Bill, BillFile, Role
from rating.runs.sources.spool import Part
from rating.runs.storing import Storing
from rating.runs.tasks import RunResult, state_of


class BillsResult(RunResult, kw_only=True):
    outcome: BillTotals


@dataclass
class RatingSummary(Summary):
    rated: int = 0
    failed_rows: int = 0
    total: int = 0
    taken_over: int = 0  # Calculations of an interrupted run.
    outcome: BillTotals | None = None  # If anything was billed.

    def absorb(self, other: Self) -> None:
        super().absorb(other)
        self.rated += other.rated
        self.failed_rows += other.failed_rows
        self.total += other.total
        self.taken_over += other.taken_over
        if other.outcome:
            self.outcome = self.outcome or BillTotals()
            self.outcome.absorb(other.outcome)

    def count(self, outcome: Quote | Problem, rows: int) -> None:
        if isinstance(outcome, Problem):
            self.failed += 1
            self.failed_rows += rows
        else:
            self.rated += 1
            self.total += outcome.result.total


class RatingReport(Report[RatingSummary]):
    stores = True

    def __init__(self, book: Book, by: Caller, tolerance: Tolerance) -> None:
        super().__init__(book, notation_in_force(book), by)
        self.tolerance = tolerance

    def columns(self, file: BillFile) -> list[str]:
        results = list(file.layout.results)
        stored = ["version", "calculation", "error"]
        of_parts = [f"difference_{name}" for name in file.parts]
        if file.has("billed"):
            return [*results, "difference", *stored, "status", "cause", "explanation", "credited", *of_parts]
        return [*results, *stored, *of_parts]

    def new_summary(self, file: BillFile) -> RatingSummary:
        return RatingSummary(outcome=BillTotals() if file.has("billed") else None)

    def answers(self, part: Part, file: BillFile, summary: RatingSummary, storing: Storing | None) -> Iterator[Answer]:
        assert storing
        bills: list[Bill] = part.items

        def rate(rater: Rater) -> list[Quote | Problem]:
            return [attempt(self._rate, bill, rater) for bill in bills if bill.is_to_rate]

        outcomes, summary.taken_over = storing.rate_part(part, sum(len(bill.rows) for bill in bills), rate)
        quotes = iter(outcomes)
        for bill in bills:
            yield _answer(bill, next(quotes) if bill.is_to_rate else bill.problem, file, summary)

    def _rate(self, bill: Bill, rater: Rater) -> Quote:
        body = encode(bill.body)
        billed = None if bill.billed is None else (bill.billed, self.tolerance)
        return rater.rate(decode(body, self.kind.request_type), body, bill=billed)

    def result(self, summary: RatingSummary) -> RunResult:
        noun = self.kind.file_layout.words.noun
        lines = [f"Rated {counted(summary.rated, noun)}: {self._amount(summary.total)} in all."]
        if summary.failed:
            lines.append(f"Could not rate {counted(summary.failed, noun)} on {counted(summary.failed_rows, 'row')}.")
        result = RunResult(state=state_of(summary.rated, summary.failed), lines=lines, failed=summary.failed)
        if summary.taken_over:
            taken_over = counted(summary.taken_over, "calculation")
            result.notices.append(f"Took over {taken_over} that an interrupted run had stored.")
        if summary.outcome:
            result.lines += self._lines_about_bills(summary.outcome, noun)
            return BillsResult(**asdict(result), outcome=summary.outcome)
        return result

    def _lines_about_bills(self, outcome: BillTotals, noun: str) -> Iterator[str]:
        for status, words in ((Status.OVER, "Overcharged"), (Status.UNDER, "Undercharged")):
            found = outcome.of(status)
            yield f"{words}: {counted(found.count, noun)}, by {self._amount(abs(found.difference))}."
        right, twice, unrated = map(outcome.of, (Status.RIGHT, Status.DUPLICATE, Status.ERROR))
        yield f"Billed right: {counted(right.count, noun)}. They come to {self._amount(right.billed)}."
        yield f"Duplicates: {counted(twice.count, 'bill')}, for {self._amount(twice.billed)}."
        if unrated.count:
            yield f"Errors: {counted(unrated.count, noun)}, billed at {self._amount(unrated.billed)}."
        if outcome.credits:
            yield f"Credits: {outcome.credits:,}, for {self._amount(-outcome.credited)}, taken off their bills."
        titles = {code: mistake.title for code, mistake in mistakes_of(self.kind).items()}
        for status, causes in outcome.causes.items():
            for code, found in sorted(causes.items(), key=lambda cause: -abs(cause[1].difference)):
                by = f"{counted(found.count, noun)}, {status} by {self._amount(abs(found.difference))}"
                yield f"  {titles.get(code, 'No cause found')}: {by}."

    def _amount(self, amount: int) -> str:
        return f"{format_money(amount, self.book.total_digits)} {self.book.unit}"


def _answer(bill: Bill, outcome: Quote | Problem | None, file: BillFile, summary: RatingSummary) -> Answer:
    """A duplicate, a credit and a replaced bill are not rated, and so have no outcome."""
    about = _judge(bill, outcome, summary.outcome, file.digits) if summary.outcome else {}
    if outcome is None:
        return Answer(about)
    summary.count(outcome, len(bill.rows))
    if isinstance(outcome, Problem):
        return Answer({}, {**answer_of(outcome, file).every_row, **about})
    bill.calculation = outcome.id
    for name, billed in bill.parts.items():
        about[f"difference_{name}"] = to_major(billed - getattr(outcome.result, name), file.parts[name])
    results = {name: getattr(outcome.result, name) for name in file.layout.results}
    answer = answer_of(results | {"version": outcome.version, "calculation": outcome.id}, file)
    return Answer({**answer.first_row, **about}, answer.every_row)


def _judge(bill: Bill, rated: Quote | Problem | None, outcome: BillTotals, digits: int) -> dict[str, Any]:
    """Counts the bill, and gives the cells that say how it stands."""
    billed = bill.billed or 0
    calculation = rated.id if isinstance(rated, Quote) else None
    status = difference = cause = explanation = None
    if isinstance(rated, Problem):
        status = Status.ERROR
        calculation = rated.extra.get("calculation")
    elif isinstance(rated, CheckedQuote):
        status = rated.status
        difference = rated.difference
        cause = rated.cause
        explanation = rated.explanation
    elif bill.role is Role.DUPLICATE and bill.other:
        status, difference, calculation = Status.DUPLICATE, billed, bill.other.calculation
        explanation = f"It repeats {bill.other}."
    elif bill.role is Role.CREDIT:
        outcome.credits += 1
        outcome.credited += billed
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
    return {
        "difference": None if difference is None else to_major(difference, digits),
        "status": status.value if status else None,
        "cause": cause,
        "explanation": explanation,
        "credited": to_major(bill.credited, digits) if bill.credited else None,
    }
