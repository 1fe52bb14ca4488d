"""What a ticket's refund or change would come to at any time. Nothing is stored."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone

from fares.calculator.after_sale import Sale
from fares.follow_ups import Change, Refund
from fares.services.after_sale import NothingChanges, ticket_of
from fares.words.rows import trip_in_words
from rating.access.grants import caller_for
from rating.access.roles import HISTORY
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.pages import page, show
from rating.admin.versions.try_it import RequestForm
from rating.core.codec import decode, encode
from rating.core.problems import Problem
from rating.history.models import Calculation
from rating.kinds import AnyFollowUp
from rating.quotes.service import Rater
from rating.sheets.layouts import Values

_NOT_CHANGED = ("adults", "children", "infants", "other_passengers", "cabin", "refundable")


@page(get=HISTORY)
def after_sale(request: HttpRequest, pk: UUID) -> HttpResponse:
    stored = get_object_or_404(Calculation.objects.select_related("book", "version__book"), pk=pk, kind="fares")
    book = stored.book
    rater = Rater(book.get_kind(), caller_for(request.user, HISTORY))
    ticket, paid = ticket_of(rater.pricer_of(book.code).original(stored))
    now = f"{timezone.now().astimezone(book.zone):%Y-%m-%d %H:%M}"
    form = RequestForm(rater.kind, request.GET, _as_json(ticket) | {"at": now}, book.notation, hide=_NOT_CHANGED)
    form.fields["at"].help_text = f"When it is given back or changed, in {book.zone}. A date is the end of that day."

    def quoted(operation: AnyFollowUp, body: Values) -> dict[str, Any] | None:
        try:
            quote = rater.follow_up(operation, encode(body | {"book": book.code, "calculation": pk}))
        except NothingChanges:
            return None
        except Problem as problem:
            return breakdown(None, problem)
        return breakdown(book.versions.get(number=quote.version), quote.result, operation.name)

    context = {
        "form": form,
        "calculation": stored,
        "paid": paid.total,
        "trip": trip_in_words(ticket.trip, ticket.facts),
    }
    try:
        if body := form.body(book.code):
            context["refund"] = quoted(Refund(), {"at": body["at"]})
            context["change"] = quoted(Change(), {name: body.get(name) for name in ("at", "outbound", "inbound")})
    except Problem as problem:
        context["problem"] = problem
    crumbs = [("Calculations", reverse("history")), (str(stored), reverse("calculation", args=[pk]))]
    return show(request, "fares/after_sale.html", "Refund or change", context, crumbs=crumbs)


def _as_json(ticket: Sale) -> Values:
    return decode(encode(ticket.trip), dict[str, Any])
