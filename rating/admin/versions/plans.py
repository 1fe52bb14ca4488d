"""What the pages of a draft share: finding it as it was seen, and keeping the time and the reason that were typed."""

from django.http import HttpRequest
from django.utils import timezone

from rating.admin.shell.forms import time_inputs, typed_time
from rating.admin.shell.navigation import find_version
from rating.admin.shell.pages import caller_of
from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Version
from rating.books.review import Conflict, Review, review_draft
from rating.core.problems import VersionConflict


def find_draft(pk: int) -> Version:
    version = find_version(pk)
    if not version.is_draft:
        raise VersionConflict(f"This draft has been published as {version}.")
    return version


def draft_as_seen(request: HttpRequest, pk: int) -> Version:
    draft = find_draft(pk)
    _refuse_unseen(request, draft)
    return draft


def _refuse_unseen(request: HttpRequest, draft: Version) -> None:
    if request.POST.get("revision") != str(draft.revision):
        raise drafts.stale()


def reviewed(draft: Version) -> Review:
    return review_draft(draft, timezone.now())


def keep_plan(request: HttpRequest, draft: Version) -> Version:
    """Gives the draft the time and the reason of the form, if the form has them."""
    posted = request.POST
    if "reason" in posted:
        zone = Content.of(draft).zone
        reason = posted.get("reason", "").strip()
        typed = posted.get("effective", ""), posted.get("effective_time", "")
        unchanged = typed == time_inputs(draft.effective_at, zone)
        effective_at = draft.effective_at if unchanged else typed_time(posted, "effective", zone, "Takes effect")
        if (effective_at, reason) != (draft.effective_at, draft.reason):
            _refuse_unseen(request, draft)
            drafts.plan(draft, caller_of(request), effective_at=effective_at, reason=reason)
    return draft


def copies_scheduled_version(review: Review, conflict: Conflict) -> bool:
    """Whether the conflict comes from a scheduled version's copy being meant for an earlier time."""
    draft = review.draft
    now = timezone.now()
    still_to_come = review.timeline.after(max(draft.effective_at or now, now))
    return not conflict.is_later and not draft.moves and draft.base in still_to_come
