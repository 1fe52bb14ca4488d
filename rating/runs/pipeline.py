"""A sheet of requests in, and the same rows out with a report's answers. The parts are shared among the cores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, ClassVar, Generic, Self, TypeVar

from django.utils import timezone

from rating.books.content import Content
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import NOTHING, Caller
from rating.core.findings import Finding, warning
from rating.core.names import counted
from rating.process_pool import ProcessPool
from rating.runs.outputs import Answer, AnsweredSheet, refuse_unwritable
from rating.runs.sources.bills import BillFile, FileBooks
from rating.runs.sources.requests import RequestFile
from rating.runs.sources.spool import REQUESTS_AT_ONCE, Part, Spool, likely_requests, parts_of
from rating.runs.storing import Storing, storing_file
from rating.runs.tasks import Preview, RunResult, Work
from rating.sheets.readings import SAMPLE_SIZE
from rating.sheets.rows import listed
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation

S = TypeVar("S", bound="Summary")
OutputFile = AbstractContextManager[IO[bytes]]


@dataclass
class Summary:
    """What a report has found in some requests. Each part has its own, and they are added up with `absorb`."""

    failed: int = 0

    def absorb(self, other: Self) -> None:
        self.failed += other.failed


class Report(ABC, Generic[S]):
    """Says what is done with each request of a file. It is pickled for the other cores."""

    stores: ClassVar[bool] = False

    def __init__(self, book: Book, notation: Notation, by: Caller) -> None:
        """The file will be read in the given notation."""
        self.book = book
        self.kind = book.get_kind()
        self.notation = notation
        self.file_books = FileBooks(book, by.books)
        self.other_books = NOTHING  # Those that it shows prices of, beside the ones that the file names.

    def open(self, source: Source, spool: Spool) -> BillFile:
        return BillFile(self.kind, source, self.notation, spool, self.file_books)

    @abstractmethod
    def columns(self, file: BillFile) -> Sequence[Any]:
        """Returns the columns that the report adds to the file's own."""

    @abstractmethod
    def new_summary(self, file: BillFile) -> S: ...

    @abstractmethod
    def answers(self, part: Part, file: BillFile, summary: S, storing: Storing | None) -> Iterable[Answer]:
        """Yields an answer for each bill of the part, and counts that bill in the summary."""

    @abstractmethod
    def result(self, summary: S) -> RunResult: ...


def write_report(report: Report[Any], source: Source, output: OutputFile, file_format: str, work: Work) -> RunResult:
    """A request that cannot be rated gets its reason and does not stop the rest."""
    with closing(Spool()) as spool, ProcessPool(likely_requests(source.file)) as pool, ExitStack() as stack:
        file = _open(report, source, spool, file_format, work)
        storing = None
        if report.stores:
            storing = stack.enter_context(storing_file(work, report.book, source, file.rows, at_once=REQUESTS_AT_ONCE))
        summary = report.new_summary(file)
        sheet = AnsweredSheet(file, report.columns(file), file_format)

        def in_file_order(answered: Iterable[tuple[list[tuple[int, Any]], Summary]]) -> Iterator[Any]:
            done = 0
            for rows, its_summary in answered:
                summary.absorb(its_summary)
                spool.answer(rows)
                done += len(rows)
                work.progress(done, file.rows)
                # Parts come in the order of their first rows, so all rows above this one's have their answers.
                yield from spool.answered(below=rows[0][0])
            yield from spool.answered()

        answer_part = partial(_answer_part, report, file, sheet, storing)
        with output as target, closing(pool.map(answer_part, parts_of(spool.references()))) as answered:
            sheet.write(target, in_file_order(answered))
    result = report.result(summary)
    result.notices = file.notices + result.notices
    return result


def _answer_part(
    report: Report[S], file: BillFile, sheet: AnsweredSheet, storing: Storing | None, part: Part
) -> tuple[list[tuple[int, Any]], S]:
    summary = report.new_summary(file)
    bills = list(file.requests(report.book.code, part.items))
    answers = report.answers(part._replace(items=bills), file, summary, storing)
    rows = [row for bill, answer in zip(bills, answers, strict=True) for row in sheet.pack(bill, answer)]
    return rows, summary


def preview_report(report: Report[Any], source: Source, file_format: str, work: Work) -> Preview:
    with closing(Spool()) as spool, ProcessPool(likely_requests(source.file)) as pool:
        file = _open(report, source, spool, file_format, work)
        return preview_requests(file, report.book, spool, pool, work).with_findings(file.findings, file.reading)


def _open(report: Report[Any], source: Source, spool: Spool, file_format: str, work: Work) -> BillFile:
    file = report.open(source, spool)
    refuse_unwritable(file, spool, file_format)
    # Until now, the file could have held rows of any book that its user has.
    if named := report.file_books.named_books(file.book_names):
        work.run.books = (named | report.other_books).stored
    return file


def preview_requests(file: RequestFile, book: Book, spool: Spool, pool: ProcessPool, work: Work) -> Preview:
    """Reads the whole file and stores nothing. Each request that cannot be read is a warning in the file's findings."""
    columns = {name: column for name, column in file.layout.columns.items() if column.per_request and file.has(name)}
    sound = done = 0
    sample: list[list[str]] = []
    for read in pool.map(partial(_read_part, file, book.code, list(columns)), parts_of(spool.references())):
        file.findings.extend(read.warnings)
        sound += read.sound
        sample = [*sample, *read.sample][:SAMPLE_SIZE]
        done += read.rows
        work.progress(done, file.rows)
    words = file.layout.words
    line = f"Ready to {words.verb}: {counted(sound, words.noun)}, of {counted(file.rows, 'row')}."
    headers = ["Rows", *(column.label for column in columns.values())]
    return Preview(lines=[line], sample=[headers, *sample])


@dataclass
class _ReadPart:
    rows: int = 0
    sound: int = 0
    warnings: list[Finding] = field(default_factory=list)
    sample: list[list[str]] = field(default_factory=list)


def _read_part(file: RequestFile, book: str, shown: list[str], part: Part) -> _ReadPart:
    read = _ReadPart()
    for request in file.requests(book, part.items):
        read.rows += len(request.rows)
        if request.problem:
            read.warnings.append(warning(request.problem.detail, row=request.first_row))
        elif request.body:
            read.sound += 1
            if read.sound <= SAMPLE_SIZE:
                texts = (file.layout.columns[name].show(request.whole.get(name), file.notation) for name in shown)
                read.sample.append([listed([number for number, _ in request.rows]), *texts])
    return read


def notation_in_force(book: Book) -> Notation:
    """Returns the book's notation, with the units and the country of the version in force."""
    return Content.starting_from(book, Timeline.of(book).base_for(timezone.now())).notation
