"""The exchange with the provider. Authlib checks the state, and the token's signature and claims."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import HttpRequest

from rating.core.problems import Forbidden, Unavailable
from rating.sign_on.people import Person, groups_in, person_from

if TYPE_CHECKING:
    from authlib.integrations.django_client import DjangoOAuth2App

_WAIT_SECONDS = 5
_log = logging.getLogger("ratebook.sign_on")


@contextmanager
def _client() -> Iterator["DjangoOAuth2App"]:
    """A new one each time, so that a key which the provider has withdrawn is never trusted."""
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
    """The provider's page to send the browser to. Each tab has a state, and so a destination, of its own."""
    with _client() as client:
        attempt = client.create_authorization_url(callback)
        client.save_authorize_data(request, redirect_uri=callback, destination=destination, **attempt)
    return str(attempt["url"])


def destination_of(request: HttpRequest) -> str | None:
    """None unless this browser has begun the sign-on that the request answers, and not finished it."""
    with _client() as client:
        attempt = client.framework.get_state_data(request.session, request.GET.get("state"))
    return attempt["destination"] if attempt else None


def finish(request: HttpRequest) -> Person:
    with _client() as client:
        token = client.authorize_access_token(request)
        if "id_token" not in token:
            raise ValueError("The provider sent no ID token.")
        claims: Mapping[str, Any] = token["userinfo"]
        if groups_in(claims) is None and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token=token)
        return person_from(claims)
