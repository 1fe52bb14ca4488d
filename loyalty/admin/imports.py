"""Uploading opening balances and past orders."""

from datetime import date
from typing import Literal

from django import forms
from django.http import HttpRequest, HttpResponse

from loyalty.admin.frame import find_programme, show_ledger
from loyalty.ledger.dry_runs import DryRun
from loyalty.ledger.openings import BALANCES, BalancesImport
from loyalty.ledger.past_orders import PAST_ORDERS, PastOrdersRun
from loyalty.ledger.previews import OrdersPreview
from rating.access.roles import EDIT
from rating.admin.quotes.files import RateFile, RequestFileForm, file_page
from rating.admin.shell.forms import DayField
from rating.admin.shell.pages import page
from rating.admin.uploads.forms import FileForm
from rating.admin.uploads.steps import CheckedUpload, start_reading
from rating.books.models import Book
from rating.core.callers import Caller
from rating.jobs.tasks import JobResult, Work
from rating.sheets.readings import Checked
from rating.sheets.sources import Source


class BalancesForm(FileForm):
    at = DayField(label="Dated", required=False, help_text="Expiry counts from this day. Blank is now.")


class PastOrdersForm(RequestFileForm):
    purpose = forms.ChoiceField(
        label="The orders",
        choices=[("", "Choose…"), ("tiers", "count toward tiers only"), ("earn", "earn points too")],
        help_text="If the opening balances hold their points, they must not earn again.",
    )
    dry_run = forms.BooleanField(required=False, help_text="Works out every row, and posts nothing.")


@page(get=EDIT, post=EDIT)
def import_balances(request: HttpRequest, pk: int) -> HttpResponse:
    book, form = find_programme(pk), BalancesForm(request)
    if form.is_valid():
        upload, at = form.cleaned_data["file"], form.cleaned_data["at"]
        task = ImportBalances(book=book.pk, choices=form.cleaned_data["choices"], at=at)
        title = f"Opening balances: {upload.name} into {book}"
        return start_reading(request, task, title, upload, back=request.path)
    context = {"form": form, "columns": BALANCES.columns.values()}
    return show_ledger(request, book, "loyalty-members", "loyalty/balances.html", context, "Import opening balances")


class ImportBalances(CheckedUpload, kw_only=True):
    button = "Post the balances"
    book: int
    at: date | None

    def _import(self, work: Work) -> BalancesImport:
        return BalancesImport(find_programme(self.book), work.caller, str(self.at) if self.at else None, work.progress)

    def check(self, source: Source, work: Work) -> Checked:
        return self._import(work).check(source)

    def use(self, source: Source, work: Work) -> JobResult:
        summary, notices = self._import(work).run(source)
        return JobResult(lines=[summary], notices=notices)


@page(get=EDIT, post=EDIT)
def post_orders(request: HttpRequest, pk: int) -> HttpResponse:
    about = (
        "The orders and refunds are posted to their members in date order, and you get the same rows back with "
        "the outcome. What was posted before is passed over, so the file can be run again. Entries cannot be deleted."
    )
    return file_page(
        request,
        find_programme(pk),
        PAST_ORDERS,
        title="Post past orders",
        about=about,
        form_type=PastOrdersForm,
        task_type=PostOrders,
    )


class PostOrders(RateFile, kw_only=True):
    button, consent = "Post the orders", "Post the others without these"
    purpose: Literal["tiers", "earn"]
    dry_run: bool = False

    def file_run(self, book: Book, by: Caller) -> PastOrdersRun:
        return (DryRun if self.dry_run else PastOrdersRun)(book, by, earn=self.purpose == "earn")

    def check(self, source: Source, work: Work) -> Checked:
        run = OrdersPreview(find_programme(self.book), work.caller, earn=self.purpose == "earn")
        return run.check(source, self.format, work.progress)
