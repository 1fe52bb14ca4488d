"""What the pages that take a file for any kind share."""

from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from rating.access.grants import books_for, reach_of
from rating.access.roles import EDIT
from rating.bills.examples import example_bills
from rating.books.models import Book
from rating.imports.examples import DEMO_CODE
from rating.kinds import KINDS, AnyKind


def published_books(request: HttpRequest, kind: AnyKind) -> QuerySet[Book]:
    return books_for(request.user, EDIT).filter(kind=kind.name).exclude(currency="")


def _kinds(request: HttpRequest) -> list[AnyKind]:
    return [kind for kind in KINDS.values() if reach_of(request.user, EDIT).touches(kind.name)]


def chosen_kind(request: HttpRequest) -> AnyKind:
    """Unless the URL names one, that with the most books."""
    return KINDS.get(request.GET.get("kind", "")) or max(
        _kinds(request), key=lambda kind: published_books(request, kind).count()
    )


def kind_tabs(request: HttpRequest, kind: AnyKind) -> dict[str, Any]:
    """For the template rating/bills/file_page.html."""
    books = published_books(request, kind)
    example = books.filter(code=DEMO_CODE, is_example=True).first()
    return {"kind": kind, "kinds": _kinds(request), "has_books": books.exists(), "example": example}


def example_upload(book: Book) -> SimpleUploadedFile:
    return SimpleUploadedFile(f"made-up-{book.kind}-bills.csv", example_bills(book, timezone.now()))
