"""What must hold before a draft is submitted, approved or published, whoever asks: the admin, the API or a command."""

from collections.abc import Callable
from copy import copy
from datetime import datetime

from rating.books import drafts
from rating.books.bases import require_readable_bases
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.drafts import required_reason
from rating.books.merge import MergeChoices
from rating.books.models import Version
from rating.books.review import Conflict, Review, review_draft
from rating.core.callers import Caller
from rating.core.findings import Finding
from rating.core.problems import Forbidden, InvalidRequest, VersionConflict

_CLASHES_NAMED = 5


def pass_gate(review: Review, *, accept_warnings: bool, force: bool = False) -> None:
    """Raises the first objection that the caller has not waived."""
    required_reason(review.draft.reason)
    review.findings.refuse_faults()
    if review.conflicts:
        _refuse_conflicts(review, force=force)
    if review.changes_nothing:
        raise InvalidRequest("This draft changes nothing, so there is nothing to publish.")
    if not accept_warnings:
        review.findings.refuse_warnings()


def _refuse_conflicts(review: Review, *, force: bool) -> None:
    conflicts = " ".join(str(conflict) for conflict in review.conflicts)
    if review.draft.approved_by:
        raise VersionConflict(f"{conflicts} Its approver did not see that. Settle it, and have it approved again.")
    if force:
        return
    clashes = [row for conflict in review.conflicts for row in conflict.clashing_rows(_CLASHES_NAMED + 1)]
    clashes = list(dict.fromkeys(clashes))
    if clashes:
        more = " and more" if len(clashes) > _CLASHES_NAMED else ""
        advice = f"Both changed {', '.join(clashes[:_CLASHES_NAMED])}{more}. Merge them in the admin."
    else:
        advice = "No row was changed by both, so the option 'merge' can merge them."
    refusal = VersionConflict(f"{conflicts} {advice}")
    refusal.option = "force"
    raise refusal


def merge_conflicts(
    review: Review, now: datetime, own: Difference | None = None, locate: Callable[[Finding], Finding] = lambda one: one
) -> tuple[Review, list[Conflict]]:
    """Merges each conflict in which no row clashes, and returns the new review and those conflicts.

    The draft changes in memory only. `own` and `locate` are passed on to `review_draft`.
    """
    draft = review.draft
    settled: list[Conflict] = []
    # Merging into the draft changes what the later versions lack, so it comes before carrying into them.
    for are_later in (False, True):
        ready = [each for each in review.conflicts if each.is_later == are_later and not each.clashing_rows(1)]
        for conflict in ready:
            if conflict.is_later:
                draft.carry = draft.carry | {str(conflict.version.pk): {}}  # With no clash, there are no choices.
            else:
                own = Difference(Content.of(conflict.version), conflict.merge.result({}))
                draft.base, draft.carry = conflict.version, {}
        if ready:
            review = review_draft(draft, now, own, locate)
            settled = settled + ready
    return review, settled


def prepare_draft(
    draft: Version,
    by: Caller,
    now: datetime,
    *,
    effective_at: datetime | None,
    reason: str,
    merge: bool,
    force: bool,
    accept_warnings: bool,
    to_publish: bool,
) -> Review:
    """Gives a stored draft its effective time, its reason and any merges, and returns its review.

    All of this is tried on a copy first, so a refusal changes nothing.
    """
    if draft.owner_id and not draft.submitted_by:
        raise Forbidden(f"This draft is {draft.created_by}'s, who has not submitted it.")
    reason = required_reason(reason)
    trial = copy(draft)
    trial.effective_at, trial.reason = effective_at, reason
    if effective_at != draft.effective_at:
        trial.carry = {}
    review = review_draft(trial, now)
    review, settled = merge_conflicts(review, now) if merge else (review, [])
    require_readable_bases(review.difference, by)
    if force and review.conflicts and not to_publish:
        trial.approved_by = ""  # Settling the conflicts voids the approval.
    pass_gate(review, accept_warnings=accept_warnings, force=force)
    is_revised = bool(settled) or (effective_at, reason) != (draft.effective_at, draft.reason)
    if to_publish and draft.book.needs_approval and (is_revised or not draft.approved_by):
        raise Forbidden("This book needs a second person's approval of the draft as it is published. Submit it.")
    # Forced conflicts are settled before submitting. Otherwise the approver would have to edit the draft.
    forced = [] if to_publish else review.conflicts
    if not is_revised and not forced:
        return review
    drafts.plan(draft, by, effective_at=effective_at, reason=reason)
    for conflict in sorted([*settled, *forced], key=lambda each: each.is_later):
        # None leaves the two versions unmerged, as was forced.
        choices: MergeChoices | None = None if conflict in forced else {}
        if conflict.is_later:
            drafts.carry_into(draft, by, conflict.version, choices)
        else:
            drafts.rebase(draft, by, conflict.version, conflict.merge, choices)
    return review_draft(draft, now)
