"""A file is stored a part at a time, and each row once, whatever happens to the run.

A run that stops says how far it got. Resuming it, or starting another on the same file, goes on from there.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import file_digest, sha256

from django.db import Error, transaction
from django.db.models import F
from django.utils import timezone
from msgspec import to_builtins

from rating.audit.actions import LoggedAction
from rating.audit.log import log_change
from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.names import counted
from rating.core.problems import Problem, VersionConflict
from rating.db.outages import logged_outage
from rating.quotes.service import Quote, Rater
from rating.runs.models import Run, StoredPart
from rating.runs.sources.spool import Part
from rating.runs.tasks import RunResult, State, Work
from rating.sheets.cells import Unreadable
from rating.sheets.sources import Source

logger = logging.getLogger("ratebook")


class FileAction(LoggedAction):
    BEGAN = "began file", "Began to store the file"
    FINISHED = "finished file", "Stored the whole file"
    INTERRUPTED = "interrupted file", "Stored only part of the file"


class Interrupted(Problem):
    code = "interrupted"


@dataclass(frozen=True)
class Storing:
    """Stores a file's parts for one attempt of a run. Any process may use it."""

    run: Run
    book: Book
    by: Caller

    @contextmanager
    def part(self, position: int, rows: int) -> Iterator[StoredPart]:
        """Opens the transaction in which a part's rows are stored. An outdated attempt is refused."""
        with transaction.atomic():
            if not self.run.this_attempt().update(heartbeat=timezone.now()):
                raise VersionConflict("A later run has taken this file over.")
            stored, _ = StoredPart.objects.get_or_create(digest=self.run.digest, position=position)
            yield stored
            stored.rows = rows
            stored.save()

    def rate_part(
        self, part: Part, rows: int, rate: Callable[[Rater], Sequence[Quote | Problem]]
    ) -> tuple[Sequence[Quote | Problem], int]:
        """The outcomes, and how many of their calculations an earlier attempt had stored.

        Each request is rated anew all the same, so that a price which was corrected meanwhile is never handed out.
        """
        rater = Rater(self.book.get_kind(), self.by, now=part.now)
        outcomes = rate(rater)
        with self.part(part.position, rows) as stored:
            twins = rater.history.commit_unless_among(stored.calculations)
        for outcome in outcomes:
            if isinstance(outcome, Quote):
                if outcome.id in twins:
                    outcome.id, outcome.version = twins[outcome.id]
            elif outcome.extra.get("calculation") in twins:
                outcome.extra["calculation"] = twins[outcome.extra["calculation"]].id
        return outcomes, len(twins)


@contextmanager
def storing_file(
    work: Work, book: Book, source: Source, rows: int, *, at_once: int, purpose: str = ""
) -> Iterator[Storing]:
    """Wrap this around storing a file, `at_once` rows to a part. It logs the work, and says how far it got."""
    run = work.run
    _take_over(run, book, _digest(book, work.caller, source, purpose), rows)

    def log(action: FileAction, note: str) -> None:
        with transaction.atomic():
            log_change(work.caller, action, book=book, subject=source.name, note=note)

    # A process that is killed can log nothing afterwards, so a file of several parts is logged beforehand.
    if rows > at_once:
        log(FileAction.BEGAN, f"{counted(rows, 'row')}.")
    try:
        yield Storing(run, book, work.caller)
    except BaseException as error:
        cause = cause_in_words(error)
        how_far = f"Stopped. {cause}"
        with suppress(Error):  # The database may be what failed.
            how_far = f"Stopped after {run.rows_stored():,} of {counted(rows, 'row')}. {cause}"
            log(FileAction.INTERRUPTED, how_far)
        raise Interrupted(
            f"{how_far} To finish, the same user runs the file again: nothing is stored twice."
        ) from error
    if rows > at_once:
        log(FileAction.FINISHED, f"{counted(rows, 'row')}.")


def _digest(book: Book, by: Caller, source: Source, purpose: str) -> str:
    source.file.seek(0)
    content = file_digest(source.file, "sha256").hexdigest()  # type: ignore[call-overload]
    return sha256(f"{book.pk} {by.identity} {content}{purpose}".encode()).hexdigest()


def _take_over(run: Run, book: Book, digest: str, rows: int) -> None:
    """Any other run that has begun the same file ends here, and leaves its parts to this one."""
    ended = RunResult(state=State.NOTHING, lines=["A later run of the same file went on where this one stopped."])
    with transaction.atomic():
        Book.objects.select_for_update(no_key=True).get(pk=book.pk)  # So that two runs which begin at once meet.
        if not run.this_attempt().update(digest=digest, total=rows):
            raise VersionConflict("A later run has taken this file over.")
        others = Run.objects.filter(digest=digest).exclude(pk=run.pk)
        others.update(attempt=F("attempt") + 1, digest="", state=ended.state, result=to_builtins(ended))
    run.digest, run.total = digest, rows


def cause_in_words(error: BaseException) -> str:
    if not isinstance(error, Exception):
        return "It was told to stop."
    if isinstance(error, Problem | Unreadable):
        return str(error)
    if isinstance(error, OSError):
        return f"A file could not be read or written ({error})."
    if logged_outage(error):
        return "The database was unavailable."
    logger.error("Unexpected error", exc_info=error)
    return "Something went wrong. The server's log has the details."
