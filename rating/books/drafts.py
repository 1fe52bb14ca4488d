"""Starting, editing, merging and discarding drafts. Every edit raises the revision and voids any approval."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from rating.audit.actions import ROW_ACTIONS, Action
from rating.audit.log import log_change
from rating.books import storage
from rating.books.content import Content
from rating.books.merge import Choices, Merge
from rating.books.models import Book, Version
from rating.books.timeline import Timeline, renew_cache_token
from rating.core.callers import Caller
from rating.core.problems import Duplicate, InvalidRequest, VersionConflict
from rating.kinds import AnyKind
from rating.tables.table import RowChange, Table

_CODE = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")


def stale() -> VersionConflict:
    return VersionConflict("The draft has changed since this page was shown. Nothing was saved; look at it again.")


def new_book(kind: AnyKind, code: str, name: str = "") -> Book:
    """Not stored until its first draft is."""
    code = code.strip().lower()
    if not _CODE.fullmatch(code):
        raise InvalidRequest.of("code", "A book's code is up to 60 letters, digits, hyphens and underscores.")
    return Book(kind=kind.name, code=code, name=name)


def new_draft(book: Book, by: Caller, *, base: Version | None, effective_at: datetime | None = None) -> Version:
    """Not stored until `save_new`."""
    return Version(
        book=book,
        base=base,
        row_sets=base.row_sets if base else {},
        owner_id=by.user_id,
        created_at=timezone.now(),
        created_by=by.name,
        editors=[by.identity],
        effective_at=effective_at,
    )


def save_new(draft: Version) -> Version:
    with transaction.atomic():
        if draft.book.pk is None:
            try:
                draft.book.save()
            except IntegrityError:
                raise Duplicate(f"There already is a book {draft.book}.") from None
            renew_cache_token()
        draft.save()
    return draft


def starting_content(book: Book, base: Version | None) -> Content:
    """A book whose versions were all withdrawn starts afresh, but keeps its currency and zone."""
    content = Content.starting_from(book, base)
    return content.with_default_settings() if base is None and book.currency else content


def start_draft(book: Book, by: Caller, *, effective_at: datetime | None = None) -> Version:
    base = Timeline.of(book).base_for(effective_at or timezone.now())
    draft = new_draft(book, by, base=base, effective_at=effective_at)
    draft.row_sets = starting_content(book, base).store()
    return save_new(draft)


def own_draft(version: Version, by: Caller) -> Version | None:
    """Where this user's edits of a version go, if that draft exists. One that awaits approval is left alone."""
    if version.is_draft:
        return version
    return version.book.versions.filter(number=None, base=version, owner_id=by.user_id, submitted_by="").last()


def draft_of(version: Version, by: Caller) -> Version:
    """A draft of a published version, not stored yet. That of a scheduled one is meant for the same time."""
    scheduled = version.effective_at and version.effective_at > timezone.now()
    return new_draft(version.book, by, base=version, effective_at=version.effective_at if scheduled else None)


def go_back(version: Version, by: Caller) -> Version:
    """A draft with an earlier version's content, to be reviewed and published like any other."""
    draft = new_draft(version.book, by, base=Timeline.of(version.book).base_for(timezone.now()))
    draft.row_sets, draft.reason = version.row_sets, f"Back to version {version.number}."
    with transaction.atomic():
        log_change(by, Action.RESTORED, version=save_new(draft), note=draft.reason)
    return draft


def revise(draft: Version, by: Caller, **fields: Any) -> None:
    """Change the draft's own fields, if it is still as the caller read it."""
    fields = {
        "carry": {},
        "editors": sorted({*draft.editors, by.identity}),
        "submitted_by": "",
        "approved_by": "",
    } | fields
    with transaction.atomic():
        if draft.pk is None:
            save_new(draft)
        current = Version.objects.filter(pk=draft.pk, number=None, revision=draft.revision)
        if not current.update(revision=draft.revision + 1, **fields):
            raise stale()
    draft.refresh_from_db()


def plan(draft: Version, by: Caller, *, effective_at: datetime | None, reason: str) -> None:
    if effective_at != draft.effective_at:
        revise(draft, by, effective_at=effective_at, reason=reason)
    elif reason != draft.reason:
        revise(draft, by, reason=reason, carry=draft.carry)


def edit_rows(draft: Version, by: Caller, table: Table, changes: Sequence[RowChange]) -> None:
    """Apply changes whose `before` is the row as the caller saw it. A row whose key changed is one change."""
    content = Content.of(draft)
    _refuse_overwrites(content, table, changes)
    stored = content.stored.get(table.slug)
    if stored is None or content.new_keys(table.slug):
        row_set = storage.write(draft.book.kind, table, content.rows(table.slug).values())
    else:
        row_set = storage.copy(table, stored) if stored.digest else stored.pk
    with transaction.atomic():
        revise(draft, by, row_sets=draft.row_sets | {table.slug: row_set})
        removed = [change.before.key for change in changes if change.before]
        storage.amend(table, row_set, remove=removed, add=[change.after for change in changes if change.after])
        for change in changes:
            before, after = (
                table.texts_by_header(row, content.notation) or None for row in (change.before, change.after)
            )
            log_change(
                by,
                ROW_ACTIONS[change.outcome],
                version=draft,
                subject=f"{table.slug}:{change.key}",
                before=before,
                after=after,
            )


def _refuse_overwrites(content: Content, table: Table, changes: Sequence[RowChange]) -> None:
    seen = {change.before.key: change.before for change in changes if change.before}
    added = [change.after.key for change in changes if change.after]
    current = content.fetch(table.slug, {*seen, *added})
    for key, row in seen.items():
        if current.pop(key, None) != row:
            raise VersionConflict(f"Someone changed the {table.noun} {key} since you opened it. Nothing was saved.")
    taken = {row.key for key, row in current.items() if row.key == key}
    for key in added:
        if key in taken:
            raise Duplicate(f"There already is a {table.noun} {key}. Edit that one.")
        taken.add(key)


def rebase(draft: Version, by: Caller, onto: Version, merge: Merge, choices: Choices | None) -> None:
    """Take in what another version changed. With no choices the draft stays as it is, knowingly undoing that."""
    row_sets = draft.row_sets if choices is None else merge.result(choices).store()
    with transaction.atomic():
        revise(draft, by, base=onto, row_sets=row_sets)
        log_change(
            by, Action.OVERRODE if choices is None else Action.MERGED, version=draft, subject=str(onto), after=choices
        )


def carry_into(draft: Version, by: Caller, later: Version, choices: Choices | None) -> None:
    """Decide that publishing also publishes `later` with this change merged in or, with no choices, leaves it be."""
    carry: Mapping[str, Choices | None] = draft.carry | {str(later.pk): choices}
    with transaction.atomic():
        revise(draft, by, carry=carry)
        log_change(
            by,
            Action.LEFT_OUT_OF if choices is None else Action.CARRIED_INTO,
            version=draft,
            subject=str(later),
            after=choices,
        )


def discard(draft: Version, by: Caller) -> None:
    with transaction.atomic():
        log_change(by, Action.DISCARDED, version=draft)
        if not Version.objects.filter(pk=draft.pk, number=None, revision=draft.revision).delete()[0]:
            raise stale()
