"""What every page of the admin is built on: its guard, its frame, and its refusals."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from tempfile import TemporaryFile
from typing import IO, Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect, render

from rating.access.grants import caller_for
from rating.access.roles import CHANGE_LOG, EDIT, GOVERN, HISTORY, PUBLISH, VIEW
from rating.admin.shell.kept_forms import UNSENT, keep_refused, origin_of, take_refused
from rating.admin.shell.subjects import may_here, subject_of
from rating.admin.shell.submissions import BackToForm
from rating.core.callers import Caller
from rating.core.problems import InvalidRequest, Problem
from rating.sheets.writer import Output, write_sheet

View = Callable[..., HttpResponseBase]
Crumb = tuple[str, str]  # A title and its URL.
STAFF = ""  # In place of a permission: anyone who may log in.
_PARTICULARS_SHOWN = 5
_TEMPLATES_ASK = {
    "view": VIEW,
    "edit": EDIT,
    "publish": PUBLISH,
    "govern": GOVERN,
    "see_history": HISTORY,
    "see_log": CHANGE_LOG,
}


def page(*, get: str | None = None, post: str | None = None) -> Callable[[View], View]:
    """Give the permission that each method takes; any other method is refused. Only POST may change anything.

    The permission must hold for what the route says that the page is about: see `subjects`.
    A Problem raised on GET is shown as a page. On POST it becomes a message on the page that the user came from.
    """
    permissions = {method: needed for method, needed in (("GET", get), ("POST", post)) if needed is not None}

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if request.method not in permissions:
                return HttpResponseNotAllowed(permissions)
            request.subject = subject_of(request, kwargs)  # type: ignore[attr-defined]
            if permissions[request.method] and not may_here(request, permissions[request.method]):
                raise PermissionDenied
            if any("\0" in text for form in (request.GET, request.POST) for _, texts in form.lists() for text in texts):
                raise BadRequest("Text cannot hold a NUL character.")
            try:
                return view(request, *args, **kwargs)
            except Problem as problem:
                return _refuse(request, problem)

        wrapped: Any = admin.site.admin_view(guarded)
        wrapped.permissions = permissions
        return wrapped  # type: ignore[no-any-return]

    return guard


def _refuse(request: HttpRequest, problem: Problem) -> HttpResponse:
    origin = origin_of(request) if request.method == "POST" else None
    if origin:
        for text in (problem.detail, *problem.particulars()[:_PARTICULARS_SHOWN]):
            messages.error(request, text)
        keep_refused(request, problem.detail)
        return BackToForm(origin)
    return show(request, "rating/problem.html", "That did not work", {"problem": problem}, status=problem.status)


def show(
    request: HttpRequest,
    template: str,
    title: str,
    context: dict[str, Any],
    *,
    crumbs: Sequence[Crumb] = (),
    status: int = 200,
) -> HttpResponse:
    return render(request, template, frame_of(request, title, crumbs) | context, status=status)


def frame_of(request: HttpRequest, title: str, crumbs: Sequence[Crumb]) -> dict[str, Any]:
    """What every template is given. `crumbs` lead to the page, and do not include it."""
    request.current_app = admin.site.name
    request.crumbs = [{"title": name, "link": url} for name, url in (*crumbs, (title, None))]  # type: ignore[attr-defined]
    return {
        **admin.site.each_context(request),
        "title": title,
        "is_fullwidth": "1",
        "may": {name: partial(may_here, request, permission) for name, permission in _TEMPLATES_ASK.items()},
        "refused_form": take_refused(request),
    }


@page(get=STAFF)
def unsent_form(request: HttpRequest) -> HttpResponse:
    kept = request.session.get(UNSENT)
    if not kept:
        return redirect("home")
    context = {"kept": kept, "fields": kept["fields"].items(), "files": kept["files"].items()}
    return show(request, "rating/unsent_form.html", "Not sent yet", context)


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def caller_of(request: HttpRequest) -> Caller:
    return caller_for(request.user)


def cleaned(form: forms.Form) -> dict[str, Any]:
    """Returns a form's data, or raises its first error. This suits a form with no page to show errors on."""
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise InvalidRequest.of(str(form[name].label) if name in form.fields else "Form", str(errors[0]))
    return form.cleaned_data


def whole_number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 10 else default


def chosen_format(request: HttpRequest) -> str:
    return "csv" if "csv" in (request.GET.get("format"), request.POST.get("format")) else "xlsx"


def download(name: str, write: Callable[[IO[bytes]], None]) -> FileResponse:
    file = TemporaryFile()  # noqa: SIM115 - the response closes it.
    write(file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=name)


def download_sheet(request: HttpRequest, stem: str, output: Output) -> FileResponse:
    """Sends the sheet as XLSX, or as CSV if the request has format=csv."""
    file_format = chosen_format(request)
    return download(f"{stem}.{file_format}", lambda file: write_sheet(file, output, file_format))
