"""What the ledger's pages share: their programme, their tabs and their period."""

from datetime import date
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from loyalty.ledger.periods import Period
from loyalty.models import Member
from loyalty.terms import terms_of
from rating.access.grants import books_for
from rating.access.roles import HISTORY, VIEW
from rating.admin.shell.forms import DayField
from rating.admin.shell.navigation import book_crumbs, find_version, show_version
from rating.admin.shell.pages import Crumb, cleaned, page, show
from rating.books.models import Book
from rating.core.problems import NotFound
from rating.core.times import FIRST_YEAR, add_months

_TITLES = {"loyalty-members": "Members", "loyalty-liability": "Liability"}
_IN_SIDEBAR = {"loyalty-members": "loyalty-all-members", "loyalty-liability": "loyalty-all-liability"}


class PeriodForm(forms.Form):
    first = DayField(label="From", required=False)
    last = DayField(label="To (blank is now)", required=False)


def chosen_period(request: HttpRequest, today: date) -> tuple[Period, PeriodForm]:
    """Returns the period asked for, and its form. The default is this month and the twelve before it."""
    given = cleaned(PeriodForm(request.GET))
    year_ago = max(add_months((given["last"] or today).replace(day=1), -12), date(FIRST_YEAR, 1, 1))
    period = Period.of(given["first"] or year_ago, given["last"], today)
    return period, PeriodForm(initial={"first": period.first, "last": given["last"]})


def find_programme(pk: int) -> Book:
    return get_object_or_404(Book, pk=pk, kind="loyalty")


def find_member(pk: int) -> Member:
    return get_object_or_404(Member.objects.select_related("book"), pk=pk)


def ledger_frame(request: HttpRequest, book: Book, tab: str) -> tuple[dict[str, Any], list[Crumb]]:
    crumbs = book_crumbs(request, book)
    request.section = reverse(_IN_SIDEBAR[tab])  # type: ignore[attr-defined]
    return {"book": book, "tab": tab, "tabs": _TITLES}, crumbs


def show_ledger(
    request: HttpRequest, book: Book, tab: str, template: str, context: dict[str, Any], title: str = ""
) -> HttpResponse:
    """Renders a page of the ledger. If it has a `title` of its own, its tab is added to the breadcrumbs."""
    frame, crumbs = ledger_frame(request, book, tab)
    if title:
        crumbs.append((_TITLES[tab], reverse(tab, args=[book.pk])))
    return show(request, template, title or _TITLES[tab], frame | context, crumbs=crumbs)


@page(get=HISTORY)
def choose_programme(request: HttpRequest, tab: str) -> HttpResponse:
    books = list(books_for(request.user, HISTORY).filter(kind="loyalty").exclude(currency=""))
    if len(books) == 1:
        return redirect(tab, books[0].pk)
    return show(request, "loyalty/programmes.html", _TITLES[tab], {"books": books, "tab": tab})


@page(get=VIEW)
def terms_page(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    if version.book.kind != "loyalty":
        raise NotFound("Only a loyalty programme has terms.")
    return show_version(request, version, "loyalty-terms", "loyalty/terms.html", "Terms", {"terms": terms_of(version)})
