"""A file is stored a part at a time. A run that stops says how far it got, and the next goes on from there."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import file_digest, sha256
from types import TracebackType
from typing import IO, Any, Self

from django.db import Error, transaction

from rating.audit.actions import LoggedAction
from rating.audit.log import log_change
from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.names import counted
from rating.core.problems import Problem
from rating.db.outages import logged_outage
from rating.quotes.files.parts import Part
from rating.quotes.files.summaries import Summary
from rating.quotes.models import StoredPart
from rating.quotes.service import Quote, Rater
from rating.sheets.cells import Unreadable

logger = logging.getLogger("ratebook")
Progress = Callable[[int, int], None]


class FileAction(LoggedAction):
    BEGAN = "began file", "Began to store the file"
    FINISHED = "finished file", "Stored the whole file"
    INTERRUPTED = "interrupted file", "Stored only part of the file"


class Interrupted(Problem):
    code = "interrupted"


@dataclass
class Tally:
    """Stands around the storing of a file and the writing of its output."""

    book: Book
    by: Caller
    file_name: str
    on_progress: Progress
    noun: str = "row"
    is_dry: bool = False
    done: int = 0
    total: int = 0
    _was_announced: bool = False

    def begin(self, total: int, *, at_once: int) -> None:
        """A process that is killed can log nothing afterwards, so a file of several parts is logged beforehand."""
        self.total, self._was_announced = total, total > at_once and not self.is_dry
        if self._was_announced:
            self._log(FileAction.BEGAN, f"{counted(total, self.noun)}.")

    def add(self, stored: int) -> None:
        self.done += stored
        self.on_progress(self.done, self.total)

    def _log(self, action: FileAction, note: str) -> None:
        with transaction.atomic():
            log_change(self.by, action, book=self.book, subject=self.file_name, note=note)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: Any, error: BaseException | None, _trace: TracebackType | None) -> None:
        if error is None and self._was_announced:
            self._log(FileAction.FINISHED, f"{counted(self.total, self.noun)}.")
        if error is None or self.is_dry or (not self.done and isinstance(error, Exception)):
            return
        how_far = f"Stopped after {self.done:,} of {counted(self.total, self.noun)}. {_cause(error)}".strip()
        if self.total:
            with suppress(Error):
                self._log(FileAction.INTERRUPTED, how_far)
        raise Interrupted(f"{how_far} Run the same file again to finish: nothing is stored twice.") from error


def _cause(error: BaseException) -> str:
    if not isinstance(error, Exception):
        return ""
    if isinstance(error, Problem | Unreadable):
        return str(error)
    if isinstance(error, OSError):
        return f"A file could not be read or written ({error})."
    if logged_outage(error):
        return "The database was unavailable."
    logger.error("Unexpected error", exc_info=error)
    return "Something went wrong. The server's log has the details."


class _PartRater(Rater):
    def store_unless_among(self, stored: list[str]) -> dict[str, str]:
        return self._history.commit_unless_among(stored)


class ResumedRating:
    """Rates a file's parts. What an unfinished run of the same file by the same caller has stored is not stored again.

    Each request is rated anew all the same, so that a price which was corrected meanwhile is never handed out.
    """

    def __init__(self, book: Book, by: Caller, file: IO[bytes]) -> None:
        file.seek(0)
        content = file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        file.seek(0)
        self._run = sha256(f"{book.pk} {by.identity} {content}".encode()).hexdigest()
        self._book, self._by = book, by

    def rate_part(
        self, part: Part, rate: Callable[[Rater], Sequence[Quote | Problem]], summary: Summary
    ) -> Sequence[Quote | Problem]:
        rater = _PartRater(self._book.get_kind(), self._by, now=part.now)
        outcomes = rate(rater)
        with transaction.atomic():
            stored, _ = StoredPart.objects.select_for_update().get_or_create(run=self._run, position=part.position)
            earlier_ids = rater.store_unless_among(stored.calculations)
            stored.save()
        summary.taken_over += len(earlier_ids)
        for outcome in outcomes if earlier_ids else ():
            if isinstance(outcome, Quote):
                outcome.id = earlier_ids.get(outcome.id, outcome.id)
            elif (pk := outcome.extra.get("calculation")) in earlier_ids:
                outcome.extra["calculation"] = earlier_ids[pk]
        return outcomes

    def finish(self, summary: Summary) -> None:
        """Call it once the output is safe."""
        with transaction.atomic():
            StoredPart.objects.filter(run=self._run).delete()
        if summary.taken_over:
            taken_over = counted(summary.taken_over, "calculation")
            summary.notices.append(f"Took over {taken_over} that an interrupted run had stored.")
