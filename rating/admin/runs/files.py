"""Rating an uploaded file of requests, and what the other reports on such a file share with it."""

from functools import partial
from typing import Any, ClassVar

from django import forms
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone

from rating.access.grants import books_allowed, books_for
from rating.access.roles import EDIT
from rating.admin.runs.forms import FileForm
from rating.admin.runs.pages import upload_page
from rating.admin.shell.pages import page
from rating.bills.examples import example_bills
from rating.bills.layouts import ABOUT, bill_layout, read_tolerance
from rating.books.models import Book
from rating.core.callers import BookSet
from rating.core.problems import InvalidRequest
from rating.imports.examples import DEMO_CODE
from rating.kinds import KINDS, AnyKind
from rating.runs.pipeline import Report, preview_report, write_report
from rating.runs.reports.rating import BillsResult, RatingReport
from rating.runs.tasks import Preview, PreviewedTask, RunResult, Work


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


class ReportTask(PreviewedTask, kw_only=True):
    """An uploaded sheet of requests, which a Report answers."""

    output_suffix: ClassVar[str]  # For the name of the file that is given back.
    book: int
    format: str = "csv"

    def report(self, work: Work) -> Report[Any]:
        raise NotImplementedError

    def books(self, own: BookSet) -> BookSet:
        """Until the file is read, it may hold rows of any of its user's books."""
        book = Book.objects.get(pk=self.book)
        return own.of_kind(book.kind) | book.as_set

    def preview(self, work: Work) -> Preview:
        with work.source(self.choices) as source:
            return preview_report(self.report(work), source, self.format, work)

    def apply(self, work: Work) -> RunResult:
        output = work.output_for_upload(self.output_suffix, self.format)
        with work.source(self.choices) as source:
            return write_report(self.report(work), source, output, self.format, work)


class RateFile(ReportTask, kw_only=True):
    button, output_suffix = "Rate the file", "rated"
    tolerance: str = ""

    def report(self, work: Work) -> RatingReport:
        book = Book.objects.get(pk=self.book)
        return RatingReport(book, work.caller, read_tolerance(self.tolerance, book))

    def apply(self, work: Work) -> RunResult:
        result = super().apply(work)
        if isinstance(result, BillsResult):
            result.page_url = reverse("bills-outcome", args=[work.run.pk])
        return result


@page(get=EDIT, post=EDIT)
def rate_file(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    about = (
        "You get the same rows back with their prices, or the reason why a row could not be rated. "
        "Each request is rated with the version in force on its own date, and stored in the history."
    )
    form = RateFileForm(request, book=book)
    task = partial(RateFile, book=pk)
    return upload_page(request, form, task, book, title="Rate a file", about=about, layout=bill_layout(book.get_kind()))


def published_books(request: HttpRequest, kind: AnyKind) -> QuerySet[Book]:
    return books_for(request.user, EDIT).filter(kind=kind.name).exclude(currency="")


def _kinds(request: HttpRequest) -> list[AnyKind]:
    return [kind for kind in KINDS.values() if books_allowed(request.user, EDIT).touches(kind.name)]


def chosen_kind(request: HttpRequest) -> AnyKind:
    """Returns the kind that the URL names, or else the kind that has the most books."""
    return KINDS.get(request.GET.get("kind", "")) or max(
        _kinds(request), key=lambda kind: published_books(request, kind).count()
    )


def kind_tabs(request: HttpRequest, kind: AnyKind) -> dict[str, Any]:
    """Returns the context that rating/bills/file_page.html needs for its tabs."""
    books = published_books(request, kind)
    example = books.filter(code=DEMO_CODE, is_example=True).first()
    return {"kind": kind, "kinds": _kinds(request), "has_books": books.exists(), "example": example}


def example_upload(book: Book) -> SimpleUploadedFile:
    return SimpleUploadedFile(f"made-up-{book.kind}-bills.csv", example_bills(book, timezone.now()))
