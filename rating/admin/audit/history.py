"""Browsing calculations, one calculation as an invoice, and how far the history is sealed."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from io import BytesIO
from typing import IO, Any
from uuid import UUID

import msgspec
from django import forms
from django.contrib.auth import get_user_model
from django.db.models import Q
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone

from rating.access.grants import books_allowed
from rating.access.keys import caller_name
from rating.access.models import ApiKey
from rating.access.roles import CHANGE_LOG, HISTORY
from rating.admin.runs.exports import Export
from rating.admin.shell.breakdowns import breakdown
from rating.admin.shell.forms import DayField
from rating.admin.shell.navigation import pages_of
from rating.admin.shell.pages import chosen_format, cleaned, page, show
from rating.books.models import Book
from rating.books.timeline import Timeline
from rating.core.callers import COMMAND_LINE, BookSet, Caller
from rating.core.ids import day_of
from rating.core.money import MAX_AMOUNT
from rating.core.names import tidy
from rating.core.problems import Problem
from rating.history.export import history_output
from rating.history.models import Calculation
from rating.history.search import Search
from rating.history.stored import stored_outcome, stored_problem, stored_request
from rating.kinds import KINDS
from rating.pricing.pricer import Pricer, When
from rating.pricing.replay import replay
from rating.runs.tasks import Progress
from rating.seals.evidence import evidence_for, seal_of
from rating.seals.models import latest_checkpoint
from rating.seals.sealing import coverage
from rating.sheets.writer import write_sheet

PAGE_SIZE = 50
_READ_FOR_CALLERS = 2_000  # Of each book's calculations, the latest.
_ANY = ("", "Any")


@dataclass(frozen=True, kw_only=True)
class StaffSearch(Search):
    """Adds a search for part of a reference. That has no index, so the admin offers it and the API does not."""

    part_of_reference: str = ""

    @cached_property
    def conditions(self) -> Q:
        condition = super().conditions
        part = self.part_of_reference
        if part.isascii():
            return condition & Q(reference__icontains=part) if part else condition
        # A database may ignore letter case only in ASCII.
        letters = (f"[{c.lower()}{c.upper()}]" if c.isalpha() else re.escape(c) for c in tidy(part))
        return condition & Q(reference__regex="".join(letters))


class SearchForm(forms.Form):
    reference = forms.CharField(required=False, label="Reference or id")
    partly = forms.BooleanField(required=False, widget=forms.HiddenInput)
    customer = forms.CharField(required=False)
    kind = forms.ChoiceField(required=False)
    book = forms.ChoiceField(required=False)
    version = forms.IntegerField(required=False, min_value=1, max_value=10**9)
    caller = forms.CharField(required=False, widget=forms.Select)
    outcome = forms.ChoiceField(required=False, choices=[_ANY, ("rated", "Rated"), ("refused", "Refused")])
    since = DayField(required=False, label="From")
    until = DayField(required=False, label="To")
    least = forms.DecimalField(required=False, label="Amount from", min_value=0, max_value=MAX_AMOUNT, decimal_places=4)
    most = forms.DecimalField(required=False, label="Amount to", min_value=0, max_value=MAX_AMOUNT, decimal_places=4)
    before = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, query: QueryDict, allowed: BookSet) -> None:
        super().__init__(query)
        self._viewer = Caller("", books=allowed)
        books = Book.objects.within(allowed)
        callers = dict.fromkeys(filter(None, (*_callers(allowed), query.get("caller"))))
        kinds = ((name, kind.label) for name, kind in KINDS.items() if allowed.touches(name))
        self.fields["kind"].choices = [_ANY, *kinds]  # type: ignore[attr-defined]
        self.fields["caller"].widget.choices = [_ANY, *((name, name) for name in callers)]
        self.fields["book"].choices = [_ANY, *((str(book), str(book)) for book in books)]  # type: ignore[attr-defined]

    def search(self) -> StaffSearch:
        """Builds the search. If no calculation has exactly the typed reference, it is looked for as a part of one."""
        chosen = {name: value for name, value in cleaned(self).items() if value not in ("", None) and name != "before"}
        if "book" in chosen:
            chosen["kind"], chosen["book"] = chosen["book"].split("/")
        partly = chosen.pop("partly")
        exact = StaffSearch(viewer=self._viewer, **chosen)
        if not exact.reference or (not partly and exact.page(1).found):
            return exact
        if pk := _stored_id(exact.reference):
            return StaffSearch(viewer=self._viewer, id=pk)
        return replace(exact, reference=None, part_of_reference=exact.reference)


def _callers(allowed: BookSet) -> list[str]:
    """A key is often named after its carrier, so a limited user is offered only those that rated their books."""
    if not allowed.is_everything:
        books = Book.objects.within(allowed)
        callers = Calculation.objects.order_by("-id").values_list("caller", flat=True)
        return sorted({name for book in books for name in callers.filter(book=book)[:_READ_FOR_CALLERS]})
    keys = (caller_name(*key) for key in ApiKey.objects.order_by("name").values_list("name", "prefix"))
    users = get_user_model().objects.order_by("username").values_list("username", flat=True)
    return [*keys, *users, COMMAND_LINE.name]


def _stored_id(text: str) -> UUID | None:
    try:
        return Calculation.objects.filter(pk=UUID(text)).values_list("pk", flat=True).first()
    except ValueError:
        return None


@page(get=HISTORY)
def history(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET, books_allowed(request.user, HISTORY))
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        search = form.search()
        before = form.cleaned_data["before"]
        found, cursor = search.page(PAGE_SIZE, before, may_stop=True)
        context |= {
            "rows": [(calculation, calculation.total is None and stored_problem(calculation)) for calculation in found],
            "cursor": cursor,
            "searched_to": cursor and len(found) < PAGE_SIZE and day_of(cursor.hex),
            "zone": search.zone,
            "is_exact": search.reference,
        }
    return show(request, "rating/history.html", "Calculations", context)


class ExportHistory(Export, kw_only=True):
    permission = HISTORY
    query: str  # The search form, as it was sent.
    allowed: BookSet  # The books that its user may see.

    def books(self, own: BookSet) -> BookSet:
        return self.allowed

    def _search(self) -> Search:
        return SearchForm(QueryDict(self.query), self.allowed).search()

    def is_above(self, rows: int) -> bool:
        return self._search().may_exceed(rows)

    def write(self, file: IO[bytes], on_progress: Progress) -> None:
        search = self._search()
        count = search.results().count()
        write_sheet(file, history_output(search, lambda done: on_progress(done, count)), self.format)


@page(post=HISTORY)
def export_history(request: HttpRequest) -> HttpResponseBase:
    query = request.GET.urlencode()
    allowed = books_allowed(request.user, HISTORY)
    export = ExportHistory(name="calculations", format=chosen_format(request), query=query, allowed=allowed)
    return export.respond(request, back=f"{reverse('history')}?{export.query}")


@page(get=HISTORY)
def invoice(request: HttpRequest, pk: UUID) -> HttpResponse:
    calculation = get_object_or_404(Calculation.objects.select_related("book", "version__book"), pk=pk)
    book, version, kind = calculation.book, calculation.version, calculation.operation
    asked, facts = stored_request(calculation)
    digits = book.notation.digits
    context: dict[str, Any] = {
        "calculation": calculation,
        "book": book,
        "facts": facts,
        "links": pages_of(book.get_kind()).calculation_links.get(calculation.follow_up, ()),
        "seal": seal_of(calculation),
        "described": kind.describe(asked, facts if version else None, digits),
        "breakdown": breakdown(version, stored_outcome(calculation), calculation.follow_up),
        "raw": {name: msgspec.json.format(getattr(calculation, name)) for name in ("request", "facts", "result")},
    }
    if "replay" in request.GET:
        again = replay(calculation, version)
        context["replay"] = {
            "matches": again.matches,
            "breakdown": breakdown(version, again.outcome, calculation.follow_up),
        }
    if "today" in request.GET and not calculation.follow_up:
        today = Pricer(Timeline.of(book), When.NOW, timezone.now()).price(asked, made=facts)
        context["today"] = {
            "breakdown": breakdown(today.version, today.outcome),
            "change": None,
            "described": today.request != asked and kind.describe(today.request, None, digits),
        }
        if calculation.total is not None and not isinstance(today.outcome, Problem):
            context["today"]["change"] = today.outcome.total - calculation.total
    return show(
        request, "rating/invoice.html", str(calculation), context, crumbs=[("Calculations", reverse("history"))]
    )


@page(get=CHANGE_LOG)
def seals(request: HttpRequest) -> HttpResponse:
    head = latest_checkpoint()
    series = list(coverage())
    context = {
        "head": head,
        "series": series,
        "waiting": sum(each.waiting for each in series),
        "is_fresh": head and timezone.now() - head.at < timedelta(minutes=1),
    }
    return show(request, "rating/seals.html", "Sealed history", context)


@page(get=HISTORY)
def download_calculation(request: HttpRequest, pk: UUID) -> FileResponse:
    calculation = get_object_or_404(Calculation.objects.select_related("book", "version__book"), pk=pk)
    return FileResponse(BytesIO(evidence_for(calculation)), as_attachment=True, filename=f"calculation-{pk}.json")
