"""The page that shows everything about a draft before it is published, and its buttons."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from rating.access.roles import EDIT, PUBLISH, VIEW
from rating.admin.shell.forms import local_text, local_time, required_reason
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import caller_of, page
from rating.admin.versions.differences import compare_url, difference_context
from rating.admin.versions.impact import impact_context
from rating.books import drafts, publication
from rating.books.content import Content
from rating.books.difference import describe_difference
from rating.books.models import Version
from rating.books.review import Review, review_draft
from rating.core.findings import Level
from rating.core.problems import InvalidRequest, VersionConflict
from rating.core.times import format_time


def find_draft(pk: int) -> Version:
    version = find_version(pk)
    if not version.is_draft:
        raise VersionConflict(f"This draft has been published as {version}.")
    return version


def draft_as_seen(request: HttpRequest, pk: int) -> Version:
    draft = find_draft(pk)
    if request.POST.get("revision") != str(draft.revision):
        raise drafts.stale()
    return draft


def reviewed(draft: Version) -> Review:
    return review_draft(draft, timezone.now())


def _shown(review: Review) -> str:
    """What the person looked at, beyond the draft's own revision."""
    return f"{review.replaces and review.replaces.pk}/{review.findings.counts[Level.WARNING]}"


@page(get=VIEW)
def review_page(request: HttpRequest, pk: int) -> HttpResponse:
    draft = find_version(pk)
    if not draft.is_draft:
        return redirect("compare", pk)
    review = reviewed(draft)
    context: dict[str, Any] = {
        "review": review,
        "shown": _shown(review),
        "follow_ups": [(later, describe_difference(carried)) for later, carried in review.follow_ups],
        "findings": {level: review.findings.first(level) for level in Level},
        "counts": review.findings.counts,
        "blocked": review.findings.counts[Level.FAULT] or review.conflicts,
        "effective": local_text(draft.effective_at, review.content.zone),
        "zone": review.content.zone,
        "backdated": draft.effective_at and draft.effective_at < timezone.now(),
        "took_part": caller_of(request).identity in draft.editors,
        "left_alone": [later for later in review.timeline.versions if draft.carry.get(str(later.pk), {}) is None],
    }
    context |= difference_context(request, review.difference, compare_url(draft, review.replaces))
    context |= impact_context(request, review)
    return show_version(request, draft, "review", "rating/review.html", "Review", context)


def _planned(request: HttpRequest, pk: int) -> Version:
    """The draft with the time and the reason that the form gives, if it gives them."""
    draft, posted = draft_as_seen(request, pk), request.POST
    if "reason" in posted:
        zone, typed = Content.of(draft).zone, posted.get("effective", "")
        unchanged = typed == local_text(draft.effective_at, zone)
        effective_at = draft.effective_at if unchanged else local_time(typed, zone, "Takes effect")
        drafts.plan(draft, caller_of(request), effective_at=effective_at, reason=posted["reason"].strip())
    return draft


def _consented(request: HttpRequest, pk: int) -> Review:
    review = reviewed(_planned(request, pk))
    required_reason(review.draft.reason)
    if review.conflicts or request.POST.get("shown") != _shown(review):
        raise VersionConflict("Not yet: at that time the draft meets another version. Look at the review again.")
    review.findings.refuse_faults()
    if review.findings.counts[Level.WARNING] and "accept_warnings" not in request.POST:
        raise InvalidRequest("Tick that you have read the warnings.")
    return review


@page(post=EDIT)
def plan(request: HttpRequest, pk: int) -> HttpResponse:
    _planned(request, pk)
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
    drafts.discard(draft, caller_of(request))
    messages.success(request, f"Discarded {draft}.")
    return redirect("book", draft.book_id)
