from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from hashlib import file_digest
from typing import Any

from django.http import HttpResponse, QueryDict
from django.utils import timezone
from msgspec import Struct
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from rating.api.base import HEADER, ApiView, as_response, idempotency_of, reply
from rating.api.schema import documented
from rating.books.models import Book
from rating.books.timeline import Timeline, find_book
from rating.core.callers import Scope
from rating.core.codec import encode
from rating.core.problems import Forbidden, InvalidRequest, suggest
from rating.imports.options import OPTIONS, chosen
from rating.imports.service import ImportAsNewDraft, Imported, ImportOptions, book_to_import_into
from rating.kinds import AnyKind
from rating.quotes.replies import Reply
from rating.sheets.sources import Source

WORKBOOK = "workbook"
_OPTIONS = {option.name: option.type for option in fields(ImportOptions)}
# Free text about a version, which can tell one customer of another's terms.
_NAMING_OTHERS = dict.fromkeys(("reason", "published_by", "approved_by"), "")


class BookSummary(Struct, kw_only=True):
    kind: str
    code: str
    name: str
    currency: str | None
    time_zone: str | None
    needs_approval: bool
    retired_from: datetime | None
    version_in_force: int | None


class PublishedVersion(Struct, kw_only=True):
    number: int
    effective_at: datetime
    published_at: datetime
    published_by: str
    approved_by: str
    reason: str
    content_hash: str
    withdrawn_at: datetime | None


class BookDetail(BookSummary, kw_only=True):
    versions: list[PublishedVersion]


class BookList(Struct):
    results: list[BookSummary]


def _summary(timeline: Timeline) -> dict[str, Any]:
    book = timeline.book
    in_force = timeline.in_force(timezone.now())
    plain = {name: getattr(book, name) for name in ("kind", "code", "name", "needs_approval", "retired_from")}
    return plain | {
        "currency": book.currency or None,
        "time_zone": book.time_zone or None,
        "version_in_force": in_force.number if in_force else None,
    }


class BooksView(ApiView):
    scopes = (Scope.RATES,)

    @documented("List books", {200: BookList})
    def get(self, request: Request) -> HttpResponse:
        timelines = Timeline.of_each(Book.objects.filter(kind=self.kind.name))
        usable = (each for each in timelines if self.caller.may_use(self.kind.name, each.book.code))
        return reply(BookList([BookSummary(**_summary(each)) for each in usable]))


class BookView(ApiView):
    scopes = (Scope.RATES,)

    @documented("Read a book and its published versions", {200: BookDetail})
    def get(self, request: Request, code: str) -> HttpResponse:
        book = find_book(self.kind, code)
        versions = book.versions.exclude(number=None).order_by("number").values(*PublishedVersion.__struct_fields__)
        hidden = _NAMING_OTHERS if self.caller.customers else {}
        return reply(
            BookDetail(**_summary(Timeline.of(book)), versions=[PublishedVersion(**each | hidden) for each in versions])
        )


def _import_form(kind: AnyKind) -> dict[str, Any]:
    files = {name: {"type": "string", "format": "binary"} for name in (WORKBOOK, *kind.tables)}
    choices = {
        name: {"description": f"{option.form}: {option.about}"}
        | ({"type": "array", "items": {"type": "string"}} if option.repeats else {"type": "string"})
        for name, option in OPTIONS.items()
    }
    return (
        files | choices | {name: {"type": "boolean" if shape is bool else "string"} for name, shape in _OPTIONS.items()}
    )


class ImportView(ApiView):
    scopes = (Scope.RATES,)
    parser_classes = [MultiPartParser]

    @documented(
        "Import rate sheets, and publish them if asked", {200: Imported}, multipart=_import_form, headers=[HEADER]
    )
    def post(self, request: Request, code: str) -> HttpResponse:
        """Each file's field name is its table, or `workbook`. If anything fails, nothing is kept."""
        if self.caller.customers:
            raise Forbidden("A key that is limited to some customers cannot import, as that changes everyone's rates.")
        if not request.FILES:
            raise InvalidRequest(f"Send multipart/form-data with a file named after its table, or '{WORKBOOK}'.")
        options = _options(request.POST, self.kind)
        once = idempotency_of(self, lambda: _form_digest(request))
        texts = {name: [text for text in request.POST.getlist(name) if text] for name in OPTIONS}
        with chosen(texts, list(self.kind.tables), self.caller.books) as choices:
            sources = [
                Source(upload.name or name, upload.file, None if name == WORKBOOK else name, choices)
                for name, uploads in request.FILES.lists()
                for upload in uploads
            ]

            def run(keep: Callable[[Reply], None]) -> Reply:
                draft = ImportAsNewDraft(book_to_import_into(self.kind, code), options).read(sources)
                return Reply(encode(draft.save(self.caller, lambda done: keep(Reply(encode(done), 200)))), 200)

            return as_response(once.first_reply(run) if once else run(lambda _: None))


def _form_digest(request: Request) -> bytes:
    """Hashes an upload's content. Its boundary, its order of fields and its file names are left out."""
    files: dict[str, list[str]] = {}
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            files.setdefault(name, []).append(file_digest(upload.file, "sha256").hexdigest())
            upload.seek(0)
    return encode([sorted(request.POST.lists()), sorted(files.items())])


def _options(form: QueryDict, kind: AnyKind) -> ImportOptions:
    options: dict[str, Any] = {}
    for name in form:
        text = str(form[name]).strip()
        if any("\0" in each for each in form.getlist(name)):
            raise InvalidRequest.of(name, "Remove the NUL character.")
        if name in OPTIONS or (not text and name in _import_form(kind)):
            continue
        if name not in _OPTIONS:
            raise InvalidRequest.of(name, f"There is no such option.{suggest(name, [*_OPTIONS, *OPTIONS])}")
        if _OPTIONS[name] is bool and text.lower() not in ("true", "false"):
            raise InvalidRequest.of(name, "Write true or false.")
        options[name] = text.lower() == "true" if _OPTIONS[name] is bool else text
    return ImportOptions(**options)
