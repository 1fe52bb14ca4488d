"""Every URL as every role and scope. A new view fails here until it is guarded."""

import re
from datetime import timedelta
from uuid import UUID

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import Group
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from rating.access.roles import EDIT, GOVERN, PUBLISH, ROLES
from rating.core.callers import Scope
from tests.support import Api, lanes

PUBLIC = {"/", "/healthz", "/api/v1/schema/", "/api/v1/docs/", "/admin/login/"}
# Django's and Unfold's own, which show a user only what is theirs.
FOR_ANY_STAFF = re.compile(r"/admin/(logout|password_change|password_change/done|jsi18n|search|autocomplete)/|/admin/$")
# The only POSTs that a role without the right to edit may make. They start jobs that read.
READING_POSTS = re.compile(r"/(export|compare|impact)/$")
SCOPES = {
    r"/(quotes|quotes/batch|shop|calendar)/$": {"quote"},
    r"/calculations/": {"quote", "history"},
    r"/loyalty/(orders|refunds|redemptions|cancellations|adjustments)/$|/members/|/liability/": {"ledger"},
    r"/books/([^/]+/(import/)?)?$": {"rates"},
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


def test_every_route_is_public_on_purpose_or_in_the_admin_or_the_api():
    assert [
        route for route, _ in routes() if route not in PUBLIC and not route.startswith(("/admin/", "/api/v1/"))
    ] == []


def test_no_admin_page_opens_without_logging_in(db):
    for route, _ in admin_routes():
        for reply in (Client().get(filled(route)), Client().post(filled(route))):
            assert (reply.status_code, reply.url.startswith("/admin/login/") or "logout" in route) == (302, True), route


@pytest.mark.parametrize("role", ["nobody", *ROLES])
def test_each_role_opens_only_its_own_pages(api, staff, role):
    client, granted = staff(role), {"", *ROLES.get(role, ())}
    objects = {"apikey": api.key.pk, "user": client.user.pk, "group": Group.objects.first().pk}
    for route, view in admin_routes():
        permissions = getattr(view, "permissions", None)
        for method in () if permissions is None and FOR_ANY_STAFF.fullmatch(route) else ("GET", "POST"):
            number = next((pk for name, pk in objects.items() if f"/{name}/" in route), 0)
            status = client.generic(method, filled(route, number)).status_code
            if permissions is None:
                # Users, roles and keys, which no role may touch. Their old-style URLs only redirect.
                assert hasattr(view, "model_admin") or hasattr(view, "admin_site") or "/password/" in route, route
                assert status in (403, 404) or route.endswith("<path:object_id>/"), (route, status)
            elif method not in permissions:
                assert status == 405, (route, method)
            else:
                assert (status == 403) == (permissions[method] not in granted), (route, method, status)


def test_whatever_changes_something_needs_the_right_to(db):
    for route, view in admin_routes():
        needed = getattr(view, "permissions", {}).get("POST")
        if re.search(r"/(approve|publish|withdraw|retire)/$", route):
            assert needed == PUBLISH, route
        elif needed is not None and not READING_POSTS.search(route):
            assert needed in (EDIT, PUBLISH, GOVERN), route


def test_no_get_writes_anything(api, staff, tariff):
    client, draft = staff("admin"), api.publish("freight", "acme", lanes("276,326,0,41,36"), publish="false")["draft"]
    with CaptureQueriesContext(connection) as queries:
        for route, _ in admin_routes():
            for number in (tariff.pk, tariff.book_id, draft):
                assert client.get(filled(route, number), {"version": number}).status_code < 500, route
    assert not [query for query in queries if re.match(r"\s*(INSERT|UPDATE|DELETE)", query["sql"])]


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
