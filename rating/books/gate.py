"""What must hold before a draft is submitted, approved or published, whoever asks: the admin, the API or a command."""

from rating.books.drafts import required_reason
from rating.books.review import Review
from rating.core.problems import InvalidRequest, VersionConflict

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
