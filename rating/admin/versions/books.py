"""The list of a kind's books, a book's page, and what is done to a book as a whole."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from rating.access.grants import books_allowed, books_for
from rating.access.roles import EDIT, GOVERN, PUBLISH, VIEW
from rating.admin.shell.forms import time_inputs, typed_time
from rating.admin.shell.lists import PlainList, link
from rating.admin.shell.navigation import book_crumbs, find_version, is_current, pages_of, status_of, version_url
from rating.admin.shell.pages import caller_of, cleaned, page, show
from rating.admin.shell.subjects import may_here
from rating.books import drafts, publication
from rating.books.models import Book, Version
from rating.books.review import later_versions_with_changes_of
from rating.books.timeline import Timeline
from rating.core.problems import InvalidRequest, Problem
from rating.core.times import format_time
from rating.imports.examples import Examples, start_from
from rating.kinds import AnyKind
from rating.sheets.widgets import Notation
from rating.tables.settings import FIXED, zone_names

_VERSIONS_SHOWN = 30


class NameForm(forms.Form):
    name = forms.CharField(max_length=100, required=False, help_text="For people, such as the carrier's name.")


class NewBookForm(NameForm):
    code = forms.SlugField(max_length=60, help_text="What requests call it. It cannot change later.")
    currency = forms.CharField(initial="USD", help_text="ISO 4217 code. Fixed once the first version is published.")
    time_zone = forms.CharField(
        initial="UTC", widget=forms.TextInput({"list": "zones"}), help_text="Decides when a day starts. Fixed likewise."
    )
    start = forms.ChoiceField(label="Start from", required=False, help_text="Made-up rules, for you to change.")
    field_order = ["code", "name"]

    def __init__(self, kind: AnyKind, data: Any) -> None:
        super().__init__(data)
        self.fields["start"].choices = {"": "Nothing", **kind.part(Examples).starting_points}  # type: ignore[attr-defined]
        if not kind.part(Examples).starting_points:
            del self.fields["start"]


class BookChangeList(PlainList):
    list_display = ["book", "name", "in_force", "scheduled", "drafts", "currency", "rates"]
    list_before_template = "rating/books.html"  # type: ignore[assignment]
    search_fields = ["code", "name"]

    @admin.display(ordering="code")
    def book(self, book: Book) -> str:
        return link(reverse("book", args=[book.pk]), book.code)

    def in_force(self, book: Book) -> str:
        if version := _timeline(book).in_force(timezone.now()):
            return _from_when(version, "since")
        return "Retired" if book.retired_from else "None"

    def scheduled(self, book: Book) -> str:
        return "; ".join(_from_when(version, "from") for version in _timeline(book).after(timezone.now()))

    def drafts(self, book: Book) -> int | str:
        return sum(version.is_draft for version in book.versions.all()) or ""

    @admin.display(description="")
    def rates(self, book: Book) -> str:
        version = _timeline(book).in_force(timezone.now())
        return link(reverse("version", args=[version.pk]), "Open rates") if version else ""


def _timeline(book: Book) -> Timeline:
    return Timeline.of(book, book.versions.all())


def _from_when(version: Version, word: str) -> str:
    assert version.effective_at
    return f"Version {version.number} {word} {format_time(version.effective_at, version.book.zone)}"


@page(get=VIEW)
def book_list(request: HttpRequest, kind: AnyKind) -> HttpResponse:
    books = books_for(request.user, VIEW).filter(kind=kind.name).prefetch_related("versions")
    may_add = books_allowed(request.user, EDIT).covers(kind.name)
    return BookChangeList(books).show(
        request, f"{kind.label} books", {"new_url": may_add and reverse(f"{kind.name}-new")}
    )


@page(get=EDIT, post=EDIT)
def new_book(request: HttpRequest, kind: AnyKind) -> HttpResponse:
    form = NewBookForm(kind, request.POST or None)
    table = kind.settings_table
    settings = {}
    if form.is_valid():
        for name in FIXED:
            try:
                settings[name] = table.declared[name].stored(form.cleaned_data[name], Notation())
            except ValueError as error:
                form.add_error(name, str(error))
    if form.is_valid():
        try:
            book = drafts.new_book(kind, form.cleaned_data["code"], form.cleaned_data["name"])
            book.first_settings = settings
            by = caller_of(request)
            start = form.cleaned_data.get("start")
            draft = start_from(book, start, by) if start else drafts.start_draft(book, by)
        except Problem as problem:
            form.add_error("code", problem.detail)
        else:
            messages.success(request, f"Created {book} with its first draft.")
            return redirect(version_url(draft))
    crumbs = [(kind.label, reverse(f"{kind.name}-books"))]
    return show(
        request, "rating/new_book.html", "New book", {"form": form, "zones": zone_names().values()}, crumbs=crumbs
    )


@page(get=VIEW)
def book_page(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    now = timezone.now()
    versions = list(book.versions.order_by("-pk"))
    timeline = Timeline.of(book, versions)
    published = sorted((v for v in versions if not v.is_draft), key=lambda v: (v.effective_at, v.number), reverse=True)
    context = {
        "book": book,
        "in_force": timeline.in_force(now),
        "scheduled": timeline.after(now),
        "retired": book.is_retired(now),
        "drafts": [(version, status_of(version, timeline)) for version in versions if version.is_draft],
        "timeline": [
            (v, status_of(v, timeline)) for v in published[: None if "all" in request.GET else _VERSIONS_SHOWN]
        ],
        "published": len(published),
        "movable": [
            (v, time_inputs(v.effective_at if v.effective_at and v.effective_at > now else None, book.zone))
            for v in published
            if v.withdrawn_at or v.is_scheduled(now)
        ],
        "terms": (version := timeline.in_force(now)) and pages_of(book.get_kind()).terms(version),
        "links": [link for link in pages_of(book.get_kind()).book_links if may_here(request, link.permission)],
    }
    return show(request, "rating/book.html", book.name or book.code, context, crumbs=book_crumbs(request, book)[:1])


@page(get=VIEW)
def open_version(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(version_url(find_version(pk)))


@page(post=EDIT)
def start_draft(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    effective_at = typed_time(request.POST, "effective", book.zone, "Meant for")
    return redirect(version_url(drafts.start_draft(book, caller_of(request), effective_at=effective_at)))


@page(post=EDIT)
def go_back(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    if version.is_draft:
        raise InvalidRequest("Only a published version can be gone back to.")
    messages.info(request, f"This draft has the rates of {version}. Publish it to go back.")
    return redirect("review", drafts.go_back(version, caller_of(request)).pk)


@page(post=EDIT)
def use_again(request: HttpRequest, pk: int) -> HttpResponse:
    """Reschedules a scheduled version, or brings back a withdrawn one."""
    version = find_version(pk)
    effective_at = typed_time(request.POST, "effective", version.book.zone, "Takes effect")
    draft = drafts.use_again(version, caller_of(request), effective_at=effective_at)
    messages.info(request, f"This draft has the changes of {version}. Nothing changes until it is published.")
    return redirect("review", draft.pk)


@page(post=EDIT)
def another_draft(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    if version.is_draft or not is_current(version, Timeline.of(version.book)):
        raise InvalidRequest("A draft starts from the version in force, or from a scheduled one.")
    return redirect(version_url(drafts.save_new(drafts.draft_of(version, caller_of(request)))))


@page(post=PUBLISH)
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    publication.withdraw(version, caller_of(request), reason=request.POST.get("reason", ""))
    messages.success(request, f"Withdrew {version}. It will not take effect.")
    for later in later_versions_with_changes_of(version, Timeline.of(version.book)):
        messages.warning(request, f"Version {later.number} still holds its changes. Edit or withdraw that one too.")
    return redirect("book", version.book_id)


@page(post=PUBLISH)
def retire(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    posted = request.POST
    start = None if "reinstate" in posted else typed_time(posted, "from", book.zone, "From") or timezone.now()
    accept_past = "accept_past" in posted or not posted.get("from")
    publication.retire(book, caller_of(request), start=start, reason=posted.get("reason", ""), accept_past=accept_past)
    return redirect("book", pk)


@page(post=GOVERN)
def set_approval(request: HttpRequest, pk: int) -> HttpResponse:
    book = get_object_or_404(Book, pk=pk)
    publication.set_approval_rule(book, caller_of(request), needed=request.POST.get("needed") == "yes")
    return redirect("book", pk)


@page(post=EDIT)
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    publication.rename(get_object_or_404(Book, pk=pk), caller_of(request), name=cleaned(NameForm(request.POST))["name"])
    return redirect("book", pk)
