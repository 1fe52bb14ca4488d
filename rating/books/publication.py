"""Approving, publishing, withdrawing and retiring."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from msgspec import to_builtins

from rating.audit.actions import Action
from rating.audit.log import log_change
from rating.books.bases import in_words, standing_on
from rating.books.content import Content
from rating.books.digests import table_digest, version_hash
from rating.books.drafts import LONGEST_REASON, required_reason, save_new, stale
from rating.books.gate import pass_gate
from rating.books.models import Book, Version
from rating.books.review import Review, backdating
from rating.books.timeline import renew_cache_token
from rating.core.callers import Caller
from rating.core.findings import Level
from rating.core.problems import Forbidden, InvalidRequest, VersionConflict
from rating.core.times import format_time
from rating.tables.models import RowSet

_WARNINGS_LOGGED = 5


@dataclass(frozen=True)
class _Staged:
    """Content that is stored and hashed, so that publishing it takes one short transaction."""

    row_sets: dict[str, int]
    digests: dict[str, str]

    @classmethod
    def of(cls, content: Content) -> "_Staged":
        row_sets = {slug: pk for slug, pk in content.store().items() if content.size(slug)}
        sealed = {slug: row_set.digest for slug, row_set in content.stored.items()}
        tables = content.kind.tables
        return cls(
            row_sets,
            {
                slug: sealed.get(slug) or table_digest(tables[slug], content.as_stored(slug), tables[slug].defaults)
                for slug in row_sets
            },
        )

    def seal(self, book: Book, by: Caller, now: datetime) -> dict[str, Any]:
        for slug, pk in self.row_sets.items():
            columns = to_builtins(book.get_kind().tables[slug].defaults)
            RowSet.objects.filter(pk=pk, digest="").update(digest=self.digests[slug], hashed_columns=columns)
        return {
            "number": (book.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
            "row_sets": self.row_sets,
            "content_hash": version_hash(self.digests),
            "published_at": now,
            "published_by": by.name,
            "owner": None,
        }


@contextmanager
def _changing(book: Book) -> Iterator[Book]:
    """Locks the book for one change, which every process then sees on its next request."""
    with transaction.atomic():
        locked = Book.objects.select_for_update(no_key=True).get(pk=book.pk)
        yield locked
        locked.revision += 1
        locked.save()
        renew_cache_token()
    book.refresh_from_db()


def _update_draft(draft: Version, **fields: Any) -> None:
    if not Version.objects.filter(pk=draft.pk, number=None, revision=draft.revision).update(**fields):
        raise stale()
    draft.refresh_from_db()


def publish(
    review: Review,
    by: Caller,
    *,
    accept_warnings: bool,
    force: bool = False,
    on_storing: Callable[[], None] = lambda: None,
    on_done: Callable[[], None] = lambda: None,
    now: datetime | None = None,
) -> Version:
    """Publishes the reviewed draft in one transaction.

    That transaction also stores the draft and its book if they are new, and covers what the two hooks write.
    """
    pass_gate(review, accept_warnings=accept_warnings, force=force)
    draft, reviewed_revision = review.draft, review.timeline.book.revision
    staged = _Staged.of(review.content)
    follow_ups = [(later, _Staged.of(carried.new), carried.counts()) for later, carried in review.follow_ups]
    with transaction.atomic():
        if draft.pk is None:
            save_new(draft)
            on_storing()
        with _changing(draft.book) as book:
            # The clock is read only now, so that no quote made during the review falls in the new version's time.
            now = now or timezone.now()
            effective_at = draft.effective_at or now
            if book.revision != reviewed_revision or review.timeline.base_for(effective_at) != review.replaces:
                raise VersionConflict("The book changed while this draft was being checked. Review it again.")
            if book.needs_approval and not draft.approved_by:
                raise Forbidden("This book needs a second person's approval before a draft is published.")
            # The draft is locked before its row sets, in the order of an edit, or the two could wait for each other.
            _update_draft(draft, effective_at=effective_at)
            _update_draft(draft, **staged.seal(book, by, now))
            notation = review.content.notation
            book.currency, book.decimals, book.time_zone = notation.currency, notation.digits, review.content.zone.key
            _log_publication(draft, by, review.replaces, review.difference.counts() | _overruled(review))
            if draft.moves:
                if not draft.moves.is_scheduled(now):
                    raise VersionConflict(f"Version {draft.moves.number} has taken effect, so it cannot be moved.")
                _withdraw(draft.moves, by, now, f"Rescheduled as version {draft.number}.")
            _withdraw_shadowed(draft, by, now)
            for later, merged, counts in follow_ups:
                successor = _successor(later, merged.seal(book, by, now), draft, by, now)
                _log_publication(successor, by, later, counts)
                _withdraw_shadowed(successor, by, now)
        on_done()
    return draft


def _overruled(review: Review) -> dict[str, str]:
    """Describes, for the change log, the conflicts that were forced and the warnings that were accepted."""
    warnings = review.findings.first(Level.WARNING)[:_WARNINGS_LOGGED]
    more = review.findings.counts[Level.WARNING] - len(warnings)
    texts = {
        "forced although": " ".join(map(str, review.conflicts)),
        "accepted warnings": " ".join(map(str, warnings)) + (f" And {more:,} more." if more else ""),
    }
    return {label: text for label, text in texts.items() if text}


def _successor(later: Version, sealed: dict[str, Any], fix: Version, by: Caller, now: datetime) -> Version:
    reason = f"Version {later.number} with the changes of version {fix.number} carried in. {later.reason}"
    return Version.objects.create(
        book=fix.book,
        base=later,
        created_at=now,
        created_by=by.name,
        effective_at=later.effective_at,
        reason=reason[:LONGEST_REASON].strip(),
        approved_by=fix.approved_by,
        **sealed,
    )


def _withdraw_shadowed(version: Version, by: Caller, now: datetime) -> None:
    """Withdraws the scheduled versions that this one corrects, or withdrawing it would bring them back."""
    same_time = version.book.versions.filter(effective_at=version.effective_at, effective_at__gt=now, withdrawn_at=None)
    for shadowed in same_time.filter(number__lt=version.number):
        _withdraw(shadowed, by, now, f"Replaced by version {version.number}.")


def _log_publication(version: Version, by: Caller, replaced: Version | None, facts: dict[str, Any]) -> None:
    assert version.effective_at
    after = {"version": version.number, "effective": format_time(version.effective_at, version.book.zone), **facts}
    before = {"version": replaced.number} if replaced else None
    log_change(by, Action.PUBLISHED, version=version, before=before, after=after, note=version.reason)


def submit(
    review: Review,
    by: Caller,
    *,
    accept_warnings: bool,
    force: bool = False,
    on_storing: Callable[[], None] = lambda: None,
    on_done: Callable[[], None] = lambda: None,
) -> Version:
    pass_gate(review, accept_warnings=accept_warnings, force=force)
    draft = review.draft
    if draft.pk is None:
        draft.row_sets = review.content.store()
        # Forced conflicts are settled now. Otherwise the approver would have to edit the draft.
        draft.carry |= {str(conflict.version.pk): None for conflict in review.conflicts if conflict.is_later}
    with transaction.atomic():
        if draft.pk is None:
            save_new(draft)
            on_storing()
        editors = sorted({*draft.editors, by.identity})
        cleared = ("approved_by", "sent_back_by", "sent_back_note")
        _update_draft(draft, submitted_by=by.name, editors=editors, **dict.fromkeys(cleared, ""))
        log_change(by, Action.SUBMITTED, version=draft, after=_overruled(review) or None, note=draft.reason)
        on_done()
    return draft


def approve(review: Review, by: Caller, *, accept_warnings: bool) -> None:
    draft = review.draft
    pass_gate(review, accept_warnings=accept_warnings)
    if not draft.submitted_by:
        raise InvalidRequest("This draft has not been submitted for approval.")
    if by.user_id is None or by.identity in draft.editors:
        raise Forbidden("Someone who neither edited nor submitted this draft must approve it.")
    with transaction.atomic():
        _update_draft(draft, approved_by=by.name)
        log_change(by, Action.APPROVED, version=draft, after=_overruled(review) or None, note=draft.reason)


def withdraw(version: Version, by: Caller, *, reason: str) -> None:
    reason = required_reason(reason)
    with _changing(version.book):
        version.refresh_from_db()
        now = timezone.now()
        if not version.is_scheduled(now):
            raise VersionConflict("Only a version that has not yet taken effect can be withdrawn.")
        if others := standing_on(version):
            names = in_words(version.book, others, by.books)
            raise VersionConflict(f"Version {version.number} is the base of {names}, so it must stay.")
        _withdraw(version, by, now, reason)


def send_back(draft: Version, by: Caller, *, note: str) -> None:
    note = required_reason(note)
    if not draft.submitted_by:
        raise InvalidRequest("This draft has not been submitted for approval.")
    with transaction.atomic():
        undone = {"submitted_by": "", "approved_by": "", "revision": draft.revision + 1}
        _update_draft(draft, sent_back_by=by.name, sent_back_note=note, **undone)
        log_change(by, Action.SENT_BACK, version=draft, note=note)


def _withdraw(version: Version, by: Caller, now: datetime, reason: str) -> None:
    Version.objects.filter(pk=version.pk).update(withdrawn_at=now, withdrawn_by=by.name)
    log_change(by, Action.WITHDREW, version=version, note=reason)


def retire(book: Book, by: Caller, *, start: datetime | None, reason: str, accept_past: bool = False) -> None:
    """Retires the book from `start`. If that is None, the book is put back in use."""
    reason = required_reason(reason)
    past = backdating(book, start, timezone.now()) if start else None
    if past and not accept_past:
        raise InvalidRequest(f"{past} Tick the box if you mean it.")
    with _changing(book) as locked:
        before, after = ({"retired from": at and format_time(at, book.zone)} for at in (locked.retired_from, start))
        locked.retired_from = start
        log_change(
            by, Action.RETIRED if start else Action.REINSTATED, book=book, before=before, after=after, note=reason
        )


def set_approval_rule(book: Book, by: Caller, *, needed: bool) -> None:
    with _changing(book) as locked:
        before, after = ({"needs approval": "yes" if rule else "no"} for rule in (locked.needs_approval, needed))
        locked.needs_approval = needed
        if before != after:
            log_change(by, Action.APPROVAL_RULE_CHANGED, book=book, before=before, after=after)


def rename(book: Book, by: Caller, *, name: str) -> None:
    with _changing(book) as locked:
        log_change(by, Action.RENAMED, book=book, before={"name": locked.name}, after={"name": name})
        locked.name = name
