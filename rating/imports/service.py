"""The one way from sheets to a draft, for the admin, the API, the commands and the shell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils import timezone
from msgspec import Meta, Struct

from rating.audit.actions import Action
from rating.audit.log import log_change
from rating.books import drafts, publication
from rating.books.bases import require_readable_bases
from rating.books.checks import faults_across_rows
from rating.books.content import Content, Rows
from rating.books.difference import Difference
from rating.books.drafts import LONGEST_REASON, tidy_reason
from rating.books.gate import merge_conflicts
from rating.books.models import Book, Version
from rating.books.review import Review, review_draft
from rating.books.timeline import Timeline, find_book
from rating.core.callers import Caller
from rating.core.findings import Finding, Findings, Level, notice
from rating.core.problems import UnknownBook
from rating.core.times import parse_when, start_of
from rating.imports.previews import BulkChange
from rating.imports.sheets import SheetsByTable
from rating.kinds import AnyKind
from rating.sheets.choices import Choices
from rating.sheets.readings import Reading
from rating.sheets.sources import Source


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    replace: bool = False
    publish: bool = False
    merge: bool = False
    force: bool = False
    accept_warnings: bool = False
    effective: str | None = None
    reason: str = ""


class Imported(Struct, kw_only=True):
    version: Annotated[int | None, Meta(description="The version that has these rates. Null for a draft.")]
    published: Annotated[bool, Meta(description="False also if the rates were in force, so that no version was made.")]
    draft: Annotated[int | None, Meta(description="The draft's id, unless it was published.")]
    submitted: Annotated[bool, Meta(description="The book needs approval, so the draft was submitted for it.")]
    added: int
    changed: int
    removed: int
    notices: list[str]
    warnings: list[str]


OnDone = Callable[[Imported], None]


@dataclass
class Import:
    """What some sheets would make of a book's content. Each table's resource reads its own; nothing is written."""

    base: Content
    replace: bool = False
    findings: Findings = field(default_factory=Findings)
    file_names: list[str] = field(default_factory=list)
    sheet_names: list[str] = field(default_factory=list)
    choices: dict[str, Choices] = field(default_factory=dict)  # By table, like the next two.
    readings: dict[str, Reading] = field(default_factory=dict)
    unused_choices: dict[str, dict[str, Finding]] = field(default_factory=dict)
    row_numbers: dict[str, dict[str, int]] = field(default_factory=dict)  # By table and key.

    def __post_init__(self) -> None:
        self.difference = Difference(self.base, self.base)

    def read(self, sources: Sequence[Source]) -> Self:
        tables = self.base.kind.tables
        sheets = SheetsByTable(sources, tables, self.findings, self.base.notation)
        self.file_names += [source.name for source in sources]
        self.sheet_names += sheets.names
        # Settings come first, because the currency says how money is read.
        for slug in sorted(sheets, key=lambda slug: slug != "settings"):
            sheet, self.choices[slug] = sheets[slug]
            tables[slug].import_data(sheet, dry_run=True, into=self)  # type: ignore[no-untyped-call]
        self._report_unused_choices()
        return self

    def _report_unused_choices(self) -> None:
        """Reports the choices that fit no column. A choice that several tables share needs to fit only one of them."""
        reported = set()
        given = {slug: self.choices[slug].of(slug) for slug in self.unused_choices}
        for slug, unused in self.unused_choices.items():
            for key, finding in unused.items():
                sharing = [other for other, own in given.items() if key in own.columns or key in own.values]
                if key not in reported and all(key in self.unused_choices[other] for other in sharing):
                    reported.add(key)
                    self.findings.add(finding.located(table=slug))

    def check_across_rows(self) -> None:
        """Adds the faults of the file's own rows that publishing would find, while their row numbers are known."""
        if not self.findings.counts[Level.FAULT]:
            content = self.difference.new.with_default_settings()
            found = map(self.locate, faults_across_rows(self.difference.extended_to(content, "settings")))
            self.findings.extend(finding for finding in found if finding.row)

    def take(self, slug: str, rows: Rows) -> None:
        """Records the rows that a table has once its sheet is merged in."""
        content = self.difference.new
        if rows != content.rows(slug):
            content = content.with_rows({slug: rows})
        if slug == "settings" and content.book.currency:
            content = content.with_default_settings()
        self.difference = self.difference.extended_to(content, slug)
        fitting = content.without_misfit_starters() if slug == "settings" else content
        if fitting is not content:
            # A book that is not stored yet never had those rows, so they do not count as removed.
            emptied: dict[str, Rows] = {
                name: {} for name, rows in fitting.unstored.items() if not rows and name in self.base.unstored
            }
            self.difference = Difference(self.difference.old.with_rows(emptied), fitting)

    def locate(self, finding: Finding) -> Finding:
        """Give a finding about a key the number of that row in the file."""
        row = self.row_numbers.get(finding.table or "", {}).get(finding.key or "")
        return finding.located(row=row) if row and not finding.row else finding

    def preview(self) -> BulkChange:
        self.findings.refuse_faults()
        warnings = [finding.as_json() for finding in self.findings.first(Level.WARNING)]
        replaced = list(self.readings) if self.replace else []
        return BulkChange(self.difference, Action.IMPORTED, ", ".join(self.file_names), warnings, replaced)


class ImportAsNewDraft(Import):
    """An import that is saved as a new draft, or published, at once. Nobody sees a preview of it."""

    def __init__(self, book: Book, options: ImportOptions, now: datetime | None = None) -> None:
        self._options, self._now = options, now
        self._effective = parse_when(options.effective, "effective") if options.effective else None
        self._start = Timeline.of(book).base_for(self._effective_at(book.zone) or now or timezone.now())
        super().__init__(drafts.starting_content(book, self._start), options.replace)

    def _effective_at(self, zone: ZoneInfo) -> datetime | None:
        return start_of(self._effective, zone) if self._effective else None

    def save(self, by: Caller, on_done: OnDone = lambda _: None) -> Imported:
        """If anything is refused, nothing is kept. `on_done` runs last in the transaction that stores the draft."""
        require_readable_bases(self.difference, by)
        if not self._options.publish:
            self.check_across_rows()
        preview = self.preview()
        # A new book's zone is known only once its settings are read.
        effective_at = self._effective_at(preview.difference.new.zone)
        draft = drafts.new_draft(self.base.book, by, base=self._start, effective_at=effective_at)
        draft.reason = tidy_reason(self._options.reason) or f"Imported from {preview.subject}."[:LONGEST_REASON]
        if self._options.publish:
            return self._publish(preview, draft, by, on_done)
        stored = preview.store(draft)
        outcome = self._outcome(draft, self.findings)
        with transaction.atomic():
            stored.apply(draft, by)
            on_done(outcome())
        return outcome()

    def _publish(self, preview: BulkChange, draft: Version, by: Caller, on_done: OnDone) -> Imported:
        draft.import_warnings = preview.warnings
        reviewing = self._now or timezone.now(), preview.difference, self.locate
        review = review_draft(draft, *reviewing)
        entry = preview.log_entry()
        if review.changes_nothing:
            return self._leave_as_it_is(review, on_done)
        review, carried = merge_conflicts(review, *reviewing) if self._options.merge else (review, [])
        self.findings.extend(notice(f"The change is also carried into {each.version}.") for each in carried)

        def log() -> None:
            entry.write(draft, by)
            for conflict in carried:
                log_change(by, Action.CARRIED_INTO, version=draft, subject=str(conflict.version), after={})

        outcome = self._outcome(draft, review.findings)
        finish = publication.submit if draft.book.needs_approval else partial(publication.publish, now=self._now)
        finish(
            review,
            by,
            accept_warnings=self._options.accept_warnings,
            force=self._options.force,
            on_storing=log,
            on_done=lambda: on_done(outcome()),
        )
        return outcome()

    def _leave_as_it_is(self, review: Review, on_done: OnDone) -> Imported:
        """Finishes an import that changes nothing, as when a program sends the same rates every night.

        Warnings must still be accepted, because one may explain why nothing changed.
        """
        review.findings.refuse_faults()
        if not self._options.accept_warnings:
            review.findings.refuse_warnings()
        assert review.replaces
        outcome = self._outcome(review.draft, review.findings)()
        outcome.version = review.replaces.number
        with transaction.atomic():
            on_done(outcome)
        return outcome

    def _outcome(self, draft: Version, findings: Findings) -> Callable[[], Imported]:
        """Returns a function to call once the draft is stored. The rows are counted now, outside any transaction."""
        counts = self.difference.counts()
        return lambda: Imported(
            version=draft.number,
            published=not draft.is_draft,
            draft=draft.pk if draft.is_draft else None,
            submitted=bool(draft.submitted_by),
            notices=_listed(self.findings, Level.NOTICE),
            warnings=_listed(findings, Level.WARNING),
            **counts,
        )


def book_to_import_into(kind: AnyKind, code: str) -> Book:
    try:
        return find_book(kind, code)
    except UnknownBook:
        return drafts.new_book(kind, code)


def import_book(kind: AnyKind, code: str, sources: Sequence[Source], options: ImportOptions, by: Caller) -> Imported:
    return ImportAsNewDraft(book_to_import_into(kind, code), options).read(sources).save(by)


def _listed(findings: Findings, level: Level) -> list[str]:
    shown = [str(finding) for finding in findings.first(level)]
    more = findings.counts[level] - len(shown)
    return [*shown, f"And {more:,} more."] if more else shown
