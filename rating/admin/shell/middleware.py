from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from rating.api.errors import refusal_for
from rating.db.outages import logged_outage


class Refusals(MiddlewareMixin):
    """What a page cannot say itself, as it needs the database and the disk."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        try:
            request.FILES  # noqa: B018 - the CSRF check would write uploads to the disk, out of reach of the hook below.
        except OSError as error:
            return self.process_exception(request, error)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        outage = logged_outage(exception)
        return refusal_for(request, outage) if outage else None
