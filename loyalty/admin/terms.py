"""A version's rules, read back as terms."""

from django.http import HttpRequest, HttpResponse

from loyalty.terms import terms_of
from rating.access.roles import VIEW
from rating.admin.shell.navigation import find_version, show_version
from rating.admin.shell.pages import page
from rating.core.problems import NotFound


@page(get=VIEW)
def terms_page(request: HttpRequest, pk: int) -> HttpResponse:
    version = find_version(pk)
    if version.book.kind != "loyalty":
        raise NotFound("Only a loyalty programme has terms.")
    return show_version(request, version, "loyalty-terms", "loyalty/terms.html", "Terms", {"terms": terms_of(version)})
