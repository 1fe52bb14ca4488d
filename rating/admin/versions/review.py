"""The page that shows everything about a draft before it is published, and its buttons."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from rating.access.roles import EDIT, PUBLISH, VIEW
from rating.admin.shell.forms import time_inputs
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import caller_of, page, whole_number
from rating.admin.shell.subjects import may_here
from rating.admin.versions.differences import compare_url, difference_context
from rating.admin.versions.impact import impact_context
from rating.admin.versions.plans import copies_scheduled_version, draft_as_seen, find_draft, keep_plan, reviewed
from rating.books import drafts, publication
from rating.books.bases import readable
from rating.books.difference import describe_difference
from rating.books.review import Review
from rating.core.findings import Level
from rating.core.problems import InvalidRequest, VersionConflict
from rating.core.times import format_day, format_time


def _shown(review: Review) -> str:
    """Sums up what a review page showed, so that a form can tell if the review has changed since."""
    replaced = review.replaces.pk if review.replaces else None
    past_time = review.draft.effective_at if review.is_backdated else None
    return f"{replaced}/{review.findings.counts[Level.WARNING]}/{past_time and past_time.timestamp()}"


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
        "blocked": review.findings.counts[Level.FAULT] or review.conflicts or review.changes_nothing,
        "conflicts": [(conflict, copies_scheduled_version(review, conflict)) for conflict in review.conflicts],
        "changes_nothing": review.changes_nothing,
        "standing": readable(draft.book, review.standing, caller_of(request).books),
        "may_discard": drafts.may_discard(draft, caller_of(request), is_publisher=may_here(request, PUBLISH)),
        "effective": time_inputs(draft.effective_at, zone),
        "local_now": f"{timezone.now().astimezone(zone):%Y-%m-%dT%H:%M:%S}",
        "day": draft.effective_at and format_day(draft.effective_at.astimezone(zone).date()),
        "is_past": draft.effective_at and draft.effective_at < timezone.now(),
        "zone": zone,
        "awaits_approval": draft.book.needs_approval and not draft.approved_by,
        "took_part": caller_of(request).identity in draft.editors,
        "left_alone": [later for later in review.timeline.versions if draft.carry.get(str(later.pk), {}) is None],
    }
    context |= difference_context(request, review.difference, compare_url(draft, review.replaces))
    context |= impact_context(request, review)
    return show_version(request, draft, "review", "rating/review.html", "Review", context)


def _as_shown(request: HttpRequest, pk: int) -> Review:
    """Reviews the draft with the form's time and reason, and refuses if that is not what the person saw."""
    draft = draft_as_seen(request, pk)
    old_time, was_submitted = draft.effective_at, draft.submitted_by
    review = reviewed(keep_plan(request, draft))
    if was_submitted and draft.effective_at != old_time and draft.book.needs_approval:
        raise InvalidRequest("The new time is saved, and the draft has to be submitted again with it.")
    if review.conflicts or request.POST.get("shown") != _shown(review):
        raise VersionConflict("Nothing was published: the checks have changed since you saw them. Look at them again.")
    return review


def _accepts_warnings(request: HttpRequest) -> bool:
    return "accept_warnings" in request.POST


@page(post=EDIT)
def plan(request: HttpRequest, pk: int) -> HttpResponse:
    keep_plan(request, find_draft(pk))
    other = whole_number(request.POST.get("merge"))
    return redirect("merge", pk, other) if other else redirect("review", pk)


@page(post=PUBLISH)
def send_back(request: HttpRequest, pk: int) -> HttpResponse:
    draft = draft_as_seen(request, pk)
    note = request.POST.get("note", "")
    submitter = draft.submitted_by
    publication.send_back(draft, caller_of(request), note=note)
    messages.success(request, f"Sent back. {submitter} sees your note on the home page and on the draft.")
    return redirect("review", pk)


@page(post=EDIT)
def submit(request: HttpRequest, pk: int) -> HttpResponse:
    publication.submit(_as_shown(request, pk), caller_of(request), accept_warnings=_accepts_warnings(request))
    messages.success(request, "Submitted. Publishers see it on their home page.")
    return redirect("review", pk)


@page(post=PUBLISH)
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    review = _as_shown(request, pk)
    publication.approve(review, caller_of(request), accept_warnings=_accepts_warnings(request))
    if "and_publish" in request.POST:
        return _publish(request, review)
    messages.success(request, "Approved. It can now be published, unless it is edited first.")
    return redirect("review", pk)


@page(post=PUBLISH)
def publish(request: HttpRequest, pk: int) -> HttpResponse:
    return _publish(request, _as_shown(request, pk))


def _publish(request: HttpRequest, review: Review) -> HttpResponse:
    version = publication.publish(review, caller_of(request), accept_warnings=_accepts_warnings(request))
    assert version.effective_at
    messages.success(
        request, f"Published {version}, in effect from {format_time(version.effective_at, version.book.zone)}."
    )
    return redirect("book", version.book_id)


@page(post=EDIT)
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    draft = draft_as_seen(request, pk)
    drafts.discard(draft, caller_of(request), is_publisher=may_here(request, PUBLISH))
    messages.success(request, f"Discarded {draft}.")
    return redirect("book", draft.book_id)
