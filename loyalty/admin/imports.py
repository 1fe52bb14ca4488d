"""Uploading opening balances and past orders."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from loyalty.admin.frame import find_programme, show_ledger
from loyalty.ledger.imports import BALANCES, PAST_ORDERS, BalancesImport, PastOrdersRun
from rating.access.roles import EDIT
from rating.admin.quotes.files import RequestFileForm, file_page, run_file
from rating.admin.shell.forms import DayField
from rating.admin.shell.jobs import run_as_job
from rating.admin.shell.pages import page
from rating.jobs.models import Job
from rating.jobs.runner import Work


class BalancesForm(RequestFileForm):
    format = None  # type: ignore[assignment]
    at = DayField(label="Dated", required=False, help_text="Expiry counts from this day. Blank is now.")


class PastOrdersForm(RequestFileForm):
    purpose = forms.ChoiceField(
        label="The orders",
        choices=[("", "Choose…"), ("tiers", "count toward tiers only"), ("earn", "earn points too")],
        help_text="If the opening balances hold their points, they must not earn again.",
    )


@page(get=EDIT, post=EDIT)
def import_balances(request: HttpRequest, pk: int) -> HttpResponse:
    book, form = find_programme(pk), BalancesForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        upload, at = form.cleaned_data["file"], form.cleaned_data["at"]
        parameters = {"book": book.pk, "sheet": form.cleaned_data["sheet"], "at": at and at.isoformat()}
        job = Job(title=f"Opening balances: {upload.name} into {book}", parameters=parameters, permission=EDIT)
        return run_as_job(request, import_balances_upload, job, back=request.path, upload=upload)
    context = {"form": form, "columns": BALANCES.columns.values()}
    return show_ledger(request, book, "loyalty-members", "loyalty/balances.html", context, "Import opening balances")


def import_balances_upload(work: Work) -> dict[str, Any]:
    chosen = work.parameters
    run = BalancesImport(find_programme(chosen["book"]), work.caller, chosen["at"], work.progress)
    with work.source(sheet=chosen["sheet"] or None) as source:
        summary, notices = run.run(source)
    return {"lines": [summary], "notices": notices}


@page(get=EDIT, post=EDIT)
def post_orders(request: HttpRequest, pk: int) -> HttpResponse:
    about = (
        "The orders are posted to their members in date order, and you get the same rows back with the outcome. "
        "An order that was posted before is passed over, so the file can be run again. Entries cannot be deleted."
    )
    return file_page(
        request,
        find_programme(pk),
        PAST_ORDERS,
        post_orders_upload,
        title="Post past orders",
        about=about,
        form_type=PastOrdersForm,
    )


def post_orders_upload(work: Work) -> dict[str, Any]:
    book = find_programme(work.parameters["book"])
    return run_file(work, PastOrdersRun(book, work.caller, earn=work.parameters["purpose"] == "earn"))
