"""What was typed into a form that did not go through waits in the session: for a login, or to be corrected."""

from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import csrf

UNSENT, _REFUSED = "unsent_form", "refused_form"
_TOKEN = "csrfmiddlewaretoken"
_LARGEST_KEPT = 300_000  # Characters. A page of the widest grid has far fewer.


def is_admin_form(request: HttpRequest) -> bool:
    entrances = reverse("admin:login"), reverse("admin:logout")
    return request.method == "POST" and request.path not in entrances and _TOKEN in request.POST


def origin_of(request: HttpRequest) -> str:
    """The page of this site that the request came from, or nothing."""
    origin: str = request.META.get("HTTP_REFERER", "")
    return origin if url_has_allowed_host_and_scheme(origin, request.get_host()) else ""


def _keep(request: HttpRequest, slot: str, **more: str) -> bool:
    fields = {name: texts for name, texts in request.POST.lists() if name != _TOKEN}
    if any("password" in name for name in fields) or len(repr(fields)) > _LARGEST_KEPT:
        return False
    files = {name: request.FILES.getlist(name)[0].name for name in request.FILES}
    place = {"action": request.get_full_path(), "origin": origin_of(request)}
    request.session[slot] = {"fields": fields, "files": files, **place, **more}
    return True


def keep_until_login(request: HttpRequest) -> HttpResponse | None:
    return redirect_to_login(reverse("unsent-form")) if _keep(request, UNSENT) else None


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Keeps what was typed when a login in another tab has outdated the form's token. Other sites are refused."""
    own = f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS
    if request.headers.get("Origin") in own and is_admin_form(request) and _keep(request, UNSENT):
        return redirect("unsent-form")
    return csrf.csrf_failure(request, reason)


def release_kept(request: HttpRequest) -> None:
    """Once a kept form is sent, treats it as coming from the page that it was typed on."""
    if request.session.get(UNSENT, {}).get("action") == request.get_full_path():
        request.META["HTTP_REFERER"] = request.session.pop(UNSENT)["origin"]


def keep_refused(request: HttpRequest, why: str) -> None:
    _keep(request, _REFUSED, why=why)


def take_refused(request: HttpRequest) -> dict[str, Any] | None:
    """Returns what was typed into a refused form, so that admin.js can fill it in again."""
    return request.session.pop(_REFUSED, None)  # type: ignore[no-any-return]
