"""Everything that publishing a draft would do, worked out before any transaction begins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from rating.books.bases import in_words, standing_on
from rating.books.carries import rows_before_carries
from rating.books.checks import check
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.merge import Merge
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.findings import Finding, Findings, Level, fault, warning
from rating.core.ids import first_id
from rating.core.names import counted
from rating.core.times import format_time
from rating.tables.settings import FIXED

_MOST_COUNTED = 1_000_000


@dataclass(frozen=True)
class Conflict:
    version: Version
    merge: Merge
    # True if the version takes effect later and lacks the draft's change. False if the draft lacks the version's.
    is_later: bool

    def clashing_rows(self, most: int) -> list[str]:
        """The first rows that both changed, for which someone has to choose."""
        return [clash.name for clash in islice(self.merge.clashes(), most)]

    def __str__(self) -> str:
        if not self.is_later:
            return f"Version {self.version.number} has changes that this draft lacks and would undo."
        assert self.version.effective_at
        start = format_time(self.version.effective_at, self.version.book.zone)
        return f"Version {self.version.number} takes effect on {start} and would undo this change."


@dataclass
class Review:
    draft: Version
    timeline: Timeline
    replaces: Version | None
    difference: Difference
    findings: Findings = field(default_factory=Findings)
    conflicts: list[Conflict] = field(default_factory=list)
    # Each later version that the draft is carried into, with what that changes in it.
    follow_ups: list[tuple[Version, Difference]] = field(default_factory=list)
    standing: list[str] = field(default_factory=list)  # The names of the versions whose base the draft replaces.
    changes_nothing: bool = False
    is_backdated: bool = False  # Whether there are stored calculations from after the draft's effective time.

    @property
    def content(self) -> Content:
        return self.difference.new


def review_draft(
    draft: Version,
    now: datetime,
    own: Difference | None = None,
    locate: Callable[[Finding], Finding] = lambda finding: finding,
) -> Review:
    """Works out what publishing the draft would do.

    An import passes `own`, the difference from the draft's base to its unstored content, and `locate`, which adds the
    file's row numbers to findings.
    """
    book = draft.book
    at = draft.effective_at or now
    own = own or Difference(Content.starting_from(book, draft.base), Content.of(draft))
    timeline = Timeline.around(draft)
    replaces = timeline.base_for(at)
    content = own.new.as_published()
    if replaces == draft.base:
        difference = own.extended_to(content, "settings")
    else:
        difference = Difference(Content.starting_from(book, replaces), content)
    review = Review(draft, timeline, replaces, difference)
    review.findings.extend(map(locate, check(difference)))
    review.findings.extend(warning(**stored) for stored in draft.import_warnings)
    unnamed = [] if book.currency else [name for name in FIXED if name not in own.new.rows("settings")]
    if unnamed:
        defaults = " and ".join(content.rows("settings")[name].value for name in unnamed)
        detail = f"This first version names no {' or '.join(unnamed)}, so the book is fixed to {defaults} for good."
        review.findings.add(warning(detail, table="settings"))
    if book.is_retired(at):
        review.findings.add(warning("The book is retired by then, so this version would not be in force."))
    if replaces and replaces != draft.base:
        merge = Merge(own, Content.of(replaces))
        if merge.mine_lacks_theirs():
            review.conflicts.append(Conflict(replaces, merge, is_later=False))
    for later in timeline.after(at):
        _review_later(review, later, at)
    if timeline.latest_by(at) and not draft.moves and not review.conflicts:
        review.changes_nothing = not difference.touches()
    past = None if review.changes_nothing else backdating(book, at, now)
    if past:
        review.is_backdated = True
        advice = "Requests dated since then get these rates from now on. Stored calculations stay as they are."
        review.findings.add(warning(f"{past} {advice}"))
    if draft.moves:
        review.findings.extend(_findings_of_move(draft.moves, timeline, at, now))
    corrected = [replaces] if replaces and replaces.effective_at == at else []
    for version in (*corrected, *(later for later, _ in review.follow_ups)):
        if others := standing_on(version):
            detail = f"This replaces version {version.number}, the base of {in_words(draft.book, others)}."
            review.standing += others
            review.findings.add(warning(f"{detail} What stands on it keeps its rates until it names another base."))
    return review


def backdating(book: Book, at: datetime, now: datetime) -> str | None:
    """A warning, if a book that is in force is to change at a time that lies before some of its calculations."""
    if at >= now or book.pk is None or not Timeline.of(book).latest_by(now):
        return None
    count = book.calculations.filter(id__gte=first_id(at))[:_MOST_COUNTED].count()
    if not count:
        return None
    amount = (
        f"at least {count:,} stored calculations" if count == _MOST_COUNTED else counted(count, "stored calculation")
    )
    return f"{format_time(at, book.zone)} is in the past, and {amount} {'lies' if count == 1 else 'lie'} after it."


def _findings_of_move(moved: Version, timeline: Timeline, at: datetime, now: datetime) -> Iterator[Finding]:
    if not moved.is_scheduled(now):
        yield fault(f"Version {moved.number} has taken effect or been withdrawn since, so this draft cannot move it.")
    elif others := standing_on(moved):
        yield fault(f"Version {moved.number} is the base of {in_words(moved.book, others)}, so it must stay.")
    for holder in later_versions_with_changes_of(moved, timeline):
        if holder not in timeline.after(at):
            yield warning(f"Version {holder.number} holds these changes too, and now takes effect first.")


def later_versions_with_changes_of(version: Version, timeline: Timeline) -> list[Version]:
    """Finds the later versions that share a change with this one. The timeline must leave this one out."""
    assert version.effective_at
    before = Content.starting_from(version.book, timeline.latest_by(version.effective_at))
    change = Difference(before, Content.of(version))
    return [
        later for later in timeline.after(version.effective_at) if Merge(change, Content.of(later)).agree_somewhere()
    ]


def _review_later(review: Review, later: Version, at: datetime) -> None:
    merge = Merge(review.difference, Content.of(later), rows_before_carries(review.difference, later, at))
    if not merge.theirs_lacks_mine():
        return
    decided = str(later.pk) in review.draft.carry
    choices = review.draft.carry.get(str(later.pk))
    if not decided or (choices is not None and not merge.is_settled_by(choices)):
        review.conflicts.append(Conflict(later, merge, is_later=True))
        return
    if choices is None:
        return
    carried = Difference(merge.theirs.new, merge.result(choices))
    if carried.touches():
        review.follow_ups.append((later, carried))
        review.findings.extend(
            finding.located(detail=f"Once carried into version {later.number}: {finding.detail}")
            for finding in check(carried)
            if finding.level is Level.FAULT
        )
