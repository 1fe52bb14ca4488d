"""Uploading opening balances and past orders."""

from datetime import date
from functools import partial
from typing import Literal

from django import forms
from django.http import HttpRequest, HttpResponse

from loyalty.admin.frame import find_programme
from loyalty.ledger.openings import BALANCES, BalancesImport
from loyalty.ledger.past_orders import PAST_ORDERS, OrdersImport
from rating.access.roles import EDIT
from rating.admin.runs.files import RequestFileForm
from rating.admin.runs.forms import FileForm
from rating.admin.runs.pages import upload_page
from rating.admin.shell.forms import DayField
from rating.admin.shell.pages import page
from rating.core.callers import BookSet
from rating.runs.tasks import Preview, PreviewedTask, RunResult, Work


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
    about = (
        "One row for each member and last day. The whole file is checked and shown before anything is posted. "
        "A balance that was posted before is passed over, so the file can be run again. Entries cannot be deleted."
    )
    form = BalancesForm(request)
    task = partial(ImportBalances, book=pk)
    book = find_programme(pk)
    return upload_page(request, form, task, book, title="Import opening balances", about=about, layout=BALANCES)


@page(get=EDIT, post=EDIT)
def post_orders(request: HttpRequest, pk: int) -> HttpResponse:
    about = (
        "The orders and refunds are posted to their members in date order, and you get the same rows back with "
        "the outcome. What was posted before is passed over, so the file can be run again. Entries cannot be deleted."
    )
    form = PastOrdersForm(request)
    book = find_programme(pk)
    task = partial(TryOrders if form.is_valid() and form.cleaned_data.pop("dry_run") else PostOrders, book=pk)
    return upload_page(request, form, task, book, title="Post past orders", about=about, layout=PAST_ORDERS)


class LedgerImport(PreviewedTask, kw_only=True):
    book: int

    def books(self, own: BookSet) -> BookSet:
        return find_programme(self.book).as_set


class ImportBalances(LedgerImport, kw_only=True):
    button = "Post the balances"
    at: date | None

    def _import(self, work: Work) -> BalancesImport:
        return BalancesImport(find_programme(self.book), work.caller, str(self.at) if self.at else None)

    def preview(self, work: Work) -> Preview:
        with work.source(self.choices) as source:
            return self._import(work).preview(source)

    def apply(self, work: Work) -> RunResult:
        with work.source(self.choices) as source:
            return self._import(work).post(source, work)


class PostOrders(LedgerImport, kw_only=True):
    button, consent = "Post the orders", "Post the others without these"
    purpose: Literal["tiers", "earn"]
    format: str

    def orders(self, work: Work) -> OrdersImport:
        return OrdersImport(find_programme(self.book), work.caller, earn=self.purpose == "earn")

    def preview(self, work: Work) -> Preview:
        with work.source(self.choices) as source:
            return self.orders(work).preview(source, self.format, work)

    def apply(self, work: Work) -> RunResult:
        with work.source(self.choices) as source:
            return self.orders(work).post(source, work.output_for_upload("posted", self.format), self.format, work)


class TryOrders(PostOrders, kw_only=True):
    button, consent = "Try the orders", ""

    def apply(self, work: Work) -> RunResult:
        with work.source(self.choices) as source:
            return self.orders(work).try_out(source, work.output_for_upload("tried", self.format), self.format, work)
