"""Rating an uploaded file of requests."""

from pathlib import PurePath
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from rating.access.roles import EDIT
from rating.admin.shell.jobs import run_as_job
from rating.admin.shell.navigation import book_crumbs
from rating.admin.shell.pages import page, show
from rating.books.models import Book
from rating.jobs.models import Job
from rating.jobs.runner import Handler, Work
from rating.quotes.files.layouts import FileLayout
from rating.quotes.files.requests import FileOptions
from rating.quotes.files.runs import FileRun, quote_with


class RequestFileForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV, XLSX or XLS, up to 200 MB.")
    sheet = forms.CharField(required=False, help_text="Of a workbook. Blank is the first.")
    format = forms.ChoiceField(label="Give it back as", choices=[("xlsx", "XLSX"), ("csv", "CSV")])


def file_page(
    request: HttpRequest,
    book: Book,
    layout: FileLayout,
    handler: Handler,
    *,
    title: str,
    about: str,
    form_type: type[RequestFileForm] = RequestFileForm,
) -> HttpResponse:
    """The form's fields become the job's parameters, beside `book`. The handler calls `run_file`."""
    form = form_type(request.POST or None, request.FILES or None)
    if form.is_valid():
        upload, typed = form.cleaned_data.pop("file"), request.POST
        options = {
            option: {
                c.column_name: text
                for name, c in layout.columns.items()
                if (text := typed.get(f"{option}-{name}", "").strip())
            }
            for option in ("columns", "values")
        }
        parameters = {"book": book.pk, "options": options, **form.cleaned_data}
        job = Job(title=f"{title}: {upload.name} with {book}", parameters=parameters, permission=EDIT)
        return run_as_job(request, handler, job, back=request.path, upload=upload)
    context = {"form": form, "columns": layout.columns.values(), "about": about}
    return show(request, "rating/request_file.html", title, context, crumbs=book_crumbs(request, book))


def run_file(work: Work, run: FileRun) -> dict[str, Any]:
    chosen = work.parameters
    run.options, run.on_progress = FileOptions(**chosen["options"]), work.progress
    name = f"{PurePath(chosen['file_name']).stem}-{run.layout.past_verb.lower()}.{chosen['format']}"
    with work.source(sheet=chosen["sheet"] or None) as source, work.output(name) as target:
        summary = run.run(source, target, chosen["format"])
    return {"lines": summary.lines(), "notices": summary.notices}


@page(get=EDIT, post=EDIT)
def rate_file(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    about = (
        "You get the same rows back with their prices, or the reason why a row could not be rated. "
        "Each request is rated with the version in force on its own date, and stored in the history."
    )
    return file_page(request, book, book.get_kind().file_layout, rate_upload, title="Rate a file", about=about)


def rate_upload(work: Work) -> dict[str, Any]:
    book = Book.objects.get(pk=work.parameters["book"])
    return run_file(work, FileRun(book, book.get_kind().file_layout, quote_with(book, work.caller)))
