"""The page that shows everything about a draft before it is published, and its buttons."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from rating.access.roles import EDIT, PUBLISH, VIEW
from rating.admin.shell.forms import required_reason, time_inputs
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import caller_of, page, whole_number
from rating.admin.shell.subjects import may_here
from rating.admin.versions.differences import compare_url, difference_context
from rating.admin.versions.impact import impact_context
from rating.admin.versions.plans import (
    Backdating,
    copies_scheduled_version,
    draft_as_seen,
    find_draft,
    keep_plan,
    reviewed,
)
from rating.books import drafts, publication
from rating.books.bases import readable
from rating.books.difference import describe_difference
from rating.books.models import Version
from rating.books.review import Review
from rating.core.findings import Level
from rating.core.problems import Forbidden, InvalidRequest, VersionConflict
from rating.core.times import format_day, format_time


def _shown(review: Review) -> str:
    """What the person looked at, beyond the draft's own revision."""
    return f"{review.replaces and review.replaces.pk}/{review.findings.counts[Level.WARNING]}"


def _changes_nothing(review: Review) -> bool:
    is_in_force = review.timeline.latest_by(review.draft.effective_at or timezone.now())
    return bool(is_in_force) and not review.draft.moves and not review.difference.touches()


def _may_discard(request: HttpRequest, draft: Version) -> bool:
    """One that a command or the API left unsubmitted is nobody's."""
    is_own = draft.owner_id == request.user.pk or not (draft.owner_id or draft.submitted_by)
    return is_own or may_here(request, PUBLISH)


@page(get=VIEW)
def review_page(request: HttpRequest, pk: int) -> HttpResponse:
    draft = find_version(pk)
    if not draft.is_draft:
        return redirect("compare", pk)
    review = reviewed(draft)
    zone = review.content.zone
    context: dict[str, Any] = {
        "review": review,
        "shown": _shown(review),
        "follow_ups": [(later, describe_difference(carried)) for later, carried in review.follow_ups],
        "findings": {level: review.findings.first(level) for level in Level},
        "counts": review.findings.counts,
        "blocked": review.findings.counts[Level.FAULT] or review.conflicts or _changes_nothing(review),
        "conflicts": [(conflict, copies_scheduled_version(review, conflict)) for conflict in review.conflicts],
        "changes_nothing": _changes_nothing(review) and not review.conflicts,
        "standing": readable(draft.book, review.standing, caller_of(request).books),
        "may_discard": _may_discard(request, draft),
        "effective": time_inputs(draft.effective_at, zone),
        "local_now": f"{timezone.now().astimezone(zone):%Y-%m-%dT%H:%M:%S}",
        "day": draft.effective_at and format_day(draft.effective_at.astimezone(zone).date()),
        "is_past": draft.effective_at and draft.effective_at < timezone.now(),
        "zone": zone,
        "backdating": Backdating.of(draft.book, draft.effective_at),
        "awaits_approval": draft.book.needs_approval and not draft.approved_by,
        "took_part": caller_of(request).identity in draft.editors,
        "left_alone": [later for later in review.timeline.versions if draft.carry.get(str(later.pk), {}) is None],
    }
    context |= difference_context(request, review.difference, compare_url(draft, review.replaces))
    context |= impact_context(request, review)
    return show_version(request, draft, "review", "rating/review.html", "Review", context)


def _consented(request: HttpRequest, pk: int) -> Review:
    draft = draft_as_seen(request, pk)
    old_time, was_submitted = draft.effective_at, draft.submitted_by
    review = reviewed(keep_plan(request, draft))
    required_reason(draft.reason)
    if was_submitted and draft.effective_at != old_time and draft.book.needs_approval:
        raise InvalidRequest("The new time is saved, and the draft has to be submitted again with it.")
    if review.conflicts or request.POST.get("shown") != _shown(review):
        raise VersionConflict("Nothing was published: the checks have changed since you saw them. Look at them again.")
    review.findings.refuse_faults()
    if _changes_nothing(review):
        raise InvalidRequest("This draft changes nothing, so there is nothing to publish.")
    if review.findings.counts[Level.WARNING] and "accept_warnings" not in request.POST:
        raise InvalidRequest("Tick that you have read the warnings.")
    past = Backdating.of(draft.book, draft.effective_at)
    if past and ("accept_past" not in request.POST or draft.effective_at != old_time):
        raise InvalidRequest(f"That time is in the past, and {past} after it. Correct it, or tick that you mean it.")
    return review


@page(post=EDIT)
def plan(request: HttpRequest, pk: int) -> HttpResponse:
    keep_plan(request, find_draft(pk))
    other = whole_number(request.POST.get("merge"))
    return redirect("merge", pk, other) if other else redirect("review", pk)


@page(post=PUBLISH)
def send_back(request: HttpRequest, pk: int) -> HttpResponse:
    draft, note = draft_as_seen(request, pk), required_reason(request.POST.get("note", ""))
    submitter = draft.submitted_by
    publication.send_back(draft, caller_of(request), note=note)
    messages.success(request, f"Sent back. {submitter} sees your note on the home page and on the draft.")
    return redirect("review", pk)


@page(post=EDIT)
def submit(request: HttpRequest, pk: int) -> HttpResponse:
    publication.submit(_consented(request, pk), caller_of(request), accept_warnings=True)
    messages.success(request, "Submitted. Publishers see it on their home page.")
    return redirect("review", pk)


@page(post=PUBLISH)
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    review = _consented(request, pk)
    publication.approve(review, caller_of(request), accept_warnings=True)
    if "and_publish" in request.POST:
        return _publish(request, review)
    messages.success(request, "Approved. It can now be published, unless it is edited first.")
    return redirect("review", pk)


@page(post=PUBLISH)
def publish(request: HttpRequest, pk: int) -> HttpResponse:
    return _publish(request, _consented(request, pk))


def _publish(request: HttpRequest, review: Review) -> HttpResponse:
    version = publication.publish(review, caller_of(request), accept_warnings=True)
    assert version.effective_at
    messages.success(
        request, f"Published {version}, in effect from {format_time(version.effective_at, version.book.zone)}."
    )
    return redirect("book", version.book_id)


@page(post=EDIT)
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    draft = draft_as_seen(request, pk)
    if not _may_discard(request, draft):
        raise Forbidden(f"This draft is {draft.created_by}'s. Only its owner or a publisher can discard it.")
    drafts.discard(draft, caller_of(request))
    messages.success(request, f"Discarded {draft}.")
    return redirect("book", draft.book_id)
