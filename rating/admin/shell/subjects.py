"""What a page is about, and so for which books its permission is needed.

A route says so in its extra options: `path("books/<int:pk>/", view, ABOUT_BOOK)`. One that says nothing is about
everything, and is refused to a user whose role is limited.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.db.models import Model
from django.http import HttpRequest

from rating.access.grants import books_allowed
from rating.audit.models import Change
from rating.books.models import Book, Version
from rating.core.callers import BookSet
from rating.history.models import Calculation

Subject = Callable[[BookSet], bool]  # Whether a permission for those books is enough.
About = dict[str, Callable[[HttpRequest, dict[str, Any]], Subject]]


def subject_of(request: HttpRequest, options: dict[str, Any]) -> Subject:
    """Finds which books a route is about, and removes `about` from the options that its view will get."""
    about = options.pop("about", None)
    return about(request, options) if about else _everything


def may_here(request: HttpRequest, permission: str) -> bool:
    subject: Subject = getattr(request, "subject", _everything)
    return subject(books_allowed(request.user, permission))


def _everything(allowed: BookSet) -> bool:
    return allowed.is_everything


def one_book(find: Callable[[], Book | None]) -> Subject:
    """Guards one book. A missing book is refused like a forbidden one, so that trying ids reveals nothing."""
    book = cache(find)
    return lambda allowed: allowed.is_everything or bool((found := book()) and allowed.covers(found.kind, found.code))


def about_row(model: type[Model]) -> About:
    """Says that a route is about the book of the row that its `pk` names."""

    def subject(request: HttpRequest, options: dict[str, Any]) -> Subject:
        row = model._default_manager.filter(pk=options["pk"])
        return one_book(Book.objects.filter(pk__in=row.values("pk" if model is Book else "book")).first)

    return {"about": subject}


def about_some_books(kind: str | None = None) -> About:
    """Opens a route to anyone with at least one book. The view must keep to `books_for` or `caller_of`."""
    return {"about": lambda request, options: lambda allowed: allowed.touches(kind)}


def about_whole_kind(kind: str) -> About:
    return {"about": lambda request, options: lambda allowed: allowed.covers(kind)}


def book_of_version(pk: int | str) -> Book | None:
    """Finds a version's book, also for a discarded draft, whose pages still say what became of it."""
    if not (str(pk).isascii() and str(pk).isdecimal() and len(str(pk)) < 10):
        return None
    found = Version.objects.filter(pk=pk).first() or Change.objects.filter(version_id=pk).first()
    return found.book if found else None


def _version(request: HttpRequest, options: dict[str, Any]) -> Subject:
    return one_book(lambda: book_of_version(options.get("pk", request.GET.get("version", ""))))


ABOUT_BOOK = about_row(Book)
ABOUT_CALCULATION = about_row(Calculation)
ABOUT_VERSION: About = {"about": _version}  # The route's `pk`, or else `?version=`.
ABOUT_SOME_BOOKS = about_some_books()
