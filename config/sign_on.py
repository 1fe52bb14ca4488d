from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured


def check_sign_on(issuer: str, client_id: str, roles: str, *, password_login: bool) -> None:
    """Refuses to start with sign-on settings that would let nobody in, or the wrong people."""
    needed = {"RATEBOOK_OIDC_ISSUER": issuer, "RATEBOOK_OIDC_CLIENT_ID": client_id, "RATEBOOK_OIDC_ROLES": roles}
    if not issuer and password_login:
        return
    if missing := [name for name, value in needed.items() if not value]:
        why = "Single sign-on" if password_login else "With RATEBOOK_PASSWORD_LOGIN off, single sign-on"
        raise ImproperlyConfigured(f"{why} needs {' and '.join(missing)}.")
    url = urlsplit(issuer)
    if url.scheme != "https" and not (url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")):
        raise ImproperlyConfigured("RATEBOOK_OIDC_ISSUER must start with https://, unless it is on this machine.")
