"""Reviewing a draft, and submitting, publishing or discarding it."""

from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

from django.http import HttpResponse
from django.utils import timezone
from msgspec import Meta, Struct
from rest_framework.request import Request

from rating.api.base import reply
from rating.api.schema import ProblemError, documented
from rating.api.versions import Cells, PageSize, RatesView, TableSizes, VersionDetail, table_sizes, version_detail
from rating.books import drafts, publication
from rating.books.content import Content
from rating.books.difference import Difference
from rating.books.drafts import LONGEST_REASON
from rating.books.gate import prepare_draft
from rating.books.models import Version
from rating.books.review import Review, review_draft
from rating.books.timeline import replaced_by
from rating.core.codec import decode
from rating.core.findings import SHOWN, Level
from rating.core.problems import VersionConflict
from rating.core.quotes import DateOrTime
from rating.core.times import parse_when, start_of

Revision = Annotated[int, Meta(description="Rises with each change to the draft.")]
Listed = Annotated[list[ProblemError], Meta(description=f"The first {SHOWN}.")]


class DraftSummary(Struct, kw_only=True):
    id: int
    revision: Revision
    created_at: datetime
    created_by: str
    effective_at: Annotated[datetime | None, Meta(description="Null is when it is published.")]
    reason: str
    submitted_by: str
    approved_by: str
    sent_back_by: str
    sent_back_note: str


class DraftList(Struct):
    results: list[DraftSummary]


class DraftConflict(Struct):
    version: int
    detail: str
    clashes: Annotated[
        list[str], Meta(description=f"The first {SHOWN} rows that both changed. None: it can be merged.")
    ]


class DraftDetail(DraftSummary, kw_only=True):
    replaces: Annotated[int | None, Meta(description="The version that its difference is from.")]
    tables: TableSizes
    added: int
    changed: int
    removed: int
    faults: Listed
    warnings: Listed
    notices: Listed
    fault_count: int
    warning_count: int
    conflicts: list[DraftConflict]


def _summary(draft: Version) -> dict[str, Any]:
    return {name: getattr(draft, name) for name in DraftSummary.__struct_fields__}


class DraftsView(RatesView):
    @documented("List a book's drafts", {200: DraftList})
    def get(self, request: Request, **_path: Any) -> HttpResponse:
        found = self.book().versions.filter(number=None).order_by("pk")
        return reply(DraftList([DraftSummary(**_summary(draft)) for draft in found]))


class DraftView(RatesView):
    @documented("Review a draft: its changes in numbers, its findings and its conflicts", {200: DraftDetail})
    def get(self, request: Request, **_path: Any) -> HttpResponse:
        review = review_draft(self.stored_version(), timezone.now())
        listed: dict[Level, Any] = {level: [one.as_json() for one in review.findings.first(level)] for level in Level}
        counts: dict[str, Any] = review.difference.counts()
        detail = DraftDetail(
            **_summary(review.draft),
            **counts,
            replaces=review.replaces.number if review.replaces else None,
            tables=table_sizes(review.draft),
            faults=listed[Level.FAULT],
            warnings=listed[Level.WARNING],
            notices=listed[Level.NOTICE],
            fault_count=review.findings.counts[Level.FAULT],
            warning_count=review.findings.counts[Level.WARNING],
            conflicts=[
                DraftConflict(each.version.number or 0, str(each), each.clashing_rows(SHOWN))
                for each in review.conflicts
            ],
        )
        return reply(detail)


class DifferenceQuery(Struct, forbid_unknown_fields=True):
    table: str = ""
    cursor: Annotated[int, Meta(ge=0, le=10**9)] = 0
    page_size: PageSize = 1000


class ChangedRow(Struct):
    table: str
    key: str
    change: Literal["added", "changed", "removed"]
    before: Cells | None
    after: Cells | None


class DifferencePage(Struct):
    revision: Revision
    results: list[ChangedRow]
    next: str | None


class DifferenceView(RatesView):
    @documented("List the rows that a draft would change", {200: DifferencePage}, query=DifferenceQuery)
    def get(self, request: Request, **_path: Any) -> HttpResponse:
        """Compares the draft with the version that it would replace."""
        query = self.query(DifferenceQuery)
        draft = self.stored_version()
        tables = [self.table(query.table)] if query.table else self.kind.tables.values()
        difference = Difference(Content.starting_from(draft.book, replaced_by(draft)), Content.of(draft).as_published())
        end = query.cursor + query.page_size
        changes = ((table, change) for table in tables for change in difference.of(table.slug).values())
        found = list(islice(changes, query.cursor, end + 1))
        notation = difference.new.notation
        results = [
            ChangedRow(
                table.slug,
                change.key,
                change.outcome,  # type: ignore[arg-type]
                *(table.texts_by_header(row, notation) or None for row in (change.before, change.after)),
            )
            for table, change in found[: query.page_size]
        ]
        return reply(DifferencePage(draft.revision, results, self.page_at(end) if len(found) > len(results) else None))


class DraftAsSeen(Struct, kw_only=True, forbid_unknown_fields=True):
    revision: Annotated[int | None, Meta(description="The one that you read. Refused if the draft has changed.")] = None


class Consent(DraftAsSeen, kw_only=True):
    """Without `effective` or `reason`, the draft keeps its own."""

    effective: DateOrTime | None = None
    reason: Annotated[str, Meta(description=f"Up to {LONGEST_REASON:,} characters.", pattern=r"^[^\x00]*$")] = ""
    merge: bool = False
    force: bool = False
    accept_warnings: bool = False


Body = TypeVar("Body", bound=DraftAsSeen)


class _DraftAction(RatesView):
    def draft_and_body(self, shape: type[Body]) -> tuple[Version, Body]:
        draft = self.stored_version()
        body = decode(self.body() or b"{}", shape)
        if body.revision not in (None, draft.revision):
            raise VersionConflict(f"The draft has changed since you read it: it is at revision {draft.revision}.")
        return draft, body

    def consented(self, *, to_publish: bool) -> tuple[Review, dict[str, Any]]:
        """Returns the draft's review, and which of its objections the caller has waived."""
        draft, body = self.draft_and_body(Consent)
        at = start_of(parse_when(body.effective, "effective"), Content.of(draft).zone) if body.effective else None
        overrides = {"force": body.force, "accept_warnings": body.accept_warnings}
        review = prepare_draft(
            draft,
            self.caller,
            timezone.now(),
            effective_at=at or draft.effective_at,
            reason=body.reason.strip() or draft.reason,
            merge=body.merge,
            to_publish=to_publish,
            **overrides,
        )
        return review, overrides


class SubmitView(_DraftAction):
    @documented("Submit a draft for approval", {200: DraftSummary}, body=Consent)
    def post(self, request: Request, **_path: Any) -> HttpResponse:
        """Submits the draft, unless it is submitted already. Only a person can approve it, in the admin."""
        review, overrides = self.consented(to_publish=False)
        if not review.draft.submitted_by:
            publication.submit(review, self.caller, **overrides)
        return reply(DraftSummary(**_summary(review.draft)))


class PublishView(_DraftAction):
    @documented("Publish a draft", {200: VersionDetail}, body=Consent)
    def post(self, request: Request, **_path: Any) -> HttpResponse:
        """Publishes the draft. A repeated call gets 409, with the `version` that the draft became."""
        review, overrides = self.consented(to_publish=True)
        return reply(version_detail(publication.publish(review, self.caller, **overrides)))


class DiscardView(_DraftAction):
    @documented("Discard a draft", {200: DraftSummary}, body=DraftAsSeen)
    def post(self, request: Request, **_path: Any) -> HttpResponse:
        """Discards a draft that this key made, or one that no person owns and that is not submitted."""
        draft, _ = self.draft_and_body(DraftAsSeen)
        drafts.discard(draft, self.caller)
        return reply(DraftSummary(**_summary(draft)))
