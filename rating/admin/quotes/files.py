"""Rating an uploaded file of requests."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from rating.access.roles import EDIT
from rating.admin.shell.navigation import book_crumbs
from rating.admin.shell.pages import page, show
from rating.admin.uploads.forms import FileForm
from rating.admin.uploads.steps import CheckedUpload, start_reading
from rating.books.models import Book
from rating.core.callers import Caller
from rating.core.problems import InvalidRequest
from rating.jobs.tasks import JobResult, Verdict, Work
from rating.quotes.bills.layouts import bill_layout
from rating.quotes.bills.outcomes import Outcome
from rating.quotes.bills.runs import BillSummary, RatingRun
from rating.quotes.bills.tolerances import ABOUT, read_tolerance
from rating.quotes.files.layouts import FileLayout
from rating.quotes.files.runs import FileRun
from rating.sheets.readings import Checked
from rating.sheets.sources import Source


class RequestFileForm(FileForm):
    format = forms.ChoiceField(label="Give it back as", choices=[("xlsx", "XLSX"), ("csv", "CSV")])


class RateFileForm(RequestFileForm):
    tolerance = forms.CharField(required=False, max_length=30, help_text=ABOUT)

    def __init__(self, *args: Any, book: Book | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self._book = book

    def clean(self) -> None:
        if book := self._book or self.cleaned_data.get("book"):
            try:
                read_tolerance(self.cleaned_data.get("tolerance"), book)
            except InvalidRequest as problem:
                self.add_error("tolerance", problem.errors[0]["detail"])


class BillsResult(JobResult, kw_only=True):
    outcome: Outcome


class RateFile(CheckedUpload, kw_only=True):
    button = "Rate the file"
    book: int
    format: str
    tolerance: str = ""

    def file_run(self, book: Book, by: Caller) -> FileRun[Any]:
        return RatingRun(book, by, read_tolerance(self.tolerance, book))

    def _file_run(self, work: Work) -> FileRun[Any]:
        return self.file_run(Book.objects.get(pk=self.book), work.caller)

    def check(self, source: Source, work: Work) -> Checked:
        return self._file_run(work).check(source, self.format, work.progress)

    def use(self, source: Source, work: Work) -> JobResult:
        run = self._file_run(work)
        name = f"{PurePath(source.name).stem}-{run.layout.words.past_verb.lower()}.{self.format}"
        summary = run.run(source, work.output(name), self.format, work.progress)
        verdict = Verdict.of_counts(summary.rated, summary.failed)
        if isinstance(summary, BillSummary) and summary.outcome:
            url = reverse("bills-outcome", args=[work.job.pk])
            return BillsResult(outcome=summary.outcome, notices=summary.notices, verdict=verdict, url=url)
        return JobResult(lines=summary.lines(), notices=summary.notices, verdict=verdict)


def file_page(
    request: HttpRequest,
    book: Book,
    layout: FileLayout,
    *,
    title: str,
    about: str,
    form_type: Callable[..., RequestFileForm],
    task_type: type[RateFile] = RateFile,
) -> HttpResponse:
    """The form's fields, but for the file, are those of the task."""
    form = form_type(request)
    if form.is_valid():
        upload = form.cleaned_data.pop("file")
        task = task_type(book=book.pk, **form.cleaned_data)
        return start_reading(request, task, f"{title}: {upload.name} with {book}", upload, back=request.path)
    context = {"form": form, "columns": layout.columns.values(), "about": about}
    return show(request, "rating/request_file.html", title, context, crumbs=book_crumbs(request, book))


@page(get=EDIT, post=EDIT)
def rate_file(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    about = (
        "You get the same rows back with their prices, or the reason why a row could not be rated. "
        "Each request is rated with the version in force on its own date, and stored in the history."
    )
    layout, form_type = bill_layout(book.get_kind()), partial(RateFileForm, book=book)
    return file_page(request, book, layout, title="Rate a file", about=about, form_type=form_type)
