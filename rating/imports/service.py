"""A whole import in one step, as the API and the commands run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from msgspec import Meta, Struct

from rating.audit.log import log_change
from rating.books import drafts, publication
from rating.books.difference import describe_difference
from rating.books.models import Book
from rating.books.review import review_draft
from rating.books.timeline import Timeline, find_book
from rating.core.callers import Caller
from rating.core.findings import Findings, Level
from rating.core.problems import UnknownBook
from rating.core.times import parse_when, start_of
from rating.imports.reader import Import
from rating.kinds import AnyKind
from rating.sheets.sources import Source


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    replace: bool = False
    publish: bool = False
    force: bool = False
    accept_warnings: bool = False
    effective: str | None = None
    reason: str = ""


class Imported(Struct, kw_only=True):
    version: Annotated[int | None, Meta(description="Null for a draft.")]
    draft: Annotated[int | None, Meta(description="The draft's id, unless it was published.")]
    submitted: Annotated[bool, Meta(description="The book needs approval, so the draft was submitted for it.")]
    added: int
    changed: int
    removed: int
    notices: list[str]
    warnings: list[str]


def import_book(kind: AnyKind, code: str, sources: Sequence[Source], options: ImportOptions, by: Caller) -> Imported:
    """If anything is refused, nothing is kept."""
    try:
        book = find_book(kind, code)
    except UnknownBook:
        book = drafts.new_book(kind, code)
    return import_into(book, sources, options, by)


def import_into(
    book: Book, sources: Sequence[Source], options: ImportOptions, by: Caller, now: datetime | None = None
) -> Imported:
    effective = parse_when(options.effective, "effective") if options.effective else None
    base = Timeline.of(book).base_for(start_of(effective, book.zone) if effective else now or timezone.now())
    reading = Import(book, drafts.starting_content(book, base), replace=options.replace)
    difference = reading.read(sources)
    reading.findings.refuse_faults()
    # A new book's zone is known only once its settings are read.
    draft = drafts.new_draft(
        book, by, base=base, effective_at=start_of(effective, difference.new.zone) if effective else None
    )
    names = ", ".join(source.name for source in sources)
    draft.reason, draft.import_warnings = options.reason or f"Imported from {names}.", reading.warnings()

    def log() -> None:
        log_change(by, "imported", version=draft, subject=names, **describe_difference(difference))

    warnings = reading.findings
    if options.publish:
        review = review_draft(draft, now or timezone.now(), difference, reading.locate)
        warnings = review.findings
        consent = {"accept_warnings": options.accept_warnings, "force": options.force}
        if book.needs_approval:
            publication.submit(review, by, on_storing=log, **consent)
        else:
            publication.publish(review, by, on_storing=log, now=now, **consent)
    else:
        draft.row_sets = difference.new.store()
        with transaction.atomic():
            drafts.save_new(draft)
            log()
    return Imported(
        version=draft.number,
        draft=draft.pk if draft.is_draft else None,
        submitted=bool(draft.submitted_by),
        notices=_listed(reading.findings, Level.NOTICE),
        warnings=_listed(warnings, Level.WARNING),
        **difference.counts(),
    )


def _listed(findings: Findings, level: Level) -> list[str]:
    shown = [str(finding) for finding in findings.first(level)]
    more = findings.counts[level] - len(shown)
    return [*shown, f"And {more:,} more."] if more else shown
