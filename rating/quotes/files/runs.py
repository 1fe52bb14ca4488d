"""Rating a whole sheet: the same rows back, with prices and reasons."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, ClassVar, Generic, NamedTuple, TypeVar

from django.utils import timezone

from rating.books.content import Content
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import Caller
from rating.core.money import to_major
from rating.core.problems import Problem
from rating.cores import Cores
from rating.quotes.files.interruptions import Progress, Tally
from rating.quotes.files.layouts import FileLayout
from rating.quotes.files.outputs import AnsweredSheet, refuse_unwritable
from rating.quotes.files.parts import REQUESTS_AT_ONCE, Part, likely_requests, parts_of
from rating.quotes.files.previews import preview, read_part
from rating.quotes.files.requests import FileRequest, RequestFile
from rating.quotes.files.spool import Spool
from rating.quotes.files.summaries import Summary
from rating.sheets.readings import Checked
from rating.sheets.sources import Source
from rating.sheets.widgets import Notation
from rating.sheets.writer import XLSX_CHARACTERS

S = TypeVar("S", bound=Summary)
Answer = list[list[Any]]  # The cells that are added to each row of a request.


class _Answered(NamedTuple):
    rows: list[tuple[int, str | bytes]]
    summary: Any


@dataclass
class FileRun(Generic[S]):
    """A subclass says what is done with each request. What it finds goes into the summary of the part."""

    book: Book
    layout: FileLayout
    by: Caller
    at_once: ClassVar[int] = REQUESTS_AT_ONCE
    is_dry: ClassVar[bool] = False  # It stores nothing.
    has_own_order: ClassVar[bool] = False  # Its parts depend on each other, so one process does them all.

    def new_summary(self, file: Any) -> S:
        raise NotImplementedError

    def answers(self, part: Part, file: Any, summary: S) -> Iterable[tuple[FileRequest, Answer]]:
        """For each of the part's requests. Whatever is to be stored has been before the first is given."""
        raise NotImplementedError

    def run(
        self, source: Source, output: AbstractContextManager[IO[bytes]], file_format: str, on_progress: Progress
    ) -> S:
        """A row that cannot be rated gets its reason and does not stop the rest."""
        tally = Tally(self.book, self.by, source.name, on_progress, is_dry=self.is_dry)
        to_share = 0 if self.has_own_order else likely_requests(source.file)
        with tally, output as target, closing(Spool()) as spool, Cores(to_share) as cores:
            file = self.open(source, spool)
            refuse_unwritable(file, spool, file_format)
            summary, sheet = self.new_summary(file), AnsweredSheet(file, self.added_headers(file), file_format)
            summary.notices = file.notices
            tally.begin(file.rows, at_once=self.at_once)
            answered = cores.map(
                partial(self._answer_part, file, sheet), self.parts(file, spool), lambda done: tally.add(len(done.rows))
            )
            sheet.write(target, self._in_file_order(answered, spool, summary))
        return summary

    def _answer_part(self, file: RequestFile, sheet: AnsweredSheet, part: Part) -> _Answered:
        summary = self.new_summary(file)
        rows = [
            (number, sheet.pack(cells, added))
            for request, answer in self.answers(part, file, summary)
            for (number, cells), added in zip(request.rows, answer, strict=True)
        ]
        return _Answered(rows, summary)

    def _in_file_order(self, answered: Iterable[_Answered], spool: Spool, summary: S) -> Iterator[Any]:
        for part in answered:
            summary.absorb(part.summary)
            spool.answer(part.rows)
            if not self.has_own_order:
                yield from spool.answered(below=part.rows[0][0])
        yield from spool.answered()

    def check(self, source: Source, file_format: str, on_progress: Progress) -> Checked:
        """Reads the whole file and stores nothing. Each request that cannot be read is a warning."""
        with closing(Spool()) as spool, Cores(likely_requests(source.file)) as cores:
            file = self.open(source, spool)
            refuse_unwritable(file, spool, file_format)
            parts = cores.map(partial(read_part, file, self.book.code), parts_of(spool.references()))
            return preview(file, parts, on_progress)

    @property
    def notation(self) -> Notation:
        """With the units and the country of the version in force."""
        return Content.starting_from(self.book, Timeline.of(self.book).base_for(timezone.now())).notation

    def open(self, source: Source, spool: Spool) -> RequestFile:
        return RequestFile(self.layout, source, self.notation, spool)

    def parts(self, file: RequestFile, spool: Spool) -> Iterable[Part]:
        return parts_of(spool.references())

    def added_headers(self, file: Any) -> list[str]:
        return [*self.layout.results, "version", "calculation", "error"]

    def answer(
        self, request: FileRequest, outcome: Mapping[str, Any] | Problem, file: RequestFile, summary: Summary
    ) -> Answer:
        """Under `added_headers`. Amounts go on a request's first row only, so that a column of them can be summed."""
        blanks = [None] * len(self.layout.results)
        if isinstance(outcome, Problem):
            summary.failed += 1
            summary.failed_rows += len(request.rows)
            reason = (outcome.extra.get("calculation"), outcome.detail[:XLSX_CHARACTERS])
            return [[*blanks, None, *reason] for _ in request.rows]
        summary.rated += 1
        summary.total += outcome["total"]
        amounts: Sequence[Any] = [
            to_major(outcome[name], file.notation.digits) if is_money else outcome[name]
            for name, is_money in self.layout.results.items()
        ]
        stored = (outcome["version"], outcome["calculation"], None)
        return [[*amounts, *stored], *([*blanks, *stored] for _ in request.rows[1:])]
