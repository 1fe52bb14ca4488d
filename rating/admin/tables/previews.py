"""What imports and raising rates share: the preview stores the changed rows, and confirming applies exactly those."""

from typing import Any

from django.http import HttpRequest
from msgspec import convert

from rating.access.grants import caller_for
from rating.admin.runs.pages import ShownTask
from rating.admin.shell.navigation import find_version, table_url, version_url
from rating.admin.tables.exports import chosen_table
from rating.admin.versions.differences import difference_context
from rating.books.models import Book
from rating.core.problems import NotFound, VersionConflict
from rating.core.reach import Reach
from rating.imports.previews import StoredChange
from rating.runs.models import Run
from rating.runs.tasks import Preview, RunResult, Work


class ChangePreview(Preview, kw_only=True):
    change: StoredChange | None = None  # None if a file has faults.

    def __post_init__(self) -> None:
        self.has_work = bool(self.change and self.change.entry.rows.keys)


class ChangeRows(ShownTask, kw_only=True):
    button, template, applies_at_once = "Apply to draft", "rating/runs/change.html", True
    book: int
    version: int
    table: str

    def books(self, own: Reach) -> Reach:
        return Book.objects.get(pk=self.book).reach

    def context(self, request: HttpRequest, run: Run) -> dict[str, Any]:
        context: dict[str, Any] = {"tables": Book.objects.get(pk=self.book).get_kind().tables}
        try:
            version = find_version(self.version)
            context["import_url"] = version_url(version, "import")
            if change := convert(run.preview or {}, ChangePreview).change:
                context |= difference_context(request, change.difference_from(version), run.get_absolute_url())
        except (NotFound, VersionConflict) as lapsed:
            context["lapsed"] = lapsed.detail
        return context

    def apply(self, work: Work) -> RunResult:
        change = convert(work.run.preview, ChangePreview).change
        assert change
        draft = change.apply(find_version(self.version), caller_for(work.user))
        table = chosen_table(draft, self.table)
        return RunResult(
            lines=[f"Applied to {draft}: {change.entry.rows.note}. Prices change once it is published."],
            next_url=table_url(draft, table) if table else version_url(draft),
        )
