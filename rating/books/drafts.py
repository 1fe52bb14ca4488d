"""Starting, editing, merging and discarding drafts. Every edit raises the revision and voids any approval."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from rating.audit.actions import ROW_ACTIONS, Action
from rating.audit.log import log_change
from rating.audit.models import Change
from rating.books import drafts, storage
from rating.books.bases import require_readable_in
from rating.books.content import Content
from rating.books.merge import Merge, MergeChoices
from rating.books.models import Book, Version
from rating.books.timeline import Timeline, predecessor, renew_cache_token
from rating.core.callers import Caller
from rating.core.problems import Duplicate, Forbidden, InvalidRequest, VersionConflict
from rating.core.times import format_time
from rating.kinds import AnyKind
from rating.tables.settings import FIXED
from rating.tables.table import RowChange, Table

LONGEST_REASON = 2_000
_CODE = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")


def stale() -> VersionConflict:
    return VersionConflict("The draft has changed since this page was shown. Nothing was saved; look at it again.")


def tidy_reason(text: str) -> str:
    """Puts a reason on one line and refuses a long one, so that every form can show it again."""
    reason = " ".join(text.strip().splitlines())
    if len(reason) > LONGEST_REASON:
        raise InvalidRequest.of("reason", f"A reason may have up to {LONGEST_REASON:,} characters.")
    return reason


def required_reason(text: str) -> str:
    reason = tidy_reason(text)
    if not reason:
        raise InvalidRequest.of("reason", "Give a reason, for those who ask later.")
    return reason


def new_book(kind: AnyKind, code: str, name: str = "") -> Book:
    """Returns an unsaved book, which is stored together with its first draft."""
    code = code.strip().lower()
    if not _CODE.fullmatch(code):
        raise InvalidRequest.of("code", "A book's code is up to 60 letters, digits, hyphens and underscores.")
    return Book(kind=kind.name, code=code, name=name)


def new_draft(book: Book, by: Caller, *, base: Version | None, effective_at: datetime | None = None) -> Version:
    """Returns an unsaved draft. `save_new` stores it."""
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
    """With no version to start from, a book starts afresh, but keeps its currency and zone."""
    content = Content.starting_from(book, base)
    table = book.get_kind().settings_table
    if base is None and not book.currency and book.first_settings:
        rows = {name: table.row(setting=name, value=text) for name, text in book.first_settings.items()}
        return content.with_rows({"settings": rows}).without_misfit_starters()
    return content.with_default_settings() if base is None and book.currency else content


def start_draft(book: Book, by: Caller, *, effective_at: datetime | None = None) -> Version:
    base = Timeline.of(book).base_for(effective_at or timezone.now())
    draft = new_draft(book, by, base=base, effective_at=effective_at)
    draft.row_sets = starting_content(book, base).store()
    return save_new(draft)


def own_drafts(book: Book, by: Caller) -> QuerySet[Version]:
    return book.versions.filter(number=None, owner_id=by.user_id, submitted_by="").order_by("pk")


def own_draft(version: Version, by: Caller) -> Version | None:
    """Returns the draft that takes this user's edits of the version, if there is one yet.

    A draft does not qualify if it awaits approval, is meant for another time, or holds another version's rates.
    """
    if version.is_draft:
        return version
    copies = Change.objects.filter(version_id=OuterRef("pk"), action__in=(Action.RESTORED, Action.USED_AGAIN))
    fitting = own_drafts(version.book, by).filter(base=version, effective_at=_time_to_keep(version), moves=None)
    return fitting.exclude(Exists(copies)).last()


def _time_to_keep(version: Version) -> datetime | None:
    return version.effective_at if version.effective_at and version.effective_at > timezone.now() else None


def draft_of(version: Version, by: Caller) -> Version:
    """Returns an unsaved draft of a published version. If the version is scheduled, the draft keeps its time."""
    return new_draft(version.book, by, base=version, effective_at=_time_to_keep(version))


def go_back(version: Version, by: Caller) -> Version:
    """A draft with an earlier version's content, to be reviewed and published like any other."""
    draft = new_draft(version.book, by, base=Timeline.of(version.book).base_for(timezone.now()))
    draft.row_sets = version.row_sets
    draft.reason = f"Back to version {version.number}."
    with transaction.atomic():
        log_change(by, Action.RESTORED, version=save_new(draft), note=draft.reason)
    return draft


def use_again(version: Version, by: Caller, *, effective_at: datetime | None) -> Version:
    """A draft with the changes of a withdrawn or scheduled version. Publishing it withdraws a scheduled one."""
    if not version.withdrawn_at and not version.is_scheduled(timezone.now()):
        raise VersionConflict(f"{str(version).capitalize()} is neither scheduled nor withdrawn.")
    draft = new_draft(version.book, by, base=predecessor(version), effective_at=effective_at)
    draft.row_sets, draft.reason = version.row_sets, version.reason
    draft.moves = None if version.withdrawn_at else version
    with transaction.atomic():
        log_change(by, Action.USED_AGAIN, version=save_new(draft), subject=str(version))
    return draft


def move_base(draft: Version, by: Caller) -> None:
    """Turns a draft of a scheduled version into a move of it: publishing the draft then withdraws that version."""
    assert draft.base
    with transaction.atomic():
        log_change(by, Action.USED_AGAIN, version=draft, subject=str(draft.base))
        revise(draft, by, moves=draft.base, base=predecessor(draft.base), reason=draft.reason or draft.base.reason)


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


def _no_edit(draft: Version) -> dict[str, Any]:
    """Returns the fields for a `revise` in which the caller chose no rate.

    They keep the submission, and do not make the caller an editor, so the caller may still approve the draft.
    """
    return {"editors": draft.editors, "submitted_by": draft.submitted_by}


def plan(draft: Version, by: Caller, *, effective_at: datetime | None, reason: str) -> None:
    """Sets the draft's effective time and reason, without making the caller one of its editors.

    A new time cancels the submission. Whoever submits the draft again is then barred from approving it.
    """
    reason = tidy_reason(reason)
    before = _plan_in_words(draft)
    was_submitted = bool(draft.submitted_by)
    with transaction.atomic():
        if effective_at != draft.effective_at:
            revise(draft, by, effective_at=effective_at, reason=reason, editors=draft.editors)
        elif reason != draft.reason:
            revise(draft, by, reason=reason, carry=draft.carry, **_no_edit(draft))
        if was_submitted and before != _plan_in_words(draft):
            log_change(by, Action.REPLANNED, version=draft, before=before, after=_plan_in_words(draft))


def _plan_in_words(draft: Version) -> dict[str, str]:
    at = draft.effective_at
    return {"effective": format_time(at, draft.book.zone) if at else "at once", "reason": draft.reason}


def edit_rows(draft: Version, by: Caller, table: Table, changes: Sequence[RowChange]) -> None:
    """Apply changes whose `before` is the row as the caller saw it. A row whose key changed is one change."""
    content = Content.of(draft)
    require_readable_in(draft.book, table, changes, by)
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


def rebase(draft: Version, by: Caller, onto: Version, merge: Merge, choices: MergeChoices | None) -> None:
    """Merges another version's changes into the draft, and makes that version its base.

    If `choices` is None, the draft keeps its rows, and so knowingly undoes those changes.
    """
    row_sets = draft.row_sets if choices is None else merge.result(choices).store()
    with transaction.atomic():
        unedited = _no_edit(draft) if choices == {} else {}
        revise(draft, by, base=onto, row_sets=row_sets, **unedited)
        log_change(
            by, Action.OVERRODE if choices is None else Action.MERGED, version=draft, subject=str(onto), after=choices
        )


def carry_into(draft: Version, by: Caller, later: Version, choices: MergeChoices | None) -> None:
    """Records that publishing the draft also publishes `later` again, with the draft's changes merged in.

    If `choices` is None, it records that `later` is to be left as it is.
    """
    carry: Mapping[str, MergeChoices | None] = draft.carry | {str(later.pk): choices}
    with transaction.atomic():
        unedited = _no_edit(draft) if choices == {} else {}
        revise(draft, by, carry=carry, **unedited)
        log_change(
            by,
            Action.LEFT_OUT_OF if choices is None else Action.CARRIED_INTO,
            version=draft,
            subject=str(later),
            after=choices,
        )


def may_discard(draft: Version, by: Caller, *, is_publisher: bool = False) -> bool:
    """A publisher or the draft's maker may. So may anyone, if a key or command made it and it is not submitted."""
    if is_publisher:
        return True
    if draft.owner_id:
        return draft.owner_id == by.user_id
    return draft.created_by == by.name or not draft.submitted_by


def discard(draft: Version, by: Caller, *, is_publisher: bool = False) -> None:
    """`is_publisher` is for a person with that role. A key never has it."""
    if not may_discard(draft, by, is_publisher=is_publisher):
        raise Forbidden(f"This draft is {draft.created_by}'s. Only its owner or a publisher can discard it.")
    with transaction.atomic():
        log_change(by, Action.DISCARDED, version=draft, note=draft.reason)
        if not draft.book.currency:
            named = {name: row.value for name, row in Content.of(draft).rows("settings").items() if name in FIXED}
            Book.objects.filter(pk=draft.book_id).update(first_settings=draft.book.first_settings | named)
        if not Version.objects.filter(pk=draft.pk, number=None, revision=draft.revision).delete()[0]:
            raise stale()


def edit_settings(draft: Version, by: Caller, changes: list[RowChange]) -> None:
    """Changes settings. Unedited starting rows are removed if they no longer suit, and return if they suit again."""
    kind = draft.book.get_kind()
    before = Content.of(draft).notation
    with transaction.atomic():
        drafts.edit_rows(draft, by, kind.settings_table, changes)
        content = Content.of(draft)
        for table in kind.rate_tables:
            old, new = (table.starters if table.has_starter_rows(each) else {} for each in (before, content.notation))
            if old != new and content.rows(table.slug) == old:
                drafts.edit_rows(draft, by, table, [RowChange(key, old.get(key), new.get(key)) for key in old | new])
