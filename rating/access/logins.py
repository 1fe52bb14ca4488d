"""Slowing down the guessing of passwords, without letting a stranger keep anyone out.

Failures count by source. A source is a browser in which that user has logged in before, and otherwise an address.
"""

from collections.abc import Callable
from hashlib import sha256
from ipaddress import IPv6Address, ip_address, ip_network
from secrets import token_hex
from typing import Any

from axes.attempts import get_cool_off_threshold
from axes.handlers.database import AxesDatabaseHandler
from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import QuerySet, Sum
from django.http import HttpRequest, HttpResponseBase

FAILURES_FROM_ONE_SOURCE = 20  # Whatever the names.
FAILURES_FOR_ONE_NAME = 50  # From all addresses together.
_COOKIE = "ratebook_browser"
_COOKIE_SECONDS = 365 * 24 * 3600
# axes keeps a source as an address, so a browser is given one from a range that is never routed.
_BROWSERS = ip_network("100::/64")


def _cookie_name(username: str) -> str:
    return f"{_COOKIE}_{sha256(username.encode()).hexdigest()[:12]}"


def _known_browser(request: HttpRequest) -> str | None:
    """Returns the token of a browser in which this user has logged in. Its signature covers the user's name."""
    name = _cookie_name(request.POST.get("username", "").strip())
    token = request.get_signed_cookie(name, None, max_age=_COOKIE_SECONDS)
    return str(_BROWSERS[int(token, 16)]) if token else None


def _address(request: HttpRequest) -> str | None:
    forwarded = request.headers.get("X-Forwarded-For") if settings.RATEBOOK_IS_BEHIND_PROXY else None
    try:
        # Only the last entry is the proxy's own.
        address = ip_address((forwarded or request.META.get("REMOTE_ADDR", "")).rpartition(",")[2].strip())
    except ValueError:
        return request.META.get("REMOTE_ADDR")
    if isinstance(address, IPv6Address):
        # One IPv6 subscriber has a whole /64, so that counts as one source.
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False)[0])
    return str(address)


def source_of(request: HttpRequest) -> str | None:
    return _known_browser(request) or _address(request)


def _recent() -> QuerySet[Any]:
    return AccessAttempt.objects.filter(attempt_time__gte=get_cool_off_threshold())


def _failures(**where: Any) -> int:
    return _recent().filter(**where).aggregate(count=Sum("failures_since_start"))["count"] or 0


class LoginHandler(AxesDatabaseHandler):
    """Adds two wider limits on wrong passwords to the one in django-axes, which is for one name from one source."""

    def is_locked(self, request: Any, credentials: Any = None) -> bool:
        if super().is_locked(request, credentials):
            return True
        return not _known_browser(request) and (
            _failures(ip_address=request.axes_ip_address) >= FAILURES_FROM_ONE_SOURCE
            or _failures(username=get_client_username(request, credentials)) >= FAILURES_FOR_ONE_NAME
        )


def is_locked_somewhere(username: str) -> bool:
    by_source = _recent().filter(username=username).values_list("ip_address").annotate(Sum("failures_since_start"))
    return sum(count for _, count in by_source) >= FAILURES_FOR_ONE_NAME or any(
        count >= settings.AXES_FAILURE_LIMIT or _failures(ip_address=source) >= FAILURES_FROM_ONE_SOURCE
        for source, count in by_source
    )


def unlock(username: str) -> None:
    """Unlocks the name, and also the addresses that it was tried from, which its failures may have helped to lock."""
    sources = set(AccessAttempt.objects.filter(username=username).values_list("ip_address", flat=True))
    crowded = [source for source in sources if _failures(ip_address=source) >= FAILURES_FROM_ONE_SOURCE]
    (AccessAttempt.objects.filter(username=username) | AccessAttempt.objects.filter(ip_address__in=crowded)).delete()


def remember_browsers(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        page = request.resolver_match
        if request.method == "POST" and page and page.view_name == settings.LOGIN_URL and request.user.is_authenticated:
            response.set_signed_cookie(
                _cookie_name(request.user.get_username()),
                token_hex(8),
                max_age=_COOKIE_SECONDS,
                path=request.path,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware
