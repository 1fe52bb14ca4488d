import pytest
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.test import Client

from rating.models import Change

LOGIN = "/admin/login/"


@pytest.fixture
def ann(db):
    return User.objects.create_user("ann", password="right", is_staff=True)


def log_in(name, password, address="10.0.0.1", client=None, **headers):
    form = {"username": name, "password": password}
    return (client or Client()).post(LOGIN, form, REMOTE_ADDR=address, headers=headers).status_code


def known_browser(name):
    client = Client()
    assert log_in(name, "right", client=client) == 302
    del client.cookies["sessionid"]
    return client


def logged():
    return [(change.actor, change.action, change.subject) for change in Change.objects.order_by("pk")]


def test_a_strangers_guesses_do_not_lock_a_user_out(ann):
    browser = known_browser("ann")
    assert [log_in("ann", "wrong") for _ in range(6)][-2:] == [429, 429]
    assert (log_in("ann", "right", "10.0.0.2"), log_in("ann", "right", client=browser)) == (302, 302)
    assert log_in("ann", "right") == 429


def test_a_known_browser_has_five_tries_and_only_for_its_own_user(ann):
    User.objects.create_user("bob", password="right", is_staff=True)
    browser = known_browser("ann")
    for _ in range(5):
        log_in("bob", "wrong")
        log_in("ann", "wrong", client=browser)
    assert [log_in(name, "right", client=browser) for name in ("ann", "bob")] == [429, 429]


def test_guesses_across_many_names_are_stopped(ann):
    assert [log_in(f"user{n}", "wrong", f"2001:db8::{n}") for n in range(22)] == [200] * 20 + [429] * 2
    assert (log_in("ann", "right", "2001:db8::99"), log_in("ann", "right")) == (429, 302)


def test_guesses_from_many_addresses_are_stopped(ann):
    browser = known_browser("ann")
    assert [log_in("ann", "wrong", f"10.0.1.{n}") for n in range(51)][-2:] == [200, 429]
    assert log_in("ann", "right", client=browser) == 302


@pytest.mark.parametrize(("is_behind_proxy", "status"), [(True, 302), (False, 429)])
def test_only_a_proxy_is_believed_about_the_address(ann, settings, is_behind_proxy, status):
    settings.RATEBOOK_IS_BEHIND_PROXY = is_behind_proxy
    for n in range(5):
        log_in("ann", "wrong", **{"X-Forwarded-For": f"10.9.9.{n}, 10.0.0.7"})
    assert log_in("ann", "right", **{"X-Forwarded-For": "10.0.0.7"}) == 429
    assert log_in("ann", "right", **{"X-Forwarded-For": "10.0.0.8"}) == status


def test_users_shows_a_lock_and_lifts_it(ann, staff):
    admin = staff("admin")
    for _ in range(5):
        page = Client().post(LOGIN, {"username": "ann", "password": "wrong"})
    assert b"ask a superuser to lift the lock" in page.content
    assert admin.get("/admin/auth/user/").content.count(b"Locked by wrong passwords") == 1
    page = admin.post("/admin/auth/user/", {"action": "lift_lock", "_selected_action": ann.pk}, follow=True)
    assert b"Locked by wrong passwords" not in page.content
    assert (log_in("ann", "right", "127.0.0.1"), logged()) == (302, [("admin", "unlocked user", "ann")])


def user_form(user, **fields):
    form = {"username": user.username, "date_joined_0": "2020-01-01", "date_joined_1": "00:00"}
    return {name: value for name, value in (form | {"is_active": 1, "is_staff": 1} | fields).items() if value}


@pytest.mark.parametrize("lost", ["is_superuser", "is_active", "is_staff"])
def test_the_last_superuser_stays_one(staff, lost):
    admin = staff("admin")
    url, form = f"/admin/auth/user/{admin.user.pk}/", user_form(admin.user, **{"is_superuser": 1, lost: 0})
    remove = {"action": "delete_selected", "_selected_action": admin.user.pk, "post": "yes"}
    for path, sent in ((f"{url}change/", form), (f"{url}delete/", {"post": "yes"}), ("/admin/auth/user/", remove)):
        assert b"Make someone else a superuser first" in admin.post(path, sent).content
    staff("admin", "second")
    assert admin.post(f"{url}change/", form).status_code == 302


def test_users_and_roles_are_in_the_change_log(staff):
    call_command("createsuperuser", username="root", email="", interactive=False, verbosity=0)
    admin, roles = staff("admin"), dict(Group.objects.values_list("name", "pk"))
    password = dict.fromkeys(["password1", "password2"], "a long and odd phrase")
    admin.post("/admin/auth/user/add/", {"username": "zoe", "groups": roles["viewer"], **password})
    zoe = User.objects.get(username="zoe")
    admin.post(f"/admin/auth/user/{zoe.pk}/change/", user_form(zoe, groups=roles["publisher"]))
    given = Change.objects.latest("pk")
    admin.post(f"/admin/auth/user/{zoe.pk}/password/", {"usable_password": "true", **password})
    admin.post(f"/admin/auth/group/{roles['viewer']}/change/", {"name": "viewer"})
    admin.post("/admin/auth/user/", {"action": "delete_selected", "_selected_action": zoe.pk, "post": "yes"})
    assert (given.before["roles"], given.after["roles"]) == ("viewer", "publisher")
    assert logged() == [
        ("command line", "added user", "root"),
        ("admin", "added user", "zoe"),
        ("admin", "changed user", "zoe"),
        ("admin", "set password", "zoe"),
        ("admin", "changed role", "viewer"),
        ("admin", "removed user", "zoe"),
    ]
    assert b"Changed the user" in admin.get("/admin/rating/change/").content
