"""The way to the provider and back. Both are GETs, which the guard on forms lets by with what it has kept."""

from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from rating.core.problems import Problem
from rating.sign_on import provider
from rating.sign_on.accounts import admit
from rating.sign_on.backends import BACKEND

# Roles are read at sign-on, so this is how long one outlasts its removal at the provider.
SESSION_LASTS = timedelta(hours=10)


@require_GET
@never_cache
def begin(request: HttpRequest) -> HttpResponse:
    _require_provider()
    destination = request.GET.get("next", "")
    if not (destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None)):
        destination = reverse("home")
    callback = request.build_absolute_uri(settings.RATEBOOK_PUBLIC_URL + reverse("signed-on"))
    try:
        return HttpResponseRedirect(provider.begin(request, callback, destination))
    except Problem as problem:
        return _back_to_login(request, problem, destination)


@require_GET
@never_cache
def finish(request: HttpRequest) -> HttpResponse:
    _require_provider()
    destination = provider.destination_of(request)
    if destination is None and request.user.is_authenticated:  # Back, or a reload.
        return HttpResponseRedirect(reverse("home"))
    destination = destination or reverse("home")
    try:
        user = admit(provider.finish(request))
    except Problem as problem:
        return _back_to_login(request, problem, destination)
    auth.login(request, user, BACKEND)
    request.session.set_expiry(SESSION_LASTS)
    return HttpResponseRedirect(destination)


def _require_provider() -> None:
    if not settings.RATEBOOK_OIDC_ISSUER:
        raise Http404


def _back_to_login(request: HttpRequest, problem: Problem, destination: str) -> HttpResponse:
    messages.error(request, problem.detail)
    return HttpResponseRedirect(f"{reverse('admin:login')}?{urlencode({'next': destination})}")
