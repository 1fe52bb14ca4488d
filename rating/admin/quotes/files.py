"""Rating an uploaded file of requests."""

from pathlib import PurePath

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from rating.access.roles import EDIT
from rating.admin.shell.jobs import run_as_job
from rating.admin.shell.navigation import book_crumbs
from rating.admin.shell.pages import page, show
from rating.books.models import Book
from rating.core.callers import Caller
from rating.jobs.tasks import JobResult, Task, Work
from rating.quotes.files.layouts import FileLayout
from rating.quotes.files.runs import FileRun, quote_with
from rating.sheets.choices import Choices


class RequestFileForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV, XLSX or XLS, up to 200 MB.")
    sheet = forms.CharField(required=False, help_text="Of a workbook. Blank is the first.")
    format = forms.ChoiceField(label="Give it back as", choices=[("xlsx", "XLSX"), ("csv", "CSV")])


class RateFile(Task, kw_only=True):
    permission = EDIT
    book: int
    choices: Choices
    format: str

    def file_run(self, book: Book, by: Caller) -> FileRun:
        return FileRun(book, book.get_kind().file_layout, quote_with(book, by))

    def run(self, work: Work) -> JobResult:
        run = self.file_run(Book.objects.get(pk=self.book), work.caller)
        run.on_progress = work.progress
        name = f"{PurePath(work.job.upload_name).stem}-{run.layout.past_verb.lower()}.{self.format}"
        with work.source(self.choices) as source, work.output(name) as target:
            summary = run.run(source, target, self.format)
        return JobResult(lines=summary.lines(), notices=summary.notices)


def file_page(
    request: HttpRequest,
    book: Book,
    layout: FileLayout,
    *,
    title: str,
    about: str,
    form_type: type[RequestFileForm] = RequestFileForm,
    task_type: type[RateFile] = RateFile,
) -> HttpResponse:
    """The form's fields, but for the file, are those of the task."""
    form = form_type(request.POST or None, request.FILES or None)
    if form.is_valid():
        upload = form.cleaned_data.pop("file")
        mapped = {theirs: ours for ours, theirs in _typed(request, layout, "columns").items()}
        choices = Choices(
            sheet=form.cleaned_data.pop("sheet") or None, columns=mapped, values=_typed(request, layout, "values")
        )
        task = task_type(book=book.pk, choices=choices, **form.cleaned_data)
        return run_as_job(request, task, f"{title}: {upload.name} with {book}", back=request.path, upload=upload)
    context = {"form": form, "columns": layout.columns.values(), "about": about}
    return show(request, "rating/request_file.html", title, context, crumbs=book_crumbs(request, book))


def _typed(request: HttpRequest, layout: FileLayout, prefix: str) -> dict[str, str]:
    texts = {c.column_name: request.POST.get(f"{prefix}-{name}", "").strip() for name, c in layout.columns.items()}
    return {name: text for name, text in texts.items() if text}


@page(get=EDIT, post=EDIT)
def rate_file(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    about = (
        "You get the same rows back with their prices, or the reason why a row could not be rated. "
        "Each request is rated with the version in force on its own date, and stored in the history."
    )
    return file_page(request, book, book.get_kind().file_layout, title="Rate a file", about=about)
