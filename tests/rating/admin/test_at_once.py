"""Edit, approve and publish at the same moment, on a real server with several processes."""

import http.client
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from urllib.parse import urlencode

import pytest

from tests.rating.admin.conftest import Forms
from tests.servers import copy_of
from tests.support import lanes, shipment

ROUNDS = range(10, 16)
LOG_IN = """
from django.contrib.auth.models import Group, User
from django.test import Client
for role in ("editor", "publisher", "admin"):
    user, client = User.objects.create_user(role, is_staff=True, is_superuser=role == "admin"), Client()
    user.groups.set(Group.objects.filter(name=role))
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    print(role, client.cookies["sessionid"].value)
"""


@pytest.fixture(scope="module")
def server(migrated, tmp_path_factory):
    with copy_of(migrated, tmp_path_factory.mktemp("office")) as site:
        site.sessions = dict(map(str.split, site.python(LOG_IN).splitlines()))
        yield site.start("serve", "--workers", "2")


class Office:
    """A book that needs approval, and its staff."""

    def __init__(self, server, code):
        self.server, self.code = server, code
        server.import_book("freight", code, lanes("276,326,0,1,1"))
        ((self.book,),) = server.query(f"SELECT id FROM rating_book WHERE code = '{code}'")
        self.button("admin", f"/admin/books/{self.book}/", "Require a second person's approval")()

    def send(self, role, path, form=None):
        cookies = f"sessionid={self.server.sessions[role]}; csrftoken={'a' * 32}"
        headers = {"Cookie": cookies, "Content-Type": "application/x-www-form-urlencoded"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=60)) as connection:
            connection.request("POST" if form else "GET", path, form and urlencode(form, doseq=True), headers)
            reply = connection.getresponse()
            assert reply.status < 500
            return reply.getheader("Location") or reply.read().decode()

    def button(self, role, path, text, **typed):
        """Opens the page now, and gives what presses the button later."""
        forms = Forms(self.send(role, path)).forms
        form, button = next((form, each) for form in forms for each in form["buttons"] if each["text"] == text)
        data = form["fields"] | ({button["name"]: button.get("value") or ""} if "name" in button else {}) | typed
        return partial(self.send, role, button.get("formaction") or form["action"] or path, data)

    def new_draft(self):
        return self.button("editor", f"/admin/books/{self.book}/", "Start draft")

    def edit(self, draft, minimum):
        return self.button("editor", f"/admin/freight/lane/?version={draft}", "Save to draft", **{"0-minimum": minimum})

    def review(self, role, draft, text, **typed):
        return self.button(role, f"/admin/versions/{draft}/review/", text, accept_warnings="on", **typed)

    def submitted(self, minimum):
        draft = re.search(r"version=(\d+)", self.new_draft()())[1]
        self.edit(draft, minimum)()
        self.review("editor", draft, "Submit for approval", reason="Why")()
        return draft

    def state(self, draft):
        return self.server.query(f"SELECT number, approved_by FROM rating_version WHERE id = {draft}")[0]

    def price(self):
        return self.server.call("POST", "freight/quotes/", shipment(self.code))[1]["result"]["total"]


@pytest.fixture
def office(server, request):
    return Office(server, request.node.name[5:50])


def at_once(*actions):
    barrier = threading.Barrier(len(actions))

    def run(action):
        barrier.wait()
        return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def test_an_approval_never_covers_an_edit_made_meanwhile(office):
    for minimum in ROUNDS:
        draft = office.submitted(minimum)
        at_once(office.edit(draft, 99), office.review("publisher", draft, "Approve only"))
        assert office.state(draft) == (None, "")
        assert 'value="99.00"' in office.send("editor", f"/admin/freight/lane/?version={draft}")


def test_what_is_published_is_what_was_approved(office):
    for minimum in ROUNDS:
        draft, before = office.submitted(minimum), office.price()
        approving = [office.review(role, draft, "Approve and publish now") for role in ("publisher", "admin")]
        at_once(office.edit(draft, 99), *approving)
        number, approver = office.state(draft)
        assert (bool(approver), office.price()) == ((True, minimum * 100) if number else (False, before))
    office.server.run("verify")


def test_of_two_drafts_published_at_once_one_has_to_merge(office):
    for number, minimum in enumerate(ROUNDS, 2):
        rivals = {office.submitted(each): each for each in (minimum, minimum + 50)}
        at_once(*[office.review("publisher", draft, "Approve and publish now") for draft in rivals])
        published = [(office.state(draft)[0], each * 100) for draft, each in rivals.items() if office.state(draft)[0]]
        assert published == [(number, office.price())]


def test_a_form_sent_four_times_at_once_is_acted_on_once(office):
    assert len(set(at_once(*[office.new_draft()] * 4))) == 1
    assert office.server.query(f"SELECT count(*) FROM rating_version WHERE book_id = {office.book}") == [(2,)]
