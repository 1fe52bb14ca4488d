"""Every page, as a user whose roles hold for one book of each kind beside another that must stay hidden."""

import html
import io
import re
from collections import deque
from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace
from urllib.parse import parse_qsl, urljoin, urlsplit
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.http import HttpResponse
from django.urls import resolve
from django.utils import timezone

from freight.models import DieselPrice
from loyalty.models import Entry
from rating.access.grants import set_roles
from rating.access.models import ApiKey
from rating.access.roles import VIEW
from rating.admin.shell.pages import page
from rating.audit.models import Change
from rating.books import drafts
from rating.books.models import Book, Version
from rating.core.callers import COMMAND_LINE
from rating.history.models import Calculation
from rating.runs.models import Run
from rating.runs.runner import take_run
from tests.fares.support import ONE_FARE, trip
from tests.loyalty.shop import TIERS
from tests.rating.test_access import access_table, admin_routes, expanded, filled, outcome, without_names
from tests.support import Api, lanes, shipment

ALL_ROLES = ("publisher", "auditor")
KINDS = ("loyalty", "freight", "fares")
OWN = [f"{kind}/own" for kind in KINDS]
# The hidden books' codes, names, keys, customers and members all hold the word, and their amounts the figure.
HIDDEN = re.compile(r"zebra|7,?319", re.IGNORECASE)


def fill(code, amount):
    """A book of each kind with history, a draft that awaits approval, and something to warn of."""
    api, today = Api(), timezone.localdate()
    ApiKey.objects.filter(pk=api.key.pk).update(name=code)
    freight = lanes(f"276,326,0,{amount},{amount}") | {
        "contracts": f"customer,last_day\n{code} customer,{today + timedelta(9)}",
        "fuel": "from_price,percent\n0,0\n9,12",
    }
    api.publish("freight", code, freight)
    api.publish("fares", code, {"fares": ONE_FARE.replace("100", str(amount))})
    api.publish("loyalty", code, {"tiers": TIERS})
    api.quote("freight", **shipment(code, reference=code))
    assert api.post("freight/quotes/", shipment(code, "999")).status_code == 422
    api.quote("fares", **trip(str(today + timedelta(60)), book=code, at=None))
    member = {"book": code, "member": f"{code} member", "adjustment": code, "points": amount, "reason": code}
    assert (reply := api.post("loyalty/adjustments/", member)).status_code == 201, reply.json()
    for book in Book.objects.filter(code=code):
        Book.objects.filter(pk=book.pk).update(name=f"The {code} book")
        draft = drafts.start_draft(book, COMMAND_LINE, effective_at=timezone.now() + timedelta(5))
        drafts.revise(draft, COMMAND_LINE, submitted_by=code)


@pytest.fixture
def books(db):
    DieselPrice.objects.create(date=timezone.localdate() - timedelta(12), price=Decimal("3.5"))
    fill("own", 40)
    fill("zebra", 7319)


@pytest.fixture
def limited(staff):
    def log_in(*roles):
        client = staff("nobody", "limited")
        set_roles(client.user, [(Group.objects.get(name=role), limit) for role, limit in roles])
        return client

    return log_in


def some_routes():
    """All, but that one table of each kind stands for the others, whose pages are the same code."""
    others = expanded("/admin/{table}") - {"/admin/loyalty/tier", "/admin/freight/lane", "/admin/fares/fare"}
    routes = {route for route, _ in admin_routes() if "/".join(route.split("/")[:4]) not in others}
    return sorted(route for route in routes if "logout" not in route and "/parking/" not in route)


def place(route, code):
    """The route's URL for the book with that code, which is freight's unless the route is of another kind."""
    section = route.split("/")[2]
    book = Book.objects.get(kind=section if section in KINDS else "freight", code=code)
    version, entry = book.versions.get(number=1), Entry.objects.get(book__code=code)
    ids = {
        "books": book.pk,
        "programmes": book.pk,
        "versions": version.pk,
        "members": entry.member_id,
        "adjustments": entry.pk,
        "calculations": Calculation.objects.filter(book=book).values_list("pk", flat=True).first(),
        "change": Change.objects.filter(book=book).first().pk,
    }
    url = filled(re.sub(r"(\w+)/<[\w:]+>", lambda m: f"{m[1]}/{ids[m[1]]}" if m[1] in ids else m[0], route), 0)
    query = f"?version={version.pk}" if "/".join(route.split("/")[:4]) in expanded("/admin/{table}") else ""
    return SimpleNamespace(url=url + query, kind=book.kind, in_kind=section in KINDS)


def expected(access, roles, at, code):
    def is_enough(limit):
        if limit is None or access.limit is None:
            return limit is None
        if access.limit == "some":
            return not at.in_kind or limit.startswith(at.kind)
        return limit == at.kind or (access.limit == "book" and limit == f"{at.kind}/{code}")

    is_in = "nobody" in access.roles or any(role in access.roles and is_enough(limit) for role, limit in roles)
    return "let in" if is_in else "refused"


@pytest.mark.parametrize(
    ("roles", "codes"),
    [
        ([(role, name) for role in ALL_ROLES for name in OWN], ["own", "zebra"]),
        ([(role, "freight") for role in ALL_ROLES], ["zebra"]),
        (
            [
                ("viewer", "fares"),
                ("auditor", "freight/own"),
                ("editor", "freight/zebra"),
                ("publisher", "fares/zebra"),
            ],
            ["own"],
        ),
    ],
    ids=["one book of each kind", "a kind", "a higher role elsewhere"],
)
def test_a_limited_role_opens_what_the_table_says(books, limited, roles, codes):
    client, table, wrong = limited(*roles), access_table(), []
    for route in some_routes():
        for code in codes:
            at = place(route, code)
            for method in ("GET", "POST"):
                # Django's own pages look for their object first, and the test of plain roles has them.
                if (access := table.get((without_names(route), method))) and access.roles - {"superuser"}:
                    with transaction.atomic():
                        found = outcome(client.generic(method, at.url))
                        transaction.set_rollback(True)
                    if found != expected(access, roles, at, code):
                        wrong.append(f"{method} {at.url} of {code}: {found}")
    assert not wrong, "\n".join(wrong)


def text_of(reply):
    body = b"".join(reply.streaming_content) if reply.streaming else reply.content
    if body.startswith(b"PK"):
        with ZipFile(io.BytesIO(body)) as workbook:
            body = b"".join(workbook.read(name) for name in workbook.namelist() if "theme" not in name)
    # Tokens, ids and fractions of seconds are random, and may hold anything.
    text = re.sub(r"[\w-]{32,}|\d\d:\d\d:\d\d\.\d+", "", body.decode())
    return text + reply.get("Location", "") + reply.get("Content-Disposition", "")


def crawl(client, urls):
    """Each page's URL and text, for these and for one link of every shape that they lead to."""
    queue, seen = deque(urls), set()
    while queue:
        reply = client.get(url := queue.popleft())
        assert reply.status_code < 500, url
        yield url, (text := text_of(reply))
        for link in (*re.findall(r'href="([/?][^"]*)"', text), reply.get("Location", "")):
            parts = urlsplit(link := urljoin(url, html.unescape(link)))
            if parts.path.startswith("/admin/") and parts.query:
                shape = resolve(parts.path).func.__name__, *sorted(dict(parse_qsl(parts.query)))
                queue += [link] * (shape not in seen)
                seen.add(shape)


def test_no_page_shows_a_limited_user_anything_of_another_book(books, limited):
    client = limited(*((role, name) for role in ALL_ROLES for name in OWN))
    table = access_table()
    routes = [route for route in some_routes() if (without_names(route), "GET") in table]
    urls = [place(route, code).url for route in routes for code in ("own", "zebra")]
    own, hidden = (Book.objects.get(kind="freight", code=code) for code in ("own", "zebra"))
    urls += [
        *(f"/admin/{path}/?kind={kind}" for path in ("calculations", "bills", "offers") for kind in KINDS),
        "/admin/freight/dieselprice/",
        f"/admin/calculations/?reference={Calculation.objects.filter(book=hidden).first().pk}",
        "/admin/calculations/?reference=ebr",
        "/admin/calculations/?outcome=refused",
        "/admin/calculations/?version=1",
        "/admin/rating/change/?q=ebr",
        f"/admin/rating/change/?book__id__exact={hidden.pk}",
        f"/admin/versions/{own.versions.first().pk}/compare/?with={hidden.versions.first().pk}",
        *(f"/admin/versions/{draft.pk}/review/" for book in Book.objects.all() for draft in book.versions.all()),
    ]
    pages = dict(crawl(client, dict.fromkeys(urls)))
    pages["export"] = text_of(client.post("/admin/calculations/export/", {"format": "csv"}))
    assert {url: found[0] for url, text in pages.items() if (found := HIDDEN.search(text))} == {}
    for url in ("export", "/admin/freight/dieselprice/", "/admin/calculations/?version=1", "/admin/"):
        assert "own" in re.findall(r"\w+", pages[url]), url
    assert "The own book" in pages["/admin/freight/compare/"]


def test_those_pages_do_show_it_to_a_user_without_a_limit(books, staff):
    client = staff("auditor")
    for path in ("", "freight/", "calculations/", "rating/change/", "freight/dieselprice/", "loyalty/members/"):
        assert HIDDEN.search(text_of(client.get(f"/admin/{path}"))), path


def test_a_page_that_does_not_say_what_it_is_about_refuses_a_limited_user(limited, staff, rf):
    forgetful, request = page(get=VIEW)(lambda request: HttpResponse("Every book")), rf.get("/admin/new/")
    request.user = limited(*(("viewer", kind) for kind in KINDS)).user
    with pytest.raises(PermissionDenied):
        forgetful(request)
    request.user = staff("viewer").user
    assert forgetful(request).status_code == 200


def test_a_limited_role_gives_none_of_its_permissions_that_are_not_about_books(limited):
    Group.objects.get(name="editor").permissions.add(Permission.objects.get(codename="view_user"))
    client = limited(("editor", "freight"))
    assert client.get("/admin/auth/user/").status_code == 403
    assert "/admin/auth/user/" not in client.get("/admin/").text


def upload(text, name="file.csv"):
    return SimpleUploadedFile(name, text.encode())


@pytest.mark.parametrize("may_read", [False, True])
def test_only_someone_who_may_read_a_base_can_set_it(api, tariff, limited, may_read):
    api.publish("freight", "own", lanes("276,326,0,40,36"))
    own = Version.objects.get(book__code="own")
    client = limited(("editor", "freight/own"), *[("viewer", "freight/acme")] * may_read)
    contracts, settings = f"/admin/freight/contract/%s/?version={own.pk}", f"/admin/versions/{own.pk}/settings/"
    file = {"table": "contracts", "file": upload("customer,base\nGlobex,acme/1")}
    row = {"customer": "Bolt", "base": "acme/1"}
    typed = {field.name: field.value() or "" for field in client.get(settings).context["form"]} | {"base": "acme/1"}
    replies = [
        client.post(url, data, follow=True, HTTP_REFERER=url)
        for url, data in ((contracts % "import", file), (contracts % "row", row), (settings, typed))
    ]
    assert ["You are limited to these books: freight/own." in reply.text for reply in replies] == [not may_read] * 3
    assert (
        Change.objects.filter(actor="limited", subject__in=["contracts:bolt", "settings:base"]).count() == 2 * may_read
    )


def test_the_books_that_stand_on_a_base_are_named_only_to_those_who_may_read_them(api, limited, staff):
    api.publish("freight", "own", lanes("276,326,0,40,36"), effective="2099-01-01")
    api.publish("freight", "zebra", {"settings": "setting,value\nbase,own/1"})
    draft = api.publish("freight", "own", lanes("276,326,0,41,36"), effective="2099-01-01", publish="false")["draft"]
    withdraw = f"/admin/versions/{Version.objects.get(book__code='own', number=1).pk}/withdraw/"
    for client, is_named in ((limited(("publisher", "freight/own")), False), (staff("publisher"), True)):
        for reply in (client.get(f"/admin/versions/{draft}/review/"), client.post(withdraw, {"reason": "Late"})):
            assert ("the base of" in reply.text, "zebra" in reply.text) == (True, is_named)


def test_a_file_is_rated_with_no_other_book_and_its_job_goes_with_the_role(books, limited):
    client, own = limited(("editor", "freight/own")), Book.objects.get(kind="freight", code="own")
    bills = "reference,book,at,origin,destination,weight,billed\n"
    bills += "".join(f"{code}1,{code},{timezone.localdate()},276,326,100,50\n" for code in ("own", "zebra"))
    shown = client.post("/admin/bills/", {"book": own.pk, "format": "csv", "file": upload(bills)}, follow=True)
    outcome_page = client.post(
        f"{shown.request['PATH_INFO']}upload/", {"confirm": "", "accept_warnings": "on"}, follow=True
    )
    job = Run.objects.exclude(output="").get()
    text = text_of(outcome_page) + text_of(client.get(f"/admin/jobs/{job.pk}/output/"))
    assert ("40.00" in text, "limited to these books" in text) == (True, True)
    assert not re.search("7,?319|The zebra book", text)
    for against in ("zebra", "zebra/1"):
        offers = {"first": "own", "against": against, "format": "csv", "file": upload(bills)}
        assert "against" in client.post("/admin/offers/", offers).context["form"].errors

    set_roles(client.user, [(Group.objects.get(name="editor"), "freight/zebra")])
    assert {client.get(f"/admin/jobs/{job.pk}/{part}").status_code for part in ("", "output/", "bills/")} == {403}
    assert "file.csv" not in client.get("/admin/jobs/").text


def test_a_large_export_of_history_keeps_to_its_users_books(books, limited, monkeypatch):
    monkeypatch.setattr("rating.admin.runs.exports.AT_ONCE_UP_TO", 0)
    client = limited(("auditor", "freight/own"))
    for again in range(2):
        client.post("/admin/calculations/export/", {"format": "csv", "again": again})
    later, first = Run.objects.all()
    take_run.call(str(first.pk), 0)
    text = text_of(client.get(f"/admin/jobs/{first.pk}/output/"))
    assert (",own," in text, HIDDEN.search(text)) == (True, None)
    set_roles(client.user, [])
    take_run.call(str(later.pk), 0)
    assert Run.objects.get(pk=later.pk).result["lines"] == ["Your roles do not cover the books of this run."]


def test_users_shows_edits_and_logs_the_grants(tariff, staff):
    admin, editor, viewer = staff("admin"), Group.objects.get(name="editor"), Group.objects.get(name="viewer")
    passwords = dict.fromkeys(("password1", "password2"), "a long way round")
    form = {"username": "ann", "groups": [viewer.pk], f"limits_{editor.pk}": ["freight/acme", "loyalty"]}
    assert admin.post("/admin/auth/user/add/", form | passwords).status_code == 302
    words, url = (
        "editor of freight/acme and loyalty, viewer",
        f"/admin/auth/user/{User.objects.get(username='ann').pk}/change/",
    )
    assert words in admin.get("/admin/auth/user/").text
    assert '<option value="freight/acme" selected>' in admin.get(url).text

    form |= {"is_active": "on", "is_staff": "on", "date_joined_0": "2027-01-01", "date_joined_1": "00:00"}
    assert "also ticked for everything" in admin.post(url, form | {"groups": [editor.pk]}).text
    assert "A superuser may do everything" in admin.post(url, form | {"is_superuser": "on"}).text
    assert admin.post(url, form | {f"limits_{editor.pk}": ["fares"]}).status_code == 302
    added, changed = Change.objects.filter(subject="ann").order_by("pk")
    assert (added.after["roles"], changed.before["roles"]) == (words, words)
    assert changed.after["roles"] == "editor of fares, viewer"


def test_saved_choices_are_offered_to_and_replaced_by_those_who_have_their_savers_books(api, tariff, limited, staff):
    key, files = Api(books=["freight/acme"]), lanes("276,326,0,41,36")
    api.publish("freight", "zebra", files, save_choices="zebra layout")
    key.publish("freight", "acme", files, save_choices="acme layout", publish="false")
    for client, offered in ((limited(("editor", "freight/acme")), ["acme"]), (staff("editor"), ["acme", "zebra"])):
        assert re.findall(r">(\w+) layout<", client.get(f"/admin/books/{tariff.book_id}/rate/").text) == offered
    assert "zebra" not in key.import_book("freight", "acme", files, choices="zebro layout").text
    assert "Give another name" in key.import_book("freight", "acme", files, save_choices="zebra layout").text
