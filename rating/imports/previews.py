"""Changes to many rows, staged beside a version to be looked at, and then applied exactly as they were shown."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from rating.audit.log import log_change
from rating.books import drafts
from rating.books.content import Content
from rating.books.difference import Difference, describe_difference
from rating.books.models import Version
from rating.books.storage import ABANDONED_AFTER
from rating.core.callers import Caller
from rating.core.problems import VersionConflict
from rating.jobs.models import Job

# Staged rows that nothing points to are swept, so a preview must lapse well before that.
GOOD_FOR = ABANDONED_AFTER - timedelta(days=1)


def stage(version: Version, difference: Difference, *, action: str, subject: str) -> dict[str, Any]:
    """A job's result. `version` was read before its content was."""
    return {
        "revision": version.revision,
        "row_sets": difference.new.store(),
        "entry": {"action": action, "subject": subject, **describe_difference(difference)},
    }


def _refuse_lapsed(job: Job, version: Version) -> None:
    if job.state == Job.State.APPLIED:
        raise VersionConflict("This preview has already been applied.")
    if version.revision != job.result["revision"] or version.is_draft != job.parameters["is_draft"]:
        raise VersionConflict(
            "The draft has changed since this preview was made. Nothing was applied; preview it again."
        )
    if timezone.now() - job.created_at > GOOD_FOR:
        raise VersionConflict("This preview is more than a day old. Preview it again.")


def staged_difference(job: Job, version: Version) -> Difference:
    _refuse_lapsed(job, version)
    return Difference(Content.of(version), Content(version.book.get_kind(), job.result["row_sets"]))


def apply(job: Job, version: Version, by: Caller) -> Version:
    """Returns the draft, which is a new one if the preview was made on a published version."""
    _refuse_lapsed(job, version)
    replaced = job.result.get("replaced", ())
    if not version.is_draft and drafts.own_draft(version, by):
        raise VersionConflict(
            "You have begun a draft since this preview was made. Nothing was applied; preview it again."
        )
    draft = version if version.is_draft else drafts.draft_of(version, by)
    with transaction.atomic():
        if not Job.objects.filter(pk=job.pk, state=Job.State.DONE).update(state=Job.State.APPLIED):
            raise VersionConflict("This preview has already been applied.")
        warnings = [kept for kept in draft.import_warnings if kept["table"] not in replaced]
        warnings += job.result.get("import_warnings", [])
        drafts.revise(draft, by, row_sets=job.result["row_sets"], import_warnings=warnings)
        log_change(by, version=draft, **job.result["entry"])
    return draft
