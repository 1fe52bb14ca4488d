"""Every URL as every role and scope. A new view fails here until admin_access.txt says who may open it."""

import re
from datetime import timedelta
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import pytest
from axes.models import AccessAttempt
from django.contrib import admin
from django.contrib.auth.models import Group
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from loyalty.models import Entry, Member
from rating import demo
from rating.audit.models import Change
from rating.books.models import Book, Version
from rating.core.callers import Scope
from rating.history.models import Calculation
from rating.kinds import KINDS
from rating.news.models import Delivery, Webhook
from rating.runs.models import Run
from rating.runs.runner import take_run
from tests.support import Api

PUBLIC = {"/", "/healthz", "/api/v1/schema/", "/api/v1/docs/", "/admin/login/"}
PUBLIC |= {"/admin/sign-on/", "/admin/sign-on/done/"}
ROLES = ("nobody", "viewer", "editor", "publisher", "auditor", "superuser")
METHODS = ("GET", "POST")
SCOPES = {
    r"/(quotes|quotes/batch|shop|calendar)/$|/fares/(refunds|changes)/$": {"quote"},
    r"/calculations/": {"quote", "history"},
    r"/loyalty/(orders|refunds|redemptions|cancellations|adjustments|assignments)/$|/members/|/entries/|/liability/": {
        "ledger"
    },
    r"/books/([^/]+/(import/)?)?$|/versions/|/drafts/|/diesel/$": {"rates"},
    r"/accessorials/$": {"quote", "rates"},
}


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        elif "(?P<" not in route:
            yield route, pattern.callback


def filled(route, number=1):
    route = re.sub(r"<uuid:\w+>", str(UUID(int=1)), route)
    return re.sub(r"<[\w:]+>", str(number), route)


def admin_routes():
    return [(route, view) for route, view in routes() if route.startswith("/admin/") and route not in PUBLIC]


def expanded(pattern):
    tables = [table.model._meta for kind in KINDS.values() for table in kind.tables.values()]
    paths = [f"{table.app_label}/{table.model_name}" for table in tables if table.app_label in KINDS]
    return {pattern.replace("{kind}", kind).replace("{table}", path) for kind in KINDS for path in paths}


class Access(NamedTuple):
    roles: set[str]
    limit: str | None


def access_table():
    """By route and method."""
    table = {}
    for line in Path(__file__).with_name("admin_access.txt").read_text().splitlines():
        if cells := line.partition("#")[0].split():
            limit = cells.pop() if cells[-1] in ("book", "kind", "some") else None
            pattern, methods, *marks = cells
            assert all(mark in (role, "-") for role, mark in zip(ROLES, marks, strict=True)), line
            for route, method in product(expanded(pattern), methods.split(",")):
                assert method in METHODS, line
                assert (route, method) not in table, line
                table[route, method] = Access(set(marks) - {"-"}, limit)
    return table


def without_names(route):
    return re.sub(r"<[\w:]+>", "*", route)


def outcome(reply):
    if reply.status_code >= 500 or reply.get("Location", "").startswith("/admin/login/"):
        return f"status {reply.status_code}"
    return {403: "refused", 405: "no such method"}.get(reply.status_code, "let in")


def test_every_route_is_public_on_purpose_or_in_the_admin_or_the_api():
    assert [
        route for route, _ in routes() if route not in PUBLIC and not route.startswith(("/admin/", "/api/v1/"))
    ] == []


def test_no_admin_page_opens_without_logging_in(db):
    for route, _ in admin_routes():
        for reply in (Client().get(filled(route)), Client().post(filled(route))):
            assert (reply.status_code, reply.url.startswith("/admin/login/") or "logout" in route) == (302, True), route


def test_the_access_table_has_every_admin_route_and_no_other():
    assert {route for route, _ in access_table()} == {without_names(route) for route, _ in admin_routes()}


@pytest.mark.parametrize("role", ROLES)
def test_each_role_opens_only_its_own_pages(api, staff, role):
    client, table, wrong = staff("admin" if role == "superuser" else role), access_table(), []
    # Django looks for these before it asks for the permission.
    objects = {"apikey": api.key.pk, "user": client.user.pk, "group": Group.objects.first().pk}
    objects["rating/change"] = Change.objects.get().pk
    objects |= {"webhook": Webhook.objects.create().pk, "delivery": Delivery.objects.create().pk}
    # Logging out comes last.
    for route in sorted({route for route, _ in admin_routes()}, key=lambda route: ("logout" in route, route)):
        number = next((pk for name, pk in objects.items() if f"/{name}/" in route), 0)
        for method in METHODS:
            if (access := table.get((without_names(route), method))) is None:
                expected = ("no such method", "refused")
            else:
                expected = ("let in",) if role in access.roles else ("refused",)
            if (found := outcome(client.generic(method, filled(route, number)))) not in expected:
                wrong.append(f"{method} {route}: {found}")
    assert not wrong, "\n".join(wrong)


@pytest.fixture
def admin_of_demo(api, staff, monkeypatch):
    """A superuser's client, on the demo with a delivery and with runs that have finished."""
    client = staff("admin", "root")
    monkeypatch.setattr(demo, "_HISTORY_DAYS", 3)
    demo.set_up_users("secret")
    demo.set_up_books(timezone.now())
    Delivery.objects.create(webhook=Webhook.objects.create())
    draft = Version.objects.get(book__kind="freight", book__code="demo", number=None)
    client.post("/admin/bills/example/?kind=freight")
    client.post("/admin/offers/example/?kind=freight")
    client.post(f"/admin/versions/{draft.pk}/impact/", {"since": "2000-01-01", "until": timezone.localdate()})
    for run in Run.objects.all():
        take_run.call(str(run.pk), run.attempt)
    return client


def urls_in_demo(route):
    """The route's URLs for objects of the demo: of freight's book, unless the route is of another kind."""
    parts = route.split("/")
    book = Book.objects.get(kind=parts[2] if parts[2] in KINDS else "freight", code="demo")
    versions = [book.versions.get(number=3), book.versions.get(number=None)]
    rated = Calculation.objects.filter(book=book, total__isnull=False)[:1]
    # An id in a route is found by the word before it.
    objects = {model._meta.model_name: model.objects.all()[:1] for model in admin.site._registry} | {
        "books": [book],
        "programmes": [book],
        "versions": versions,
        "merge": versions,
        "calculations": rated,
        "impact": rated,
        "jobs": Run.objects.all(),
        "members": Member.objects.all()[:1],
        "adjustments": Entry.objects.filter(kind="adjustment")[:1],
        "deliveries": Delivery.objects.all(),
    }
    ids = {word: [each.pk for each in found] for word, found in objects.items() if f"/{word}/<" in route}
    ids["claims"] = range(2, 30)  # Rows of the example bills, some of which are wrong.
    choices = [ids[word] if "<" in part else [part] for word, part in pairwise(parts)]
    urls = ["/" + "/".join(map(str, chosen)) for chosen in product(*choices)]
    if "/".join(parts[:4]) in expanded("/admin/{table}"):
        return [f"{url}?version={version.pk}" for url in urls for version in versions]
    return urls


def test_no_get_writes_anything(admin_of_demo):
    wrong = []
    for route, _ in admin_routes():
        if route.startswith("/admin/r/"):  # Django's "View on site".
            urls = [f"/admin/r/{ContentType.objects.get_for_model(Run).pk}/{Run.objects.first().pk}/"]
        else:
            urls = urls_in_demo(route)
        with CaptureQueriesContext(connection) as queries:
            statuses = {admin_of_demo.get(url).status_code for url in urls}
        writes = [query["sql"] for query in queries if re.match(r"\s*(INSERT|UPDATE|DELETE)", query["sql"])]
        # A route that finds nothing has had no chance to write.
        if writes or not statuses - {404} or max(statuses) >= 500:
            wrong.append(f"{route}: {statuses} {writes}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("scope", [None, *Scope])
def test_each_scope_opens_only_its_own_operations(db, scope):
    client = Api([scope]).client if scope else Client()
    for route, view in routes():
        if route.startswith("/api/v1/") and route not in PUBLIC:
            opening = next(scopes for pattern, scopes in SCOPES.items() if re.search(pattern, route))
            for method in ("get", "post", "put", "patch", "delete"):
                status = getattr(client, method)(filled(route), {}, content_type="application/json").status_code
                if scope in opening:
                    assert status in ((200, 400, 404) if hasattr(view.cls, method) else (405,)), (route, method)
                else:
                    assert status == (403 if scope else 401), (route, method)


def test_a_session_does_not_open_the_api(staff):
    assert staff("admin").get("/api/v1/calculations/").status_code == 401


def test_wrong_passwords_lock_out_that_user_alone_for_a_while(db, django_user_model):
    for name in ("ann", "bob"):
        django_user_model.objects.create_user(name, password="right", is_staff=True)

    def log_in(name, password):
        return Client().post("/admin/login/", {"username": name, "password": password}).status_code

    assert [log_in("ann", "wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert (log_in("ann", "right"), log_in("bob", "right")) == (429, 302)
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert log_in("ann", "right") == 302
