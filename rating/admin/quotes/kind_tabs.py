"""What the pages that take a file for any kind share."""

from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from rating.books.models import Book
from rating.imports.examples import DEMO_CODE
from rating.kinds import KINDS, AnyKind
from rating.quotes.bills.examples import example_bills


def published_books(kind: AnyKind) -> QuerySet[Book]:
    return Book.objects.filter(kind=kind.name).exclude(currency="")


def chosen_kind(request: HttpRequest) -> AnyKind:
    """Unless the URL names one, that with the most books."""
    return KINDS.get(request.GET.get("kind", "")) or max(KINDS.values(), key=lambda kind: published_books(kind).count())


def kind_tabs(kind: AnyKind) -> dict[str, Any]:
    """For the template rating/bills/file_page.html."""
    books = published_books(kind)
    example = books.filter(code=DEMO_CODE, is_example=True).first()
    return {"kind": kind, "kinds": KINDS.values(), "has_books": books.exists(), "example": example}


def example_upload(book: Book) -> SimpleUploadedFile:
    return SimpleUploadedFile(f"made-up-{book.kind}-bills.csv", example_bills(book, timezone.now()))
