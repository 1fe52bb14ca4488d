"""Rating a whole sheet: the same rows back, with prices and reasons."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from decimal import Decimal
from typing import IO, Any, ClassVar

from django.utils import timezone

from rating.books.content import Content
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.findings import warning
from rating.core.money import format_money, to_major
from rating.core.names import counted
from rating.core.problems import Problem, TooLarge
from rating.db.bulk import chunked
from rating.quotes.files.interruptions import Progress, Tally
from rating.quotes.files.layouts import FileLayout, Values
from rating.quotes.files.requests import FileRequest, RequestFile
from rating.quotes.files.spool import Spool
from rating.sheets.cells import Broken, Cell, Span, cell_text
from rating.sheets.columns import header_key
from rating.sheets.numbers import COMMA, POINT
from rating.sheets.readings import SAMPLE_SIZE, Checked
from rating.sheets.rows import listed
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation
from rating.sheets.writer import XLSX_CHARACTERS, XLSX_ROWS, Output, Value, Verbatim, write_csv, write_xlsx

REQUESTS_AT_ONCE = 500
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d{1,4})?")
_SIGNED_NUMBER = re.compile(r"[-+][$€£]?[\d.,]+%?")
Answer = tuple[int, list[Any]]  # A row's number, and the cells that are added to it.


@dataclass
class Summary:
    layout: FileLayout
    digits: int
    unit: str
    rated: int = 0
    besides: str = ""  # What else was done, such as "2 refunds".
    failed: int = 0
    failed_rows: int = 0
    total: int = 0
    notices: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        noun = self.layout.request_noun
        done = " and ".join(filter(None, (counted(self.rated, noun), self.besides)))
        lines = [f"{self.layout.past_verb} {done}: {self.amount(self.total)} in all."]
        if self.failed:
            lines.append(
                f"Could not {self.layout.verb} {counted(self.failed, noun)} on {counted(self.failed_rows, 'row')}."
            )
        return lines

    def amount(self, amount: int) -> str:
        return f"{format_money(amount, self.digits)} {self.unit}"


@dataclass
class FileRun:
    """A subclass says what is done with each request."""

    book: Book
    layout: FileLayout
    by: Caller
    on_progress: Progress = lambda done, total: None
    at_once: ClassVar[int] = REQUESTS_AT_ONCE
    is_dry: ClassVar[bool] = False  # It stores nothing.

    def process(self, bodies: list[Values]) -> list[Mapping[str, Any] | Problem]:
        """Commits the requests. Gives each one's `results`, `version` and `calculation`, or its Problem."""
        raise NotImplementedError

    def run(self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str) -> Summary:
        """A row that cannot be rated gets its reason and does not stop the rest."""
        tally = Tally(self.book, self.by, source.name, self.on_progress, is_dry=self.is_dry)
        with tally, output as target, closing(Spool()) as spool:
            file = self.open(source, spool)
            _refuse_unwritable(file, spool, file_format)
            summary = self.new_summary(file)
            summary.notices = file.notices
            tally.begin(file.rows, at_once=self.at_once)
            for requests in chunked(self.in_order(file.requests(self.book.code), spool), self.at_once):
                answers = self.answers(requests, file, summary)
                tally.add(sum(len(request.numbers) for request in requests))
                spool.answer(answers)
            self._write(file, spool, target, file_format)
        return summary

    def check(self, source: Source, file_format: str) -> Checked:
        """Reads the whole file and stores nothing. Each request that cannot be read is a warning."""
        layout, sound, done = self.layout, 0, 0
        with closing(Spool()) as spool:
            file = self.open(source, spool)
            _refuse_unwritable(file, spool, file_format)
            shown = {name: column for name, column in layout.columns.items() if column.per_request and file.has(name)}
            sample = [["Rows", *(column.label for column in shown.values())]]
            for request in file.requests(self.book.code):
                self.on_progress(done := done + len(request.numbers), file.rows)
                if request.problem:
                    file.findings.add(warning(request.problem.detail, row=request.numbers[0]))
                elif request.body and (sound := sound + 1) <= SAMPLE_SIZE:
                    texts = (column.show(request.whole.get(name), file.notation) for name, column in shown.items())
                    sample.append([listed(request.numbers), *texts])
        lines = [f"Ready to {layout.verb}: {counted(sound, layout.request_noun)}, of {counted(file.rows, 'row')}."]
        return Checked(file.findings, file.reading, lines, sample)

    @property
    def notation(self) -> Notation:
        """With the units and the country of the version in force."""
        return Content.starting_from(self.book, Timeline.of(self.book).base_for(timezone.now())).notation

    def open(self, source: Source, spool: Spool) -> RequestFile:
        return RequestFile(self.layout, source, self.notation, spool)

    def new_summary(self, file: RequestFile) -> Summary:
        digits = file.notation.digits if self.layout.results["total"] else 0
        return Summary(self.layout, digits, self.book.get_kind().unit or file.notation.currency)

    def answers(self, requests: Sequence[Any], file: RequestFile, summary: Summary) -> Iterator[Answer]:
        """Whatever is to be stored has been by the time that this returns."""
        outcomes = iter(self.process([request.body for request in requests if not request.problem]))
        return (row for each in requests for row in self.answer(each, each.problem or next(outcomes), file, summary))

    def in_order(self, requests: Iterable[FileRequest], spool: Spool) -> Iterable[FileRequest]:
        """As they are to be processed."""
        return requests

    def added_headers(self) -> list[str]:
        return [*self.layout.results, "version", "calculation", "error"]

    def answer(
        self, request: FileRequest, outcome: Mapping[str, Any] | Problem, file: RequestFile, summary: Summary
    ) -> Iterator[Answer]:
        """Amounts go on a request's first row only, so that a column of them can be summed."""
        blanks = [None] * len(self.layout.results)
        if isinstance(outcome, Problem):
            summary.failed += 1
            summary.failed_rows += len(request.numbers)
            yield from (
                (number, [*blanks, None, outcome.extra.get("calculation"), outcome.detail[:XLSX_CHARACTERS]])
                for number in request.numbers
            )
            return
        summary.rated += 1
        summary.total += outcome["total"]
        amounts: list[Any] = [
            to_major(outcome[name], file.notation.digits) if is_money else outcome[name]
            for name, is_money in self.layout.results.items()
        ]
        for position, number in enumerate(request.numbers):
            yield number, [*(blanks if position else amounts), outcome["version"], outcome["calculation"], None]

    def _write(self, file: RequestFile, spool: Spool, target: IO[bytes], file_format: str) -> None:
        taken = set(map(header_key, file.headers))
        headers = list(file.headers)
        for name in self.added_headers():
            while header_key(name) in taken:
                name = f"rated_{name}"
            headers.append(name)
        to_workbook, width = file_format == "xlsx", len(file.headers)
        decimal_comma = not to_workbook and file.separator in (";", "\t") and file.notation.marks == COMMA
        numeric = {index for name, index in file.known.items() if self.layout.columns[name].widget.numeric}
        typed = numeric if to_workbook and file.notation.marks == POINT else set()
        rows = (
            [
                _carried(cell, index in typed)
                for index, cell in enumerate([*given, *[""] * (width - len(given))][:width])
            ]
            + [_result(value, decimal_comma) for value in added]
            for given, added in spool.answered()
        )
        if to_workbook:
            write_xlsx(target, [Output("rated", headers, rows)])
        else:
            write_csv(
                target,
                Output("rated", headers, rows),
                separator="\t" if file_format == "tsv" else file.separator or ",",
            )


def _refuse_unwritable(file: RequestFile, spool: Spool, file_format: str) -> None:
    if file_format != "xlsx":
        return
    advice = "Nothing was stored. Have the file given back as CSV."
    if file.rows >= XLSX_ROWS:
        raise TooLarge(f"A sheet of a workbook holds at most {XLSX_ROWS:,} rows, with its header. {advice}")
    if spool.row_with_long_cell or max(map(len, file.headers)) > XLSX_CHARACTERS:
        where = f"Row {spool.row_with_long_cell}" if spool.row_with_long_cell else "The header"
        raise TooLarge(f"{where} has a cell of more than {XLSX_CHARACTERS:,} characters, a workbook's limit. {advice}")


def _carried(cell: Cell, as_number: bool) -> Value:
    if isinstance(cell, str):
        if as_number and _PLAIN_NUMBER.fullmatch(cell):
            return Decimal(cell)
        return Verbatim(cell) if _SIGNED_NUMBER.fullmatch(cell) else cell
    if isinstance(cell, Broken | Span):
        return cell_text(cell)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _result(value: Any, decimal_comma: bool) -> Value:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if decimal_comma and isinstance(value, Decimal):
        return Verbatim(f"{value:f}".replace(".", ","))
    return value  # type: ignore[no-any-return]
