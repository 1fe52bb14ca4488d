"""The sidebar, and the frames around a book's and a version's pages."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone

from rating.access.roles import CHANGE_LOG, EDIT, HISTORY
from rating.admin.shell.pages import Crumb, caller_of, show, whole_number
from rating.books import drafts
from rating.books.content import Content
from rating.books.models import Book, Version
from rating.books.timeline import Timeline
from rating.core.problems import Forbidden
from rating.kinds import KINDS, Link
from rating.tables.table import Table


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    groups = {
        "": [Link("Home", "home", "home", ""), Link("My jobs", "jobs", "pending_actions", "")],
        **{kind.label: [Link("Books", f"{kind.name}-books", kind.icon), *kind.menu] for kind in KINDS.values()},
        "Audit": [
            Link("Calculations", "history", "receipt_long", HISTORY),
            Link("Change log", "admin:rating_change_changelist", "history", CHANGE_LOG),
        ],
        "Access": [
            Link("API keys", "admin:rating_apikey_changelist", "key", "rating.view_apikey"),
            Link("Users", "admin:auth_user_changelist", "person", "auth.view_user"),
            Link("Roles", "admin:auth_group_changelist", "group", "auth.view_group"),
            Link("API reference", "api-docs", "api", ""),
        ],
    }
    urls = {link: reverse(link.url_name) for links in groups.values() for link in links}
    here = getattr(request, "section", request.path)
    nearest = max((url for url in urls.values() if here.startswith(url)), key=len, default=None)
    return [
        {
            "title": title,
            "items": [
                {"title": link.title, "icon": link.icon, "link": urls[link], "active": urls[link] == nearest}
                for link in links
                if not link.permission or request.user.has_perm(link.permission)
            ],
        }
        for title, links in groups.items()
    ]


def find_version(pk: int | str | None, *, kind: str | None = None) -> Version:
    versions = Version.objects.select_related("book", "base")
    return get_object_or_404(versions.filter(book__kind=kind) if kind else versions, pk=whole_number(str(pk)))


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
    """Words, and the tone of their badge."""
    now = timezone.now()
    if version.is_draft:
        words = "Approved" if version.approved_by else "Awaiting approval" if version.submitted_by else "Draft"
        return words, "warn"
    if version.withdrawn_at:
        return "Withdrawn", "bad"
    if version == timeline.in_force(now):
        return "In force", "good"
    return ("Scheduled", "info") if version in timeline.after(now) else ("Superseded", "plain")


def is_current(version: Version, timeline: Timeline) -> bool:
    """Whether edits can start from it. An older one is brought back first."""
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
    book, kind, content = version.book, version.book.get_kind(), Content.of(version)
    timeline = Timeline.of(book)
    links = [Link("Try it", "try"), *kind.version_links]
    editable = request.user.has_perm(EDIT) and is_current(version, timeline)
    frame = {
        "book": book,
        "version": version,
        "status": status_of(version, timeline),
        "editable": editable,
        "own_draft": editable and not version.is_draft and drafts.own_draft(version, caller_of(request)),
        "tab": tab,
        "tabs": [
            *(
                Tab(table.slug, table.title, table_url(version, table), content.size(table.slug))
                for table in kind.rate_tables
            ),
            Tab("settings", "Settings", reverse("settings", args=[version.pk])),
            *(Tab(link.url_name, link.title, reverse(link.url_name, args=[version.pk])) for link in links),
        ],
        "import_url": version_url(version, "import"),
        "export_url": version_url(version, "export"),
    }
    crumbs = [*book_crumbs(request, book), (str(version).capitalize(), version_url(version))]
    return show(request, template, title, frame | context, crumbs=crumbs, status=status)
