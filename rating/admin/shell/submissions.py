"""No form of the admin is acted on twice, whether by a double click or a reload.

Each showing of a page has a CSRF token of its own, so the same token with the same fields is the same submission. A
view needs to do nothing but answer what it has done with a redirect, or with 201 and a Location.
"""

import time
from contextlib import suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.contrib import messages
from django.db import DatabaseError, IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from rating.access.models import Submission
from rating.admin.shell.kept_forms import is_admin_form, keep_until_login, origin_of, release_kept
from rating.api.errors import refusal_for
from rating.db.outages import logged_outage

REMEMBERED_FOR = timedelta(days=7)
_WAIT_SECONDS, _PAUSE_SECONDS = 20, 0.1


class BackToForm(HttpResponseRedirect):
    """The redirect of a form that was refused, and so may be sent again."""


class FormGuard(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *_view: object) -> HttpResponse | None:
        if not is_admin_form(request):
            return None
        try:
            return _admit(request)
        except DatabaseError as error:
            # Django offers `process_exception` only what the view raises.
            if outage := logged_outage(error):
                return refusal_for(request, outage)
            raise

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        submission = getattr(request, "submission", None)
        if submission is not None:
            # Should this fail, the form stays marked as unfinished, and the view's own answer still holds.
            with suppress(DatabaseError), transaction.atomic():
                if "Location" in response and not isinstance(response, BackToForm):
                    submission.update(led_to=response["Location"])
                else:
                    submission.delete()
                Submission.objects.filter(at__lt=timezone.now() - REMEMBERED_FOR).delete()
        return response


def _admit(request: HttpRequest) -> HttpResponse | None:
    if not request.user.is_authenticated:
        return keep_until_login(request)
    release_kept(request)
    fingerprint = _fingerprint(request)
    deadline = time.monotonic() + _WAIT_SECONDS
    while not _claim(fingerprint):
        if led_to := Submission.objects.filter(pk=fingerprint).values_list("led_to", flat=True).first():
            messages.info(request, "That form had already gone through, so it was not acted on again.")
            return redirect(led_to)
        if time.monotonic() > deadline:
            messages.warning(request, "That form was already sent and has not finished. Check before repeating it.")
            return redirect(origin_of(request) or "home")
        time.sleep(_PAUSE_SECONDS)
    request.submission = Submission.objects.filter(pk=fingerprint)  # type: ignore[attr-defined]
    return None


def _fingerprint(request: HttpRequest) -> str:
    digest = sha256(repr((request.user.pk, request.get_full_path(), sorted(request.POST.lists()))).encode())
    for name in request.FILES:
        for upload in request.FILES.getlist(name):
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
    return digest.hexdigest()


def _claim(fingerprint: str) -> bool:
    if Submission.objects.filter(pk=fingerprint).exists():
        return False
    try:
        with transaction.atomic():
            Submission.objects.create(pk=fingerprint)
    except IntegrityError:
        return False
    return True


class Refusals(MiddlewareMixin):
    """Answers when the database or the disk has failed, which no ordinary page can do, as it needs both."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        try:
            request.FILES  # noqa: B018 - the CSRF check would write uploads to the disk, out of reach of the hook below.
        except OSError as error:
            return self.process_exception(request, error)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        outage = logged_outage(exception)
        return refusal_for(request, outage) if outage else None
