"""The sidebar, and the frames around a book's and a version's pages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from rating.access.grants import books_allowed
from rating.access.roles import CHANGE_LOG, EDIT, HISTORY, SUPERUSER, VIEW
from rating.admin.shell.pages import Crumb, caller_of, show, whole_number
from rating.admin.shell.subjects import may_here, one_book
from rating.audit.actions import Action
from rating.audit.models import Change
from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.problems import Forbidden, NotFound
from rating.core.times import format_time
from rating.kinds import KINDS, AnyKind
from rating.tables.table import Table


@dataclass(frozen=True)
class Link:
    title: str
    url_name: str
    icon: str = "table"
    permission: str = VIEW


@dataclass(frozen=True)
class Pages:
    """What a kind adds to the admin. Its module `admin` has one as `PAGES`."""

    icon: str = "table"
    menu: tuple[Link, ...] = ()  # In the sidebar.
    book_links: tuple[Link, ...] = ()  # On a book's page. The URL takes the book's id.
    version_links: tuple[Link, ...] = ()  # Among a version's tabs. The URL takes the version's id.
    # On the page of a result, by its follow-up, which is None for a quote. The URL takes the calculation's id.
    calculation_links: Mapping[str | None, tuple[Link, ...]] = field(default_factory=dict)
    shared_actions: tuple[str, ...] = ()  # Logged with no book, and shown to the auditors of any of its books.
    terms: Callable[[Version], Mapping[str, list[str]]] = lambda version: {}  # Its rules as sentences, by heading.


def pages_of(kind: AnyKind) -> Pages:
    return getattr(import_module(f"{kind.app.name}.admin"), "PAGES", Pages())


def _menu_of(kind: AnyKind) -> list[Link]:
    pages = pages_of(kind)
    return [Link("Books", f"{kind.name}-books", pages.icon), *pages.menu]


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    groups = {
        "": [Link("Home", "home", "home", ""), Link("Runs", "runs", "pending_actions", "")],
        **{kind.label: _menu_of(kind) for kind in KINDS.values()},
        "Audit": [
            Link("Check bills", "bills", "fact_check", EDIT),
            Link("Compare offers", "offers", "balance", EDIT),
            Link("Calculations", "history", "receipt_long", HISTORY),
            Link("Change log", "admin:rating_change_changelist", "history", CHANGE_LOG),
        ],
        "News": [
            Link("Webhooks", "admin:rating_webhook_changelist", "webhook", SUPERUSER),
            Link("Deliveries", "admin:rating_delivery_changelist", "outbox", SUPERUSER),
        ],
        "Access": [
            Link("API keys", "admin:rating_apikey_changelist", "key", "rating.view_apikey"),
            Link("Users", "admin:auth_user_changelist", "person", "auth.view_user"),
            Link("Roles", "admin:auth_group_changelist", "group", "auth.view_group"),
            Link("API reference", "api-docs", "api", ""),
        ],
    }
    if request.user.has_perm(CHANGE_LOG):  # For all books, as the seals count the records of every book.
        groups["Audit"].append(Link("Sealed history", "seals", "verified", CHANGE_LOG))
    kinds = {kind.label: kind.name for kind in KINDS.values()}
    urls = {link: reverse(link.url_name) for links in groups.values() for link in links}
    here = getattr(request, "section", request.path)
    nearest = max((url for url in urls.values() if here.startswith(url)), key=len, default=None)
    return [
        {
            "title": title,
            "items": [
                {"title": link.title, "icon": link.icon, "link": urls[link], "active": urls[link] == nearest}
                for link in links
                if not link.permission or books_allowed(request.user, link.permission).touches(kinds.get(title))
            ],
        }
        for title, links in groups.items()
    ]


def find_version(pk: int | str | None, *, kind: str | None = None) -> Version:
    versions = Version.objects.select_related("book", "base")
    if version := (versions.filter(book__kind=kind) if kind else versions).filter(pk=whole_number(str(pk))).first():
        return version
    entry = _discarding(pk)
    if entry and entry.book:
        when = format_time(entry.at, entry.book.zone)
        raise NotFound(f"Draft {pk} of {entry.book} was discarded by {entry.actor} on {when}.")
    raise Http404


def _discarding(pk: int | str | None) -> Change | None:
    return Change.objects.filter(version_id=whole_number(str(pk)), action=Action.DISCARDED).first()


def version_of_form(request: HttpRequest, pk: int | str, *, kind: str | None = None) -> Version:
    """Finds a page's version. If it was replaced or discarded while a form was open, finds the one in its place."""
    if request.method != "POST":
        return find_version(pk, kind=kind)
    now = timezone.now()
    entry = _discarding(pk)
    if entry and entry.book and kind in (None, entry.book.kind):
        messages.warning(request, f"{entry.actor} discarded draft {pk} while you had it open.")
        book = entry.book
        by = caller_of(request)
        return Timeline.of(book).base_for(now) or drafts.own_drafts(book, by).last() or drafts.start_draft(book, by)
    version = find_version(pk, kind=kind)
    timeline = Timeline.of(version.book)
    if is_current(version, timeline):
        return version
    successor = timeline.base_for(max(version.effective_at or now, now))
    if not successor:
        return version
    messages.info(request, f"Since you opened {version}, {successor} has taken its place. Your edits build on that.")
    return successor


def table_url(version: Version, table: Table, view: str = "changelist") -> str:
    if table.slug == "settings":
        return reverse("settings", args=[version.pk])
    options = table.model._meta
    return f"{reverse(f'admin:{options.app_label}_{options.model_name}_{view}')}?version={version.pk}"


def version_url(version: Version, view: str = "changelist") -> str:
    return table_url(version, version.book.get_kind().rate_tables[0], view)


def book_crumbs(request: HttpRequest, book: Book) -> list[Crumb]:
    books = reverse(f"{book.kind}-books")
    request.section = books  # type: ignore[attr-defined]
    return [(book.get_kind().label, books), (book.name or book.code, reverse("book", args=[book.pk]))]


def status_of(version: Version, timeline: Timeline) -> tuple[str, str]:
    """Returns a version's status in words, and the tone of its badge."""
    now = timezone.now()
    if version.is_draft:
        if version.sent_back_by:
            return "Sent back", "bad"
        if version.approved_by:
            return "Approved", "warn"
        return ("Awaiting approval" if version.submitted_by else "Draft"), "warn"
    if version.withdrawn_at:
        return "Withdrawn", "bad"
    if version == timeline.in_force(now):
        return "In force", "good"
    return ("Scheduled", "info") if version in timeline.after(now) else ("Superseded", "plain")


def is_current(version: Version, timeline: Timeline) -> bool:
    """Tells whether edits can start from this version. For an older one, the user has to go back to it first."""
    now = timezone.now()
    return version.is_draft or version == timeline.latest_by(now) or version in timeline.after(now)


def edit_target(request: HttpRequest, version: Version) -> Version:
    """The user's own draft of this version if there is one, else the version."""
    if not is_current(version, Timeline.of(version.book)):
        raise Forbidden(f"Version {version.number} is past. Edit the one in force, or go back to this one first.")
    return drafts.own_draft(version, caller_of(request)) or version


def draft_to_edit(request: HttpRequest, version: Version) -> Version:
    target = edit_target(request, version)
    return target if target.is_draft else drafts.draft_of(target, caller_of(request))


@dataclass(frozen=True)
class Tab:
    name: str
    title: str
    url: str
    count: int | None = None


def show_version(
    request: HttpRequest,
    version: Version,
    tab: str,
    template: str,
    title: str,
    context: dict[str, Any],
    status: int = 200,
) -> HttpResponse:
    """A page under the version's heading and tabs. `tab` is a table's slug or a Link's URL name."""
    book = version.book
    kind = version.book.get_kind()
    content = Content.of(version)
    timeline = Timeline.of(book)
    request.subject = one_book(lambda: book)  # type: ignore[attr-defined]
    links = [Link("Try it", "try"), *pages_of(kind).version_links]
    editable = may_here(request, EDIT) and is_current(version, timeline)
    starts_draft = editable and not version.is_draft
    by = caller_of(request)
    own_draft = drafts.own_draft(version, by) if starts_draft else None
    tables = [
        Tab(table.slug, table.title, table_url(version, table), content.size(table.slug)) for table in kind.rate_tables
    ]
    empty = [each for each in tables[1:] if not each.count and each.name != tab]
    frame = {
        "book": book,
        "version": version,
        "status": status_of(version, timeline),
        "editable": editable,
        "own_draft": own_draft,
        "other_drafts": [draft for draft in drafts.own_drafts(book, by) if draft != own_draft] if starts_draft else [],
        "empty_tabs": empty,
        "tab": tab,
        "tabs": [
            *(each for each in tables if each not in empty),
            Tab("settings", "Settings", reverse("settings", args=[version.pk])),
            *(Tab(link.url_name, link.title, reverse(link.url_name, args=[version.pk])) for link in links),
        ],
        "import_url": version_url(version, "import"),
        "export_url": version_url(version, "export"),
    }
    crumbs = [*book_crumbs(request, book), (str(version).capitalize(), version_url(version))]
    return show(request, template, title, frame | context, crumbs=crumbs, status=status)
