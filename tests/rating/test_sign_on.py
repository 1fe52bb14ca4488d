"""Single sign-on against a real provider, whose answers a test can spoil on their way."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from io import StringIO
from threading import Barrier
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from django.contrib.auth import get_user
from django.contrib.auth.models import Permission, User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.utils import timezone
from joserfc import jws, jwt
from joserfc.jwk import KeySet, RSAKey

from config.sign_on import check_sign_on
from rating.access.grants import may, roles_in_words
from rating.access.roles import EDIT, PUBLISH, VIEW
from rating.audit.models import Change
from rating.books.models import Book
from rating.sign_on.accounts import admit
from rating.sign_on.backends import BACKEND
from rating.sign_on.provider import SignedOnPerson
from rating.sign_on.role_map import check_role_map
from tests.provider import running_provider
from tests.servers import free_port

ROLES = """staff=viewer; pricing = editor, auditor; it=superuser; typo=editer;
    CN=Freight,OU=Groups=editor:freight, publisher:Freight/ACME;"""
UNCONFIRMED = "could not be confirmed"
KEY = RSAKey.generate_key(2048, auto_kid=True)
_rewrites = {}  # By path, what to make of the provider's JSON.


@pytest.fixture(autouse=True)
def rewriting(monkeypatch):
    send = requests.Session.send

    def rewrite(session, request, **options):
        response = send(session, request, **options)
        if change := _rewrites.get(urlsplit(request.url).path):
            response._content = json.dumps(change(response.json())).encode()
        return response

    monkeypatch.setattr(requests.Session, "send", rewrite)


def reissue(key=KEY, **changes):
    """The provider publishes KEY, and signs its ID tokens anew with these claims. None leaves one out."""

    def change(token):
        claims = json.loads(jws.extract_compact(token["id_token"].encode()).payload) | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return token | {"id_token": jwt.encode({"alg": "RS256", "kid": KEY.kid}, claims, key)}

    _rewrites.update({"/token/": change, "/.well-known/jwks.json": lambda _: KeySet([KEY]).as_dict(private=False)})


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with running_provider(tmp_path_factory.mktemp("provider"), "http://localhost") as provider:
        yield provider


@pytest.fixture
def provider(running, settings, db):
    for name, value in running.settings.items():
        setattr(settings, name, value)
    settings.RATEBOOK_OIDC_ROLES, settings.RATEBOOK_PUBLIC_URL = ROLES, "http://localhost"
    axes, passwords = settings.AUTHENTICATION_BACKENDS
    settings.AUTHENTICATION_BACKENDS = [axes, BACKEND, passwords]
    running.set_claims("s1", preferred_username="ann", groups=["staff"])
    yield running
    _rewrites.clear()


def answer_for(client, subject="s1", destination="/admin/"):
    """The link by which the provider sends the browser back."""
    there = client.get("/admin/sign-on/", {"next": destination}).url
    back = requests.post(there, {"sub": subject}, allow_redirects=False).headers["Location"]
    return back.removeprefix("http://localhost")


def sign_on(subject="s1", client=None):
    client = client or Client()
    client.page = client.get(answer_for(client, subject), follow=True).text
    client.user = get_user(client)
    return client


def is_in(client):
    return client.get("/admin/").status_code == 200


def test_a_plain_install_offers_no_sign_on(client, db):
    assert "sign-on" not in client.get("/admin/login/").text
    assert client.get("/admin/sign-on/").status_code == client.get("/admin/sign-on/done/").status_code == 404


def test_groups_give_roles_at_each_sign_on_and_the_log_has_each_change(provider):
    user = sign_on().user
    assert (user.username, roles_in_words(user), user.has_usable_password()) == ("ann", ["viewer"], False)
    sign_on()
    user.user_permissions.add(Permission.objects.get(codename="publish_book"))
    provider.set_claims("s1", preferred_username="renamed", groups=["pricing", "it", "other"])
    assert sign_on().user.is_superuser
    provider.set_claims("s1", groups="staff")
    again = sign_on().user
    assert (again, again.username, again.has_perm(PUBLISH)) == (user, "ann", False)
    changes = Change.objects.order_by("pk")
    assert [(change.action, change.after["roles"], change.after["superuser"]) for change in changes] == [
        ("added user", "viewer", "no"),
        ("changed user", "auditor, editor", "yes"),
        ("changed user", "viewer", "no"),
    ]
    assert (changes[0].actor, changes[0].after["signs on as"]) == ("single sign-on", f"s1 at {provider.url}")


def test_a_group_gives_a_role_for_a_kind_or_a_book(provider):
    provider.set_claims("s1", groups=["CN=Freight,OU=Groups"])
    user = sign_on().user
    acme, other, club = Book(kind="freight", code="acme"), Book(kind="freight", code="b"), Book(kind="loyalty")
    assert [may(user, PUBLISH, acme), may(user, EDIT, other)] == [True, True]
    assert [may(user, PUBLISH, other), may(user, VIEW, club)] == [False, False]
    provider.set_claims("s1", groups=["staff"])
    assert roles_in_words(sign_on().user) == ["viewer"]


@pytest.mark.parametrize("groups", [None, [], ["other", "Staff", "viewer", "superuser"], ["typo"], "staffing", 7])
def test_someone_with_no_mapped_group_gets_no_account(provider, groups):
    provider.set_claims("s1", groups=groups)
    assert "None of your groups" in sign_on().page
    assert not User.objects.exists()


def test_losing_every_group_takes_the_roles_and_ends_other_sessions(provider):
    provider.set_claims("s1", groups=["it", "staff"])
    earlier = sign_on()
    provider.set_claims("s1", groups=[])
    assert not is_in(sign_on())
    assert not is_in(earlier)
    after = Change.objects.latest("pk").after
    assert (after["roles"], after["superuser"]) == ("none", "no")
    provider.set_claims("s1", groups=["staff"])
    assert sign_on().user == earlier.user


@pytest.mark.parametrize("flag", ["is_active", "is_staff"])
def test_a_deactivated_user_stays_out(provider, flag):
    earlier = sign_on()
    User.objects.update(**{flag: False})
    later = sign_on()
    assert "has been deactivated" in later.page
    assert (is_in(earlier), is_in(later), getattr(User.objects.get(), flag)) == (False, False, False)


@pytest.mark.parametrize("verified", [True, False, "false", None])
def test_no_account_is_matched_by_name_or_address(provider, verified):
    local = User.objects.create_superuser("Boss", "boss@example.com", "secret")
    provider.set_claims("s1", preferred_username="boss", email=local.email, email_verified=verified, groups=["staff"])
    user = sign_on().user
    assert (user.username, user.is_superuser, user.email) == ("boss-2", False, local.email if verified is True else "")
    assert User.objects.get(pk=local.pk).check_password("secret")


def test_the_same_subject_of_another_issuer_is_someone_else(provider, settings, tmp_path):
    first = sign_on().user
    with running_provider(tmp_path, "http://localhost") as other:
        settings.RATEBOOK_OIDC_ISSUER = other.url
        other.set_claims("s1", preferred_username="ann", groups=["staff"])
        assert (first.username, sign_on().user.username) == ("ann", "ann-2")


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({"preferred_username": "command line"}, "command-line"),
        ({"preferred_username": "<Zoë>\0", "given_name": "x\0" * 200}, "Zoë"),
        ({"preferred_username": "x" * 300}, "x" * 90),
        ({"email": "a@example.com", "email_verified": True}, "a@example.com"),
        ({"email": "a@example.com", "preferred_username": 5}, "s1"),
    ],
)
def test_any_claims_give_a_plain_name(provider, claims, name):
    provider.set_claims("s1", groups=["staff"], **claims)
    assert sign_on().user.username == name


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["staff"]}}),
        ("https://example.com/groups", {"https://example.com/groups": ["staff"]}),
    ],
)
def test_the_groups_may_be_in_another_claim(provider, settings, claim, claims):
    settings.RATEBOOK_OIDC_GROUPS_CLAIM = claim
    provider.set_claims("s1", groups=["it"], **claims)
    user = sign_on().user
    assert (roles_in_words(user), user.is_superuser) == (["viewer"], False)


def test_groups_that_the_token_lacks_are_asked_for_and_must_be_of_its_subject(provider):
    reissue(groups=None)
    assert is_in(sign_on())
    _rewrites["/userinfo/"] = lambda claims: claims | {"sub": "s2"}
    assert UNCONFIRMED in sign_on().page


def test_new_keys_and_an_issuer_with_a_closing_slash_are_accepted(provider):
    first = sign_on().user
    reissue(iss=f"{provider.url}/")
    _rewrites["/.well-known/openid-configuration"] = lambda found: found | {"issuer": f"{provider.url}/"}
    assert sign_on().user == first


@pytest.mark.parametrize(
    ("changes", "logged"),
    [
        ({"nonce": "another"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"iss": "http://localhost/another"}, "iss"),
        ({"aud": "another"}, "aud"),
        ({"azp": "another"}, "azp"),
        ({"exp": int(time.time()) - 600}, "expired"),
        ({"sub": ""}, "sub"),
        ({"key": RSAKey.generate_key(2048)}, "signature"),
    ],
)
def test_a_wrong_token_is_refused(provider, caplog, changes, logged):
    reissue(**changes)
    assert UNCONFIRMED in sign_on().page
    assert logged in next(record.message for record in caplog.records if record.name == "ratebook.sign_on")
    assert not User.objects.exists()


@pytest.mark.parametrize("id_token", [{}, {"id_token": "junk"}, {"id_token": "eyJhbGciOiJub25lIn0.e30."}])
def test_an_answer_without_a_signed_token_is_refused(provider, id_token):
    claims = {"userinfo": {"sub": "s1", "groups": ["it"]}}
    _rewrites["/token/"] = lambda token: {"access_token": "a", "token_type": "Bearer"} | claims | id_token
    assert UNCONFIRMED in sign_on().page
    assert not User.objects.exists()


def test_an_answer_holds_only_with_its_state_in_its_browser_and_once(provider, client):
    answer = answer_for(client)
    state = parse_qs(urlsplit(answer).query)["state"][0]
    for browser, link in [
        (client, answer.replace(state, "x")),
        (client, answer.replace("state", "x")),
        (Client(), answer),
    ]:
        assert UNCONFIRMED in browser.get(link, follow=True).text
    assert not User.objects.exists()
    assert client.get(answer).url == "/admin/"
    assert UNCONFIRMED not in client.get(answer, follow=True).text  # Back, while logged in.
    client.post("/admin/logout/")
    assert UNCONFIRMED in client.get(answer, follow=True).text


def test_a_wrong_secret_a_refusal_and_a_dead_provider_each_get_a_message(provider, client, settings):
    assert (
        "was cancelled" in client.get(answer_for(client).replace("code=", "error=access_denied&x="), follow=True).text
    )
    settings.RATEBOOK_OIDC_CLIENT_SECRET = "wrong"
    assert UNCONFIRMED in sign_on().page
    settings.RATEBOOK_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "cannot be reached" in client.get("/admin/sign-on/", follow=True).text


@pytest.mark.parametrize("change", [{"issuer": "http://localhost/another"}, {"authorization_endpoint": None}])
def test_a_provider_that_describes_itself_wrongly_is_not_used(provider, client, change):
    _rewrites["/.well-known/openid-configuration"] = lambda found: found | change
    assert UNCONFIRMED in client.get("/admin/sign-on/", follow=True).text


def test_each_tab_returns_to_its_own_page_and_never_to_another_site(provider, client):
    wishes = ["/admin/jobs/?a=1&b=2", "/admin/fares/", "//example.com/", "/\\example.com", "https://example.com/"]
    answers = [answer_for(client, destination=wish) for wish in wishes]
    assert [client.get(answer).url for answer in answers] == [*wishes[:2], "/admin/", "/admin/", "/admin/"]


def test_the_code_is_bound_by_pkce_and_the_session_ends_after_ten_hours(provider, client):
    assert "code_challenge_method=S256" in client.get("/admin/sign-on/").url
    left = sign_on().session.get_expiry_date() - timezone.now()
    assert timedelta(hours=9.9) < left <= timedelta(hours=10)


def test_a_user_of_the_provider_has_no_way_in_by_password_and_guessers_do_not_keep_them_out(provider, client):
    user = sign_on().user
    user.set_password("secret")
    user.save()
    statuses = [client.post("/admin/login/", {"username": "ann", "password": "secret"}).status_code for _ in range(6)]
    assert (statuses[0], statuses[-1], is_in(client)) == (200, 429, False)
    assert is_in(sign_on(client=client))
    User.objects.create_user("local", password="secret", is_staff=True)
    assert Client().post("/admin/login/", {"username": "local", "password": "secret"}).status_code == 302


def test_an_existing_user_is_linked_by_a_command(provider):
    local = User.objects.create_user("ann", password="secret", is_staff=True)
    second = sign_on()
    call_command("link_user", "ann", "s1", stdout=(said := StringIO()))
    assert "Deactivated ann-2" in said.getvalue()
    assert Change.objects.latest("pk").after["signs on as"] == f"s1 at {provider.url}"
    user = sign_on().user
    assert (user, user.has_usable_password(), is_in(second)) == (local, False, False)
    with pytest.raises(CommandError, match="no user 'bob'"):
        call_command("link_user", "bob", "s2")


@pytest.mark.parametrize("roles", ["editor", "staff=", "=editor", "a=editor:boats", "a=editor:", "a=superuser:fares"])
def test_a_faulty_role_map_fails_the_check(settings, roles):
    settings.RATEBOOK_OIDC_ROLES = roles
    assert [error.obj for error in check_role_map()] == ["RATEBOOK_OIDC_ROLES"]


@pytest.mark.parametrize(
    ("given", "password_login", "said"),
    [
        (("", "", ""), False, "RATEBOOK_PASSWORD_LOGIN off"),
        (("https://id.example.com", "id", ""), True, "needs RATEBOOK_OIDC_ROLES"),
        (("http://id.example.com", "id", "a=viewer"), True, "https://"),
    ],
)
def test_half_a_configuration_stops_the_start(given, password_login, said):
    with pytest.raises(ImproperlyConfigured, match=said):
        check_sign_on(*given, password_login=password_login)


def test_a_users_page_says_that_the_provider_sets_the_roles(provider, staff):
    admin, user = staff("admin"), sign_on().user
    assert f"Signs on as s1 at {provider.url}" in admin.get(f"/admin/auth/user/{user.pk}/change/").text
    assert "Signs on as" not in admin.get(f"/admin/auth/user/{admin.user.pk}/change/").text
    assert admin.post(f"/admin/auth/user/{user.pk}/delete/", {"post": "yes"}).status_code == 302
    assert sign_on().user.pk not in (None, user.pk)


def test_first_sign_ons_at_the_same_moment_make_one_account_for_each_subject(committing, settings):
    settings.RATEBOOK_OIDC_ROLES, together = "it=superuser", Barrier(3)

    def arrive(subject):
        with closing(connection):
            together.wait()
            return admit(SignedOnPerson(subject, frozenset({"it"}), "ann", {})).username

    with ThreadPoolExecutor(3) as pool:
        first, again, namesake = pool.map(arrive, ["s1", "s1", "s2"])
    assert (first, {first, namesake}, Change.objects.count()) == (again, {"ann", "ann-2"}, 2)
