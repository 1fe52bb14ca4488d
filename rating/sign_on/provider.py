"""The exchange with the provider. Authlib checks the state, and the token's signature and claims."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import HttpRequest

from rating.core.problems import Forbidden, Unavailable
from rating.sign_on.models import LONGEST_SUBJECT

if TYPE_CHECKING:
    from authlib.integrations.django_client import DjangoOAuth2App

_WAIT_SECONDS = 5
_log = logging.getLogger("ratebook.sign_on")


@dataclass(frozen=True, slots=True)
class SignedOnPerson:
    subject: str
    groups: frozenset[str]
    name: str
    details: dict[str, str]  # By field of User, as far as they are known.


def groups_in(claims: Mapping[str, Any]) -> frozenset[str] | None:
    """Reads the groups claim, or None if it is absent. Its name may be a URL, or a path like realm_access.roles."""
    name = settings.RATEBOOK_OIDC_GROUPS_CLAIM
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    if found is None:
        return None
    return frozenset(map(str, found if isinstance(found, list | dict) else [found]))


def person_from(claims: Mapping[str, Any]) -> SignedOnPerson:
    def text(claim: str) -> str:
        value = claims.get(claim)
        return "".join(filter(str.isprintable, value)).strip() if isinstance(value, str) else ""

    subject = claims["sub"]
    if not (isinstance(subject, str) and subject.isprintable() and 0 < len(subject) <= LONGEST_SUBJECT):
        raise ValueError(f"{subject!r} cannot be a subject.")
    email = text("email") if claims.get("email_verified") in (True, "true") else ""
    details = {"email": email[:254], "first_name": text("given_name")[:150], "last_name": text("family_name")[:150]}
    return SignedOnPerson(
        subject,
        groups_in(claims) or frozenset(),
        name=text("preferred_username") or email or text("name") or subject,
        details={field: value for field, value in details.items() if value},
    )


@contextmanager
def _client() -> Iterator["DjangoOAuth2App"]:
    """Makes a new client each time, so that a key which the provider has withdrawn is never trusted."""
    # Imported here, to spare the start of every process that has no provider.
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
    from joserfc.errors import JoseError
    from requests import RequestException

    try:
        yield DjangoOAuth2App(
            DjangoIntegration("provider"),
            client_id=settings.RATEBOOK_OIDC_CLIENT_ID,
            client_secret=settings.RATEBOOK_OIDC_CLIENT_SECRET or None,
            server_metadata_url=f"{settings.RATEBOOK_OIDC_ISSUER}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(map(str.strip, settings.RATEBOOK_OIDC_SCOPES))),
                "code_challenge_method": "S256",
                "default_timeout": _WAIT_SECONDS,
            },
        )
    except RequestException as error:
        _log.error("The sign-on provider gave no usable answer: %s", error)
        raise Unavailable("The sign-on provider cannot be reached. Try again shortly.") from error
    except (AuthlibBaseError, JoseError, RuntimeError, ValueError) as error:
        # Anyone can put words in the link that leads back here, so the page repeats none of them.
        _log.warning("A sign-on was refused: %s", error)
        if getattr(error, "error", None) == "access_denied":
            raise Forbidden("The sign-on was cancelled, or the provider did not allow it.") from error
        raise Forbidden(
            "The sign-on could not be confirmed. Try again. If it keeps failing, the server's log says why."
        ) from error


def begin(request: HttpRequest, callback: str, destination: str) -> str:
    """Returns the provider's page to send the browser to. Each tab gets its own state and destination."""
    with _client() as client:
        attempt = client.create_authorization_url(callback)
        client.save_authorize_data(request, redirect_uri=callback, destination=destination, **attempt)
    return str(attempt["url"])


def destination_of(request: HttpRequest) -> str | None:
    """Returns where the user was going, or None if this browser has no unfinished sign-on that fits the request."""
    with _client() as client:
        attempt = client.framework.get_state_data(request.session, request.GET.get("state"))
    return attempt["destination"] if attempt else None


def finish(request: HttpRequest) -> SignedOnPerson:
    with _client() as client:
        token = client.authorize_access_token(request)
        if "id_token" not in token:
            raise ValueError("The provider sent no ID token.")
        claims: Mapping[str, Any] = token["userinfo"]
        if groups_in(claims) is None and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token=token)
        return person_from(claims)
